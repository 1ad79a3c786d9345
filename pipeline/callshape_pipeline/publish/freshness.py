"""How current an org's table is, so that a healthy pipeline and a broken one do not look the same."""

from datetime import UTC, datetime, timedelta
from typing import NamedTuple

from callshape_pipeline.core.home import Home
from callshape_pipeline.ingest.sources.inbox import has_segments
from callshape_pipeline.publish.failures import last_failure
from callshape_pipeline.store.catalog import Served

MAX_AGE = timedelta(days=2)  # a nightly run may miss one night


class Freshness(NamedTuple):
    last_run: datetime
    failure: tuple[datetime, str] | None  # its time and cause, if a run has failed or was killed since
    days_old: int | None  # of the last run's window, if that is past MAX_AGE
    has_waiting_spans: bool


def freshness(home: Home, org: str, served: Served) -> Freshness:
    failure, age = last_failure(home, org), datetime.now(UTC) - min(served.as_of, served.confirmed_at)
    return Freshness(
        last_run=served.confirmed_at,
        failure=failure if failure and failure[0] > served.confirmed_at else None,
        days_old=age.days if age > MAX_AGE else None,
        has_waiting_spans=has_segments(home, org),
    )
