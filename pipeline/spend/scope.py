"""Which budgets and changes concern the people who see only the spend that a filter selects."""

import re
from typing import NamedTuple

from callshape.pipeline.calibrate.window import Window
from callshape.pipeline.core.globs import value_regex
from callshape.pipeline.spend.totals import Where, totals
from callshape.pipeline.store.database import Database
from callshape.schemas.money import ALL_WORKLOADS, BudgetStatus, SpendChange


class Scope(NamedTuple):
    where: Where
    shares: dict[str, float]  # of each workload's spend, the part that the filter selects

    def has_workload(self, name: str) -> bool:
        return not self.where or name in self.shares

    def has_budget(self, budget: BudgetStatus) -> bool:
        """Only one that is limited to this scope, or to a part of it."""
        limits = budget.where | ({budget.each: budget.key} if budget.each and budget.key else {})
        return all(key in limits and self._matches(key, limits[key]) for key in self.where)

    def has_change(self, change: SpendChange) -> bool:
        is_of_others = any(not self._matches(key, value) for key, value in change.common.items() if key in self.where)
        return not self.where or (
            change.workload != ALL_WORKLOADS and self.has_workload(change.workload) and not is_of_others
        )

    def _matches(self, key: str, value: str) -> bool:
        return bool(re.fullmatch(value_regex(key, self.where[key]), value))


def scope_of(db: Database, window: Window, where: Where) -> Scope:
    rows = totals(db, window.org, window.range, ["workload"], [where, {}])
    whole = {row.keys[0]: row.usd for row in rows if row.selection == 1}
    return Scope(where, {str(r.keys[0]): (r.usd or 0) / (whole[r.keys[0]] or 1) for r in rows if r.selection == 0})
