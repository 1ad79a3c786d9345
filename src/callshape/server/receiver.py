"""Takes one export request to the inbox. It returns, and so acknowledges, only once that is on disk."""

import logging
import threading
import time

from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceResponse

from callshape.pipeline.home import Home
from callshape.pipeline.ingest.decode import decode
from callshape.pipeline.ingest.dialects import NOT_TRACES
from callshape.pipeline.ingest.inbox import inbox_size, write_segment
from callshape.pipeline.ingest.reading import reading_for
from callshape.pipeline.ingest.records import Encoding
from callshape.schemas.config import Config
from callshape.server.metrics import Metrics
from callshape.server.refusal import Refusal

log = logging.getLogger(__name__)

_RECOUNT_SECONDS = 1


class Receiver:
    def __init__(self, home: Home, config: Config, metrics: Metrics) -> None:
        self.max_request_bytes = config.server.max_request_mb << 20
        self._home, self._metrics = home, metrics
        self._reading = reading_for(config)
        self._max_inbox_bytes = config.server.max_inbox_mb << 20
        self._inbox_bytes, self._counted_at = 0, -float("inf")
        self._counting = threading.Lock()

    def export(self, org: str, body: bytes, encoding: Encoding) -> ExportTraceServiceResponse:
        response = ExportTraceServiceResponse()
        if not body:
            return response
        if encoding == "json" and not body.lstrip().startswith(b"{"):
            raise Refusal(400, "the body is not a JSON object")
        spans, faults = decode(encoding, [body], self._reading)
        faults = [fault for fault in faults if fault.cause != NOT_TRACES]  # OTLP ignores unknown fields
        if refused := [fault.cause for fault in faults if fault.rejected_spans is None]:
            raise Refusal(400, refused[0])
        causes = [fault.cause for fault in faults]
        if spans.height or causes:
            try:
                self._check_room()
                size = write_segment(self._home, org, spans.drop("record"), causes, self._reading)
            except OSError as error:
                log.warning("cannot write to the inbox: %s", error)
                raise Refusal(503, "the disk is full or failing") from None
            with self._counting:
                self._inbox_bytes += size
        rejected = sum(fault.rejected_spans or 0 for fault in faults)
        self._metrics.accepted_spans.inc(spans.height)
        self._metrics.rejected_spans.inc(rejected)
        if causes:
            response.partial_success.rejected_spans = rejected
            response.partial_success.error_message = ". ".join(causes)
        return response

    def _check_room(self) -> None:
        with self._counting:
            # Only a loader makes room, so a count is needed only at the start and when it seems full.
            is_due = self._inbox_bytes >= self._max_inbox_bytes or self._counted_at < 0
            if is_due and time.monotonic() - self._counted_at > _RECOUNT_SECONDS:
                self._inbox_bytes, self._counted_at = inbox_size(self._home)[1], time.monotonic()
            if self._inbox_bytes >= self._max_inbox_bytes:
                raise Refusal(
                    503, "the inbox is full: run `callshape schedule` or `callshape run` to load it"
                )
