"""Tells the webhook of each change, budget in danger and first expiry, once.

What it does not take, the next run posts again.
"""

from collections.abc import Iterator
from datetime import date

from callshape.pipeline.calibrate.window import Window
from callshape.pipeline.core.home import DEFAULT_ORG
from callshape.pipeline.publish.webhook import for_chat, post
from callshape.pipeline.spend.changes import in_window
from callshape.pipeline.spend.outlook import Outlook
from callshape.pipeline.store.database import Database, execute, query
from callshape.schemas.events import BudgetAlert, ChangeAlert, Event, ExpiryNotice
from callshape.wording.money import budget_sentence, change_sentence, expiry_sentence

_SAME_CHANGE_DAYS = 3  # later runs may date a change a little differently


def send_alerts(db: Database, url: str, window: Window, outlook: Outlook) -> bool:
    """Returns whether the webhook took them all. It stops at the first that it does not."""
    told: dict[tuple[str, str], list[date]] = {
        (event, subject): days for event, subject, days in query(db, "publish/list_alerts", org=window.org).iter_rows()
    }
    for alert, subject, day in _alerts(db, window, outlook):
        if not any(abs(day - earlier).days <= _SAME_CHANGE_DAYS for earlier in told.get((alert.event, subject), [])):
            if not post(url, alert):
                return False
            execute(db, "publish/add_alert", org=window.org, event=alert.event, subject=subject, day=day)
    return True


def _alerts(db: Database, window: Window, outlook: Outlook) -> Iterator[tuple[Event, str, date]]:
    """Each alert, with the subject and the day by which it is known again."""
    prefix = "callshape: " if window.org == DEFAULT_ORG else f"callshape, org {window.org}: "
    for dimension, day in query(db, "admin/list_expiry_notices", org=window.org).iter_rows():
        text = for_chat(prefix + expiry_sentence(dimension, day))
        yield ExpiryNotice(org=window.org, dimension=dimension, expires_on=day, text=text), dimension, day
    # A budget may be passed on a month's last day, or by spans that come after it.
    for budget in (*outlook.summary.last_month_budgets, *outlook.summary.budgets):
        if budget.state in ("passed", "forecast to pass"):
            alert = BudgetAlert(**dict(budget), org=window.org, text=for_chat(prefix + budget_sentence(budget)))
            yield alert, f"{budget.state} {budget.monthly_usd} {budget.name}", budget.month
    for change in in_window(outlook.changes, window):
        text = for_chat(prefix + change_sentence(change))
        yield (
            ChangeAlert(**dict(change), org=window.org, text=text),
            f"{change.cause} {change.direction} {change.workload}",
            change.since.replace(month=1, day=1)
            if change.cause == "growth"
            else change.since,  # its day moves with the window
        )
