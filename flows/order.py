"""The order of a run's steps, with or without Prefect. Nothing here imports it."""

from collections.abc import Callable
from typing import NamedTuple

from callshape.pipeline import steps
from callshape.pipeline.ingest.load import Loaded
from callshape.pipeline.job import Job
from callshape.pipeline.publish import webhook
from callshape.pipeline.publish.failures import watched_run
from callshape.pipeline.publish.versions import Published


class Steps(NamedTuple):
    ingest: Callable[[Job], Loaded] = steps.ingest
    model: Callable[[Job], None] = steps.model
    calibrate: Callable[[Job], steps.Drafts] = steps.calibrate
    publish: Callable[[Job, steps.Drafts], list[Published]] = steps.publish


class Result(NamedTuple):
    loaded: Loaded
    published: list[Published]


def run_steps(job: Job, step: Steps, *, load_only: bool = False) -> Result:
    with watched_run(job):
        loaded = step.ingest(job)
        step.model(job)
        published = step.publish(job, {} if load_only else step.calibrate(job))
    changes = [event for version in published for event in webhook.basis_changes(version)]
    webhook.notify(job.config.schedule.webhook, webhook.source_failures(loaded.problems) + changes)
    return Result(loaded, published)
