"""Makes the estimator's feed from a table.

The estimator labels every row of 30 units with the feed's one basis, so weaker rows of that size are left out.
"""

from callshape.pipeline.publish.cost_matching import cost_matched_shape
from callshape.schemas.feed import Feed, FeedBasis, FeedRow
from callshape.schemas.priors import COST_FIGURE, Shape, at_least
from callshape.schemas.table import Row, Table
from callshape.schemas.thresholds import FLOOR, MIN_COVERAGE


def make_feed(table: Table, basis: FeedBasis | None = None, *, cost_matched: bool = False) -> Feed:
    bases = {row.basis for row in table.patterns}
    is_calibrated = cost_matched or basis == "calibrated" or ("calibrated" in bases and "measured" not in bases)
    label: FeedBasis = "calibrated" if is_calibrated else "measured"
    rows = [
        _feed_row(row, (cost_matched and _fitted(row)) or row.shape, label)
        for row in table.patterns
        if at_least(row.basis, label) or row.smallest_n < FLOOR
    ]
    return Feed(
        basis=label, generated_at=table.generated_at, window_days=table.window_days, org_id=table.org, patterns=rows
    )


def withheld_patterns(table: Table) -> list[str]:
    sent = {row.pattern for row in make_feed(table).patterns}
    return [row.pattern for row in table.patterns if row.pattern not in sent]


def _fitted(row: Row) -> Shape | None:
    is_observed = row.usage and "heuristic" not in (row.basis, row.usage.basis)
    return cost_matched_shape(row.shape, row.usage) if row.usage and is_observed else None


def _feed_row(row: Row, shape: Shape, label: FeedBasis) -> FeedRow:
    cost = row.figures[COST_FIGURE]
    has_cost = at_least(cost.basis, label) and (cost.coverage or 0) >= MIN_COVERAGE
    return FeedRow(
        pattern=row.pattern,
        **shape._asdict(),
        sample_size=row.smallest_n,
        cost_per_outcome_usd=cost.value if has_cost else None,
        p95_turns_per_outcome=row.p95_turns if at_least(row.figures["turns_per_outcome"].basis, label) else None,
    )
