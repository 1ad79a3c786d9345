"""What Prometheus scrapes. No org is named, so it needs no token."""

import math
from datetime import UTC, datetime

from prometheus_client import CollectorRegistry, Counter, Gauge

from callshape.pipeline.core.home import Home
from callshape.pipeline.ingest.sources.inbox import inbox_size
from callshape.pipeline.store.catalog import read_pointer


class Metrics:
    def __init__(self, home: Home) -> None:
        self.registry = registry = CollectorRegistry()
        self.accepted_spans = Counter("callshape_accepted_spans", "Spans acknowledged.", registry=registry)
        self.rejected_spans = Counter(
            "callshape_rejected_spans", "Spans refused as partial success.", registry=registry
        )
        self.refused_requests = Counter(
            "callshape_refused_requests", "Exports refused, by HTTP status.", ["status"], registry=registry
        )
        for name, text, measure in (
            ("inbox_segments", "Batches that wait to be loaded.", lambda: inbox_size(home)[0]),
            ("inbox_bytes", "Their size.", lambda: inbox_size(home)[1]),
            ("last_good_run_age_seconds", "Since a run confirmed a table; NaN if none has.", lambda: _age(home)),
        ):
            Gauge(f"callshape_{name}", text, registry=registry).set_function(measure)


def _age(home: Home) -> float:
    times = [window.confirmed_at for org in read_pointer(home).orgs.values() for window in org.windows.values()]
    return (datetime.now(UTC) - max(times)).total_seconds() if times else math.nan
