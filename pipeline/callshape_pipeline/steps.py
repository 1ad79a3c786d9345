"""The core's steps. Each opens the store itself, and can be repeated. The caller holds the writer's lock."""

import logging
from collections import Counter
from collections.abc import Callable
from contextlib import AbstractContextManager
from dataclasses import replace
from functools import partial

from callshape_pipeline.admin.forget import delete_forgotten, is_erasure_pending
from callshape_pipeline.admin.retention import expire
from callshape_pipeline.admin.tokens import read_tokens
from callshape_pipeline.calibrate.window import Window, resolve_as_of
from callshape_pipeline.core.errors import UsageError
from callshape_pipeline.core.home import DEFAULT_ORG
from callshape_pipeline.core.job import Job, SourceToRead
from callshape_pipeline.ingest import load_files
from callshape_pipeline.ingest.batch import SpanBatch
from callshape_pipeline.ingest.extraction import extraction_for
from callshape_pipeline.ingest.framing.records import WHOLE_SOURCE, Problem
from callshape_pipeline.ingest.load import LoadSummary, load
from callshape_pipeline.ingest.load_files import Decoder
from callshape_pipeline.ingest.load_inbox import load_segments, new_segments
from callshape_pipeline.ingest.local_workers import decode_locally
from callshape_pipeline.ingest.sources.inbox import list_segments
from callshape_pipeline.publish.release import release
from callshape_pipeline.publish.versions import Draft, Published, draft, is_look_back, record_version
from callshape_pipeline.review.findings import findings, why_empty
from callshape_pipeline.store.applied_config import apply_config, retention_days
from callshape_pipeline.store.compaction import compact, needs_compacting
from callshape_pipeline.store.database import Database, execute, query
from callshape_pipeline.store.writer import open_store
from callshape_pipeline.transform.build import build_calls, build_units
from callshape_pipeline.wording.amounts import count
from callshape_schemas.names import unknown_name

log = logging.getLogger("callshape")

DraftTables = dict[Window, Draft]

_PROBLEMS_SHOWN, _PROBLEMS_SHOWN_A_FILE, _WARNINGS_SHOWN = 100, 5, 20


def store_of(job: Job) -> AbstractContextManager[Database]:
    return open_store(job.home, job.config.memory_mb)


def begin_write(job: Job) -> None:
    """Has the home remember the job's config."""
    with store_of(job) as db:
        apply_config(db, job.home, job.chosen)
        extraction = extraction_for(job.config)
        execute(db, "ingest/record_extraction", extraction_id=extraction.id, extras=extraction.extras)
        if job.config.dask:  # what the workers merge is added to derived relations, which must be current
            build_calls(db, job.config)


def orgs_of(job: Job) -> list[str]:
    """The job's org, or else every org that has spans, a table or a source."""
    if job.org:
        return [job.org]
    with store_of(job) as db:
        return sorted({*query(db, "ingest/orgs")["org"], *(source.org for source in job.sources)}) or [DEFAULT_ORG]


def check_org_is_known(job: Job) -> None:
    """Refuses an org that has no data, source or token, so that a typo publishes no empty table."""
    known = {*orgs_of(replace(job, org=None)), DEFAULT_ORG}
    known |= {segment.org for segment in list_segments(job.home)} | {token.org for token in read_tokens(job.home)}
    if job.org and job.org not in known:
        raise UsageError(unknown_name("org", job.org, sorted(known)))


def local_decoder(job: Job) -> Decoder:
    return partial(decode_locally, memory_mb=job.config.memory_mb)


def load_inbox(job: Job) -> LoadSummary:
    with store_of(job) as db:
        return load_segments(db, job)


def load_source(job: Job, source: SourceToRead, decoder: Decoder) -> LoadSummary:
    with store_of(job) as db:
        return load_files.load_source(db, job, source, decoder)


def reload_outdated(job: Job, org: str, decoder: Decoder) -> LoadSummary:
    with store_of(job) as db:
        return load_files.reload_outdated(db, job, org, decoder)


def record_bad_source(job: Job, source: SourceToRead, error: OSError | UsageError) -> LoadSummary:
    """Makes a problem of a source that could not be read, so that the run can go on without it."""
    problem = Problem(str(source), WHOLE_SOURCE, str(error))
    if isinstance(error, OSError):
        problem = Problem.unreadable(str(source), error)
    with store_of(job) as db:
        return load(db, job, source.org, [SpanBatch(problems=[problem])])


def apply_retention(job: Job, before_deleting: Callable[[Database], object]) -> None:
    """Deletes old traces, and the problems of sources that work again."""
    with store_of(job) as db:
        if not job.paths:
            execute(db, "ingest/clear_source_problems", org=job.org, place=WHOLE_SOURCE, seen_at=job.started_at)
        expire(db, retention_days(db, job), job.config, before_deleting)


def derive_calls(job: Job) -> None:
    """Finishes any erasure, and brings the calls up to date."""
    with store_of(job) as db:
        if is_erasing := is_erasure_pending(db):
            delete_forgotten(db)
        else:
            build_calls(db, job.config)
    if is_erasing:
        compact(job.home, job.config.memory_mb)
        derive_calls(job)


def derive_units(job: Job) -> None:
    """Brings the units up to date. Only then are expired traces' last rows gone, and can be cleared from the file."""
    with store_of(job) as db:
        build_units(db)
        should_compact = needs_compacting(db)
    if should_compact:
        compact(job.home, job.config.memory_mb)


def windows_of(job: Job, org: str) -> list[Window]:
    with store_of(job) as db:
        as_of = resolve_as_of(db, org, job.as_of)
    return [Window(org, as_of, days) for days in job.windows]


def calibrate(job: Job, windows: list[Window]) -> DraftTables:
    """One org's rows for each of these windows. Logs what its owner should know of them."""
    org = windows[0].org
    with store_of(job) as db:
        looks_back = is_look_back(db, org, job.as_of)
        drafts = {window: draft(db, window, job.config, looks_back=looks_back) for window in windows}
        warnings = [finding for finding in findings(db, org, job.config) if finding.is_warning]
        if not any(row.traces for row in drafts[windows[0]].rows.patterns):
            warnings.insert(0, why_empty(db, windows[0]))
    for warning in warnings[:_WARNINGS_SHOWN]:
        log.warning("%s%s.", "" if job.org else f"org {org}: ", warning)
    if len(warnings) > _WARNINGS_SHOWN:
        log.warning("%s more: see callshape doctor.", len(warnings) - _WARNINGS_SHOWN)
    return drafts


def publish(job: Job, drafts: DraftTables) -> list[Published]:
    """Stores the drafts as versions, and shows them and a new snapshot to readers in one step."""
    with store_of(job) as db:
        # Without a configured window, `show` shows the one confirmed last. That should be the first one asked for.
        published = [record_version(db, window, drafts[window], job) for window in reversed(drafts)][::-1]
        release(db, job.home)
    for table, before, looked_back in published:
        which = f"version {table.version} (org {table.org}, {count(table.window_days, 'day')})"
        if looked_back:
            log.info("This looks back, so it is kept as %s, and what is served stays as it was.", which)
        else:
            log.info(
                "%s %s.", "Published" if table is not before else "No figure changed, so the table is still", which
            )
    return published


def has_new_segments(job: Job) -> bool:
    with store_of(job) as db:
        return bool(new_segments(db, job))


def log_summary(loaded: LoadSummary) -> None:
    if loaded.files or loaded.spans:
        origin = count(loaded.files, "file") if loaded.files else "the inbox"
        log.info("Read %s from %s; %s new.", count(loaded.spans, "span"), origin, f"{loaded.new_spans:,}")
    else:
        log.info("Nothing new to read.")
    if loaded.evaluations:
        log.info("Read %s.", count(loaded.evaluations, "evaluation"))
    if loaded.expired_spans:
        log.info("Passed over %s that retention had deleted.", count(loaded.expired_spans, "span"))
    per_file: Counter[str] = Counter()
    shown = 0
    for problem in loaded.problems:
        per_file[problem.source] += 1
        if per_file[problem.source] <= _PROBLEMS_SHOWN_A_FILE and shown < _PROBLEMS_SHOWN:
            shown += 1
            log.warning("%s.", problem)
    if loaded.problems:
        log.warning('%s in the input. See all: callshape sql "from problems"', count(len(loaded.problems), "problem"))
