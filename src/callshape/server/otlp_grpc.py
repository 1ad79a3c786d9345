"""OTLP over gRPC, on the event loop, so that a slow call holds no thread."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack
from functools import partial
from typing import Any

import grpc
from google.protobuf.duration_pb2 import Duration
from google.rpc.error_details_pb2 import RetryInfo
from google.rpc.status_pb2 import Status

from callshape.server.auth import Authorise
from callshape.server.bodies import BODY_SECONDS, ByteBudget, too_slow
from callshape.server.memory import release_free_memory, resident_bytes
from callshape.server.metrics import Metrics
from callshape.server.receiver import Receiver
from callshape.server.refusal import RETRY_SECONDS, Refusal, overloaded

# By service, whether its requests are kept. Their answers are the same bytes.
_SERVICES = {
    "opentelemetry.proto.collector.trace.v1.TraceService": True,
    "opentelemetry.proto.collector.logs.v1.LogsService": True,
    "opentelemetry.proto.collector.metrics.v1.MetricsService": False,
}
_CODES = {code.value[0]: code for code in grpc.StatusCode}
_WATCH_SECONDS = 0.01
_MAX_CALLS = 1000

Context = grpc.aio.ServicerContext[bytes, bytes]


class _Arrivals:
    """Reads calls' messages within limits on time and memory.

    gRPC does not tell a message's size until all of it has come. So this watches how much the server has grown
    instead. Past the limit it drops the calls that are still arriving, all but the oldest, which the budget must have
    room for. Handing over a large message blocks the event loop, so the others must be gone by then.
    """

    def __init__(self, limit_bytes: int, budget: ByteBudget) -> None:
        self._limit_bytes, self._budget = limit_bytes, budget
        self._reading: list[Context] = []
        self._resident_before = 0
        self._turn = asyncio.Lock()  # calls start one at a time, so that a burst is seen to grow

    async def read(self, context: Context) -> bytes:
        try:
            async with asyncio.timeout(BODY_SECONDS), AsyncExitStack() as cleanup:
                async with self._turn:
                    message = self._start(context, cleanup)
                    await asyncio.wait([message], timeout=_WATCH_SECONDS)
                while not message.done():
                    room = self._budget.room if context is self._reading[0] else 0
                    if self._growth() > max(self._limit_bytes, room):
                        raise overloaded()
                    await asyncio.wait([message], timeout=_WATCH_SECONDS)
        except TimeoutError:
            raise too_slow() from None
        body: Any = message.result()
        if not isinstance(body, bytes):
            raise Refusal(400, "the call has no message")
        return body

    def _growth(self) -> int:
        """Counted from the lowest point, since what an earlier call frees would hide it."""
        now = resident_bytes()
        self._resident_before = min(self._resident_before, now)
        return now - self._resident_before

    def _start(self, context: Context, cleanup: AsyncExitStack) -> asyncio.Future[Any]:
        if not self._reading:
            self._resident_before = resident_bytes()
        self._reading.append(context)
        message = asyncio.ensure_future(context.read())
        cleanup.callback(self._reading.remove, context)
        cleanup.callback(message.cancel)
        return message


def grpc_server(receiver: Receiver, authorise: Authorise, metrics: Metrics) -> grpc.aio.Server:
    arrivals = _Arrivals(receiver.limits.grpc_reads, receiver.budget)

    # Declared as a stream of bytes, so that we see the token before the message, and so that an undecodable
    # request is INVALID_ARGUMENT and not gRPC's own INTERNAL.
    async def export(_: AsyncIterator[bytes], context: Context, *, is_kept: bool) -> bytes:
        try:
            headers: dict[str, Any] = dict(context.invocation_metadata() or ())
            org = authorise(headers.get("authorization"), "ingest")
            body = await arrivals.read(context)
            if not is_kept:
                return b""
            with receiver.budget.holding(len(body)):
                answer = asyncio.wrap_future(receiver.export(org, body, "protobuf"))
                await _even_if_cancelled(answer)
            return answer.result().SerializeToString()
        except Refusal as refusal:
            metrics.refused_requests.labels(refusal.status).inc()
            status = Status(code=refusal.rpc_code, message=str(refusal))
        body = b""  # the abort's traceback keeps this frame
        if _CODES[status.code] == grpc.StatusCode.UNAVAILABLE:
            status.details.add().Pack(RetryInfo(retry_delay=Duration(seconds=RETRY_SECONDS)))
            asyncio.get_running_loop().call_later(_WATCH_SECONDS, release_free_memory)  # once gRPC has let go of it
        details = (("grpc-status-details-bin", status.SerializeToString()),)
        return await context.abort(_CODES[status.code], status.message, details)

    handlers = [
        grpc.method_handlers_generic_handler(
            name, {"Export": grpc.stream_unary_rpc_method_handler(partial(export, is_kept=is_kept))}
        )
        for name, is_kept in _SERVICES.items()
    ]
    options = [
        ("grpc.max_receive_message_length", receiver.max_request_bytes),
        ("grpc.so_reuseport", 0),
        ("grpc.http2.bdp_probe", 0),  # it would let each call send megabytes before we ask for them
    ]
    return grpc.aio.server(handlers=handlers, options=options, maximum_concurrent_rpcs=_MAX_CALLS)


async def _even_if_cancelled(answer: asyncio.Future[Any]) -> None:
    """Waits for the answer. A request whose client has left is still in the queue, and must still count."""
    try:
        await asyncio.wait([answer])
    except asyncio.CancelledError:
        await asyncio.gather(answer, return_exceptions=True)
        raise
