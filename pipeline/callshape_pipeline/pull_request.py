"""Calibrates the traces of a CI run in a home that is thrown away, and holds them against a baseline table."""

from collections.abc import Iterator
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any, NamedTuple

from callshape_pipeline import steps
from callshape_pipeline.calibrate.evidence import weigh_evidence
from callshape_pipeline.calibrate.rows import calibrate
from callshape_pipeline.calibrate.summaries import load_traffic
from callshape_pipeline.calibrate.window import Window
from callshape_pipeline.core.clock import MONTH_DAYS
from callshape_pipeline.core.config import ChosenConfig
from callshape_pipeline.core.home import Home
from callshape_pipeline.core.job import Job
from callshape_pipeline.review import gates
from callshape_pipeline.review.cost_causes import cost_causes
from callshape_schemas.config import MAX_DAYS
from callshape_schemas.priors import COST_FIGURE, OUTCOME_FIGURES
from callshape_schemas.results import GateResult
from callshape_schemas.table import Figure, Table, WorkloadRow


class _Compared(NamedTuple):
    figure: Figure
    baseline: Figure
    verdict: gates.Verdict


def scratch_job(job: Job, folder: str) -> Job:
    """The job in another home, with every environment counted."""
    config = job.config.model_copy(update={"environments": ["*"]})
    return replace(job, home=Home(Path(folder)), chosen=ChosenConfig(config=config))


def workload_rows(job: Job, org: str) -> list[WorkloadRow]:
    """The rows of all that the job's home holds. A CI run has ended, so none of its units is pending."""
    steps.derive_calls(job)
    steps.derive_units(job)
    idle = timedelta(minutes=max([60, *(rule.idle_minutes for rule in job.config.workloads)]))
    window = Window(org, datetime.now(UTC) + 2 * idle, MAX_DAYS)
    with steps.store_of(job) as db:
        return calibrate(db, window, weigh_evidence(load_traffic(db, window), job.config.floor), job.config).workloads


def check_increases(rows: list[WorkloadRow], baseline: Table, shares: list[tuple[str, float]]) -> Iterator[GateResult]:
    earlier = {row.name: row for row in baseline.workloads}
    for row in rows:
        for name, share in shares:
            figure, before = row.figures[name], None
            (result, why), dollars = gates.NO_BASELINE, dict[str, Any]()
            if row.name in earlier:
                figure, before, (result, why) = _like_for_like(row, earlier[row.name], name, share)
                if name == COST_FIGURE and (result, why) != gates.UNLIKE_LABELS:
                    figure, (result, why), dollars = _with_dollars(
                        row, earlier[row.name], baseline, figure, before, share
                    )
            yield GateResult(
                row=row.name,
                figure=name,
                value=figure.observed,
                basis=figure.basis,
                baseline=before.observed if before else None,
                max_increase=share,
                result=result,
                why=why,
                **dollars,
            )


def _like_for_like(row: WorkloadRow, earlier: WorkloadRow, name: str, share: float) -> _Compared:
    """Labels find failures that spans do not show. On one side alone, they would hide a rise or make one."""
    figure, before = row.figures[name], _at_list_prices(earlier, name)
    if name in OUTCOME_FIGURES and _only_one_has_labels(row, earlier):
        one, other = _without_labels(row, figure), _without_labels(earlier, before)
        if name != COST_FIGURE or not one or not other:
            return _Compared(figure, before, gates.UNLIKE_LABELS)
        figure, before = one, other
    return _Compared(figure, before, gates.check_increase(figure, before, share))


def _with_dollars(
    row: WorkloadRow, earlier: WorkloadRow, baseline: Table, figure: Figure, before: Figure, share: float
) -> tuple[Figure, gates.Verdict, dict[str, Any]]:
    """Judges the cost without what a cold cache explains, and gives the rest in dollars a month, by cause."""
    verdict = gates.check_increase(figure, before, share)
    if not (
        row.usage and earlier.usage and earlier.spend and earlier.spend.total_usd and figure.value and before.value
    ):
        return figure, verdict, {}
    factor = 1 + earlier.spend.discount_usd / earlier.spend.total_usd
    lines = [
        own.model_copy(update={"cost_usd": own.cost_usd and own.cost_usd * factor}) for own in earlier.usage.by_model
    ]
    listed = earlier.usage.model_copy(update={"by_model": lines})
    old = earlier.model_copy(update={"usage": listed, "figures": earlier.figures | {COST_FIGURE: before}})
    rates = None
    if _only_one_has_labels(row, earlier):
        rates = (
            listed.success_rate / (_share_passed(earlier) or 1),
            row.usage.success_rate / (_share_passed(row) or 1),
        )
    causes = cost_causes(old, row.model_copy(update={"figures": row.figures | {COST_FIGURE: figure}}), rates)
    cold, fewer_hits = 0.0, (listed.cache_read_share or 0) - (row.usage.cache_read_share or 0)
    if fewer_hits > 0 and causes.get("cache", 0) > 0:
        # Only a unit's first call can find the cache cold. Its later calls read what that one wrote.
        first_share = row.usage.first_input_tokens / row.usage.success_rate / row.usage.input_tokens.value
        cold = causes["cache"] * min(1, first_share / fewer_hits)
        warm, same_hits = (_scaled(figure, 1 - usd / figure.value) for usd in (cold, causes["cache"]))
        figure, causes["cache"], verdict = warm, causes["cache"] - cold, gates.check_increase(warm, before, share)
        if verdict.result == "past" and gates.check_increase(same_hits, before, share).result != "past":
            verdict = gates.MISSES_IN_CI
    first_day = earlier.period.since if earlier.period else baseline.as_of - timedelta(days=baseline.window_days)
    monthly = earlier.spend.total_usd / ((baseline.as_of - first_day) / timedelta(days=MONTH_DAYS)) / before.value
    return (
        figure,
        verdict,
        {
            "usd_per_month": round(sum(causes.values()) * monthly, 6),
            "causes_usd_per_month": {cause: round(usd * monthly, 6) for cause, usd in causes.items()},
            "cold_cache_usd_per_month": round(cold * monthly, 6) or None,
        },
    )


def _at_list_prices(row: WorkloadRow, name: str) -> Figure:
    """A CI run has no bill, so a discount in the baseline would look like a rise."""
    figure, spend = row.figures[name], row.spend
    if name != COST_FIGURE or not spend or not spend.total_usd:
        return figure
    return _scaled(figure, 1 + spend.discount_usd / spend.total_usd)


def _only_one_has_labels(row: WorkloadRow, earlier: WorkloadRow) -> bool:
    return ("label" in row.outcome_sources) != ("label" in earlier.outcome_sources)


def _share_passed(row: WorkloadRow) -> float | None:
    """Of the units whose spans show no failure, the share that labels pass too. None if the row cannot tell."""
    if "label" not in row.outcome_sources:
        return 1
    with_labels, without = row.figures["failure_rate"].observed, row.failure_rate_without_labels
    return None if with_labels is None or without is None or without == 1 else (1 - with_labels) / (1 - without)


def _without_labels(row: WorkloadRow, cost: Figure) -> Figure | None:
    """The cost of a unit whose spans show no failure."""
    if (share := _share_passed(row)) is None:
        return None
    flags = [flag for flag in cost.flags if flag not in ("lower bound", "labels not random")]
    return _scaled(cost, share).model_copy(update={"flags": flags}) if "label" in row.outcome_sources else cost


def _scaled(figure: Figure, factor: float) -> Figure:
    amounts = figure.model_dump(include={"value", "observed", "low", "high"}, exclude_none=True)
    return figure.model_copy(update={key: amount * factor for key, amount in amounts.items()})
