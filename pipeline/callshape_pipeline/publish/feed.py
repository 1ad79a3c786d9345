"""Makes the estimator's feed from a table.

The estimator labels every row of 30 units with the feed's one basis, so weaker rows of that size are left out.
"""

from callshape_schemas.feed import Feed, FeedBasis, FeedRow
from callshape_schemas.priors import COST_FIGURE, Pattern, at_least
from callshape_schemas.table import Row, Table
from callshape_schemas.thresholds import FLOOR, MIN_COVERAGE


def make_feed(table: Table, basis: FeedBasis | None = None) -> Feed:
    label = basis or _feed_basis(table)
    rows = [row for row in table.patterns if at_least(row.sent_basis, label) or row.smallest_n < FLOOR]
    return Feed(
        basis=label,
        version=table.version,
        as_of=table.as_of,
        generated_at=table.generated_at,
        window_days=table.window_days,
        org_id=table.org,
        patterns=[_feed_row(row, label) for row in rows],
    )


def _feed_basis(table: Table) -> FeedBasis:
    """The best basis that any row is sent at."""
    bases = {row.sent_basis for row in table.patterns}
    return "calibrated" if "calibrated" in bases and "measured" not in bases else "measured"


def sent_labels(table: Table, basis: FeedBasis | None = None) -> dict[Pattern, FeedBasis]:
    """The label of each pattern whose figures the estimator takes from the feed. For the others it keeps its priors."""
    label = basis or _feed_basis(table)
    return {row.pattern: label for row in table.patterns if at_least(row.sent_basis, label)}


def _feed_row(row: Row, label: FeedBasis) -> FeedRow:
    cost = row.figures[COST_FIGURE]
    has_cost = at_least(cost.basis, label) and (cost.coverage or 0) >= MIN_COVERAGE
    return FeedRow(
        pattern=row.pattern,
        **row.sent_shape._asdict(),
        sample_size=row.smallest_n,
        cost_per_outcome_usd=cost.value if has_cost else None,
        p95_turns_per_outcome=row.p95_turns if at_least(row.figures["turns_per_outcome"].basis, label) else None,
    )
