"""Working once for each distinct set of names gives what working on each span does, and loses no span's names."""

import pytest
from otlp import CAPTURES, id_of, many, usage

from callshape_pipeline.ingest import load, normalise, per_distinct
from callshape_pipeline.ingest.extraction import extraction_for
from callshape_pipeline.ingest.read_files import decode_batch, read_files
from callshape_pipeline.ingest.sources.bookmarks import Bookmarks
from callshape_pipeline.ingest.sources.listing import FileToRead, file_if_present
from callshape_schemas.config import Config

TESTS = CAPTURES.parent


@pytest.mark.parametrize("dimensions", [{}, {"step": "gen_ai.operation.name", "asked": "gen_ai.request.model"}])
def test_on_every_capture_and_report(monkeypatch, dimensions):
    extraction = extraction_for(Config(dimensions=dimensions))
    paths = sorted([*CAPTURES.glob("*/traces.*"), *TESTS.glob("reports/*.jsonl")])
    files = [FileToRead(file_if_present(str(path)), None) for path in paths]

    def spans():
        normalise._plan.cache_clear()
        frames = [own for raw in read_files(files, Bookmarks([]), 0) for own in decode_batch(raw, extraction).frames]
        return [row for frame in frames for row in frame.iter_rows(named=True)]

    split = spans()
    monkeypatch.setattr(normalise, "plan_for", lambda steps, names: steps)
    monkeypatch.setattr(
        normalise,
        "run_plan",
        lambda steps, frame, texts, places: per_distinct._run(
            frame.hstack([texts.gather(own).alias(name) for name, own in places.items()]), steps
        ),
    )
    assert len(split) > 1000
    assert spans() == split
    normalise._plan.cache_clear()


def test_spans_that_wait_for_a_whole_row_group_keep_their_names(app, monkeypatch):
    monkeypatch.setattr(load, "ROW_GROUP", 4)
    monkeypatch.setattr(load, "BATCH_SPANS", 4)
    app.run([request for number in range(7) for request in many(1, [usage(model=f"m{number}")])])
    assert app.rows("select count(*), count(distinct model) from calls") == [(7, 7)]


def test_a_forgotten_trace_is_known_by_its_packed_id(app):
    requests = many(2, [usage()])
    app("forget", "--trace", id_of(requests[0]), "--yes")
    app.run(requests)
    assert app.rows("select trace_id from traces") == [(id_of(requests[1]),)]
