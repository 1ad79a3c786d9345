"""Finds the incidents of a range of time in the store. It keeps no state, and needs no calibration."""

import json
from collections import Counter, defaultdict
from typing import NamedTuple

import numpy as np
import polars as pl

from callshape.pipeline.core.clock import DAY_NS, HOUR_NS, TimeRange
from callshape.pipeline.incidents.spikes import HISTORY_DAYS, Excess, find_spikes
from callshape.pipeline.stats.arrays import rounded
from callshape.pipeline.store.database import Database, query
from callshape.schemas.config import Config
from callshape.schemas.thresholds import MAX_SPIKE_HOURS, MIN_HABIT_DAYS

_MAX_UNIT_DAYS = 7  # that a unit may have begun before the range


class RunawayUnit(NamedTuple):
    unit_id: str
    trace_id: str
    workload: str
    start_ns: int
    end_ns: int
    calls: int
    usd: float | None
    usual_usd: float | None
    usual_calls: float | None
    dimensions: dict[str, str]


class SpikeHours(NamedTuple):
    workload: str
    start_ns: int
    end_ns: int
    usd: float
    usual_usd: float
    common: dict[str, str]


class Incidents(NamedTuple):
    runaways: list[RunawayUnit]
    spikes: list[SpikeHours]
    passing_usd: dict[tuple[str, int], float]  # by workload and day, their dollars that say nothing of the pace


def find_incidents(db: Database, org: str, period: TimeRange, config: Config) -> Incidents:
    runaways, runaway_usd = _runaways(db, org, period, config)
    passing: dict[tuple[str, int], float] = defaultdict(float)
    for (workload, hour), usd in runaway_usd.items():
        passing[workload, hour // 24] += usd
    spikes = []
    for workload, excess in _excesses(db, org, period, runaways, runaway_usd):
        start_ns, end_ns = excess.first_hour * HOUR_NS, (excess.first_hour + len(excess.usd)) * HOUR_NS
        if end_ns > period.start_ns:
            spikes.append(
                SpikeHours(workload, start_ns, end_ns, rounded(excess.usd.sum()), rounded(excess.usual_usd.sum()), {})
            )
            for hour, usd in enumerate(excess.usd - excess.usual_usd, start=excess.first_hour):
                passing[workload, hour // 24] += usd * (len(excess.usd) < MAX_SPIKE_HOURS)
    if spikes:
        given = pl.DataFrame([spike[:-1] for spike in spikes], list(SpikeHours._fields[:-1]), orient="row")
        found = query(db, "incidents/list_common_values", {"spikes": given.with_row_index("number")}, org=org)
        for number, key, value in found.iter_rows():
            spikes[number].common[key] = value
    days = Counter(workload for (workload, _), usd in passing.items() if usd)
    return Incidents(runaways, spikes, {key: usd for key, usd in passing.items() if days[key[0]] < MIN_HABIT_DAYS})


def _runaways(
    db: Database, org: str, period: TimeRange, config: Config
) -> tuple[list[RunawayUnit], dict[tuple[str, int], float]]:
    """With what they put in the ledger, by workload and hour."""
    limits = pl.DataFrame(
        [(rule.name, rule.max_unit_usd, rule.max_turns, bool(rule.billing)) for rule in config.workloads],
        {"workload": str, "max_unit_usd": float, "max_turns": int, "is_subscription": bool},
        orient="row",
    )
    earliest_ns = max(1, period.start_ns - _MAX_UNIT_DAYS * DAY_NS)
    usual = query(db, "incidents/list_usual_units", org=org, start_ns=earliest_ns, end_ns=period.end_ns)
    given = {"limits": limits, "usual": usual}
    units = query(db, "incidents/list_runaways", given, org=org, earliest_ns=earliest_ns, **period._asdict())
    if units.is_empty():
        return [], {}
    days = {
        day for first, last in units["first_call_day", "last_call_day"].iter_rows() for day in range(first, last + 1)
    }
    hours = query(db, "incidents/list_runaway_hours", {"runaways": units}, org=org, days=sorted(days))
    dimensions, by_hour = dict[str, dict[str, str]](), Counter[tuple[str, int]]()
    for unit_id, workload, hour, own, _, usd in hours.iter_rows():
        dimensions[unit_id] = json.loads(own or "{}") | dimensions.get(unit_id, {})  # those of most calls hold
        by_hour[workload, hour] += usd
    rows = units.drop("first_call_day", "last_call_day").to_dicts()
    return [RunawayUnit(**row, dimensions=dimensions.get(row["unit_id"], {})) for row in rows], dict(by_hour)


def _excesses(
    db: Database, org: str, period: TimeRange, runaways: list[RunawayUnit], runaway_usd: dict[tuple[str, int], float]
) -> list[tuple[str, Excess]]:
    judged = range(period.start_ns // DAY_NS, (period.end_ns - 1) // DAY_NS + 1)
    first_day, found = judged.start - HISTORY_DAYS, list[tuple[str, Excess]]()
    given = {"runaways": pl.DataFrame({"unit_id": [unit.unit_id for unit in runaways]}, {"unit_id": pl.String})}
    hours = query(db, "incidents/list_hours", given, org=org, first_ns=max(1, first_day * DAY_NS), **period._asdict())
    for (workload,), own in hours.group_by("workload", maintain_order=True):
        (usd, costliest), places = (
            np.zeros((2, (judged.stop - first_day) * 24)),
            own["hour"].to_numpy() - first_day * 24,
        )
        usd[places] = [max(0, amount - runaway_usd.get((name, hour), 0)) for name, hour, amount, _ in own.iter_rows()]
        costliest[places] = own["costliest_usd"].to_numpy()
        spikes = find_spikes(usd.reshape(-1, 24), costliest.reshape(-1, 24), first_day, judged)
        found += [(str(workload), excess) for excess in spikes]
    return found
