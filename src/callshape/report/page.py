"""Gathers what the report shows, and fills its templates."""

from collections import defaultdict
from datetime import timedelta
from pathlib import Path
from urllib.parse import urlencode

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from callshape.report.charts import of_pattern
from callshape.report.money import gather_money
from callshape_pipeline.calibrate.window import window_of
from callshape_pipeline.core.home import Home
from callshape_pipeline.ingest.sources.inbox import has_segments
from callshape_pipeline.money.bills.reconcile import odd_rates
from callshape_pipeline.money.ledger import FAILURE, has_ledger
from callshape_pipeline.money.spend.stored import stored_outlook
from callshape_pipeline.money.spend.totals import Where
from callshape_pipeline.money.wording import forecast, money, reconciliation, savings
from callshape_pipeline.publish.failures import last_failure
from callshape_pipeline.publish.feed import sent_labels
from callshape_pipeline.publish.freshness import MAX_AGE, freshness
from callshape_pipeline.review import explain, workloads
from callshape_pipeline.review.backtest import backtest, cost_on_priors
from callshape_pipeline.review.findings import Finding, findings
from callshape_pipeline.review.history import by_date, list_versions, past_figures
from callshape_pipeline.snapshot import read_snapshot
from callshape_pipeline.store.catalog import load_table, read_pointer
from callshape_pipeline.store.database import read_metadata
from callshape_pipeline.wording import amounts, calibration
from callshape_pipeline.wording.amounts import count, rough_dollars
from callshape_schemas.config import Config
from callshape_schemas.priors import COST_FIGURE, LADDER
from callshape_schemas.results import Version
from callshape_schemas.table import Table

_VERSIONS_DRAWN, _VERSIONS_TESTED, _BACKTEST_DAYS = 60, 4, 7
_RUN_JITTER = timedelta(hours=12)  # by which nightly runs may be closer than whole days

_TEMPLATES = Environment(
    loader=FileSystemLoader(Path(__file__).parent / "templates"),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
)
_TEMPLATES.globals |= {"amounts": amounts, "calibration": calibration, "money": money, "reconciliation": reconciliation}
_TEMPLATES.globals |= {"forecast": forecast, "saving": savings}
_TEMPLATES.globals |= {"COST": COST_FIGURE, "cost_on_priors": cost_on_priors}
_TEMPLATES.globals |= {"usd": rough_dollars, "count": count}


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
            org=org, failure=last_failure(home, org), has_waiting_spans=has_segments(home, org)
        )
    table, where = load_table(home, org, version, window_days), dict(where or {})
    served = published.windows.get(table.window_days) or published.windows[published.usual_window]
    is_current = version in (None, served.newest_version)
    window = window_of(table)._replace(as_of=served.as_of if is_current else table.as_of)
    # A pattern's row, and most findings, are of every team's workloads.
    rows = [row for row in table.patterns if (row.traces or row.smallest_n) and not where]
    rows.sort(key=lambda row: (LADDER.index(row.basis), -(row.spend.total_usd if row.spend else 0)))

    def patterns_of(number: int) -> Table:
        return load_table(home, org, number, with_workloads=False)

    with read_snapshot(home) as db:
        versions = list_versions(db, org)
        history, previous = by_date(versions, table.window_days), versions[table.version - 1].previous
        past = history[: history.index(versions[table.version - 1]) + 1][-_VERSIONS_DRAWN:]
        figures = past_figures(db, org, past)
        # These are of the store as it is now, and so belong on no earlier version's page.
        turns, state = explain.turns(db, table) if rows and is_current else [], workloads.input_state(db, window)
        outlook = stored_outlook(db, org, table.window_days) if is_current else None
        paid = gather_money(db, outlook, where, config) if outlook and has_ledger(db) else None
        money_failure = read_metadata(db, FAILURE)
        health = workloads.health(db, org) if is_current and table.window_days == published.usual_window else []
        found = [*findings(db, org, config), *odd_rates(db, org)] if is_current else []
        trials = (
            backtest(db, (patterns_of(own.version) for own in _to_test(past)), _BACKTEST_DAYS)
            if is_current and rows
            else []
        )

    def is_in_scope(workload: str) -> bool:
        return paid.scope.has_workload(workload) if paid else not where

    def link(**chosen: object) -> str:
        return "?" + urlencode({"where": [f"{key}={glob}" for key, glob in where.items()]} | chosen, doseq=True)

    return _TEMPLATES.get_template("report.html").render(
        **(paid._asdict() if paid else {"window": window, "spend": None}),
        where=where,
        money_failure=money_failure,
        org=org,
        table=table,
        link=link if is_served else None,
        is_current=is_current,
        rolled_back_to=served.version if served.is_rollback else None,
        fresh=freshness(home, org, served),
        problems=state.problems,
        last_trace=state.newest if state.newest and window.as_of - state.newest > MAX_AGE else None,
        other_windows=sorted(set(published.windows) - {table.window_days}),
        other_versions=[own for own in history[::-1] if own.version != table.version][:_VERSIONS_DRAWN],
        news=list(calibration.basis_news(patterns_of(previous), table)) if previous and not table.is_look_back else [],
        labels=sent_labels(table, config.server.basis),
        rows=rows,
        unseen=[row.pattern for row in table.patterns if row not in rows],
        charts={row.pattern: of_pattern(row, figures, [t for t in turns if t.pattern == row.pattern]) for row in rows},
        trials=[trial for trial in trials if trial.forecast_usd is not None],
        backtest_days=_BACKTEST_DAYS,
        health=[
            metric
            for metric in health
            if metric.value is not None and (paid.scope.owns(metric.workload) if paid else not where)
        ],
        fixes=_by_fix([finding for finding in found if is_in_scope(finding.workload or "")]),
    )


def _to_test(past: list[Version]) -> list[Version]:
    """The newest versions whose days ahead do not overlap. Those of successive nights would tell the same story."""
    chosen = past[-1:]
    for version in past[::-1]:
        if chosen[-1].as_of - version.as_of >= timedelta(days=_BACKTEST_DAYS) - _RUN_JITTER:
            chosen.append(version)
    return list({own.version: own for own in [past[0], *chosen[::-1]]}.values())[-_VERSIONS_TESTED:]


def _by_fix(found: list[Finding]) -> list[list[Finding]]:
    """The warnings first."""
    groups = defaultdict(list)
    for finding in sorted(found, key=lambda finding: not finding.is_warning):
        groups[finding.fix].append(finding)
    return list(groups.values())
