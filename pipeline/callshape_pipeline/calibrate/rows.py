"""A window of one org's units to the rows of its table: one for each workload, and their mix for each pattern."""

from typing import NamedTuple

import numpy as np

from callshape_pipeline.calibrate import ladder
from callshape_pipeline.calibrate.evidence import Evidence, load_evidence
from callshape_pipeline.calibrate.feed_fit import feed_error, figures_to_send
from callshape_pipeline.calibrate.figures import DEFINITIONS
from callshape_pipeline.calibrate.label_sample import audit_of
from callshape_pipeline.calibrate.missing_data import imputations
from callshape_pipeline.calibrate.notes import is_sampled, notes
from callshape_pipeline.calibrate.outliers import outliers
from callshape_pipeline.calibrate.pooling import pooled_figure
from callshape_pipeline.calibrate.usage import model_shares, spend, usage
from callshape_pipeline.calibrate.window import Window
from callshape_pipeline.core.clock import moment_of
from callshape_pipeline.pricing.formula import chat_cost
from callshape_pipeline.pricing.price_table import RateCard, rate_card
from callshape_pipeline.stats.arrays import Integers, quantile, rounded
from callshape_pipeline.store.database import Database, query
from callshape_schemas.causes import LeftOut
from callshape_schemas.config import Config
from callshape_schemas.priors import COST_FIGURE, FIGURES, PATTERNS, SHAPE_FIGURES, Pattern, Shape, weakest
from callshape_schemas.table import Figure, Row, Usage, WorkloadRow, WorkloadShare
from callshape_schemas.thresholds import MIN_SUPPORT

MAX_NAMED = 20  # workloads in a pattern's row. These have rows of their own even below the floor


class Rows(NamedTuple):
    """What a version is made of."""

    patterns: list[Row]
    workloads: list[WorkloadRow]
    workloads_omitted: int


class _Setting(NamedTuple):
    window: Window
    rate_card: RateCard
    floor: int


def calibrate(db: Database, window: Window, evidence: Evidence, config: Config) -> Rows:
    setting = _Setting(window, rate_card(db, window.as_of), config.floor)
    places = dict(evidence.units.pattern.groups())
    by_pattern = {pattern: evidence[places.get(pattern, slice(0))] for pattern in PATTERNS}
    shares = {pattern: _traffic_shares(own) for pattern, own in by_pattern.items()}

    sizes = evidence.units.workload.tally(evidence.units.count * evidence.units.is_counted)
    named = {name for own in shares.values() for name in list(own)[:MAX_NAMED]}
    wanted = named | {name for name, size in sizes.items() if size >= config.floor}
    patterns = dict(query(db, "calibration/list_workload_patterns", org=window.org).iter_rows())
    workloads = _workload_rows(evidence, {name: patterns[name] for name in wanted}, setting)

    lending = set(config.pool.contributors) - {window.org} if window.org in config.pool.recipients else set()
    lenders = [load_evidence(db, window._replace(org=org), config.floor) for org in sorted(lending)]
    return Rows(
        [_pattern_row(p, by_pattern[p], shares[p], workloads, lenders, setting) for p in PATTERNS],
        sorted(workloads.values(), key=lambda row: (-row.traces, row.name)),
        len(sizes) - len(workloads),
    )


def _traffic_shares(evidence: Evidence) -> dict[str, float]:
    """Each workload's share of the traffic, largest first."""
    workload = evidence.units.workload
    traffic = np.bincount(workload.codes, evidence.weight * evidence.units.is_counted)
    total = traffic.sum()
    shares = {workload.names[code]: rounded(traffic[code] / total) for code in np.flatnonzero(traffic).tolist()}
    return dict(sorted(shares.items(), key=lambda share: (-share[1], share[0])))


def _workload_rows(evidence: Evidence, patterns: dict[str, Pattern], setting: _Setting) -> dict[str, WorkloadRow]:
    units, rows = evidence.units, {}
    orphans: Integers = np.flatnonzero(units.left_out.is_in(LeftOut.NO_ROOT))
    for name, places in units.workload.groups():
        if name not in patterns:
            continue
        if len(orphans):  # a trace without a root could be of any workload of its service
            services = units.service[places].tally()
            related = units.service[orphans].is_in(*services) & units.pattern[orphans].is_in(patterns[name])
            places = np.union1d(np.arange(len(units))[places], orphans[related])
        row = _with_sent(_row(patterns[name], evidence[places], setting))
        period, changes = evidence.periods.get(name), evidence.changes.get(name, [])
        rows[name] = WorkloadRow(**dict(row), name=name, period=period, changes=changes)
    return rows


def _pattern_row(
    pattern: Pattern,
    evidence: Evidence,
    shares: dict[str, float],
    workloads: dict[str, WorkloadRow],
    lenders: list[Evidence],
    setting: _Setting,
) -> Row:
    row = _row(pattern, evidence, setting)
    sizes = evidence.units.workload.tally(evidence.units.count * evidence.units.is_counted)
    named = [
        WorkloadShare(name=name, share=share, traces=sizes[name], observed=_observed(workloads[name]))
        for name, share in list(shares.items())[:MAX_NAMED]
    ]
    figures = {}
    for name, own in row.figures.items():
        may_borrow = lenders and own.basis == "heuristic" and name != COST_FIGURE
        figure = (pooled_figure(name, pattern, own, lenders, setting.floor) if may_borrow else None) or own
        values = [value for workload in named if (value := workload.observed[name]) is not None]
        figures[name] = figure.model_copy(update={"workload_range": (min(values), max(values)) if values else None})
    unlike = list(outliers([(workloads[name], share) for name, share in shares.items() if name in workloads]))
    basis = weakest(*(figures[name].basis for name in SHAPE_FIGURES))
    return _with_sent(
        row.model_copy(update={"basis": basis, "figures": figures, "workloads": named, "outliers": unlike})
    )


def _with_sent(row: Row) -> Row:
    return row.model_copy(update={"sent": figures_to_send(row)})


def _observed(row: WorkloadRow) -> dict[str, float | None]:
    return {name: figure.observed if figure.support >= MIN_SUPPORT else None for name, figure in row.figures.items()}


def _row(pattern: Pattern, evidence: Evidence, setting: _Setting) -> Row:
    units, imputed = evidence.units, imputations(evidence)
    is_counted = units.is_counted
    samples = {name: ladder.sample_for(evidence, name, DEFINITIONS[name], setting.floor) for name in FIGURES}
    figures = {name: ladder.figure(evidence, imputed, name, pattern, sample) for name, sample in samples.items()}
    turns, used = samples["turns_per_outcome"], usage(evidence, setting.rate_card, setting.floor)
    calls, errors = ((evidence.weight * column)[is_counted].sum() for column in (units.call_count, units.errored_calls))
    turns_seen = units.spread[turns.has_value].distribution(
        "turns_histogram", units.turns[turns.has_value], turns.weight
    )
    return Row(
        pattern=pattern,
        basis=weakest(*(figures[name].basis for name in SHAPE_FIGURES)),
        traces=units.number(is_counted),
        p95_turns=round(quantile(*turns_seen, 0.95)) if turns.n else None,
        figures=figures,
        outcome_sources=units.outcome_source.tally(units.count * is_counted),
        left_out=units.left_out.tally(units.count),
        models=model_shares(evidence),
        call_error_rate=rounded(errors / calls) if calls else None,
        spend=spend(evidence, samples[COST_FIGURE]) if samples[COST_FIGURE].n else None,
        usage=used,
        plain_feed_error=_plain_error(figures, used),
        notes=notes(evidence, figures, setting.window),
        is_sampled=is_sampled(evidence),
        random_labels=units.number(is_counted & units.is_audit) or units.number(is_counted & units.is_in_label_sample),
        audit=audit_of(units),
        last_unit_at=moment_of(int(units.last_start_ns[is_counted].max())) if is_counted.any() else None,
        failure_rate_without_labels=_failure_rate_without_labels(evidence),
    )


def _failure_rate_without_labels(evidence: Evidence) -> float | None:
    units = evidence.units
    has_value = units.is_counted & np.isfinite(units.own_success)
    if not (units.is_counted & units.is_labelled).any() or not has_value.any():
        return None
    return rounded(1 - np.average(units.own_success[has_value], weights=evidence.weight[has_value]))


def _plain_error(figures: dict[str, Figure], used: Usage | None) -> float | None:
    seen = [value for name in SHAPE_FIGURES if (value := figures[name].observed) is not None]
    return feed_error(Shape(*seen), used) if used and chat_cost(used) and len(seen) == len(SHAPE_FIGURES) else None
