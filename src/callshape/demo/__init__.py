"""The demo's input: real instrumentation libraries' traces of a scripted provider, and a made-up company."""

import json
from pathlib import Path

from callshape.demo.made_up import write_made_up
from callshape.pipeline.core.home import find_home, make_folder
from callshape.pipeline.core.job import Job
from callshape.pipeline.make_job import make_job

_FOLDER = Path(__file__).parent


def demo_job(home: str) -> Job:
    """Writes the made-up input and the demo's config into the home, where they can be looked at."""
    make_folder(folder := find_home(home).path / "demo-input")
    write_made_up(folder / "made-up.jsonl", folder / "made-up-bill.csv")
    parts = [(_FOLDER / name).read_text() for name in ("callshape.toml", "made-up.toml")]
    real_source = f"[[sources]]\npath = {json.dumps(str(_FOLDER / 'traces'), ensure_ascii=False)}\n"
    (folder / "callshape.toml").write_text("\n".join([*parts, real_source]), encoding="utf-8")
    return make_job(as_of="latest", home=home, config=folder / "callshape.toml")
