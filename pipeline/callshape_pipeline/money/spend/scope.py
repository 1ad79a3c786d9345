"""Which budgets and changes concern the people who see only the spend that a filter selects."""

import re
from collections.abc import Mapping
from typing import NamedTuple

from callshape_pipeline.calibrate.window import Window
from callshape_pipeline.core.globs import value_regex
from callshape_pipeline.money.spend.totals import Total, Where, totals
from callshape_pipeline.store.database import Database
from callshape_schemas.money.spend import BudgetStatus, SpendChange
from callshape_schemas.thresholds import MIN_OWN_SHARE


class Scope(NamedTuple):
    where: Where
    shares: dict[str, float]  # of each workload's spend, the part that the filter selects

    def has_workload(self, name: str) -> bool:
        return not self.where or name in self.shares

    def has_budget(self, budget: BudgetStatus) -> bool:
        """Only one that is limited to this scope, or to a part of it."""
        limits = budget.where | ({budget.each: budget.key} if budget.each and budget.key else {})
        return all(key in limits and self._matches(key, limits[key]) for key in self.where)

    def selects(self, keys: Mapping[str, str]) -> bool:
        return all(self._matches(key, keys[key]) for key in self.where)

    def owns(self, workload: str) -> bool:
        """Whether nobody else uses the workload, so that what is said of all of it is this scope's own."""
        return not self.where or self.shares.get(workload, 0) >= MIN_OWN_SHARE

    @property
    def shared(self) -> list[str]:
        return [workload for workload in self.shares if not self.owns(workload)]

    def has_change(self, change: SpendChange) -> bool:
        """One of a shared workload only if it is an incident that is known to be this scope's."""
        known = {key: self._matches(key, value) for key, value in change.common.items() if key in self.where}
        is_own = len(known) == len(self.where) or self.owns(change.workload)
        return is_own and all(known.values())

    def _matches(self, key: str, value: str) -> bool:
        return bool(re.fullmatch(value_regex(key, self.where[key]), value))


def scope_of(db: Database, window: Window, where: Where) -> Scope:
    rows = totals(db, window.org, window.range, ["workload"], [where, {}])
    whole = {row.keys[0]: row for row in rows if row.selection == 1}
    return Scope(where, {str(r.keys[0]): _share(r, whole[r.keys[0]]) for r in rows if r.selection == 0})


def _share(part: Total, whole: Total) -> float:
    return (part.usd or 0) / whole.usd if whole.usd else part.calls / (whole.calls or 1)
