"""What `spend` and `changes` print."""

from datetime import UTC, datetime, timedelta

import pyarrow as pa

from callshape.cli.results import write_result
from callshape.cli.terminal import grid, say
from callshape_pipeline.core.keys import TIME_KEYS
from callshape_pipeline.money.wording import money
from callshape_pipeline.money.wording.forecast import next_30_days
from callshape_pipeline.money.wording.statement import to_the_cent
from callshape_pipeline.wording.amounts import count, month_in_words, rough_dollars
from callshape_schemas.money.outlook import Outlook
from callshape_schemas.money.spend import MonthRise, SpendChange, SpendReport, SpendRow, SpendSummary
from callshape_schemas.thresholds import NEGLIGIBLE_SHARE

_ROWS_SHOWN, _DAYS_SHOWN = 12, 31
_BAR = 24


def print_spend(spend: SpendReport, outlook: Outlook, *, shows_all: bool) -> None:
    period = money.period_of(spend)
    if not spend.rows:
        remedy = "If your traces are older, run with --as-of latest, or give more --days."
        if spend.where or spend.month:
            remedy = f"`callshape spend --by {','.join(spend.where) or 'month --days 999'}` shows what there is."
        say(f"No call was traced in {period}. {remedy}")
        return
    basis = "" if spend.total_usd is None else f" ({money.basis_of(spend)})"
    say(f"Traced spend in {period}: {rough_dollars(spend.total_usd)}{basis}", bold=True, hang=2)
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
        untraced = f"The bills have {rough_dollars(spend.untraced_usd)} more that is in no trace, with any fees"
        say(f"{untraced}: see `callshape reconcile`.", hang=2)
    if spend.untraced_usd is not None and spend.unbilled_days:
        say(f"No bill covers the calls of {count(spend.unbilled_days, 'day')}, so their untraced spend is unknown.")
    if not (spend.where or spend.month):  # what follows is of all spend, and of now
        _print_outlook(outlook)


def write_spend_csv(spend: SpendReport) -> None:
    names = spend.by.split(",")
    measures = ["usd", "calls", "unpriced_calls", "is_partial"]
    columns = [[row.keys[name] for row in spend.rows] for name in names]
    columns += [[getattr(row, name) for row in spend.rows] for name in measures]
    write_result(pa.table(columns, [*names, *measures]).to_reader(), "csv", None)


def _shown_key(name: str, key: str | None, *, is_partial: bool) -> str:
    if key is None:
        return "(none)"
    return f"{key}*" if is_partial and name in TIME_KEYS else key


def _print_outlook(outlook: Outlook) -> None:
    spend = outlook.summary
    say()
    say(f"{spend.as_of - timedelta(microseconds=1):%B} to date: {rough_dollars(spend.month_to_date_usd)}")
    for line in next_30_days(outlook):
        say(line, hang=2)
    for line in money.budget_sentences(spend.budgets):
        say(f"{line}.", hang=2)
    if spend.run_rate and spend.run_rate.changes_usd:
        say(f"`callshape changes` explains {rough_dollars(spend.run_rate.changes_usd, signed=True)} a month.")
    if (age := (datetime.now(UTC) - spend.as_of).days) > 1:
        say(f"This is as of the last run's window, which ended {age} days ago.")


def _fewer(spend: SpendReport) -> list[SpendRow]:
    """The largest rows or the latest days, and the others added up."""
    names = spend.by.split(",")
    is_daily = names[0] in TIME_KEYS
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
    older = sum(change.ended_at.date() < (summary.as_of - timedelta(days=days)).date() for change in changes)
    found = f"{count(len(changes) - older, 'change')} in {window}"
    found += f", and {older} from before, not yet reversed" * bool(older)
    say(found if changes else f"No change was found in {window}.", bold=True, hang=2)
    for change in changes:
        say(f"- {money.change_sentence(change)}", hang=2)
    if summary.run_rate:
        say(f"{money.run_rate_sentence(summary.run_rate)}.")
    else:
        say(f"The run rate is not known: {summary.forecast.reason or 'the window has under seven whole days'}.")


def print_month_rise(rise: MonthRise) -> None:
    amounts = f"{to_the_cent(rise.total_usd)}, against {to_the_cent(rise.previous_usd)} a month before"
    say(f"{month_in_words(rise.month)}: {amounts}", bold=True, hang=2)
    rows = [[to_the_cent(part.usd), money.part_of_rise(part)] for part in rise.parts]
    grid(["rise", "from"], [*rows, [to_the_cent(rise.rise_usd), "in all"]], indent=2)
    for note in rise.notes:
        say(f"{note}.", hang=2)
