"""Queues each incident, change and budget in danger for its webhook, once."""

import hashlib
from collections.abc import Iterable, Iterator, Sequence
from datetime import date, datetime
from itertools import islice
from typing import NamedTuple

import polars as pl

from callshape_pipeline.calibrate.window import Window
from callshape_pipeline.core.clock import HOUR_NS, TimeRange, nanoseconds
from callshape_pipeline.money.incidents.find import find_incidents
from callshape_pipeline.money.spend.budgets import budget_statuses
from callshape_pipeline.money.spend.changes import in_window
from callshape_pipeline.money.spend.stored import outlook_window
from callshape_pipeline.money.wording.money import budget_sentence, change_sentence
from callshape_pipeline.publish.outbox import MAIN, Webhooks, budget_webhook, enqueue
from callshape_pipeline.store.database import Database, execute, query
from callshape_pipeline.wording.amounts import count
from callshape_schemas.causes import INCIDENT_CAUSES
from callshape_schemas.config import Config
from callshape_schemas.events import Event
from callshape_schemas.money.events import BudgetAlert, ChangeAlert, OffAllowlist
from callshape_schemas.money.outlook import Outlook
from callshape_schemas.money.spend import BudgetStatus
from callshape_schemas.thresholds import ALERT_DAYS, RETELL_RATIO

MAX_ALERTS = 50  # that one check queues. The next goes on with the rest
_SAME_CHANGE_DAYS = 3  # later runs may date a change a little differently
_SAME_GROWTH_DAYS = 90  # its first day moves with the window
_FOR_EVER = 10**6


class Alert(NamedTuple):
    """It was told already if one of its subjects was, within `same_days` of its day and at about its size."""

    event: Event
    subjects: Sequence[str]
    day: date
    same_days: int = _SAME_CHANGE_DAYS
    size: float | None = None
    webhook: str = MAIN


def queue_alerts(db: Database, webhooks: Webhooks, org: str, alerts: Iterable[Alert]) -> list[Event]:
    """Returns those that are new."""
    told = {
        (event, subject): rest for event, subject, *rest in query(db, "money/alerts/list_alerts", org=org).iter_rows()
    }

    def is_new(alert: Alert) -> bool:
        for days, size in filter(None, (told.get((alert.event.event, subject)) for subject in alert.subjects)):
            has_grown = size and alert.size and alert.size >= RETELL_RATIO * size
            if not has_grown and any(abs(alert.day - day).days <= alert.same_days for day in days):
                return False
        return True

    addressed = ((a, name) for a in alerts if (name := webhooks.recipient(a.event.event, a.webhook)) and is_new(a))
    new = list(islice(addressed, MAX_ALERTS))
    for alert, name in new:
        enqueue(webhooks.home, name, alert.event)
    rows = [(alert.event.event, subject, alert.day, alert.size) for alert, _ in new for subject in alert.subjects]
    frame = pl.DataFrame(rows, {"event": str, "subject": str, "day": date, "size": float}, orient="row")
    execute(db, "money/alerts/add_alert", {"told": frame}, org=org)
    return [alert.event for alert, _ in new]


def incident_alerts(db: Database, org: str, as_of: datetime, config: Config) -> Iterator[Alert]:
    period = TimeRange.before(as_of, ALERT_DAYS)
    for incident in sorted(find_incidents(db, org, period, config).found, key=lambda own: -(own.usd or 0)):
        if incident.hours:
            first = nanoseconds(incident.started_at) // HOUR_NS
            subjects, size, advice = [f"{first + n} {incident.workload}" for n in range(incident.hours)], None, ""
        else:
            subjects, size = [_hashed(incident.unit_id)], incident.usd or incident.calls
            advice = f". See: callshape explain {incident.trace_id}"
        event = incident.model_copy(update={"text": change_sentence(incident) + advice})
        yield Alert(event, subjects, as_of.date(), _FOR_EVER, size)
    for row in query(db, "money/incidents/list_off_allowlist", org=org, **period._asdict()).to_dicts():
        calls = f"{row['workload']} made {count(row['calls'], 'call')} to {row['model']}"
        call = OffAllowlist(**row, org=org, text=f"{calls}, which is not among its models")
        yield Alert(call, [f"{call.model} {call.workload}"], as_of.date(), _FOR_EVER)


def spent_budget_alerts(db: Database, org: str, as_of: datetime, config: Config) -> Iterator[Alert]:
    """By what is spent, without a forecast."""
    budgets = [budget for budget in config.budgets if budget.org == org]
    yield from _budget_alerts(org, *budget_statuses(db, budgets, Window(org, as_of, 1), None, []))


def outlook_alerts(outlook: Outlook) -> Iterator[Alert]:
    org, window = outlook.org, outlook_window(outlook)
    yield from _budget_alerts(org, outlook.summary.budgets, outlook.summary.last_month_budgets)
    for change in in_window(outlook.changes, window):
        if change.cause not in INCIDENT_CAUSES:
            event = ChangeAlert(**dict(change), org=org, text=change_sentence(change))
            same_days = _SAME_GROWTH_DAYS if change.cause == "growth" else _SAME_CHANGE_DAYS
            yield Alert(event, [f"{change.cause} {change.direction} {change.workload}"], change.since, same_days)


def _budget_alerts(org: str, this_month: list[BudgetStatus], last_month: list[BudgetStatus]) -> Iterator[Alert]:
    """A budget may be passed on a month's last day, or by spans that come after it."""
    for budget in (*(budget for budget in last_month if budget.state == "passed"), *this_month):
        stages = {"warning": budget.is_warning, budget.state: budget.state in ("passed", "forecast to pass")}
        for stage in (stage for stage, is_reached in stages.items() if is_reached):
            status = budget.model_copy(update={"is_warning": stage == "warning"})
            subject = f"{stage} {budget.monthly_usd} {budget.name}{f' {_hashed(budget.key)}' if budget.key else ''}"
            event = BudgetAlert(**dict(status), org=org, text=budget_sentence(status))
            yield Alert(event, [subject], budget.month, webhook=budget_webhook(org, budget.name))


def _hashed(text: str) -> str:
    """So that what is forgotten does not stay in the list of what was told."""
    return hashlib.sha256(text.encode()).hexdigest()[:32]
