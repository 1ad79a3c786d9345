"""Gathers what the report shows, and fills its template."""

from pathlib import Path

from jinja2 import Environment, FileSystemLoader, StrictUndefined
from markupsafe import Markup

from callshape import wording
from callshape.pipeline.core.home import Home
from callshape.pipeline.review import explain, workloads
from callshape.pipeline.review.diff import diff
from callshape.pipeline.review.findings import findings
from callshape.pipeline.snapshot import read_snapshot
from callshape.pipeline.spend.backtest import backtest, rubric_cost
from callshape.pipeline.store.catalog import load_history, load_table, read_pointer
from callshape.report import charts
from callshape.schemas.config import Config
from callshape.schemas.priors import COST_FIGURE, LADDER, PRIORS
from callshape.schemas.table import Row, Table

_VERSIONS_DRAWN, _VERSIONS_TESTED, _BACKTEST_DAYS = 60, 10, 7


def render_report(
    home: Home, org: str, config: Config, version: int | None = None, window_days: int | None = None
) -> str:
    templates = Environment(
        loader=FileSystemLoader(Path(__file__).parent), autoescape=True, undefined=StrictUndefined, trim_blocks=True
    )
    page = templates.get_template("report.html")
    if org not in read_pointer(home).orgs:
        return page.render(org=org, table=None)
    table = load_table(home, org, version, window_days)
    past = [t for t in load_history(home, org, table.window_days) if t.version <= table.version][-_VERSIONS_DRAWN:]
    with read_snapshot(home) as db:
        turns = explain.turns(db, table)
        health = workloads.health(db, org)
        found = findings(db, org, config)
        trials = backtest(db, past[-_VERSIONS_TESTED:], _BACKTEST_DAYS)
    seen = [row for row in table.patterns if row.traces or row.smallest_n]
    seen.sort(key=lambda row: (LADDER.index(row.basis), -(row.spend.total_usd if row.spend else 0)))
    return page.render(
        org=org,
        table=table,
        is_rollback=read_pointer(home).orgs[org].is_rolled_back_to(table),
        rows=seen,
        unseen=[row.pattern for row in table.patterns if row not in seen],
        charts={row.pattern: _charts(row, past, [t for t in turns if t.pattern == row.pattern]) for row in seen},
        previous=past[-2] if len(past) > 1 else None,
        changes=[change for change in diff(past[-2], past[-1]) if change.moves and change.causes_usd]
        if len(past) > 1
        else [],
        trials=trials,
        backtest_days=_BACKTEST_DAYS,
        health=health,
        findings=found,
        strip=lambda figure: Markup(charts.prior_against_observed(figure)),
        rubric_cost=rubric_cost,
        words=wording,
        COST=COST_FIGURE,
    )


def _charts(row: Row, past: list[Table], turns: list[explain.Turn]) -> dict[str, Markup]:
    prior, drawn = PRIORS[row.pattern], {}
    if spread := [turn for turn in turns if turn.units]:
        drawn["Spread of turns"] = charts.spread_of_turns(
            [turn.turn for turn in spread], [turn.units for turn in spread], prior.turns_per_outcome
        )
    if len(context := [turn for turn in turns if turn.mean_input is not None]) > 1:
        drawn["Context by turn"] = charts.context_by_turn(
            [turn.turn for turn in context], [turn.mean_input or 0 for turn in context], prior.context_growth_per_turn
        )
    for name in (COST_FIGURE, "turns_per_outcome"):
        if row.figures[name].observed is not None:
            figures = {table.version: table.row(row.pattern).figures[name] for table in past}
            drawn["History over versions"] = charts.history(name, figures)
            break
    return {title: Markup(svg) for title, svg in drawn.items()}
