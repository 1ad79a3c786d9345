"""What `spend`, `changes`, `bills import` and `reconcile` print."""

from datetime import UTC, datetime

import pyarrow as pa

from callshape.cli.results import write_result
from callshape.cli.terminal import grid, say
from callshape.schemas.money import Reconciliation, SpendChange, SpendReport, SpendRow, SpendSummary
from callshape.schemas.results import ImportedBill
from callshape.schemas.thresholds import NEGLIGIBLE_SHARE
from callshape.wording import amounts, money, reconciliation
from callshape.wording.amounts import count, rough_dollars, shown_name

_ROWS_SHOWN, _DAYS_SHOWN = 12, 31
_BAR = 24
_TIME_KEYS = ("day", "month")


def print_spend(spend: SpendReport, *, shows_all: bool) -> None:
    period = money.period_of(spend)
    if not spend.rows:
        remedy = "If your traces are older, run with --as-of latest, or give more --days."
        if spend.where or spend.month:
            remedy = f"`callshape spend --by {','.join(spend.where) or 'month --days 999'}` shows what there is."
        say(f"No call was traced in {period}. {remedy}")
        return
    basis = "" if spend.total_usd is None else f" ({spend.basis}, {money.priced_at(spend)})"
    say(f"Spend in {period}: {rough_dollars(spend.total_usd)}{basis}", bold=True)
    rows = spend.rows if shows_all else _fewer(spend)
    most, has_unpriced = max(row.usd or 0 for row in rows) or 1, bool(spend.unpriced_calls)
    grid(
        [*spend.rows[0].keys, "spend", "share", "calls", *(["unpriced"] if has_unpriced else []), ""],
        (
            [
                *(_shown_key(name, key, is_partial=row.is_partial) for name, key in row.keys.items()),
                rough_dollars(row.usd),
                f"{row.usd / spend.total_usd:.0%}" if row.usd is not None and spend.total_usd else "-",
                f"{row.calls:,}",
                *([f"{row.unpriced_calls:,}"] if has_unpriced else []),
                "#" * round(_BAR / len(row.keys) * (row.usd or 0) / most),
            ]
            for row in rows
        ),
        indent=2,
    )
    if any(row.is_partial for row in rows):
        say(f"* Only part of this {'day' if 'day' in rows[0].keys else 'month'} is counted.")
    for line in money.left_out(spend):
        say(line, hang=2)
    if (spend.untraced_usd or 0) > NEGLIGIBLE_SHARE * (spend.total_usd or 0):
        untraced = f"The bills have {rough_dollars(spend.untraced_usd)} more that is in no trace"
        say(f"{untraced}, and so in no forecast or budget: see `callshape reconcile`.", hang=2)
    if not (spend.where or spend.month):  # what follows is of all spend, and of now
        _print_outlook(spend)


def write_spend_csv(spend: SpendReport) -> None:
    names = spend.by.split(",")
    measures = ["usd", "calls", "unpriced_calls", "is_partial"]
    columns = [[row.keys[name] for row in spend.rows] for name in names]
    columns += [[getattr(row, name) for row in spend.rows] for name in measures]
    write_result(pa.table(columns, [*names, *measures]).to_reader(), "csv", None)


def _shown_key(name: str, key: str | None, *, is_partial: bool) -> str:
    if key is None:
        return "(none)"
    return shown_name(key) if name == "workload" else f"{key}*" if is_partial and name in _TIME_KEYS else key


def _print_outlook(spend: SpendSummary) -> None:
    say()
    say(f"Month to date: {rough_dollars(spend.month_to_date_usd)}")
    say(f"Next {spend.forecast.days} days: {money.forecast_sentence(spend.forecast)}", hang=2)
    for budget in spend.budgets:
        say(f"{money.budget_sentence(budget)}.", hang=2)
    if spend.run_rate and spend.run_rate.changes_usd:
        say(f"`callshape changes` explains {rough_dollars(spend.run_rate.changes_usd, signed=True)} a month.")
    if (age := (datetime.now(UTC) - spend.as_of).days) > 1:
        say(f"This is as of the last run's window, which ended {age} days ago.")


def _fewer(spend: SpendReport) -> list[SpendRow]:
    """The largest rows or the latest days, and the others added up."""
    names = spend.by.split(",")
    is_daily = names[0] in _TIME_KEYS
    rows, shown = (spend.rows[::-1], _DAYS_SHOWN) if is_daily else (spend.rows, _ROWS_SHOWN)
    if len(rest := rows[shown:]) > 1:
        priced = [row.usd for row in rest if row.usd is not None]
        others = SpendRow(
            key=None,
            keys={name: f"({len(rest):,} more: --all)" if name == names[0] else "" for name in names},
            usd=sum(priced) if priced else None,
            calls=sum(row.calls for row in rest),
            unpriced_calls=sum(row.unpriced_calls for row in rest),
        )
        rows = [*rows[:shown], others]
    return rows[::-1] if is_daily else rows


def print_changes(changes: list[SpendChange], summary: SpendSummary, days: int) -> None:
    window = f"the {count(days, 'day')} to {summary.as_of:%Y-%m-%d}"
    say(f"{count(len(changes), 'change')} in {window}" if changes else f"No change was found in {window}.", bold=True)
    for change in changes:
        say(f"- {money.change_sentence(change)}", hang=2)
    if summary.run_rate:
        say(f"{money.run_rate_sentence(summary.run_rate)}.")
    else:
        say(f"The run rate is not known: {summary.forecast.reason or 'the window is under a week'}.")


def print_imported(bills: list[ImportedBill]) -> None:
    for bill in bills:
        if not bill.days:
            say(f"{bill.file}: it shows no usage, so nothing was imported.", hang=2)
            continue
        parts = [
            bill.layout,
            f"{len(bill.days)} days from {bill.days[0]} to {bill.days[-1]}" if bill.days[1:] else str(bill.days[0]),
            bill.usd is not None and amounts.dollars(bill.usd),
            bill.calls and count(bill.calls, "call"),
            bill.input_tokens and f"{bill.input_tokens:,} input and {bill.output_tokens or 0:,} output tokens",
        ]
        replaced = f" It replaces {count(bill.replaced_days, 'day')}." if bill.replaced_days else ""
        say(f"{bill.file}: {', '.join(str(part) for part in parts if part)}.{replaced}", hang=2)
    if any(bill.input_tokens for bill in bills):
        say("Next: `callshape reconcile`. And `callshape run` publishes costs at the billed rates.")
    else:
        say("Next: `callshape reconcile`. Billed rates need tokens too: import a usage export, if you have not.")


def print_reconciliation(found: Reconciliation, *, by_day: bool) -> None:
    def dollars(*amounts: float | None) -> list[str]:
        return ["-" if usd is not None and abs(usd) < 0.0005 else rough_dollars(usd) for usd in amounts]

    say(reconciliation.bill_sentence(found), bold=True)
    headings = ["model", "billed", "traced", "untraced", "over-counted", "likely cause"]
    if by_day:
        grid(
            ["day", *headings],
            (
                [
                    f"{row.day}{'*' if row.is_partial else ''}",
                    row.model,
                    *dollars(row.billed_usd, reconciliation.traced_usd(row), row.untraced_usd, row.overcounted_usd),
                    row.cause or "",
                ]
                for row in found.rows
            ),
        )
    else:
        grid(headings, ([gap.name, *dollars(*gap[1:-1]), gap.cause] for gap in reconciliation.gaps_by_model(found)))
    if partial := len({row.day for row in found.rows if row.is_partial}):
        say(
            f"{'* ' if by_day else ''}The bill or the traces cover {count(partial, 'day')} only in part, or not at all."
        )
    if not by_day:
        say("`callshape reconcile --by day` shows each day.")
