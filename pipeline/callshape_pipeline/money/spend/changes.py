"""Puts dollars a month, and a release, on each change. They add up to the move in the run rate."""

from collections.abc import Iterable, Iterator
from datetime import date, datetime

import numpy as np
import polars as pl

from callshape_pipeline.calibrate.evidence import Changes
from callshape_pipeline.calibrate.window import Window
from callshape_pipeline.core.clock import DAY_NS, MONTH_DAYS, day_of, moment_of, nanoseconds
from callshape_pipeline.money.spend.billed_ratios import BilledRatio
from callshape_pipeline.money.spend.daily import Daily
from callshape_pipeline.money.spend.levels import Levels
from callshape_pipeline.stats.arrays import Values, rounded
from callshape_pipeline.store.database import Database, query
from callshape_schemas.causes import TRAFFIC_CAUSES
from callshape_schemas.money.spend import RunRate, SpendChange
from callshape_schemas.table import WorkloadChange
from callshape_schemas.thresholds import (
    BASELINE_DAYS,
    MIN_DAYS_BEFORE,
    MIN_FORECAST_DAYS,
    MIN_PRICED_SHARE,
    MIN_STEP_UNITS,
)

_SPIKE_AFTER_STEP_DAYS = 14  # until then, the hours that are usual for a spike are mostly from before the step
_MIN_ACTIVE_SHARE = 0.7  # of the days since its start, for a workload to be new rather than occasional


class _BilledRateChange(WorkloadChange):
    """A change of price that only the bills show."""


def with_new_workloads(db: Database, org: str, daily: Daily, changes: Changes) -> Changes:
    """Adds a change in volume from 0 for each workload that began within these days."""
    is_active = daily.units > 0
    first = is_active.argmax(axis=1) if is_active.size else np.zeros(len(is_active), int)
    age = len(daily.days) - first
    is_new = (first >= MIN_DAYS_BEFORE) & (age >= MIN_DAYS_BEFORE) & (is_active.sum(axis=1) >= _MIN_ACTIVE_SHARE * age)
    if not (is_new := is_new & (daily.units.sum(axis=1) >= MIN_STEP_UNITS)).any():
        return changes
    earlier = set(query(db, "money/spend/list_earlier_workloads", org=org, day=int(daily.days[0]))["workload"])
    found = dict(changes)
    for row in np.flatnonzero(is_new):
        if (name := daily.workloads[row]) not in earlier:
            since, usual = moment_of(int(daily.days[first[row]]) * DAY_NS), daily.units[row, first[row] :].mean()
            found[name] = [
                WorkloadChange(since=since, cause="volume", before=0, after=round(usual, 1)),
                *found.get(name, []),
            ]
    return found


def priced_changes(
    db: Database, org: str, levels: Levels, changes: Changes, all_silent_from: datetime
) -> list[SpendChange]:
    """Each change is priced on top of those before it. The bills' own changes are added.

    Where every workload fell silent, the traces more likely stopped than the spend, so what that saves is unknown.
    """
    found: list[tuple[str, WorkloadChange, float | None]] = []
    factors = levels.weekday_weighted_days(MONTH_DAYS)
    for row, (name, billed) in enumerate(zip(levels.daily.workloads, levels.daily.billed, strict=True)):
        segment, period, ratio = 0, 0, billed.before
        for change in sorted([*changes.get(name, []), *_change_in_bill(billed)], key=lambda change: change.since):
            before = ratio * _daily_usd(levels, row, segment, period)
            if isinstance(change, _BilledRateChange):
                ratio = billed.now
            elif change.cause in TRAFFIC_CAUSES:
                segment += 1
            else:
                period += 1
            after = 0 if change.cause == "silent" else ratio * _daily_usd(levels, row, segment, period)
            usd = (after - before) * factors[row]
            if change.cause == "silent" and (not usd or change.since >= all_silent_from):
                usd = np.nan
            found.append((name, change, rounded(usd) if np.isfinite(usd) and len(levels.daily.days) else None))
    if not found:
        return []
    times = [(number, name, nanoseconds(change.since)) for number, (name, change, _) in enumerate(found)]
    given = {"changes": pl.DataFrame(times, ["number", "workload", "since_ns"], orient="row")}
    releases = dict(query(db, "money/spend/list_releases", given, org=org).iter_rows())
    return [
        SpendChange(
            workload=name,
            since=change.since.date(),
            changed_at=change.since,
            cause=change.cause,
            before=change.before,
            after=change.after,
            usd_per_month=usd,
            release=None if isinstance(change, _BilledRateChange) else releases.get(number),
            is_billed_rate=isinstance(change, _BilledRateChange),
        )
        for number, (name, change, usd) in enumerate(found)
    ]


def beyond_steps(incidents: Iterable[SpendChange], steps: list[SpendChange], daily: Daily) -> Iterator[SpendChange]:
    """The incidents. A spike loses the dollars of a step just before it, and goes if those are most of it."""
    rows = {name: row for row, name in enumerate(daily.workloads)}
    for incident in incidents:
        usual, spent = float(incident.before), float(incident.after)
        for step in steps if incident.cause == "spike" else []:
            is_near = -1 <= (incident.since - step.since).days <= _SPIKE_AFTER_STEP_DAYS
            if step.workload == incident.workload and is_near and (step.usd_per_month or 0) > 0:
                earlier = daily.period_usd[rows[step.workload], daily.days < day_of(step.since)][-BASELINE_DAYS:]
                monthly = earlier.sum() / max(len(earlier), 1) * MONTH_DAYS * daily.billed_ratio[rows[step.workload]]
                usual *= 1 + (step.usd_per_month or 0) / monthly if monthly else 1
        if usual == incident.before:
            yield incident
        elif spent - usual > (incident.usd_so_far or 0) / 2:
            yield incident.model_copy(update={"before": rounded(usual), "usd_so_far": rounded(spent - usual)})


def in_window(changes: list[SpendChange], window: Window, *, with_standing: bool = False) -> list[SpendChange]:
    """The costliest first, whether they add or save. `with_standing` adds older rises in cost that still hold."""
    recent = (
        change
        for change in changes
        if window.range.holds(change.changed_at)
        or (change.until or date.min) >= window.range.first_date
        or (with_standing and change.is_standing)
    )
    return sorted(
        recent,
        key=lambda change: (-abs(change.usd_per_month or change.usd_so_far or 0), change.changed_at, change.workload),
    )


def run_rate(levels: Levels, now: Values, window: Window, changes: list[SpendChange]) -> RunRate | None:
    """From the window's first week to `now`, which is each workload's forecast. Its changes lie between."""
    daily = levels.daily
    first_week = np.flatnonzero(daily.days >= window.range.whole_days.start)[:MIN_FORECAST_DAYS]
    if len(first_week) < MIN_FORECAST_DAYS:
        return None
    moved = np.zeros(len(now))
    rows = {name: row for row, name in enumerate(daily.workloads)}
    for change in in_window(changes, window):
        if change.usd_per_month and change.workload in rows:
            moved[rows[change.workload]] += change.usd_per_month
    weekly = daily.period_usd[:, first_week].sum(axis=(1, 2)) / levels.weekdays.sum(axis=1).clip(1e-9)
    before = np.where(moved != 0, now - moved, weekly * levels.weekday_weighted_days(MONTH_DAYS) * daily.billed_ratio)
    before_usd, now_usd, changes_usd = (rounded(amounts.sum()) for amounts in (before, now, moved))
    unexplained = round(now_usd - before_usd - changes_usd, 9) + 0.0
    return RunRate(before_usd=before_usd, now_usd=now_usd, changes_usd=changes_usd, unexplained_usd=unexplained)


def _change_in_bill(billed: BilledRatio) -> list[WorkloadChange]:
    if billed.since_day is None:
        return []
    since = moment_of(billed.since_day * DAY_NS)
    return [_BilledRateChange(since=since, cause="price", before=round(billed.before, 4), after=round(billed.now, 4))]


def _daily_usd(levels: Levels, row: int, segment: int, period: int) -> float:
    """NaN where too much of the period is unpriced."""
    is_priced = levels.daily.unpriced_share[row, period] <= 1 - MIN_PRICED_SHARE
    level = levels.units_per_day[row, min(segment, levels.last_segment[row])]
    return float(level * levels.daily.unit_usd[row, period]) if is_priced else np.nan
