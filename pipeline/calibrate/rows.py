"""A window of one org's units to the eight rows of its table."""

from datetime import datetime

import polars as pl

from callshape.pipeline.calibrate import ladder
from callshape.pipeline.calibrate.figures import DEFINITIONS, observe, quantile, rounded
from callshape.pipeline.calibrate.usage import call_error_rate, spend, usage, usage_standing
from callshape.pipeline.calibrate.window import Window, window_units
from callshape.pipeline.core.clock import nanoseconds
from callshape.pipeline.core.text import count
from callshape.pipeline.pricing.formula import plain_feed_error
from callshape.pipeline.store.database import Database, fetch, query
from callshape.schemas.config import Config
from callshape.schemas.priors import COST_FIGURE, FIGURES, MIN_SUPPORT, PATTERNS, SHAPE_FIGURES, Pattern, weakest
from callshape.schemas.table import Figure, ModelShare, Rates, Row, Usage, WorkloadShare

MAX_NAMED = 20  # workloads and models in a row


def calibrate(db: Database, window: Window, config: Config) -> list[Row]:
    units = window_units(db, window)
    lenders = set(config.pool.contributors) - {window.org} if window.org in config.pool.recipients else set()
    lent = pl.concat([units.clear(), *(window_units(db, window._replace(org=org)) for org in sorted(lenders))])
    counted = units.select("unit_id", "pattern", "weight", counts=ladder.COUNTS)
    models = query(db, "calibration/models", {"counted": counted}, org=window.org)
    units, found = units.drop("unit_id", "start_ns"), []
    for pattern in PATTERNS:
        own, borrowed, used = (frame.filter(pattern=pattern) for frame in (units, lent, models))
        found.append(_row(pattern, own, borrowed, used, _main_rates(db, used, window.as_of), config.floor))
    return found


def _row(
    pattern: Pattern, units: pl.DataFrame, lent: pl.DataFrame, models: pl.DataFrame, rates: Rates | None, floor: int
) -> Row:
    counted, candidates = units.filter(ladder.COUNTS), units.filter(ladder.COUNTS | ladder.MISSING)
    workloads = _workloads(counted)
    figures = {}
    for name in FIGURES:
        stand = ladder.figure_standing(name, candidates, floor)
        may_borrow = stand.basis == "heuristic" and name != COST_FIGURE and lent.height
        pooled = ladder.pooled_standing(name, stand, lent, floor) if may_borrow else None
        figure = ladder.figure(name, pattern, pooled or stand, is_pooled=bool(pooled))
        figures[name] = figure.model_copy(update={"workload_range": _range(name, workloads)})
        if name == "turns_per_outcome":
            shown = stand.units
            p95_turns = int(quantile(shown["turns"], shown["weight"], 0.95)) if shown.height else None
        elif name == COST_FIGURE:
            spent = spend(stand.units)
    used = usage(usage_standing(candidates, floor), rates)
    return Row(
        pattern=pattern,
        basis=weakest(*(figures[name].basis for name in SHAPE_FIGURES)),
        traces=counted.height,
        p95_turns=p95_turns,
        figures=figures,
        outcome_sources=_tally(counted["outcome_source"]),
        left_out=_tally(units["left_out"]),
        workloads=workloads,
        models=_models(models),
        call_error_rate=call_error_rate(counted),
        spend=spent,
        usage=used,
        plain_feed_error=_plain_error(figures, used),
        notes=_notes(counted, figures),
    )


def _workloads(counted: pl.DataFrame) -> list[WorkloadShare]:
    sizes = counted["workload"].value_counts().sort("count", "workload", descending=[True, False])
    shares, total = [], counted["weight"].to_numpy().sum()
    for name, size in sizes.head(MAX_NAMED).iter_rows():
        units = counted.filter(workload=name)
        seen = {f: observe(DEFINITIONS[f], units.filter(DEFINITIONS[f].can_show), with_interval=False) for f in FIGURES}
        share = units["weight"].to_numpy().sum() / total
        observed = {f: value if support >= MIN_SUPPORT else None for f, (value, support, _) in seen.items()}
        shares.append(WorkloadShare(name=name, share=rounded(share), traces=size, observed=observed))
    return shares


def _range(name: str, workloads: list[WorkloadShare]) -> tuple[float, float] | None:
    values = [value for workload in workloads if (value := workload.observed[name]) is not None]
    return (min(values), max(values)) if values else None


def _models(models: pl.DataFrame) -> list[ModelShare]:
    by_name = models.group_by("model").agg(pl.col("calls").sum(), pl.col("price_entry").min())
    total = float(by_name["calls"].sum())
    ranked = by_name.sort("calls", "model", descending=[True, False]).head(MAX_NAMED)
    return [
        ModelShare(name=name, share=rounded(float(calls) / total), price_entry=entry)
        for name, calls, entry in ranked.iter_rows()
    ]


def _main_rates(db: Database, models: pl.DataFrame, as_of: datetime) -> Rates | None:
    chats = models.filter(kind="chat").sort("calls", "model", "provider", descending=True)
    if chats.is_empty():
        return None
    main = {"provider": chats["provider"][0], "model": chats["model"][0]}
    return next(iter(fetch(db, Rates, "pricing/base_rates", **main, as_of_ns=nanoseconds(as_of))), None)


def _plain_error(figures: dict[str, Figure], used: Usage | None) -> float | None:
    seen = [value for name in SHAPE_FIGURES if (value := figures[name].observed) is not None]
    error = plain_feed_error(seen, used) if used and len(seen) == len(SHAPE_FIGURES) else None
    return None if error is None else round(error, 6) + 0.0


def _tally(values: pl.Series) -> dict[str, int]:
    return dict(sorted(values.drop_nulls().value_counts().iter_rows()))


def _notes(counted: pl.DataFrame, figures: dict[str, Figure]) -> list[str]:
    tails = {"turns": figures["turns_per_outcome"], "cost": figures[COST_FIGURE]}
    heavy = [name for name, figure in tails.items() if "heavy tail" in figure.flags]
    aside = counted.filter(~ladder.TRUSTED).height if any(f.basis == "measured" for f in figures.values()) else 0
    notes = {
        f"Measured figures leave out {count(aside, 'trace')} with an inferred pattern or an earlier model.": aside,
        'The cache hit rate and the cost rest on cache = "none".': counted["assumes_cache"].any(),
        "Units are weighted by their sampling rates; n counts real ones.": (counted["weight"] != 1).any(),
        f"Heavy tail in {' and '.join(heavy)}: a few units dominate, and the interval may be too narrow.": heavy,
    }
    return [note for note, applies in notes.items() if applies]
