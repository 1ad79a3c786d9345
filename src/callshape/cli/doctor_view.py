"""What `doctor` prints."""

import logging
from datetime import UTC, datetime

from callshape.cli.terminal import grid, print_json, say
from callshape_pipeline.calibrate.window import Window
from callshape_pipeline.core.home import Home
from callshape_pipeline.ingest.sources.inbox import inbox_size
from callshape_pipeline.money.bills.reconcile import odd_rates
from callshape_pipeline.pricing.price_table import price_data
from callshape_pipeline.review.findings import Finding, findings, is_config_applied, why_empty
from callshape_pipeline.review.workloads import call_reporting, matched_prices, workload_tallies
from callshape_pipeline.snapshot import Snapshot
from callshape_pipeline.wording import amounts
from callshape_pipeline.wording.amounts import count
from callshape_schemas.config import Config
from callshape_schemas.diagnosis import Advice, Diagnosis

log = logging.getLogger(__name__)


def warn_if_behind(db: Snapshot, home: Home, config: Config) -> None:
    if batches := inbox_size(home)[0]:
        log.warning("The inbox holds %s that this does not show: `callshape run` adds them.", count(batches, "segment"))
    if not is_config_applied(db, config):
        log.warning("The config differs from that of the last run, which this describes: `callshape run` applies it.")


def print_diagnosis_json(db: Snapshot, org: str, config: Config, more: list[Finding]) -> None:
    advice = [
        Advice(workloads=[f.workload] if f.workload else list(f.shared_by), **f._asdict())
        for f in [*findings(db, org, config), *more, *odd_rates(db, org)]
    ]
    print_json(
        Diagnosis(findings=advice, reporting=list(call_reporting(db, org).values()), prices=matched_prices(db, org))
    )


def print_diagnosis(db: Snapshot, org: str, config: Config, more: list[Finding]) -> None:
    workloads, shown = workload_tallies(db, org), call_reporting(db, org)
    found = [*findings(db, org, config, workloads), *more, *odd_rates(db, org)]
    for workload in workloads:
        name = workload.workload
        say(f"{name}: {count(workload.units, 'unit')}, {workload.pattern} ({workload.pattern_source})", bold=True)
        if calls := shown.get(name):
            say(f"Emitters: {', '.join(calls.emitters)}.", indent=2, hang=2)
            say(
                f"{count(calls.calls, 'call')}, after merging {count(calls.merged_spans, 'duplicate span')}. "
                f"Of those answered, {amounts.percent(calls.usage_share)} have usage "
                f"and {amounts.percent(calls.cache_share)} cache counts.",
                indent=2,
            )
        own = [finding for finding in found if finding.workload == name]
        if workload.units < config.floor:
            own.append(
                Finding(
                    name,
                    f"It has {workload.units} of the {config.floor} units that its own row needs",
                    "Send more traces",
                )
            )
        _print_findings(own)
        if not own:
            is_below = any(name in finding.shared_by for finding in found)
            verdict = "See the findings across workloads." if is_below else "Nothing to fix."
            say("Left out by its rule." if workload.is_excluded else verdict, indent=2)
        say()
    named = {workload.workload for workload in workloads}
    general = [finding for finding in found if finding.workload not in named]
    if not workloads:
        general.insert(0, why_empty(db, Window(org, datetime.now(UTC), config.windows[0])))
    if general:
        say("Across workloads", bold=True)
        _print_findings(general)
        say()
    prices = price_data()
    age = f", checked {count((datetime.now(UTC).date() - on).days, 'day')} ago" if (on := prices.checked_on) else ""
    if matched := matched_prices(db, org):
        say(f"Prices: {prices.version}{age}", bold=True)
        grid(
            ["model", "price entry", "calls"],
            ([m.model, m.price_entry or "UNPRICED", m.calls] for m in matched),
            indent=2,
        )


def _print_findings(found: list[Finding]) -> None:
    for finding in found:
        say(f"- {finding.problem}.", indent=2, hang=2)
        say(f"Fix: {finding.fix}.", indent=4, hang=2)
        for line in finding.config.splitlines():
            say(line, indent=6)
