"""Why a workload is not measured, and whether to trust it: each finding with its fix."""

import json
from collections import defaultdict
from collections.abc import Iterator
from datetime import UTC, date, datetime
from typing import NamedTuple

from callshape_pipeline.calibrate.window import Window
from callshape_pipeline.core.config import config_hash
from callshape_pipeline.ingest.extraction import EVENT, extraction_for
from callshape_pipeline.pricing.price_table import price_data
from callshape_pipeline.review.workloads import WorkloadTally, workload_tallies
from callshape_pipeline.store.database import Database, fetch, read_metadata
from callshape_pipeline.transform.inference import look_alike
from callshape_pipeline.wording.amounts import count
from callshape_schemas.config import Config
from callshape_schemas.emitters import UNREAD_USAGE, likely_count_field
from callshape_schemas.names import unknown_name
from callshape_schemas.priors import OUTCOMES, PATTERNS, PRIORS
from callshape_schemas.thresholds import MIN_COVERAGE, STALE_PRICE_DAYS

_ENOUGH_TO_JUDGE = 10  # units, to doubt a declared pattern
_SHARED_BY = 4  # workloads; a finding that this many have is told once
_BATCH_TURNS_FACTOR = 10  # times the prior's turns, from which a trace looks like a batch


class Finding(NamedTuple):
    workload: str | None
    problem: str
    fix: str
    is_warning: bool = True  # `run` prints these too; `doctor` prints all
    config: str = ""  # TOML that would fix it
    shared_by: tuple[str, ...] = ()  # the workloads of a finding that stands for many

    def __str__(self) -> str:
        return f"{f'{self.workload}: ' if self.workload else ''}{self.problem}. {self.fix}"


class _UnmatchedName(NamedTuple):
    kind: str
    workload: str | None
    name: str
    number: int
    seller: str | None


class _Extent(NamedTuple):
    traces: int
    units: int
    in_window: int
    newest: datetime


def findings(db: Database, org: str, config: Config, tallies: list[WorkloadTally] | None = None) -> list[Finding]:
    """All that is worth telling about an org's traces. Pass `tallies` if they are at hand."""
    unmatched = fetch(db, _UnmatchedName, "review/unmatched_names", org=org, extras=extraction_for(config).extras)
    unread = {name.workload: name.name for name in unmatched if name.kind == "counts"}
    tallies = tallies or workload_tallies(db, org)
    return _grouped(
        [
            *(finding for tally in tallies for finding in _of_workload(tally, unread.get(tally.workload, ""))),
            *(_of_unmatched_name(*name) for name in unmatched),
            *stale_prices(price_data().checked_on),
        ]
    )


def _grouped(found: list[Finding]) -> list[Finding]:
    """Tells once what many workloads have in common, which is what has the same fix."""
    by_fix = defaultdict(list)
    for finding in found:
        by_fix[finding.fix, finding.config, finding.workload is None].append(finding)
    grouped = []
    for same in by_fix.values():
        workloads = tuple(dict.fromkeys(finding.workload for finding in same if finding.workload))
        if len(workloads) < _SHARED_BY:
            grouped += same
            continue
        problem = (
            f"{len(workloads):,} workloads share a problem, such as {', '.join(workloads[:3])}. In {workloads[0]}: "
        )
        is_warning = any(finding.is_warning for finding in same)
        grouped.append(Finding(None, problem + same[0].problem, same[0].fix, is_warning, same[0].config, workloads))
    return grouped


def is_config_applied(db: Database, config: Config) -> bool:
    """Whether the last write used this config, as far as it shapes a table."""
    return read_metadata(db, "config") == config_hash(config)


def stale_prices(checked_on: date | None) -> list[Finding]:
    age = (datetime.now(UTC).date() - checked_on).days if checked_on else None
    problem = "The age of the price data is unknown" if age is None else f"The price data is {age} days old"
    stale = Finding(None, problem, "Upgrade genai-prices, or set [[prices]] in the config")
    return [stale] if age is None or age > STALE_PRICE_DAYS else []


def why_empty(db: Database, window: Window) -> Finding:
    [seen] = fetch(db, _Extent, "review/stored_extent", **window.parameters)
    if not seen.traces:
        return Finding(None, "No traces are stored", "Name files or folders: callshape run PATH")
    if not seen.units:
        problem = f"None of the {count(seen.traces, 'trace')} has a model call"
        return Finding(None, problem, "Instrument the model client, or map its role and counts under [attributes]")
    if not seen.in_window:
        where = "older than" if seen.newest < window.as_of.replace(tzinfo=None) else "outside"
        problem = (
            f"Every trace is {where} the {window.days}-day window that ends {window.as_of:%Y-%m-%d %H:%M} UTC; "
            f"the newest is of {seen.newest:%Y-%m-%d}"
        )
        return Finding(None, problem, "Run with --as-of latest, or a longer --window-days")
    return Finding(None, "Every trace in the window is pending or left out", "callshape explain PATTERN says why")


def _of_workload(tally: WorkloadTally, unread_counts: str) -> Iterator[Finding]:
    """Where counts are there under `unread_counts`, that finding takes the place of those about their absence."""

    def finding(problem: str, fix: str, is_warning: bool = True) -> Finding:
        return Finding(tally.workload, problem, fix, is_warning)

    if tally.is_excluded:
        return
    if tally.inferred_units:
        yield finding("Its pattern is inferred", "Declare the pattern: callshape workloads prints the config", False)
    if (
        tally.pattern_source != "inferred"
        and tally.units >= _ENOUGH_TO_JUDGE
        and not look_alike(tally.pattern, tally.inferred_pattern)
    ):
        problem = f"It is declared {tally.pattern} but looks like {tally.inferred_pattern}: {tally.inferred_reason}"
        yield finding(problem, "Check the pattern, and the unit (unit_key, unit_span)")
    yield from (finding(*texts) for texts in _of_units(tally))
    if tally.rootless:
        problem = f"{count(tally.rootless, 'unit')} without a root span, whose outcome is unknown"
        yield finding(
            problem, "Flush the tracer before exit, also after a crash, and send every service's spans", False
        )
    if tally.lost:
        problem = f"{count(tally.lost, 'trace')} without a call, where others of the same name make calls"
        fix = 'If that is normal, set calls = "optional"; else make the model client\'s spans children of the root'
        yield finding(problem, fix, tally.lost > (1 - MIN_COVERAGE) * (tally.lost + tally.units))
    if tally.clipped_calls:
        problem = (
            f"{count(tally.clipped_calls, 'call')} dropped attributes. That loss falls on the longest, costliest runs"
        )
        yield finding(problem, "Raise OTEL_SPAN_ATTRIBUTE_COUNT_LIMIT from its default of 128")
    if tally.contradicted_calls:
        problem = f"On {count(tally.contradicted_calls, 'call')} a total or a cost contradicts the counts"
        yield finding(f"{problem}, which are therefore unknown", "Upgrade the emitter, or map the right attributes")
    if tally.with_missing_calls:
        problem = f"In {count(tally.with_missing_calls, 'unit')} an agent's sum is more than its calls add up to"
        yield finding(f"{problem}, so the cost is unknown", "Instrument every model client, and look for lost spans")
    if tally.without_usage and not unread_counts:
        problem = f"{count(tally.without_usage, 'unit')} with a call that reports no token counts"
        yield finding(problem, "Upgrade the emitter. For streams, ask for usage and read to the end", False)
    if tally.without_cache and "cache" not in unread_counts.lower():
        problem = f"{count(tally.without_cache, 'unit')} with a call that reports no cache tokens"
        yield finding(problem, 'Upgrade the emitter; or, only if you use no prompt caching, set cache = "none"', False)
    if tally.summed:
        problem = f"{count(tally.summed, 'unit')} with an agent's sums but no call spans, so turns are unknown"
        yield finding(problem, "Instrument the model client too", False)
    if tally.disputed_calls:
        problem = f"The emitter's own cost differs from ours by over 5% on {count(tally.disputed_calls, 'call')}"
        yield finding(
            problem, "Compare emitter_cost_usd with cost_usd in the calls view; set [[prices]] if ours is wrong"
        )
    if 0 < tally.weighted < tally.units:
        problem = f"Only {tally.weighted:,} of {count(tally.units, 'unit')} have a sampling rate; the others weigh 1"
        yield finding(problem, "Set `sampling` on its rule")


def _of_units(tally: WorkloadTally) -> Iterator[tuple[str, str]]:
    if tally.lost_context:
        problem = f"{count(tally.lost_context, 'call')} without a root span, beside tools or agents without one"
        yield (
            f"{problem}, so a run's turns are unknown",
            "Pass the trace context on through tasks and threads, or set unit_key",
        )
    if tally.waiting:
        problem = f"{count(tally.waiting, 'unit')} paused, and nothing says which trace resumes each"
        yield problem, "Set gen_ai.conversation.id or session.id on both, or set unit_key"
    if tally.unit_key and tally.unkeyed:
        yield (
            f"{count(tally.unkeyed, 'trace')} without {tally.unit_key}, each counted as a unit",
            "Set it on every trace",
        )
    if tally.unit_span and tally.unsplit:
        yield (
            f"{count(tally.unsplit, 'trace')} without its unit_span, each counted as one unit",
            "Check the span's name",
        )
    if tally.unit_key or tally.unit_span:
        return
    for attribute, repeats in (("gen_ai.conversation.id", tally.same_conversation), ("session.id", tally.same_session)):
        if repeats:
            problem = f"{attribute} repeats across {count(repeats, 'trace')}, each counted as a unit of its own"
            yield problem, f'If a conversation is one piece of work, set unit_key = "{attribute}" on its rule'
            break
    if (tally.mean_turns or 0) > _BATCH_TURNS_FACTOR * max(1, PRIORS[tally.pattern].turns_per_outcome):
        problem = f"Its units take {tally.mean_turns:.0f} turns, over ten times the prior"
        yield problem, "If a trace is a batch, set unit_span on its rule to the name of each item's span"


def _of_unmatched_name(kind: str, workload: str | None, name: str, number: int, seller: str | None) -> Finding:
    traces = count(number, "trace")
    if kind == "counts":
        fields = {likely_count_field(key.removeprefix(EVENT)): key for key in name.split()}
        config = "\n".join(["[attributes]", *(f'{field} = "{key}"' for field, key in fields.items())])
        problem = f"{traces} with numbers that look like token counts, and are not read: {', '.join(name.split())}"
        return Finding(workload, problem, "Map them under [attributes], as callshape doctor shows", config=config)
    if kind == "charge" and name.startswith(UNREAD_USAGE):
        key = name.removeprefix(UNREAD_USAGE)
        problem = (
            f"The cost of {count(number, 'unit')} may be incomplete, since their usage has {key}, which is not read"
        )
        fix = "Set callshape.cost_usd on the calls; or, if it costs nothing more, name it as free_usage"
        return Finding(workload, problem, fix, config=f'[attributes]\nfree_usage = "{key}"')
    if kind in ("evaluation", "verdict"):
        config = f"[[evaluations]]\nname = {json.dumps(name)}\npass_mark = 0.5"
        results = f"The evaluation {name!r}, with {count(number, 'result')},"
        if kind == "evaluation":
            return Finding(None, f"{results} decides no outcome", "If it should, name it in the config", False, config)
        return Finding(None, f"{results} has labels or scores that we cannot judge", "Give its pass mark", True, config)
    texts = {
        "rule": (
            f"The rule {name!r} matches no trace",
            "Compare it with callshape workloads, and check the rules' order",
        ),
        "pattern": (
            f"{traces} with an {unknown_name('pattern', name, PATTERNS)}",
            "Correct it, or map it under [values.pattern]",
        ),
        "outcome": (
            f"{traces} with an {unknown_name('outcome', name, OUTCOMES)}",
            "Correct it, or map it under [values.outcome]",
        ),
        "reading": (
            f"{traces} stored without {name.rstrip('#')}, from the receiver or from files that are gone",
            "Ingest them again if you can. New spans have it",
        ),
        "unpriced": (
            f"The model {name!r} is unpriced{f' at {seller}' if seller else ''}, on {count(number, 'call')}",
            "Add it under [[prices]]",
        ),
        "charge": (
            f"The cost of {count(number, 'unit')} is incomplete, since it leaves out {name}",
            "Give its rate under [[prices]] if it has a key there, or set callshape.cost_usd on the calls",
        ),
        "unread": (
            f"{count(number, 'span')} like {name!r} looked like model calls, but were not understood",
            "Set gen_ai.operation.name on them, or map their attributes under [attributes]",
        ),
    }
    return Finding(workload, *texts[kind])
