"""Brings the derived relations up to date with the store and the config."""

import hashlib
from concurrent.futures import ThreadPoolExecutor
from importlib import import_module

import polars as pl

from callshape.pipeline.core.config import config_hash
from callshape.pipeline.pricing.price_table import price_table, price_table_hash
from callshape.pipeline.store.database import (
    Database,
    Inputs,
    execute,
    execute_text,
    fetch,
    query,
    read_metadata,
    transaction,
    write_metadata,
)
from callshape.pipeline.transform import relations
from callshape.pipeline.transform.chunks import refresh_stale_traces
from callshape.pipeline.transform.inference import WorkloadShape, infer_pattern
from callshape.pipeline.transform.relations import Kind, Relation
from callshape.pipeline.transform.rules import PER_CHUNK_COLUMNS, config_tables
from callshape.schemas.causes import LeftOut
from callshape.schemas.config import Config
from callshape.schemas.emitters import HABITS
from callshape.sql import script, sql_hash


def build_derived(db: Database, config: Config) -> None:
    """Merges only the traces that have changed, unless the SQL or the rules that place a trace have changed too."""
    tables = config_tables(config)
    placing_rules = tables["config_rules"].select(PER_CHUNK_COLUMNS).write_json()
    build_hash = hashlib.sha256((sql_hash() + placing_rules + str([HABITS, config.dimensions])).encode()).hexdigest()
    is_rebuild = read_metadata(db, "derived") != build_hash
    if is_rebuild:
        _reset(db)

    def build(stage: list[Relation], inputs: Inputs | None = None) -> None:
        with transaction(db):
            for relation in stage:
                if is_rebuild or relation.kind is Kind.TABLE:  # a view needs no refreshing
                    _create(db, relation, inputs or {})

    build(relations.CONFIG, tables)
    with ThreadPoolExecutor(1) as meanwhile:
        if is_rebuild:  # the prices take a second to load, and DuckDB leaves Python idle
            meanwhile.submit(import_module, "genai_prices.data")
        refresh_stale_traces(db, is_rebuild=is_rebuild)
    build(relations.BEFORE_PRICES)
    models = query(db, "pricing/list_models")
    if read_metadata(db, "prices") != (prices_hash := price_table_hash(models, config.prices)):
        build(relations.PRICES, {"found_prices": price_table(models, config.prices)})
        write_metadata(db, "prices", prices_hash)
    build(relations.UNITS)
    build(relations.AFTER_INFERENCE, {"inferred_patterns": _inferred_patterns(db)})
    with transaction(db):
        for name in relations.WINDOW_MACROS if is_rebuild else []:
            execute(db, name)
        write_metadata(db, "config", config_hash(config))
        write_metadata(db, "derived", build_hash)


def _reset(db: Database) -> None:
    with transaction(db):
        execute(db, "staging/reset")
        for cause in LeftOut:
            db.execute(f"create macro cause.{cause.name.lower()}() as '{cause}'")
        for name in relations.MACROS:
            execute(db, name)
        write_metadata(db, "derived", None)
        write_metadata(db, "prices", None)


def _create(db: Database, relation: Relation, inputs: Inputs) -> None:
    form = "table" if relation.kind is Kind.TABLE else "view"
    execute_text(db, f"create or replace {form} {relation.name} as\n{script(relation.script)}", inputs, {})


def _inferred_patterns(db: Database) -> pl.DataFrame:
    shapes = fetch(db, WorkloadShape, "units/list_workload_shapes")
    columns = {"org": str, "workload": str, "mean_turns": float, "inferred_pattern": str, "inferred_reason": str}
    found = [(shape.org, shape.workload, shape.mean_turns, *infer_pattern(shape)) for shape in shapes]
    return pl.DataFrame(found, columns, orient="row")
