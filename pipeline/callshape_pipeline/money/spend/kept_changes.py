"""A change is a fact: once it has settled, each outlook takes it from the last, and does not find it again.

Near the start of the days that are searched, too little of the time before a change is left to date or measure it.
"""

from collections.abc import Callable
from datetime import UTC, datetime, timedelta
from typing import NamedTuple

from callshape_pipeline.calibrate.evidence import Changes
from callshape_pipeline.calibrate.window import Window
from callshape_pipeline.core.clock import TimeRange, nanoseconds
from callshape_pipeline.money.spend.totals import total_usd
from callshape_pipeline.store.database import Database, query
from callshape_pipeline.transform.definitions import hash_of
from callshape_schemas.causes import CHANGE_CAUSES
from callshape_schemas.config import Config
from callshape_schemas.money.outlook import Outlook, Past
from callshape_schemas.money.spend import SpendChange
from callshape_schemas.table import WorkloadChange
from callshape_schemas.thresholds import BASELINE_DAYS, KEPT_CHANGE_DAYS, MAX_LOOKBACK_DAYS

_BASELINE = timedelta(days=BASELINE_DAYS + 2)  # of searched days before a change, for it to be measured well
_SAME_CHANGE = timedelta(days=3)
_SAME_PAST = 0.001  # a smaller share of the past's dollars may differ without a new search
_STATES = ("growth", "silent")  # which each search judges anew
_NEVER = datetime.min.replace(tzinfo=UTC)


class Kept(NamedTuple):
    changes: list[SpendChange]
    until: datetime  # what ended before this is settled

    def lacks(self, workload: str, cause: str, since: datetime) -> bool:
        return not any(
            (own.workload, own.cause) == (workload, cause)
            and own.changed_at - _SAME_CHANGE <= since <= own.ended_at + _SAME_CHANGE
            for own in self.changes
        )

    def with_new(self, found: list[SpendChange]) -> list[SpendChange]:
        """A late bill can show a change of rates on days that are otherwise settled."""
        return self.changes + [
            own
            for own in found
            if own.cause in _STATES
            or (own.ended_at >= self.until and own.cause not in CHANGE_CAUSES)
            or (
                (own.ended_at >= self.until or own.is_billed_rate)
                and self.lacks(own.workload, own.cause, own.changed_at)
            )
        ]

    def steps(self, found: Changes, window: Window) -> Changes:
        """The steps in the searched days: the settled ones as they were, and the others as they were found."""
        steps: Changes = {}
        for own in sorted(self.changes, key=lambda own: own.changed_at):
            if (
                own.cause in CHANGE_CAUSES
                and not own.is_billed_rate
                and window.change_lookback.range.holds(own.changed_at)
            ):
                step = WorkloadChange(since=own.changed_at, cause=own.cause, before=own.before, after=own.after)
                steps.setdefault(own.workload, []).append(step)
        for name, step in ((name, step) for name, its in found.items() for step in its):
            if (step.since >= self.until or step.cause == "silent") and self.lacks(name, step.cause, step.since):
                # A search that missed the step before this one has mixed its two levels.
                missed = [own for own in steps.get(name, []) if own.cause == step.cause and own.since < self.until]
                is_first = step is next(own for own in found[name] if own.cause == step.cause)
                level = {"before": missed[-1].after} if missed and is_first else {}
                steps.setdefault(name, []).append(step.model_copy(update=level))
        return {name: sorted(own, key=lambda step: step.since) for name, own in steps.items()}


def kept_changes(
    db: Database, window: Window, earlier: Outlook | None, config: Config, search: Callable[[Window], list[SpendChange]]
) -> Kept:
    """`search` goes further back where the last outlook does not reach to these days, or its past has been altered."""
    first_unit, has_expired = query(db, "money/spend/stored_past", org=window.org).row(0)
    until = min(first_unit or window.as_of, window.as_of) + _BASELINE if has_expired else _NEVER
    if earlier and earlier.past and _is_unaltered(earlier.past, past_of(db, window, config, earlier.past.until)):
        until = earlier.summary.as_of - timedelta(days=BASELINE_DAYS)
    elif first_unit and first_unit < (reach := window.as_of - timedelta(days=MAX_LOOKBACK_DAYS)):
        until = reach + _BASELINE
    settled = settled_before(window)
    kept = Kept(_settled(earlier.changes if earlier else [], min(until, settled), window), min(until, settled))
    if until < settled and first_unit and first_unit < settled - _BASELINE:
        days = (window.as_of - max(first_unit + _BASELINE, until) + _BASELINE).days + 1
        kept = Kept(
            _settled(kept.with_new(search(window._replace(days=min(days, MAX_LOOKBACK_DAYS)))), settled, window),
            settled,
        )
    return kept


def settled_before(window: Window) -> datetime:
    return window.as_of - timedelta(days=window.change_lookback.days) + _BASELINE


def past_of(db: Database, window: Window, config: Config, until: datetime) -> Past:
    usd = total_usd(db, window.org, TimeRange(1, max(1, nanoseconds(until))))
    return Past(until=until, usd=usd or 0, rules_hash=hash_of(config.workloads, config.environments))


def _is_unaltered(then: Past, now: Past) -> bool:
    return then.rules_hash == now.rules_hash and abs(now.usd - then.usd) <= _SAME_PAST * abs(then.usd)


def _settled(changes: list[SpendChange], until: datetime, window: Window) -> list[SpendChange]:
    """Without their running totals, which are worked out again."""
    return [
        own.model_copy(update={"usd_so_far": None, "fixed_on": None} if own.usd_per_month else {})
        for own in changes
        if window.as_of - timedelta(days=KEPT_CHANGE_DAYS) <= own.ended_at < until and own.cause not in _STATES
    ]
