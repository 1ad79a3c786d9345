"""An org's outlook as of a time: the month so far, the forecast, the changes, the budgets and the savings.

stored.py keeps it. Readers only put it into words.
"""

from datetime import timedelta
from typing import NamedTuple

import numpy as np

from callshape_pipeline.calibrate.evidence import Changes, changes_by_workload
from callshape_pipeline.calibrate.summaries import load_traffic, refresh_summaries
from callshape_pipeline.calibrate.window import Window
from callshape_pipeline.core.clock import MONTH_DAYS, TimeRange
from callshape_pipeline.money.incidents.find import find_incidents
from callshape_pipeline.money.savings.find import find_savings
from callshape_pipeline.money.spend.budgets import budget_statuses
from callshape_pipeline.money.spend.changes import beyond_steps, priced_changes, run_rate, with_new_workloads
from callshape_pipeline.money.spend.daily import Daily, load_daily
from callshape_pipeline.money.spend.forecast import ForecastModel, fit_model, forecast
from callshape_pipeline.money.spend.kept_changes import kept_changes, past_of, settled_before
from callshape_pipeline.money.spend.levels import Levels, find_levels
from callshape_pipeline.money.spend.projection import project
from callshape_pipeline.money.spend.totals import total_usd, traced_extent
from callshape_pipeline.money.spend.trends import Trends, as_rollouts, find_trends
from callshape_pipeline.store.database import Database
from callshape_schemas.causes import TRAFFIC_CAUSES
from callshape_schemas.config import Config
from callshape_schemas.money.outlook import Outlook
from callshape_schemas.money.spend import SpendChange, SpendSummary
from callshape_schemas.thresholds import MAX_IDLE_DAYS, MIN_SILENT_DAYS


class _Search(NamedTuple):
    daily: Daily
    model: ForecastModel | None
    levels: Levels
    changes: list[SpendChange]  # with the incidents
    runaways: list[str]


def make_outlook(db: Database, window: Window, found: Changes, config: Config, earlier: Outlook | None) -> Outlook:
    refresh_summaries(db, window.org)

    def search_back(wider: Window) -> list[SpendChange]:
        return _search(db, wider, changes_by_workload(db, wider, load_traffic(db, wider)), config).changes

    kept = kept_changes(db, window, earlier, config, search_back)
    daily, model, levels, changes, runaways = _search(db, window, kept.steps(found, window), config)
    changes = kept.with_new(changes)
    traced = forecast(daily, model)
    coming = model.coming_usd(0, MONTH_DAYS) if model else np.zeros(len(daily.workloads))
    pace = dict(zip(daily.workloads, coming.tolist(), strict=True))
    of_traffic = sorted((change for change in changes if change.cause in TRAFFIC_CAUSES), key=lambda c: c.changed_at)
    pace |= {name: 0 for name, cause in {c.workload: c.cause for c in of_traffic}.items() if cause == "silent"}
    savings, changes = find_savings(db, window, changes, pace, runaways, config, earlier.savings if earlier else None)
    projection = project(db, window, model, traced, [plan for plan in config.plans if plan.org == window.org])
    can_project = traced.basis != "heuristic"
    budgets = [budget for budget in config.budgets if budget.org == window.org]
    this_month, last_month = budget_statuses(db, budgets, window, projection if can_project else None, changes)
    month = TimeRange.month_of(window.range.last_date)  # at midnight on the 1st, that is the month before
    has_traces = traced_extent(db, window.org, TimeRange(1, window.range.end_ns))
    summary = SpendSummary(
        as_of=window.as_of,
        month_to_date_usd=total_usd(db, window.org, month.until(window.range.end_ns)) if has_traces else None,
        forecast=traced,
        run_rate=run_rate(levels, coming, window, changes) if can_project else None,
        budgets=this_month,
        last_month_budgets=last_month,
    )
    return Outlook(
        org=window.org,
        window_days=window.days,
        summary=summary,
        changes=changes,
        past=past_of(db, window, config, settled_before(window)),
        projection=projection,
        savings=savings,
    )


def _search(db: Database, window: Window, found: Changes, config: Config) -> _Search:
    """Puts dollars on the steps that were `found`, and adds what only the ledger shows."""
    incidents = find_incidents(db, window.org, window.change_lookback.range, config)
    daily = load_daily(db, window, found, incidents)
    model = fit_model(daily)
    trends = find_trends(model, window, found) if model else Trends(found, [], np.zeros(daily.units.shape, bool))
    recent = daily.during(window.change_lookback.range.whole_days)
    steps = with_new_workloads(db, window.org, recent, trends.steps)
    weekdays = model.days.weekdays if model else np.ones((len(daily.workloads), 7))
    levels = find_levels(recent, weekdays, steps, trends.is_odd[:, np.isin(daily.days, recent.days)])
    silent_days = daily.idle_days + MAX_IDLE_DAYS if daily.idle_days >= MIN_SILENT_DAYS else 0
    priced = priced_changes(db, window.org, levels, steps, window.as_of - timedelta(days=silent_days))
    changes = [*as_rollouts(priced), *trends.told, *beyond_steps(incidents.found, priced, daily)]
    return _Search(daily, model, levels, changes, [unit.unit_id for unit in incidents.one_offs])
