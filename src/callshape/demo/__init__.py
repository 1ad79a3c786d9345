"""The demo: captures from real instrumentation libraries, which talked to a scripted provider."""

from pathlib import Path

from callshape.pipeline.core.job import Job
from callshape.pipeline.make_job import make_job

_FOLDER = Path(__file__).parent


def demo_job(home: str) -> Job:
    return make_job([_FOLDER / "traces"], as_of="latest", home=home, config=_FOLDER / "callshape.toml")
