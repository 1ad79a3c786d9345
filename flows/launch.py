"""Starts a job, importing Prefect only if it is wanted."""

import os
from contextlib import suppress

from callshape.flows.environment import NO_ANALYTICS
from callshape.flows.order import Result, Steps, run_steps
from callshape.pipeline.errors import CallshapeError
from callshape.pipeline.ingest.sources import find_files, is_remote
from callshape.pipeline.job import Job
from callshape.pipeline.publish import webhook
from callshape.pipeline.store.writer import writer_lock

# Our own messages say what Prefect's would, without the tracebacks. Its UI still gets its logs.
_QUIET = {
    "PREFECT_LOGGING_HANDLERS_CONSOLE_LEVEL": "CRITICAL",
    "PREFECT_LOGGING_INTERNAL_LEVEL": "CRITICAL",
    "PREFECT_SERVER_LOGGING_LEVEL": "CRITICAL",
    "PREFECT_SERVER_EPHEMERAL_STARTUP_TIMEOUT_SECONDS": "180",
}


def launch(job: Job, *, use_prefect: bool, load_only: bool = False) -> Result:
    if not use_prefect:
        return run_steps(job, Steps(), load_only=load_only)
    for path in job.paths:  # a misspelt path should not wait for a server to start
        if not is_remote(path):
            with suppress(OSError):
                find_files(path, job.home.path)
    os.environ.update(_QUIET | dict(os.environ) | NO_ANALYTICS)
    from prefect.exceptions import PrefectException

    from callshape.flows.run import run_flow

    try:
        with writer_lock(job.home):
            return run_flow(
                paths=list(job.paths),
                pattern=job.pattern,
                org=job.org,
                as_of=job.as_of,
                window_days=job.window_days,
                load_only=load_only,
                home=job.home.path,
                config=job.chosen.path if job.chosen.origin == "given" else None,
            )
    except (RuntimeError, PrefectException) as error:
        webhook.notify(job.config.schedule.webhook, [webhook.run_failure(f"Prefect failed: {error}")])
        raise CallshapeError(f"Prefect failed: {error}\nCheck PREFECT_API_URL, or run with --no-prefect") from None
