"""An org's outlook as of a time: the month so far, the forecast, the changes and the budgets.

Each write works it out, and stored.py keeps it. Readers only put it into words.
"""

from datetime import timedelta
from typing import NamedTuple

from callshape.pipeline.calibrate.evidence import Changes
from callshape.pipeline.calibrate.window import Window
from callshape.pipeline.core.clock import TimeRange
from callshape.pipeline.spend.budgets import budget_statuses
from callshape.pipeline.spend.changes import priced_changes, run_rate, with_new_workloads
from callshape.pipeline.spend.daily import load_daily
from callshape.pipeline.spend.forecast import ForecastModel, fit_model, forecast
from callshape.pipeline.spend.totals import total_usd
from callshape.pipeline.store.database import Database
from callshape.schemas.config import Config
from callshape.schemas.money import SpendChange, SpendSummary
from callshape.schemas.thresholds import MAX_IDLE_DAYS


class Outlook(NamedTuple):
    summary: SpendSummary
    changes: list[SpendChange]  # of all the days that were searched


def present_model(db: Database, window: Window, found: Changes) -> tuple[ForecastModel, Changes]:
    """The forecast's model; and the changes that were found in units, with the starts of new workloads added."""
    daily = load_daily(db, window, found)
    changes = with_new_workloads(db, window.org, daily, found)
    if daily.idle_days <= MAX_IDLE_DAYS:
        return fit_model(daily, changes), changes
    # All is silent, so the traces more likely stopped than the spend. What fell silent before that stays so.
    last_days = window.as_of - timedelta(days=daily.idle_days + MAX_IDLE_DAYS)
    without_silence = {
        name: [change for change in own if change.cause != "silent" or change.since < last_days]
        for name, own in changes.items()
    }
    return fit_model(daily, without_silence), changes


def outlook(db: Database, window: Window, found: Changes, config: Config) -> Outlook:
    model, changes = present_model(db, window, found)
    priced, coming = priced_changes(db, window.org, model, changes), forecast(model)
    can_project = coming.basis != "heuristic"
    budgets = [budget for budget in config.budgets if budget.org == window.org]
    month = TimeRange.month_of(
        window.range.last_date
    )  # a window that ends at midnight on the 1st is of the month before
    this_month, last_month = budget_statuses(db, budgets, window, model if can_project else None, changes)
    summary = SpendSummary(
        as_of=window.as_of,
        month_to_date_usd=total_usd(db, window.org, month.until(window.range.end_ns)),
        forecast=coming,
        run_rate=run_rate(model, window, priced) if can_project else None,
        budgets=this_month,
        last_month_budgets=last_month,
    )
    return Outlook(summary, priced)
