"""What Prometheus scrapes. The server's own metrics name no org, and need no token. An org's own need its token."""

import math
from collections.abc import Mapping
from datetime import UTC, datetime

from prometheus_client import CollectorRegistry, Counter, Gauge

from callshape_pipeline.core.home import Home
from callshape_pipeline.ingest.sources.inbox import inbox_size
from callshape_pipeline.publish.feed import sent_labels
from callshape_pipeline.store.catalog import load_table, read_pointer
from callshape_schemas.feed import FeedBasis
from callshape_schemas.money.spend import BudgetStatus, SpendSummary


class Metrics:
    def __init__(self, home: Home) -> None:
        self.registry = registry = CollectorRegistry()
        self.accepted_spans = Counter("callshape_accepted_spans", "Spans acknowledged.", registry=registry)
        self.rejected_spans = Counter(
            "callshape_rejected_spans", "Spans refused as partial success.", registry=registry
        )
        self.refused_requests = Counter(
            "callshape_refused_requests", "Exports refused, by HTTP status.", ["status"], registry=registry
        )
        for name, text, measure in (
            ("inbox_segments", "Batches that wait to be loaded.", lambda: inbox_size(home)[0]),
            ("inbox_bytes", "Their size.", lambda: inbox_size(home)[1]),
            ("last_good_run_age_seconds", "Since a run confirmed a table; +Inf if none has.", lambda: _age(home)),
        ):
            Gauge(f"callshape_{name}", text, registry=registry).set_function(measure)


def _age(home: Home) -> float:
    times = [window.confirmed_at for org in read_pointer(home).orgs.values() for window in org.windows.values()]
    return (datetime.now(UTC) - max(times)).total_seconds() if times else math.inf


def table_metrics(home: Home, org: str, basis: FeedBasis | None) -> CollectorRegistry:
    """The figures of each table that an org is served, with their basis. What is unknown is NaN."""
    registry, published = CollectorRegistry(), read_pointer(home).orgs.get(org)

    def gauge(name: str, text: str, *labels: str) -> Gauge:
        return Gauge(f"callshape_{name}", text, ["org", "window_days", *labels], registry=registry)

    version = gauge("table_version", "The version that is served.")
    value = gauge("figure", "A figure of the served table: the prior, while heuristic.", "pattern", "figure", "basis")
    units = gauge("figure_units", "The units that can show it.", "pattern", "figure")
    sent = gauge("feed_figure", "A figure that the estimator takes from the feed.", "pattern", "figure", "basis")
    error = gauge("feed_error_ratio", "By which the estimator's formula then misses the cost.", "pattern")
    for days, served in published.windows.items() if published else []:
        if served.is_retired:
            continue
        table = load_table(home, org, served.version, with_workloads=False)
        version.labels(org, days).set(table.version)
        for row in table.patterns:
            for name, figure in row.figures.items():
                value.labels(org, days, row.pattern, name, figure.basis).set(_or_nan(figure.value))
                units.labels(org, days, row.pattern, name).set(figure.n)
        for pattern, label in sent_labels(table, basis).items():
            row = table.row(pattern)
            for name, amount in row.sent_shape._asdict().items():
                sent.labels(org, days, pattern, name, label).set(amount)
            error.labels(org, days, pattern).set(_or_nan(row.sent.error if row.sent else row.plain_feed_error))
    return registry


def _or_nan(value: float | None) -> float:
    return math.nan if value is None else value


def spend_metrics(home: Home, org: str) -> CollectorRegistry:
    """An org's dollars as of its last run. What is unknown is NaN."""
    registry = CollectorRegistry()
    try:
        spend = SpendSummary.model_validate_json(home.spend(org).read_bytes())
    except FileNotFoundError:
        return registry

    def gauge(name: str, text: str, label: str, values: Mapping[str, float | None]) -> None:
        metric = Gauge(f"callshape_{name}", text, ["org", label], registry=registry)
        for key, usd in values.items():
            metric.labels(org, key).set(_or_nan(usd))

    def known(budget: BudgetStatus, usd: float | None) -> float | None:
        return None if budget.state == "unknown" and not usd else usd

    forecast, budgets = spend.forecast, spend.budgets[::-1]  # of a budget for each value, the largest is set last
    gauge("spend_usd", "Spent on the calls that have a price.", "period", {"month_to_date": spend.month_to_date_usd})
    gauge("spend_forecast_usd", "The traced part of the next 30 days.", "basis", {forecast.basis: forecast.value})
    gauge("spend_forecast_range_usd", "Its range.", "end", {"low": forecast.low, "high": forecast.high})
    gauge("budget_usd", "Each budget's limit for the month.", "budget", {b.name: b.monthly_usd for b in budgets})
    gauge("budget_spent_usd", "Spent against it so far.", "budget", {b.name: known(b, b.spent_usd) for b in budgets})
    gauge(
        "budget_projected_usd",
        "Forecast for the month's end.",
        "budget",
        {b.name: known(b, b.projected_usd) for b in budgets},
    )
    return registry
