"""Gathers what the report shows, and fills its templates. All of a page is of one version."""

from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from jinja2 import Environment, FileSystemLoader, StrictUndefined
from markupsafe import Markup

from callshape.pipeline.bills.reconcile import reconcile_window
from callshape.pipeline.calibrate.backtest import backtest, cost_on_priors
from callshape.pipeline.calibrate.window import Window
from callshape.pipeline.core.home import Home
from callshape.pipeline.publish.freshness import MAX_AGE, freshness
from callshape.pipeline.review import explain, workloads
from callshape.pipeline.review.findings import Finding, findings
from callshape.pipeline.snapshot import Snapshot, read_snapshot
from callshape.pipeline.spend.changes import in_window
from callshape.pipeline.spend.report import SpendQuestion, spend_report
from callshape.pipeline.spend.stored import read_outlook
from callshape.pipeline.store.catalog import load_history, load_table, read_pointer
from callshape.report import charts
from callshape.report.daily_chart import daily_chart
from callshape.schemas.config import Config
from callshape.schemas.priors import COST_FIGURE, LADDER, PRIORS, at_least
from callshape.schemas.table import Row, Table
from callshape.wording import amounts, calibration, money, reconciliation
from callshape.wording.amounts import count, rough_dollars, shown_name

_VERSIONS_DRAWN, _VERSIONS_TESTED, _BACKTEST_DAYS = 60, 10, 7

_TEMPLATES = Environment(
    loader=FileSystemLoader(Path(__file__).parent / "templates"),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
)
_TEMPLATES.globals |= {"amounts": amounts, "calibration": calibration, "money": money, "reconciliation": reconciliation}
_TEMPLATES.globals |= {"COST": COST_FIGURE, "cost_on_priors": cost_on_priors}
_TEMPLATES.globals |= {"usd": rough_dollars, "count": count, "name": shown_name}


def render_report(
    home: Home,
    org: str,
    config: Config,
    version: int | None = None,
    window_days: int | None = None,
    *,
    is_served: bool = False,
) -> str:
    """`is_served` adds links to the other windows and versions."""
    if not (published := read_pointer(home).orgs.get(org)):
        return _TEMPLATES.get_template("empty.html").render(
            org=org, has_waiting_spans=any(home.inbox.glob(f"*.{org}.*.segment"))
        )
    table = load_table(home, org, version, window_days)
    served, history = published.windows[table.window_days], load_history(home, org, table.window_days)
    past = [t for t in history if t.version <= table.version][-_VERSIONS_DRAWN:]
    is_latest = table.version == history[-1].version
    window = Window(org, served.as_of if is_latest else table.as_of, table.window_days)
    rows = [row for row in table.patterns if row.traces or row.smallest_n]
    rows.sort(key=lambda row: (LADDER.index(row.basis), -(row.spend.total_usd if row.spend else 0)))
    with read_snapshot(home) as db:
        turns, state = explain.turns(db, table), workloads.input_state(db, window)
        of_money = _money(db, window, table.version)
        # These are of the store as it is now, and so belong on no earlier version's page.
        health = [metric for metric in workloads.health(db, org) if metric.value is not None] if is_latest else []
        found = findings(db, org, config) if is_latest else []
        trials = backtest(db, past[-_VERSIONS_TESTED:], _BACKTEST_DAYS) if is_latest else []
    return _TEMPLATES.get_template("report.html").render(
        **of_money,
        org=org,
        table=table,
        window=window,
        is_latest=is_latest,
        is_rollback=published.is_rolled_back_to(table),
        fresh=freshness(home, org, served),
        problems=state.problems,
        last_trace=state.newest if state.newest and window.as_of - state.newest > MAX_AGE else None,
        other_windows=sorted(set(published.windows) - {table.window_days}) if is_served else [],
        other_versions=[t for t in history[::-1] if t is not past[-1]][:_VERSIONS_DRAWN] if is_served else [],
        news=list(_basis_news(past)),
        rows=rows,
        unseen=[row.pattern for row in table.patterns if row not in rows],
        charts={row.pattern: _charts(row, past, [t for t in turns if t.pattern == row.pattern]) for row in rows},
        trials=[trial for trial in trials if trial.forecast_usd is not None],
        backtest_days=_BACKTEST_DAYS,
        health=health if table.window_days == published.usual_window else [],
        fixes=_by_fix(found),
    )


def _money(db: Snapshot, window: Window, version: int) -> dict[str, Any]:
    summary, all_changes = read_outlook(db, window, version)
    window = window._replace(as_of=summary.as_of)
    changes, bill = in_window(all_changes, window), reconcile_window(db, window)
    question = SpendQuestion(window.org, window.days)
    return {
        "spend": spend_report(db, question, summary),
        "changes": changes,
        "daily": daily_chart(spend_report(db, question._replace(by=["day", "workload"]), summary).rows, changes),
        "bill": bill if bill.rows else None,
    }


def _basis_news(past: list[Table]) -> Iterator[tuple[bool, str]]:
    """The promotions and demotions since the version before, each with whether it is good news."""
    before = {row.title: row for table in past[-2:-1] for row in table.patterns}
    for row in past[-1].patterns if before else []:
        old, cost = before[row.title], row.figures[COST_FIGURE]
        for subject, was, now in (
            (row.title, old.basis, row.basis),
            (f"The cost of {row.title}", old.figures[COST_FIGURE].basis, cost.basis),
        ):
            if was != now:
                yield at_least(now, was), f"{subject} went from {was} to {now}"


def _by_fix(found: list[Finding]) -> list[list[Finding]]:
    """The warnings first."""
    groups = defaultdict(list)
    for finding in sorted(found, key=lambda finding: not finding.is_warning):
        groups[finding.fix].append(finding)
    return list(groups.values())


def _charts(row: Row, past: list[Table], turns: list[explain.Turn]) -> dict[str, Markup]:
    """Those with more than one point."""
    prior, drawn = PRIORS[row.pattern], {}
    if len(spread := [turn for turn in turns if turn.units]) > 1:
        drawn["Spread of turns"] = charts.spread_of_turns(
            [turn.turn for turn in spread], [turn.units for turn in spread], prior.turns_per_outcome
        )
    if len(context := [turn for turn in turns if turn.mean_input is not None]) > 1:
        drawn["Context by turn"] = charts.context_by_turn(
            [turn.turn for turn in context], [turn.mean_input or 0 for turn in context], prior.context_growth_per_turn
        )
    name = COST_FIGURE if row.figures[COST_FIGURE].observed is not None else "turns_per_outcome"
    figures = {table.version: table.row(row.pattern).figures[name] for table in past}
    if sum(figure.observed is not None for figure in figures.values()) > 1:
        drawn["History over versions"] = charts.history(name, figures)
    return {title: Markup(svg) for title, svg in drawn.items()}
