"""Brings the model up to date. Merging costs only what is new; rules, labels and prices join over all."""

import hashlib
from concurrent.futures import ThreadPoolExecutor
from importlib import import_module

import polars as pl

from callshape.pipeline.config import config_hash
from callshape.pipeline.curate.verdicts import METHODS
from callshape.pipeline.model.inference import WorkloadShape, infer_pattern
from callshape.pipeline.model.price_table import refresh_prices
from callshape.pipeline.model.rules import PLACING_COLUMNS, rules_table, store_settings
from callshape.pipeline.progress import progress
from callshape.pipeline.store.database import Database, execute, query, remember, remembered, transaction, value
from callshape.schemas.config import Config
from callshape.sql import script, scripts_in

CHUNK_SPANS = 260_000
_CHUNKS_A_ROUND = 4


def build_model(db: Database, config: Config) -> None:
    scripts = "".join(map(script, [*scripts_in("model"), *scripts_in("views")]))
    recipe = hashlib.sha256((scripts + rules_table(config).select(PLACING_COLUMNS).write_json()).encode()).hexdigest()
    is_new = remembered(db, "model") != recipe
    if is_new:
        with transaction(db):
            execute(db, "model/reset")
            remember(db, "model", None)
            remember(db, "prices", None)
    store_settings(db, config)
    remember(db, "config", config_hash(config))
    with ThreadPoolExecutor(1) as meanwhile:
        if is_new:  # the prices will be needed, and DuckDB leaves Python idle
            meanwhile.submit(import_module, "genai_prices.data")
        _model_stale_traces(db)
    refresh_prices(db, config)
    execute(db, "model/emitters")
    execute(db, "model/assignments", methods=list(METHODS))
    if is_new:
        execute(db, "model/calls")
    execute(db, "model/units")
    execute(db, "model/workloads", inferred=_inferred(query(db, "model/workload_shapes")))
    if is_new:
        with transaction(db):
            for name in ["model/window", *scripts_in("views")]:
                execute(db, name)
            remember(db, "model", recipe)


def _model_stale_traces(db: Database) -> None:
    planned = query(db, "model/plan", chunk_spans=CHUNK_SPANS)
    chunks = planned.partition_by("chunk")
    # Two at a time, because DuckDB plans, and fills a table, on one core.
    with progress("Merging calls", len(chunks)) as advance, ThreadPoolExecutor(2) as pool:
        for first in range(0, len(chunks), _CHUNKS_A_ROUND):
            some = chunks[first : first + _CHUNKS_A_ROUND]
            execute(db, "model/open_round")
            for _ in pool.map(_model_chunk, [db.cursor() for _ in some], some):
                advance(1)
            execute(db, "model/close_round")
    execute(db, "model/finish")


def _model_chunk(db: Database, traces: pl.DataFrame) -> None:
    with db:
        execute(
            db, "model/chunk", chunk_traces=traces, first_ns=traces["first_ns"].min(), last_ns=traces["last_ns"].max()
        )
        if value(db, "model/reports"):
            execute(db, "model/merge")
        execute(db, "model/traces")
        execute(db, "model/pieces")


def _inferred(shapes: pl.DataFrame) -> pl.DataFrame:
    inferences = [infer_pattern(WorkloadShape(*row)) for row in shapes.select(WorkloadShape._fields).iter_rows()]
    return shapes.select(
        "org",
        "workload",
        "mean_turns",
        inferred_pattern=pl.Series([pattern for pattern, _ in inferences], dtype=pl.String),
        inferred_reason=pl.Series([reason for _, reason in inferences], dtype=pl.String),
    )
