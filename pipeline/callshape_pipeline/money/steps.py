"""Money's steps. Each opens the store itself, and can be repeated. The caller holds the writer's lock."""

import json
import logging

from callshape_pipeline.admin.forget import Target, value_parameters
from callshape_pipeline.calibrate.window import Window
from callshape_pipeline.core.home import Home, write_durably
from callshape_pipeline.core.job import Job
from callshape_pipeline.ingest.load import LoadSummary
from callshape_pipeline.money import relations
from callshape_pipeline.money.alerts import incident_alerts, outlook_alerts, queue_alerts, spent_budget_alerts
from callshape_pipeline.money.bills.lines import Bill
from callshape_pipeline.money.bills.load import Fetched, load_configured_bills, log_imports
from callshape_pipeline.money.bills.reconcile import odd_rates
from callshape_pipeline.money.ledger import BUILT, FAILURE, build_ledger
from callshape_pipeline.money.spend.statement import log_new_adjustments
from callshape_pipeline.money.spend.stored import refresh_outlook, stored_outlook
from callshape_pipeline.publish.outbox import Webhooks, deliver, discard_waiting
from callshape_pipeline.publish.release import orgs_served, served_windows
from callshape_pipeline.steps import store_of
from callshape_pipeline.store.compaction import mark_deleted
from callshape_pipeline.store.database import (
    Database,
    execute,
    query,
    read_metadata,
    transaction,
    value,
    write_metadata,
)
from callshape_pipeline.transform.build import define_views
from callshape_schemas.config import BillSource, Config

log = logging.getLogger("callshape")


def fetch_bills(source: BillSource) -> list[Bill]:
    from callshape_pipeline.money.bills import fetch  # imported late: most runs fetch nothing

    return fetch.fetch_bills(source)


def load_bills(job: Job, fetched: list[Fetched]) -> LoadSummary:
    with store_of(job) as db:
        return load_configured_bills(db, job, fetched)


def supply_rates(job: Job, windows: list[Window]) -> None:
    """Fills the core's two tables from the bills: billed rates, and doubts about these windows' figures."""
    with store_of(job) as db:
        if not value(db, "money/bills/has_any_bill"):
            return
        build_ledger(db, job.config)
        for window in windows:
            contradicted = query(db, "money/bills/list_contradictions", **window.parameters)
            with transaction(db):
                execute(db, "money/bills/store_doubts", {"contradicted": contradicted}, **window._asdict())


def update_ledger(job: Job) -> bool:
    """Returns whether readers have anything new to see."""
    with store_of(job) as db:
        is_new = build_ledger(db, job.config) | define_views(db, relations.PUBLIC_VIEWS)
        log_imports(db, job, {source.org for source in job.bill_sources})
        log_new_adjustments(db)
        return is_new


def check_for_incidents(job: Job, windows: list[Window], *, is_load: bool) -> bool:
    """Tells at once of what is going wrong at the end of these windows. Returns whether that has a new incident."""
    webhooks, incidents = Webhooks.of(job.home, job.config), []
    with store_of(job) as db:
        for org, as_of, _ in windows:
            incidents += queue_alerts(db, webhooks, org, incident_alerts(db, org, as_of, job.config))
            if is_load:  # a run tells of budgets once it has their forecast
                queue_alerts(db, webhooks, org, spent_budget_alerts(db, org, as_of, job.config))
    deliver(webhooks)
    return bool(incidents)


def update_outlooks(job: Job, to_tell: list[Window]) -> bool:
    """Brings each served window's outlook up to date, and tells of what is new in those `to_tell`.

    Returns whether readers have anything new to see.
    """
    webhooks = Webhooks.of(job.home, job.config)
    with store_of(job) as db:
        served, is_new = served_windows(db), False
        for own in served:
            is_new |= refresh_outlook(db, Window(own.org, own.as_of, own.window_days), own.confirmed_version, job)
        for org, published in orgs_served(served).items():
            if (is_new or not job.home.spend(org).exists()) and (
                usual := stored_outlook(db, org, published.usual_window)
            ):
                write_durably(job.home.spend(org), usual.summary.model_dump_json().encode())
        for org, _, days in to_tell:
            for finding in odd_rates(db, org):
                log.warning("%s.", finding)
            if webhooks.urls and (outlook := stored_outlook(db, org, days)):
                queue_alerts(db, webhooks, org, outlook_alerts(outlook))
    return is_new


def record_failure(job: Job, failure: str | None) -> bool:
    """Keeps why money's last try failed, or that it did not, for its readers. Returns whether that is news."""
    with store_of(job) as db:
        if is_new := read_metadata(db, FAILURE) != failure:
            write_metadata(db, FAILURE, failure)
    return is_new


def keep_expired_usage(config: Config, db: Database) -> None:
    """Keeps the dollars of the traces that retention is about to delete, and none of their ids."""
    execute(db, "money/macros/usage_by_hour")  # the ledger may not have been built yet
    kept = sorted(config.dimensions.keys() - set(config.expire_dimensions))
    execute(db, "money/admin/keep_expired_usage", kept_dimensions=kept)
    if read_metadata(db, BUILT):
        execute(db, "money/admin/expire_like_calls")


def expire_values(job: Job) -> None:
    with store_of(job) as db, transaction(db):
        if value(db, "money/admin/expire_values", expiring=json.dumps(dict.fromkeys(job.config.expire_dimensions))):
            mark_deleted(db)


def count_totals(db: Database, target: Target) -> int:
    """The lines of expired usage and of closed months that have a dimension's value."""
    return int(value(db, "money/admin/count_value", **value_parameters(target))) if target.kind == "value" else 0


def forget(db: Database, home: Home, target: Target) -> None:
    """Erases what money has kept of the target, in the caller's transaction."""
    if target.kind in ("org", "value"):
        execute(db, f"money/admin/forget_{target.kind}", **value_parameters(target))
    execute(db, "money/spend/strip_outlooks", org=target.org, is_erasing=True)
    home.spend(target.org).unlink(missing_ok=True)
    discard_waiting(home, target.org, ("runaway", "spike", "budget", "digest"))
