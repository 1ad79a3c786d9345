"""Takes export requests to the inbox. A request is answered, and so acknowledged, only once it is on disk."""

import logging
import math
import queue
import threading
import time
from collections import defaultdict
from concurrent.futures import Future
from typing import NamedTuple

import polars as pl
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceResponse

from callshape.pipeline.home import Home
from callshape.pipeline.ingest.decode import Fault, decode
from callshape.pipeline.ingest.dialects import NOT_TRACES
from callshape.pipeline.ingest.inbox import inbox_size, write_segment
from callshape.pipeline.ingest.reading import reading_for
from callshape.pipeline.ingest.records import Encoding
from callshape.schemas.config import Config
from callshape.server.metrics import Metrics
from callshape.server.refusal import Refusal

log = logging.getLogger(__name__)

_GROUP_BYTES = 3 << 20  # more would hold the interpreter, and so the estimator's request, for too long
_WAITING_REQUESTS = 4  # of the largest size; past that we are overloaded
_RECOUNT_SECONDS = 1


class _Request(NamedTuple):
    org: str
    encoding: Encoding
    body: bytes
    answer: Future[ExportTraceServiceResponse]


class Receiver:
    """Requests that arrive together are decoded and synced together: both cost much the same for one as for ten."""

    def __init__(self, home: Home, config: Config, metrics: Metrics) -> None:
        self.max_request_bytes = config.server.max_request_mb << 20
        self._home, self._metrics, self._reading = home, metrics, reading_for(config)
        self._max_inbox_bytes = config.server.max_inbox_mb << 20
        self._inbox_bytes, self._counted_at = inbox_size(home)[1], -math.inf
        self._waiting: queue.SimpleQueue[_Request] = queue.SimpleQueue()
        self._waiting_bytes, self._counting = 0, threading.Lock()
        threading.Thread(target=self._work, daemon=True).start()

    def export(self, org: str, body: bytes, encoding: Encoding) -> Future[ExportTraceServiceResponse]:
        """The future may raise Refusal, and so may this."""
        if body and encoding == "json" and not body.lstrip().startswith(b"{"):
            raise Refusal(400, "the body is not a JSON object")
        with self._counting:
            if self._waiting_bytes > _WAITING_REQUESTS * self.max_request_bytes:
                raise Refusal(503, "the receiver is overloaded")
            self._waiting_bytes += len(body)
        request = _Request(org, encoding, body, Future())
        request.answer.set_running_or_notify_cancel()
        self._waiting.put(request)
        return request.answer

    def _work(self) -> None:
        while True:
            groups: dict[tuple[str, Encoding], list[_Request]] = defaultdict(list)
            size = 0
            while not groups or (size < _GROUP_BYTES and not self._waiting.empty()):
                request = self._waiting.get()
                groups[request.org, request.encoding].append(request)
                size += len(request.body)
            for group in groups.values():
                self._answer(group)
            with self._counting:
                self._waiting_bytes -= size

    def _answer(self, group: list[_Request]) -> None:
        try:
            faults = self._store(group)
        except Exception as error:  # whatever it was, the thread must live and the client must retry
            log.warning("cannot take a request: %s", error if isinstance(error, OSError | Refusal) else type(error))
            for request in group:
                request.answer.set_exception(
                    error if isinstance(error, Refusal) else Refusal(503, "cannot write to the inbox")
                )
            return
        for record, request in enumerate(group):
            own = [fault for fault in faults if fault.record == record]
            if refusal := next((fault for fault in own if fault.rejected_spans is None), None):
                request.answer.set_exception(Refusal(400, refusal.cause))
                continue
            response = ExportTraceServiceResponse()
            if own:
                response.partial_success.rejected_spans = sum(fault.rejected_spans or 0 for fault in own)
                response.partial_success.error_message = ". ".join(fault.cause for fault in own)
                self._metrics.rejected_spans.inc(response.partial_success.rejected_spans)
            request.answer.set_result(response)

    def _store(self, group: list[_Request]) -> list[Fault]:
        self._check_room()
        spans, faults = decode(group[0].encoding, [request.body for request in group], self._reading)
        faults = [fault for fault in faults if fault.cause != NOT_TRACES]  # OTLP ignores unknown fields
        if refused := [fault.record for fault in faults if fault.rejected_spans is None]:
            spans = spans.filter(~pl.col("record").is_in(refused))
        causes = [fault.cause for fault in faults if fault.record not in refused]
        if spans.height or causes:
            self._inbox_bytes += write_segment(self._home, group[0].org, spans.drop("record"), causes, self._reading)
        self._metrics.accepted_spans.inc(spans.height)
        return faults

    def _check_room(self) -> None:
        """Loaders make room without telling us, so a full inbox is counted again."""
        if self._inbox_bytes >= self._max_inbox_bytes and time.monotonic() - self._counted_at > _RECOUNT_SECONDS:
            self._inbox_bytes, self._counted_at = inbox_size(self._home)[1], time.monotonic()
        if self._inbox_bytes >= self._max_inbox_bytes:
            raise Refusal(503, "the inbox is full: `callshape schedule` or `callshape run` loads it")
