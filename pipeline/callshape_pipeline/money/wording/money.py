"""How spend, changes and budgets read."""

from collections.abc import Iterator
from itertools import groupby

from callshape_pipeline.wording.amounts import (
    count,
    day_in_words,
    moment_in_words,
    month_in_words,
    number,
    pairs,
    percent,
    rough_dollars,
)
from callshape_schemas.causes import INCIDENT_CAUSES
from callshape_schemas.money.spend import BudgetStatus, MonthPart, RunRate, SpendChange, SpendReport
from callshape_schemas.thresholds import MIN_BILLED_SHARE, NEGLIGIBLE_SHARE

_VALUES_SHOWN = 5
_SUBJECTS = {
    "cache": "cache hits",
    "turns": "turns per unit",
    "tokens": "tokens per turn",
    "failures": "failures",
    "volume": "units a day",
}


def what_changed(change: SpendChange) -> str:
    before, after = change.before, change.after
    if isinstance(before, str) or isinstance(after, str):
        return f"the model changed from {before} to {after}"
    shared = f" ({pairs(change.common)})" if change.common else ""
    if change.cause == "runaway":
        calls = f" of {count(change.calls, 'call')}" if change.calls else ""
        usual = f" where a unit costs {rough_dollars(before)}" if before else ""
        return f"a runaway{calls}{usual}{f', trace {change.trace_id}' if change.trace_id else ''}{shared}"
    if change.cause == "spike":
        return f"a spike of {rough_dollars(after)} where {rough_dollars(before)} is usual{shared}"
    if change.cause == "dip":
        return f"spend fell to {after:.0%} of the usual" if after else "no call was traced"
    if change.cause == "burst":
        return f"a burst of {number(round(after, 1))} times the usual spend"
    if change.cause == "growth":
        return f"traffic is {'growing' if after > 1 else 'shrinking'} by {abs(after - 1):.1%} a week"
    if change.cause == "silent":
        return f"traffic stopped, from {number(before)} units a day"
    if change.cause == "volume" and not before:
        return f"traffic began, at {number(after)} units a day"
    verb = "rose" if after > before else "fell"
    if change.is_billed_rate:
        return f"the billed rates {verb} from {before:.0%} to {after:.0%} of list prices"
    if change.cause == "price":
        return f"the price per token {verb} by {abs(after / before - 1):.0%}" if before else "tokens began to cost"
    levels = [
        percent(round(n, 2)) if change.cause in ("cache", "failures") else number(round(n, 1)) for n in (before, after)
    ]
    return f"{_SUBJECTS[change.cause]} {verb} from {levels[0]} to {levels[1]}"


def when_changed(change: SpendChange) -> str:
    if change.cause == "growth":
        return f"since {day_in_words(change.since)}"
    if change.cause in INCIDENT_CAUSES:
        return f"from {moment_in_words(change.changed_at)}"
    if change.until and change.until != change.since:
        return f"from {day_in_words(change.since)} to {day_in_words(change.until)}"
    return f"on {day_in_words(change.since)}"


def change_amount(change: SpendChange) -> str:
    so_far = rough_dollars(change.usd_so_far, signed=True)
    if change.cause == "dip":
        return f"{so_far} in all. A holiday or lost telemetry is no saving"
    if change.cause in ("burst", *INCIDENT_CAUSES):
        return "its cost is unknown" if change.usd_so_far is None else f"{so_far} in all"
    if change.usd_per_month is None:
        return "the spend may go on untraced" if change.cause == "silent" else "its cost is unknown"
    in_all = f", until it was fixed on {day_in_words(change.fixed_on)}: {so_far} in all" if change.fixed_on else ""
    return f"{rough_dollars(change.usd_per_month, signed=True)} a month{in_all}"


def change_sentence(change: SpendChange) -> str:
    release = f", with service.version {change.release}" if change.release else ""
    name = "All workloads" if change.cause == "dip" else change.workload
    when = "" if change.cause == "growth" else f" {when_changed(change)}"
    since = f" {when_changed(change)}" if change.cause == "growth" else ""
    return f"{name}: {what_changed(change)}{when}{release}: {change_amount(change)}{since}"


def part_of_rise(part: MonthPart) -> str:
    if change := part.change:
        return f"{change.workload}: {what_changed(change)} {when_changed(change)}"
    return {
        "days": "the months' different lengths",
        "rest": "the rest: growth, and the usual variation",
        "overcounted": f"traced beyond the bill: {part.name}",
    }.get(part.kind, f"{part.kind}: {part.name}")


def budget_sentence(budget: BudgetStatus) -> str:
    limit = f"{budget.month:%B}'s {rough_dollars(budget.monthly_usd)}"
    if budget.state == "no matching spend":
        return f"Budget {budget.name} matches no spend, of {limit}. If it should, check its `where`"
    if budget.state == "unknown":
        unknown = f"{count(budget.unpriced_calls, 'call')} of it"
        return f"Budget {budget.name} cannot be held against {limit}: the cost of {unknown} is unknown"
    name = budget.name + (f" for {budget.each} {budget.key}" if budget.key else "")
    verdict = {"passed": "has passed", "forecast to pass": "is forecast to pass", "within": "is within"}[budget.state]
    if budget.is_warning:
        verdict = f"has reached {int(100 * budget.spent_usd / budget.monthly_usd + 1e-9)}% of"
    projected = (
        "" if budget.projected_usd is None else f", and about {rough_dollars(budget.projected_usd)} by the month's end"
    )
    unpriced = f", without {count(budget.unpriced_calls, 'unpriced call')}" if budget.unpriced_calls else ""
    expected = f" ({rough_dollars(budget.expected_usd)} of it expected, and on no bill yet)" * bool(
        round(budget.expected_usd, 2)
    )
    return f"Budget {name} {verdict} {limit}: {rough_dollars(budget.spent_usd)} so far{expected}{projected}{unpriced}"


def budget_sentences(budgets: list[BudgetStatus]) -> Iterator[str]:
    """Of a budget for each value, only the largest few."""
    for name, group in groupby(budgets, lambda budget: budget.name):
        own = list(group)
        yield from map(budget_sentence, own[:_VALUES_SHOWN])
        if rest := own[_VALUES_SHOWN:]:
            yield f"Budget {name} is in danger for {len(rest):,} more: `callshape spend --json` lists them"


def run_rate_sentence(rate: RunRate) -> str:
    move = f"The traced run rate went from {rough_dollars(rate.before_usd)} to {rough_dollars(rate.now_usd)} a month"
    if not rate.changes_usd:
        return f"{move}, with no priced change behind it"
    if abs(rate.unexplained_usd) < NEGLIGIBLE_SHARE * abs(rate.changes_usd):
        return f"{move}, and these changes explain the difference"
    parts = (rough_dollars(usd, signed=True) for usd in (rate.changes_usd, rate.unexplained_usd))
    return "{}: {} from these changes, and {} unexplained".format(move, *parts)


def period_of(spend: SpendReport) -> str:
    where = " and ".join(f"{key} is {glob}" for key, glob in spend.where.items())
    period = f"the {count(spend.days, 'day')} to {spend.as_of:%Y-%m-%d %H:%M} UTC"
    if spend.month:
        is_over = (spend.last_month or spend.month) < f"{spend.as_of:%Y-%m}"
        months = " to ".join(month_in_words(own) for own in (spend.month, spend.last_month) if own)
        period = f"{months}{'' if is_over else ' so far'}"
    return f"{period}, where {where}" if where else period


def basis_of(spend: SpendReport) -> str:
    """With what keeps it from being measured."""
    if spend.basis == "measured":
        return "measured, at billed rates" if spend.billed_share == 1 else "measured, nearly all at billed rates"
    if spend.billed_share >= MIN_BILLED_SHARE:
        return "calibrated, not measured: some calls lack a price, or a bill disagrees"
    if spend.expected_share:
        share = max(spend.expected_share, 0.01)
        return f"calibrated, not measured: {share:.0%} of it is not billed yet, and is expected at the last discount"
    if spend.billed_share:
        return f"calibrated, not measured: only {max(spend.billed_share, 0.01):.0%} of it is at billed rates"
    return "calibrated, not measured: it is at list prices"


def left_out(spend: SpendReport) -> Iterator[str]:
    if spend.traced_from:
        yield f"The traces cover no whole day before {day_in_words(spend.traced_from)}, so this is only a part."
    if spend.unpriced_calls:
        uncached = (
            f" Those that lack only cache counts would add {rough_dollars(spend.uncached_usd)} if nothing was cached."
            if spend.uncached_usd
            else ""
        )
        which = f"{spend.unpriced_calls:,} of {count(spend.calls, 'call')}"
        yield f"This leaves out {which}, whose cost is unknown.{uncached} `callshape doctor` says why."
    if spend.incomplete_calls:
        yield f"The cost of {count(spend.incomplete_calls, 'call')} leaves out a charge that has no price."
