"""Reads request bodies within limits: on each one's size and time, and on the bytes of all of them together."""

import asyncio
import math
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, contextmanager

from starlette.requests import ClientDisconnect, Request

from callshape.server.refusal import Refusal, overloaded, too_large

BODY_SECONDS = 30  # exporters give up after 10 seconds, and the Collector after 30
_SMALL_REQUEST_BYTES = 2 << 20
_RESERVE_BYTES = 24 << 20  # only small requests may use this, so that stalled large ones stop nobody else
_SHARED_BYTES = 32 << 20  # beside one request of the largest size


class ByteBudget:
    """Counts the bytes of the requests that are being read or wait for an answer. Only the event loop uses it."""

    def __init__(self, max_request_bytes: int) -> None:
        self._limit, self._in_flight = max_request_bytes + _SHARED_BYTES, 0

    @property
    def room(self) -> float:
        """For one more request. Infinite while even one of the largest size would fit."""
        return self._limit - self._in_flight if self._in_flight > _SHARED_BYTES else math.inf

    def take(self, size: int, request_bytes: int) -> None:
        reserve = _RESERVE_BYTES if request_bytes <= _SMALL_REQUEST_BYTES else 0
        if self._in_flight + size > self._limit + reserve:
            raise overloaded()
        self._in_flight += size

    def give_back(self, size: int) -> None:
        self._in_flight -= size

    @contextmanager
    def holding(self, size: int) -> Iterator[None]:
        self.take(size, size)
        try:
            yield
        finally:
            self.give_back(size)


@asynccontextmanager
async def read_body(request: Request, limit: int, budget: ByteBudget) -> AsyncIterator[bytearray]:
    """Yields the body, which counts against the budget until the block ends. Raises Refusal."""
    declared = int(request.headers.get("content-length", 0))
    if declared > limit:
        raise too_large(limit)
    body, taken = bytearray(), 0
    try:
        try:
            async with asyncio.timeout(BODY_SECONDS):
                async for chunk in request.stream():
                    if taken + len(chunk) > limit:
                        raise too_large(limit)
                    budget.take(len(chunk), max(declared, taken + len(chunk)))
                    taken += len(chunk)
                    body += chunk
        except ClientDisconnect:
            raise Refusal(400, "the request was cut short") from None
        except TimeoutError:
            raise too_slow() from None
        yield body
    finally:
        budget.give_back(taken)
        body.clear()  # a traceback may keep the variable alive


def too_slow() -> Refusal:
    """503, because OTLP exporters drop a batch after a 408."""
    return Refusal(503, f"the request took over {BODY_SECONDS} seconds to arrive: try again, or send smaller batches")
