"""Gathers what the report shows, and fills its templates."""

from collections import defaultdict
from pathlib import Path
from urllib.parse import urlencode

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from callshape.pipeline.calibrate.backtest import backtest, cost_on_priors
from callshape.pipeline.calibrate.window import window_of
from callshape.pipeline.core.home import Home
from callshape.pipeline.publish.freshness import MAX_AGE, freshness
from callshape.pipeline.review import explain, workloads
from callshape.pipeline.review.findings import Finding, findings
from callshape.pipeline.snapshot import read_snapshot
from callshape.pipeline.spend.totals import Where
from callshape.pipeline.store.catalog import load_history, load_table, read_pointer
from callshape.report.charts import of_pattern
from callshape.report.money import gather_money
from callshape.schemas.config import Config
from callshape.schemas.priors import COST_FIGURE, LADDER
from callshape.wording import amounts, calibration, forecast, money, reconciliation, savings
from callshape.wording.amounts import count, rough_dollars, shown_name

_VERSIONS_DRAWN, _VERSIONS_TESTED, _BACKTEST_DAYS = 60, 10, 7

_TEMPLATES = Environment(
    loader=FileSystemLoader(Path(__file__).parent / "templates"),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
)
_TEMPLATES.globals |= {"amounts": amounts, "calibration": calibration, "money": money, "reconciliation": reconciliation}
_TEMPLATES.globals |= {"forecast": forecast, "saving": savings}
_TEMPLATES.globals |= {"COST": COST_FIGURE, "cost_on_priors": cost_on_priors}
_TEMPLATES.globals |= {"usd": rough_dollars, "count": count, "name": shown_name}


def render_report(
    home: Home,
    org: str,
    config: Config,
    version: int | None = None,
    window_days: int | None = None,
    *,
    where: Where | None = None,
    is_served: bool = False,
) -> str:
    """`is_served` adds links to the other windows, versions and teams. A rollback holds back only the table."""
    if not (published := read_pointer(home).orgs.get(org)):
        return _TEMPLATES.get_template("empty.html").render(
            org=org, has_waiting_spans=any(home.inbox.glob(f"*.{org}.*.segment"))
        )
    table, where = load_table(home, org, version, window_days), dict(where or {})
    served, history = published.windows[table.window_days], load_history(home, org, table.window_days)
    past = [t for t in history if t.version <= table.version][-_VERSIONS_DRAWN:]
    is_current = version is None or table.version == history[-1].version
    window = window_of(table)._replace(as_of=served.as_of if is_current else table.as_of)
    money_version = (is_current and served.confirmed_version) or table.version
    # A pattern's row, and most findings, are of every team's workloads.
    rows = [row for row in table.patterns if (row.traces or row.smallest_n) and not where]
    rows.sort(key=lambda row: (LADDER.index(row.basis), -(row.spend.total_usd if row.spend else 0)))
    with read_snapshot(home) as db:
        turns, state = explain.turns(db, table) if rows else [], workloads.input_state(db, window)
        paid = gather_money(db, window, money_version, where, config, is_current=is_current)
        # These are of the store as it is now, and so belong on no earlier version's page.
        health = workloads.health(db, org) if is_current and table.window_days == published.usual_window else []
        found = findings(db, org, config) if is_current else []
        trials = backtest(db, past[-_VERSIONS_TESTED:], _BACKTEST_DAYS) if is_current and rows else []

    def link(**chosen: object) -> str:
        return "?" + urlencode({"where": [f"{key}={glob}" for key, glob in where.items()]} | chosen, doseq=True)

    return _TEMPLATES.get_template("report.html").render(
        **paid._asdict(),
        org=org,
        table=table,
        link=link if is_served else None,
        is_current=is_current,
        is_rollback=published.is_rolled_back_to(table),
        fresh=freshness(home, org, served),
        problems=state.problems,
        last_trace=state.newest if state.newest and window.as_of - state.newest > MAX_AGE else None,
        other_windows=sorted(set(published.windows) - {table.window_days}),
        other_versions=[t for t in history[::-1] if t is not past[-1]][:_VERSIONS_DRAWN],
        news=list(calibration.basis_news(past[-2], table)) if past[1:] else [],
        rows=rows,
        unseen=[row.pattern for row in table.patterns if row not in rows],
        charts={row.pattern: of_pattern(row, past, [t for t in turns if t.pattern == row.pattern]) for row in rows},
        trials=[trial for trial in trials if trial.forecast_usd is not None],
        backtest_days=_BACKTEST_DAYS,
        health=[metric for metric in health if metric.value is not None and paid.scope.has_workload(metric.workload)],
        fixes=_by_fix([finding for finding in found if paid.scope.has_workload(finding.workload or "")]),
    )


def _by_fix(found: list[Finding]) -> list[list[Finding]]:
    """The warnings first."""
    groups = defaultdict(list)
    for finding in sorted(found, key=lambda finding: not finding.is_warning):
        groups[finding.fix].append(finding)
    return list(groups.values())
