"""Sets the forecasts of earlier days beside what the days after them cost."""

from datetime import timedelta

from callshape.pipeline.calibrate.evidence import changes_by_workload
from callshape.pipeline.calibrate.units import load_traffic
from callshape.pipeline.calibrate.window import Window
from callshape.pipeline.core.clock import nanoseconds
from callshape.pipeline.spend.daily import searched
from callshape.pipeline.spend.forecast import MIN_DAYS, forecast
from callshape.pipeline.spend.outlook import present_pace, spent_between
from callshape.pipeline.store.database import Database
from callshape.schemas.money import ForecastTrial

_SPEND_TRIALS = 8


def backtest_spend(db: Database, window: Window, days: int) -> list[ForecastTrial]:
    """Forecasts `days` of spend as of earlier midnights, a week apart, from only what was known then."""
    latest = window.as_of.replace(hour=0, minute=0, second=0, microsecond=0) - timedelta(days=days)
    trials = []
    for as_of in (latest - timedelta(weeks=weeks) for weeks in range(_SPEND_TRIALS)):
        then = searched(window._replace(as_of=as_of))
        pace, _ = present_pace(db, then, changes_by_workload(load_traffic(db, then), nanoseconds(as_of)))
        actual = spent_between(db, window.org, nanoseconds(as_of), as_of + timedelta(days=days))
        if len(pace.daily.days) < MIN_DAYS:
            break
        if actual is not None:
            trials.append(ForecastTrial(as_of=as_of, forecast=forecast(pace, days), actual_usd=actual))
    return trials[::-1]
