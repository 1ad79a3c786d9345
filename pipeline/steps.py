"""The four steps of a run. Each opens the store itself and can be repeated; the caller holds the lock."""

import logging
from collections import Counter
from contextlib import AbstractContextManager
from dataclasses import replace
from functools import partial

from callshape.pipeline.calibrate.rows import calibrate as calibrate_window
from callshape.pipeline.calibrate.window import Window, resolve_as_of
from callshape.pipeline.curate.forget import rewrite_without_forgotten
from callshape.pipeline.curate.retention import expire
from callshape.pipeline.errors import UsageError
from callshape.pipeline.home import DEFAULT_ORG
from callshape.pipeline.ingest.files import Decoder, ingest_files
from callshape.pipeline.ingest.inbox import list_segments
from callshape.pipeline.ingest.load import Loaded
from callshape.pipeline.ingest.load_inbox import load_inbox
from callshape.pipeline.ingest.parallel import decode_here
from callshape.pipeline.ingest.reading import reading_for
from callshape.pipeline.job import Job
from callshape.pipeline.model.build import build_model
from callshape.pipeline.publish.release import release
from callshape.pipeline.publish.versions import Published, record_version
from callshape.pipeline.review.findings import findings, why_empty
from callshape.pipeline.store.applied_config import apply_config
from callshape.pipeline.store.database import Database, execute, query, remembered
from callshape.pipeline.store.writer import open_store
from callshape.pipeline.text import count
from callshape.pipeline.tokens import read_tokens
from callshape.schemas.names import unknown_name
from callshape.schemas.table import Row

log = logging.getLogger(__name__)

Drafts = dict[Window, list[Row]]

_PROBLEMS_SHOWN, _PROBLEMS_SHOWN_A_FILE, _WARNINGS_SHOWN = 100, 5, 20


def store_of(job: Job) -> AbstractContextManager[Database]:
    return open_store(job.home, job.config.memory_mb)


def prepare(job: Job) -> None:
    """Starts a write: migrates the store, and has the home remember the job's config."""
    with store_of(job) as db:
        apply_config(db, job.home, job.chosen)
    if job.chosen.origin == "unconfirmed":
        log.warning(
            "This home remembers no config, so the defaults apply and nothing expires. "
            "Give its config once with --config FILE; an empty file confirms the defaults."
        )


def check_org_is_known(job: Job) -> None:
    """Refuses an org that has no data, source or token, so that a typo publishes no empty table."""
    with store_of(job) as db:
        known = {*_orgs(db, replace(job, org=None)), DEFAULT_ORG}
    known |= {segment.org for segment in list_segments(job.home)} | {token.org for token in read_tokens(job.home)}
    if job.org and job.org not in known:
        raise UsageError(unknown_name("org", job.org, sorted(known)))


def ingest(job: Job, decoder: Decoder | None = None) -> Loaded:
    reading, loaded = reading_for(job.config), Loaded()
    decoder = decoder or partial(decode_here, memory_mb=job.config.memory_mb)
    prepare(job)
    with store_of(job) as db:
        execute(db, "ingest/record_reading", reading_id=reading.id, extras=reading.extras)
        load_inbox(db, job.home, reading, loaded)
        for org in _orgs(db, job):
            ingest_files(db, job, org, reading, decoder, loaded)
        if job.retention_days:
            expire(db, job.retention_days)
    _report(loaded)
    return loaded


def model(job: Job) -> None:
    with store_of(job) as db:
        if not remembered(db, "erasing"):
            return build_model(db, job.config)
    rewrite_without_forgotten(job.home)
    return model(job)


def calibrate(job: Job) -> Drafts:
    drafts: Drafts = {}
    with store_of(job) as db:
        for org in _orgs(db, job):
            as_of = resolve_as_of(db, org, job.as_of)
            windows = [Window(org, as_of, days) for days in job.windows]
            drafts |= {window: calibrate_window(db, window, job.config) for window in windows}
            warnings = [f for f in findings(db, org, reading_for(job.config).extras) if f.is_warning]
            if not any(row.traces for row in drafts[windows[0]]):
                warnings.insert(0, why_empty(db, windows[0]))
            for warning in warnings[:_WARNINGS_SHOWN]:
                log.warning("%s%s.", "" if job.org else f"org {org}: ", warning)
            if len(warnings) > _WARNINGS_SHOWN:
                log.warning("%s more: see callshape doctor.", len(warnings) - _WARNINGS_SHOWN)
    return drafts


def publish(job: Job, drafts: Drafts) -> list[Published]:
    """Without drafts it only refreshes the snapshot."""
    with store_of(job) as db:
        # The window confirmed last is the one that `show` shows, and that should be the first one asked for.
        published = [record_version(db, window, drafts[window], job) for window in reversed(drafts)][::-1]
        release(db, job.home)
    for table, before in published:
        news = "Published" if table is not before else "No figure changed, so the table is still"
        log.info("%s version %s (org %s, %s).", news, table.version, table.org, count(table.window_days, "day"))
        if before and table.as_of < before.as_of:
            log.warning("It ends before version %s, yet is served in its place until the next run.", before.version)
    return published


def _orgs(db: Database, job: Job) -> list[str]:
    if job.org:
        return [job.org]
    orgs = {*query(db, "ingest/orgs")["org"], *(source.org for source in job.config.sources)}
    return sorted(orgs | {DEFAULT_ORG} if job.paths or not orgs else orgs)


def _report(loaded: Loaded) -> None:
    if loaded.files or loaded.spans:
        origin = count(loaded.files, "file") if loaded.files else "the inbox"
        log.info("Read %s from %s; %s new.", count(loaded.spans, "span"), origin, f"{loaded.new_spans:,}")
    else:
        log.info("Nothing new to read.")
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
