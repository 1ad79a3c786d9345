"""The estimator's answer, from published files alone."""

import logging
from collections.abc import Iterable
from datetime import UTC, datetime, timedelta
from functools import lru_cache

from callshape.pipeline.core.home import Home
from callshape.pipeline.publish.feed import make_feed
from callshape.pipeline.store.catalog import load_table, read_pointer
from callshape.schemas.config import Config, Server
from callshape.schemas.feed import Feed

log = logging.getLogger(__name__)


def calibration_json(home: Home, config: Config, org: str, days: float) -> tuple[str, int | None]:
    """The feed of the fresh window nearest to `days`, and its version if a rollback serves that."""

    def nearest(windows: Iterable[int]) -> int:
        return min(windows, key=lambda own: (abs(own - days), -own))

    if not (published := read_pointer(home).orgs.get(org)):
        return _nothing(org, nearest(config.windows), "no version is published yet"), None
    live = {window: served for window, served in published.windows.items() if not served.is_retired}
    fresh = [window for window, served in live.items() if served.as_of >= datetime.now(UTC) - timedelta(days=window)]
    window = nearest(fresh or live)
    served = live[window]
    if not fresh:
        why = f"the last run was as of {served.as_of:%Y-%m-%d}, longer ago than its window"
        return _nothing(org, window, why), None
    return _feed(home, org, served.version, config.server), served.version if served.is_rollback else None


@lru_cache(maxsize=256)
def _feed(home: Home, org: str, version: int, settings: Server) -> str:
    return make_feed(load_table(home, org, version), settings.basis, cost_matched=settings.cost_matched).to_json()


def _nothing(org: str, window: int, why: str) -> str:
    return _empty_feed(org, window, why, datetime.now(UTC).replace(minute=0, second=0, microsecond=0))


@lru_cache(maxsize=256)
def _empty_feed(org: str, window: int, why: str, hour: datetime) -> str:
    """Cached by the hour, so the log says why once an hour."""
    log.warning("Promoting nothing for org %s over %s days: %s. Run `callshape run`.", org, window, why)
    return Feed(basis="measured", generated_at=hour, window_days=window, org_id=org, patterns=[]).to_json()
