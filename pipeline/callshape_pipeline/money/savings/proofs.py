"""Sets what changes have saved beside what was predicted."""

from datetime import timedelta

from callshape_pipeline.calibrate.window import Window
from callshape_pipeline.core.clock import MONTH_DAYS
from callshape_pipeline.money.savings.effects import Effect, is_of_unit_cost, undoing
from callshape_pipeline.stats.arrays import rounded
from callshape_pipeline.store.database import Database, query
from callshape_schemas.money.savings import Lever, Proof
from callshape_schemas.money.spend import SpendChange
from callshape_schemas.table import Amount

# The levers that a change of each cause may be the pulling of.
_LEVERS: dict[str, list[Lever]] = {
    "turns": ["turn_cap"],
    "tokens": ["turn_cap"],
    "model": ["model"],
    "cache": ["cache", "cache_lifetime", "stop_caching"],
    "price": ["tier", "stop_caching", "cache_lifetime"],
}


def with_totals(changes: list[SpendChange], effects: dict[int, Effect], window: Window) -> list[SpendChange]:
    """Adds what each change has come to. Where no unit shows that, it is its dollars a month while it lasted."""
    found, silent = [], {change.workload for change in changes if change.cause == "silent"}
    for place, change in enumerate(changes):
        if change.usd_so_far is None and change.usd_per_month:
            undone, effect = undoing(change, changes), effects.get(place)
            days = ((undone.changed_at if undone else window.as_of) - change.changed_at) / timedelta(days=1)
            is_measured = effect and (change.cause != "price" or _is_beyond_chance(effect))  # else the price list moved
            usd = effect.usd_so_far if effect and is_measured else rounded(change.usd_per_month * days / MONTH_DAYS)
            fixed_on = undone.since if undone and is_of_unit_cost(change) and usd > 0 else None
            is_standing = (
                is_of_unit_cost(change) and change.usd_per_month > 0 and not undone and change.workload not in silent
            )
            change = change.model_copy(update={"usd_so_far": usd, "fixed_on": fixed_on, "is_standing": is_standing})
        found.append(change)
    return found


def proofs_of(db: Database, org: str, changes: list[SpendChange], effects: dict[int, Effect]) -> list[Proof]:
    proofs = []
    for place, effect in sorted(effects.items()):
        change, monthly = changes[place], effect.usd_per_month
        asked = {
            "workload": change.workload,
            "levers": _LEVERS.get(change.cause, [""]),
            "changed_at": change.changed_at,
        }
        if monthly.value < 0 and (change.cause != "price" or _is_beyond_chance(effect)):
            lever, day, usd = next(
                query(db, "money/savings/find_prediction", org=org, **asked).iter_rows(), (None,) * 3
            )
            if lever or _is_beyond_chance(effect):
                proofs.append(
                    Proof(
                        change=change,
                        lever=lever,
                        predicted_on=day,
                        predicted_usd_per_month=usd,
                        saved_usd_per_month=Amount(
                            value=-monthly.value, low=-(monthly.high or 0), high=-(monthly.low or 0)
                        ),
                        saved_usd_so_far=-effect.usd_so_far,
                        until=effect.until,
                        success_rate_before=effect.success_rates[0],
                        success_rate_after=effect.success_rates[1],
                    )
                )
    return proofs


def carried_on(proof: Proof, changes: list[SpendChange], window: Window) -> Proof:
    """A proof whose days before have expired. Its total goes on at the rate that it proved, until that is undone."""
    undone = undoing(proof.change, changes)
    until = max(proof.until, undone.since if undone else window.range.last_date)
    more = proof.saved_usd_per_month.value * (until - proof.until).days / MONTH_DAYS
    return proof.model_copy(update={"until": until, "saved_usd_so_far": rounded(proof.saved_usd_so_far + more)})


def _is_beyond_chance(effect: Effect) -> bool:
    return (effect.usd_per_month.low or 0) > 0 or (effect.usd_per_month.high or 0) < 0
