"""What to label next, by the newest table."""

import shlex
from collections.abc import Iterator

from callshape_pipeline.review.findings import Finding
from callshape_pipeline.review.gates import more_labels
from callshape_pipeline.wording.amounts import count
from callshape_schemas.table import Table, WorkloadRow

_GATE_MARGIN = 0.05  # between a failure rate and a limit that a gate should be able to tell apart


def label_advice(table: Table) -> Iterator[Finding]:
    for row in table.workloads:
        if "label" in row.outcome_sources and (found := _lack(row, table.floor)):
            problem, more = found
            command = f"callshape labels sample --workload {shlex.quote(row.name)} --size {more}"
            yield Finding(
                row.name, problem, f"Have people judge {count(more, 'more unit')}: {command}", is_warning=False
            )


def _lack(row: WorkloadRow, floor: int) -> tuple[str, int] | None:
    """What the labels cannot tell, and how many more would."""
    rate = row.figures["failure_rate"]
    if "unaudited" in rate.flags:
        audited = row.audit.judge_passed + row.audit.judge_failed if row.audit else 0
        return "Its judge is unaudited, so a gate may pass wrongly", floor - audited if audited < floor else floor
    if {"lower bound", "labels not random"} & {*rate.flags}:
        problem = "Its labels are too few or no random sample, so no gate on its failure rate can pass"
        return problem, floor - row.random_labels if row.random_labels < floor else floor
    if rate.low is None or rate.high is None or not row.random_labels or rate.high - rate.low <= 2 * _GATE_MARGIN:
        return None
    more = more_labels(row, _GATE_MARGIN) or row.traces - row.random_labels
    problem = (
        f"A gate between {rate.low:.0%} and {rate.high:.0%} cannot decide on its failure rate. "
        f"With {count(more, 'more label')}, one that is {_GATE_MARGIN * 100:.0f} points from the rate could"
    )
    return (problem, more) if more else None
