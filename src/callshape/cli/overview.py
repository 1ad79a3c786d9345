"""The one screen that `run` and `demo` print: the table, then the money, and what to do next."""

from callshape.cli.options import served_basis
from callshape.cli.terminal import say
from callshape_pipeline.core.job import Job
from callshape_pipeline.money.ledger import FAILURE
from callshape_pipeline.money.spend.changes import in_window
from callshape_pipeline.money.spend.report import SpendQuestion, spend_report
from callshape_pipeline.money.spend.stored import outlook_window, stored_outlook
from callshape_pipeline.money.wording import forecast, money
from callshape_pipeline.money.wording import savings as saving
from callshape_pipeline.publish.feed import sent_labels
from callshape_pipeline.publish.versions import Published
from callshape_pipeline.snapshot import read_snapshot
from callshape_pipeline.store.database import read_metadata
from callshape_pipeline.wording import calibration
from callshape_pipeline.wording.amounts import count, rough_dollars
from callshape_schemas.money.outlook import Outlook
from callshape_schemas.money.savings import Savings
from callshape_schemas.money.spend import SpendChange, SpendReport
from callshape_schemas.table import Table

_LINES_SHOWN = 4  # of each list


def print_overview(job: Job, published: Published) -> None:
    _print_bases(table := published.table, published.before)
    if found := print_money(job, table):
        say()
        say(f"Next: {_next_step(table, *found)}", hang=2)


def print_money(job: Job, table: Table, changes_shown: int = _LINES_SHOWN) -> tuple[SpendReport, Savings | None] | None:
    """Returns what it printed from, or None if money's step failed."""
    with read_snapshot(job.home) as db:
        if read_metadata(db, FAILURE) or not (outlook := stored_outlook(db, table.org, table.window_days)):
            return None
        spend = spend_report(db, SpendQuestion(table.org, table.window_days), outlook.summary)
    say()
    if spend.rows:
        _print_dollars(spend, outlook)
        _print_changes(in_window(outlook.changes, outlook_window(outlook), with_standing=True), changes_shown)
    else:
        say(f"No call was traced in {money.period_of(spend)}, so the spend is unknown.", bold=True)
    return spend, outlook.savings


def _print_dollars(spend: SpendReport, outlook: Outlook) -> None:
    basis = "" if spend.total_usd is None else f" ({money.basis_of(spend)})"
    say(f"Traced in {money.period_of(spend)}: {rough_dollars(spend.total_usd)}{basis}", bold=True, hang=2)
    largest = [f"{row.key} {rough_dollars(row.usd)}" for row in spend.rows[:_LINES_SHOWN]]
    more = f", and {len(spend.rows) - _LINES_SHOWN:,} more" if spend.rows[_LINES_SHOWN:] else ""
    lines = [", ".join(largest) + more, *money.left_out(spend), *forecast.next_30_days(outlook)]
    lines += [*money.budget_sentences([b for b in spend.budgets if b.state != "within" or b.is_warning])][:_LINES_SHOWN]
    lines += [saving.total_sentence(outlook.savings)] if outlook.savings and outlook.savings.total_usd_per_month else []
    for line in lines:
        say(line, indent=2, hang=2)


def _print_changes(changes: list[SpendChange], shown: int) -> None:
    if changes:
        say(f"{count(len(changes), 'change')}{': see callshape changes' if changes[shown:] else ''}", bold=True)
    for change in changes[:shown]:
        say(money.change_sentence(change), indent=2, hang=2)


def _print_bases(table: Table, before: Table | None) -> None:
    say(f"The calibration table, version {table.version}: see callshape show", bold=True)
    if not (seen := [row for row in table.patterns if row.traces or row.smallest_n]):
        say("No unit is in its window, so every figure is still a guess.", indent=2)
    for basis, title in (
        ("measured", "Measured"),
        ("calibrated", "Calibrated, which is short of measured"),
        ("heuristic", "Heuristic, which is still a guess"),
    ):
        if named := [
            row.pattern + (f" ({row.smallest_n} of {table.floor} units)" if row.smallest_n < table.floor else "")
            for row in seen
            if row.basis == basis
        ]:
            say(f"{title}: {', '.join(named)}", indent=2, hang=2)
    if seen:
        sent = ", ".join(sent_labels(table, served_basis())) or "nothing yet"
        say(f"The estimator is sent: {sent}. For the rest it keeps its priors, and `show` says why", indent=2, hang=2)
    for _, news in [*calibration.basis_news(before, table)][:_LINES_SHOWN] if before else []:
        say(news, indent=2, hang=2)


def _next_step(table: Table, spend: SpendReport, savings: Savings | None) -> str:
    if not spend.rows:
        return "if your traces are older, run again with --as-of latest. `callshape doctor` says what was read."
    if spend.unpriced_calls:
        return "`callshape doctor` says why some calls have no price."
    if any(row.basis == "calibrated" for row in table.patterns):
        return (
            "`callshape doctor` says what keeps a figure from being measured, such as a pattern that is not declared."
        )
    if savings and savings.total_usd_per_month:
        return "`callshape savings` says what to do, and `callshape report` puts it all on one page."
    if not spend.billed_share and spend.untraced_usd is None:
        return "import your provider's bill, for your own rates and what is in no trace: callshape bills import FILE"
    return "`callshape report` puts it all on one page."
