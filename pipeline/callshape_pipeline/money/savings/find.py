"""An org's savings: what each lever would save at the current pace, and what earlier changes did."""

from collections.abc import Mapping
from datetime import timedelta

import polars as pl

from callshape_pipeline.calibrate.window import Window
from callshape_pipeline.core.clock import day_of
from callshape_pipeline.money.savings.calls import Stretch, load_calls
from callshape_pipeline.money.savings.effects import is_of_unit_cost, measure_effects
from callshape_pipeline.money.savings.levers import apply_levers
from callshape_pipeline.money.savings.proofs import carried_on, proofs_of, with_totals
from callshape_pipeline.money.spend.kept_changes import Kept, settled_before
from callshape_pipeline.money.wording.savings import advice
from callshape_pipeline.stats.arrays import rounded
from callshape_pipeline.store.database import Database
from callshape_pipeline.wording.amounts import day_in_words
from callshape_schemas.config import Config
from callshape_schemas.money.savings import IN_TOTAL, Saving, Savings
from callshape_schemas.money.spend import SpendChange
from callshape_schemas.thresholds import BASELINE_DAYS, MAX_INPUT_WITHOUT_CACHE, MAX_PREDICTION_DAYS, MIN_SAVING_SHARE

_MAX_WORKLOADS = 200  # the costliest, that are looked at


def find_savings(
    db: Database,
    window: Window,
    changes: list[SpendChange],
    pace: Mapping[str, float],
    runaways: list[str],
    config: Config,
    earlier: Savings | None,
) -> tuple[Savings, list[SpendChange]]:
    """`pace` is each workload's dollars a month, and `runaways` the units that say nothing of how it runs.

    The changes come back with what each has come to.
    """
    effects = measure_effects(db, window, changes, runaways)
    changes = with_totals(changes, effects, window)
    costliest = sorted((name for name in pace if pace[name] > 0), key=lambda name: -pace[name])[:_MAX_WORKLOADS]
    rows, unknown = (
        _rows(db, window, changes, {name: pace[name] for name in costliest}, runaways, config)
        if costliest
        else ([], [])
    )
    proofs = proofs_of(db, window.org, changes, effects)
    measured = Kept([changes[place] for place in effects], settled_before(window))
    proofs += [
        carried_on(own, changes, window)
        for own in (earlier.proofs if earlier else [])
        if own.change.changed_at < measured.until
        and measured.lacks(own.change.workload, own.change.cause, own.change.changed_at)
    ]
    oldest = window.range.last_date - timedelta(days=MAX_PREDICTION_DAYS)
    found = Savings(
        as_of=window.as_of,
        total_usd_per_month=rounded(sum(row.usd_per_month for row in rows if row.certainty in IN_TOTAL)),
        spend_usd_per_month=rounded(sum(pace.values())) if costliest else None,
        rows=sorted(
            rows, key=lambda row: (row.certainty not in IN_TOTAL, -row.usd_per_month, row.workload, row.action)
        ),
        without_cache_counts=unknown,
        proofs=[proof for proof in proofs if proof.change.since >= oldest],
        fixed=[change for change in changes if change.fixed_on and change.fixed_on >= oldest],
    )
    return found, changes


def _rows(
    db: Database,
    window: Window,
    changes: list[SpendChange],
    pace: Mapping[str, float],
    runaways: list[str],
    config: Config,
) -> tuple[list[Saving], list[str]]:
    """Of each workload as it runs now: since its cost last changed. And those whose cache counts are unknown."""
    days, end_ns = window.change_lookback.range.touched_days, window.range.end_ns
    of_cost = sorted(filter(is_of_unit_cost, changes), key=lambda change: change.changed_at)
    last, of_cache = ({c.workload: c for c in of_cost if cause in (None, c.cause)} for cause in (None, "cache"))
    falls = {name: change for name, change in of_cache.items() if not change.direction}
    starts = {
        name: min(max(day_of(change.until or change.since) + 1, days.start), days[-1]) for name, change in last.items()
    }
    stretches = [Stretch("now", name, starts.get(name, days.start), days.stop, end_ns) for name in pace]
    stretches += [Stretch("recent", name, days.start, days.stop, end_ns) for name in pace]
    stretches += [
        Stretch("before", n, day_of(c.since) - BASELINE_DAYS, day_of(c.since), end_ns) for n, c in falls.items()
    ]
    loaded = load_calls(db, window, stretches, runaways)
    calls, recent, before = (loaded.filter(stretch=name) for name in ("now", "recent", "before"))
    before = pl.concat(
        [before, _at_earlier_hits(calls.join(before, "workload", "anti"), falls)], how="vertical_relaxed"
    )
    patient = pl.DataFrame(
        {"workload": [rule.name for rule in config.workloads if rule.can_wait]}, {"workload": pl.String}
    )
    rows = []
    for option in apply_levers(db, calls, {"recent": recent, "before": before, "patient": patient}, MIN_SAVING_SHARE):
        action, assumes = advice(option, day_in_words(falls[option.workload].since) if option.workload in falls else "")
        usd, lost = rounded(option.share * pace[option.workload]), round(option.successes_lost, 4)
        rows.append(
            Saving(
                workload=option.workload,
                lever=option.lever,
                certainty=option.certainty,
                usd_per_month=usd,
                share=option.share,
                successes_lost=lost,
                action=action,
                assumes=assumes,
            )
        )
    usd_without_counts = pl.col("usd").filter(pl.col("cache_read_tokens").is_null()).sum()
    lacking = usd_without_counts > MAX_INPUT_WITHOUT_CACHE * pl.sum("usd")
    return rows, sorted(calls.group_by("workload").agg(lacks=lacking).filter("lacks")["workload"])


def _at_earlier_hits(calls: pl.DataFrame, falls: Mapping[str, SpendChange]) -> pl.DataFrame:
    """Today's calls at the hit rate from before it fell, for the workloads whose calls of those days have expired."""
    earlier = pl.col("workload").replace_strict(
        {name: float(own.before) for name, own in falls.items()}, default=None, return_dtype=pl.Float64
    )
    reads = earlier * pl.col("input_tokens")
    writes = (pl.col("cache_write_tokens") + pl.col("cache_read_tokens") - reads).clip(0, pl.col("cache_write_tokens"))
    return calls.filter(pl.col("workload").is_in(list(falls))).with_columns(
        cache_read_tokens=reads, cache_write_tokens=writes
    )
