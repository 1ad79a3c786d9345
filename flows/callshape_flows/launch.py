"""Starts a job, importing Prefect only if it is wanted."""

from contextlib import suppress

from callshape_flows.environment import quiet_prefect
from callshape_flows.order import Run, run_steps
from callshape_pipeline.core.errors import CallshapeError
from callshape_pipeline.core.home import is_remote
from callshape_pipeline.core.job import Job
from callshape_pipeline.ingest.sources.listing import find_files
from callshape_pipeline.publish.failures import report_failed_start
from callshape_pipeline.publish.outbox import Webhooks
from callshape_pipeline.store.writer import writer_lock


def launch(job: Job, *, use_prefect: bool, load_only: bool = False) -> Run:
    if not use_prefect:
        return run_steps(job, load_only=load_only)
    for path in job.paths:  # a mistyped path should not wait for a server to start
        if not is_remote(path):
            with suppress(OSError):
                find_files(path, job.home.path)
    # The lock comes first, so that two runs never start temporary servers on one Prefect database.
    with quiet_prefect(), writer_lock(job.home):
        _check_prefect(job)
        from callshape_flows.run import recalibrate

        return recalibrate(
            paths=list(job.paths),
            pattern=job.pattern,
            org=job.org,
            as_of=job.as_of,
            window_days=job.window_days,
            load_only=load_only,
            home=job.home.path,
            config=job.chosen.path if job.chosen.origin == "given" else None,
        ).run


def _check_prefect(job: Job) -> None:
    """Reaches the Prefect server, or starts the temporary one, so that its failure is told apart from the run's."""
    from prefect import get_client

    try:
        with get_client(sync_client=True) as client:
            client.read_flows(limit=1)
    except Exception as error:
        report_failed_start(Webhooks.of(job.home, job.config), job.org, f"Prefect cannot be reached: {error}")
        raise CallshapeError(
            f"Prefect cannot be reached: {error}\nCheck PREFECT_API_URL and your profile, or run with --no-prefect"
        ) from None
