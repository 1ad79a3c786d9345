"""Commands that say what was counted and why: workloads, doctor."""

import json
import sys
from dataclasses import replace
from typing import TYPE_CHECKING

import click

from callshape.cli.load import SET_ASIDE
from callshape.cli.options import current_config, json_option, newest_table, org_options
from callshape.cli.terminal import echo, grid, print_json, say
from callshape_pipeline.core.errors import UsageError
from callshape_pipeline.core.home import find_home
from callshape_pipeline.core.text import printable

if TYPE_CHECKING:
    from callshape_pipeline.review.workloads import WorkloadTally

_SOURCES = {
    "rule": "declared by a config rule",
    "attribute": "declared by callshape.pattern",
    "flag": "declared by --pattern",
}


@click.command()
@click.option("--toml", "only_config", is_flag=True, help="Print only the config.")
@json_option
@org_options
def workloads(only_config: bool, as_json: bool, org: str) -> None:
    """List workloads and their patterns, with config to paste.

    \b
      callshape workloads --toml >> callshape.toml
    """
    from callshape.cli.doctor_view import warn_if_behind
    from callshape_pipeline.review.workloads import workload_tallies
    from callshape_pipeline.snapshot import read_snapshot
    from callshape_schemas.diagnosis import WorkloadListing

    with read_snapshot(find_home()) as db:
        warn_if_behind(db, find_home(), current_config())
        found = workload_tallies(db, org)
    if as_json:
        listed = (WorkloadListing(name=w.workload, why=_why(w), **w._asdict()) for w in found)
        print_json(*listed, as_list=True)
        return
    if not found and not only_config:
        say(f"No trace of org {org} has a model call. `callshape doctor` says more.")
    elif not only_config:
        grid(
            ["workload", "traces", "units", "pattern", "source", "why"],
            ([w.workload, w.traces, w.units, w.pattern, w.pattern_source, _why(w)] for w in found),
        )
    undeclared = [w for w in found if w.inferred_units and not w.is_excluded]
    if undeclared:
        echo("\n# For callshape.toml. These patterns are inferred: check each one.")
    # A catch-all rule would take its service's other workloads too, so each of those gets a rule before it.
    caught = {w.services[0] for w in undeclared if w.workload.endswith("/*") and not w.has_rule}
    undeclared += [
        w for w in found if w not in undeclared and not w.has_rule and w.services[0] in caught and w.units > w.rootless
    ]
    for workload in sorted(undeclared, key=lambda w: w.workload.endswith("/*")):  # catch-alls go last
        echo("\n" + _declaration(workload))


def _why(workload: "WorkloadTally") -> str:
    why = _SOURCES.get(workload.pattern_source, workload.inferred_reason)
    return f"{why}; excluded" if workload.is_excluded else why


def _declaration(workload: "WorkloadTally") -> str:
    def quoted(text: str) -> str:
        return "".join(c if printable(c) == c else f"\\u{ord(c):04x}" for c in json.dumps(text, ensure_ascii=False))

    name, pattern = workload.workload, workload.pattern
    if workload.has_rule:
        return f"# Add to the rule named {quoted(name)}:\n# pattern = {quoted(pattern)}"
    service = workload.services[0]
    root = name.removeprefix(f"{service}/")
    keys = {"name": name, "service": service, "root": None if root == "*" else root}
    lines = [f"{key} = {quoted(text)}" for key, text in keys.items() if text is not None]
    declared = [f"pattern = {quoted(pattern)}"] if workload.inferred_units else []
    return "\n".join(["[[workloads]]", *lines, "exact = true", *declared])


@click.command()
@click.argument("paths", nargs=-1, metavar="[PATH]...")
@click.option("--test-webhook", is_flag=True, help="Only send a test event to each webhook of the config.")
@json_option
@org_options
def doctor(paths: tuple[str, ...], test_webhook: bool, as_json: bool, org: str) -> None:
    """Say why something is not measured, and whether to trust it.

    With paths, it looks at those alone and stores nothing.

    \b
      callshape doctor traces/
    """
    from tempfile import TemporaryDirectory

    from callshape.cli.doctor_view import print_diagnosis, print_diagnosis_json, warn_if_behind
    from callshape_flows.order import Run, derive, ingest
    from callshape_pipeline import steps
    from callshape_pipeline.make_job import make_job
    from callshape_pipeline.review.label_advice import label_advice
    from callshape_pipeline.snapshot import read_snapshot
    from callshape_pipeline.store.catalog import read_pointer

    if test_webhook:
        _test_webhooks()
        return
    show = print_diagnosis_json if as_json else print_diagnosis
    if not paths:
        with read_snapshot(find_home()) as db:
            warn_if_behind(db, find_home(), config := current_config())
            has_table = org in read_pointer(find_home()).orgs
            show(db, org, config, list(label_advice(newest_table(org))) if has_table else [])
        return
    with TemporaryDirectory() as scratch:
        job = replace(make_job(paths, org=org), home=find_home(scratch))  # with the config that the real home has
        ingest(run := Run(job))
        derive(run, [])
        with steps.store_of(job) as db:
            show(db, org, job.config, [])
    sys.exit(SET_ASIDE if run.loaded.problems else 0)


def _test_webhooks() -> None:
    from callshape_pipeline.publish.outbox import Webhooks, ping

    if not (answers := ping(Webhooks.of(find_home(), current_config()))):
        raise UsageError("the config has no webhook. Set one under [schedule]")
    for name, refusal in answers.items():
        outcome = f"did not take the test event ({refusal.cause}). Check its URL" if refusal else "took a test event"
        say(f"The webhook of the {name} {outcome}.")
    sys.exit(1 if any(answers.values()) else 0)
