"""Calibrates the traces of a CI run in a home that is thrown away, and holds them against a baseline table."""

from collections.abc import Iterator
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from pathlib import Path

from pydantic import ValidationError

from callshape.pipeline import steps
from callshape.pipeline.calibrate.evidence import weigh_evidence
from callshape.pipeline.calibrate.rows import calibrate
from callshape.pipeline.calibrate.units import load_traffic
from callshape.pipeline.calibrate.window import Window
from callshape.pipeline.core.config import ChosenConfig
from callshape.pipeline.core.errors import UsageError
from callshape.pipeline.core.home import Home
from callshape.pipeline.core.job import Job
from callshape.pipeline.core.text import read_text
from callshape.pipeline.review import gates
from callshape.schemas.config import MAX_DAYS
from callshape.schemas.priors import COST_FIGURE
from callshape.schemas.results import GateResult
from callshape.schemas.table import Figure, Table, WorkloadRow


def scratch_job(job: Job, folder: str) -> Job:
    """The job in another home, with every environment counted."""
    config = job.config.model_copy(update={"environments": ["*"]})
    return replace(job, home=Home(Path(folder)), chosen=ChosenConfig(config=config))


def workload_rows(job: Job, org: str) -> list[WorkloadRow]:
    """The rows of all that the job's home holds. A CI run has ended, so none of its units is pending."""
    steps.derive(job)
    idle = timedelta(minutes=max([60, *(rule.idle_minutes for rule in job.config.workloads)]))
    window = Window(org, datetime.now(UTC) + 2 * idle, MAX_DAYS)
    with steps.store_of(job) as db:
        return calibrate(db, window, weigh_evidence(load_traffic(db, window), job.config.floor), job.config).workloads


def read_baseline(path: Path) -> Table:
    try:
        return Table.model_validate_json(read_text(path).lstrip("\ufeff"))
    except ValidationError:
        raise UsageError(f"{path} is not a table. Save one with: callshape show --json") from None


def check_increases(rows: list[WorkloadRow], baseline: Table, shares: list[tuple[str, float]]) -> Iterator[GateResult]:
    earlier = {row.name: row for row in baseline.workloads}
    for row in rows:
        for name, share in shares:
            figure, before = (
                row.figures[name],
                _at_list_prices(earlier[row.name], name) if row.name in earlier else None,
            )
            result, why = gates.check_increase(figure, before, share) if before else gates.NO_BASELINE
            yield GateResult(
                row=row.name,
                figure=name,
                value=figure.observed,
                basis=figure.basis,
                baseline=before.observed if before else None,
                max_increase=share,
                result=result,
                why=why,
            )


def _at_list_prices(row: WorkloadRow, name: str) -> Figure:
    """A CI run has no bill, so a discount in the baseline would look like a rise."""
    figure, spend = row.figures[name], row.spend
    if name != COST_FIGURE or not spend or not spend.total_usd:
        return figure
    amounts = figure.model_dump(include={"value", "observed", "low", "high"}, exclude_none=True)
    return figure.model_copy(update={k: usd * (1 + spend.discount_usd / spend.total_usd) for k, usd in amounts.items()})
