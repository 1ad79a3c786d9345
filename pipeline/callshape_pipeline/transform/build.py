"""Brings the derived relations up to date with the store and the config, at a cost that follows what has changed.

Three tables say what is left to do: derived.changed_traces, changed_days and changed_units. New spans mark their
traces. Where that alters something that other traces depend on, such as an emitter's habit, those are marked too.
Calls are built first and units then, so that billed rates can be supplied in between.
Traces are merged a chunk at a time, and units summed up a batch at a time, to bound memory.
"""

from concurrent.futures import ThreadPoolExecutor
from importlib import import_module
from typing import NamedTuple

import duckdb
import polars as pl

from callshape_pipeline.core.config import config_hash
from callshape_pipeline.pricing.price_table import (
    LOOKUP_VERSION,
    price_data,
    price_table,
    price_table_hash,
    seller_table,
)
from callshape_pipeline.store.database import (
    Database,
    Inputs,
    execute,
    fetch,
    query,
    read_metadata,
    transaction,
    value,
    write_metadata,
)
from callshape_pipeline.transform import relations
from callshape_pipeline.transform.chunks import refresh_stale_traces
from callshape_pipeline.transform.definitions import generated_macros, hash_of, sql_hash
from callshape_pipeline.transform.inference import WorkloadShape, infer_pattern
from callshape_pipeline.transform.refresh import create, refresh
from callshape_pipeline.transform.relations import Relation
from callshape_pipeline.transform.rules import PER_CHUNK_COLUMNS, config_tables
from callshape_schemas.config import Config
from callshape_schemas.emitters import HABITS, SPAN_NAMES
from callshape_sql import script

BATCH_UNITS = 200_000  # summed up at once. DuckDB cannot spill all that this takes to disk


class _Changed(NamedTuple):
    traces: int
    days: list[int]
    units: int


class Build(NamedTuple):
    """Creates each relation if this is a rebuild, and else replaces its changed rows."""

    db: Database
    is_rebuild: bool

    def stage(self, stage: list[Relation], inputs: Inputs | None = None, days: list[int] | None = None) -> None:
        for relation in stage:
            (create if self.is_rebuild else refresh)(self.db, relation, inputs or {}, days or [])

    def changed(self) -> _Changed:
        return fetch(self.db, _Changed, "changed/count")[0]


def build_calls(db: Database, config: Config) -> None:
    """Starts from nothing only after a change to what `build_hash` covers, or an erasure."""
    tables = config_tables(config)
    placing_rules = tables["config_rules"].select(PER_CHUNK_COLUMNS).write_json()
    build_hash = hash_of(sql_hash(), duckdb.__version__, placing_rules, HABITS, SPAN_NAMES, config.dimensions)
    settings_hash = hash_of(config_hash(config), LOOKUP_VERSION, price_data(), tables["config_words"].rows())
    build = Build(db, is_rebuild=read_metadata(db, "derived") != build_hash)
    if build.is_rebuild:
        _reset(db)
    if build.is_rebuild or read_metadata(db, "settings") != settings_hash:
        with transaction(db):
            build.stage(relations.CONFIG, tables)
            if not build.is_rebuild:
                execute(db, "changed/mark_all_traces")
                write_metadata(db, "settings", settings_hash)
    if value(db, "changed/mark_stale_traces") or build.is_rebuild:
        _merge_stale_traces(build)
    with transaction(db):  # so that a crash leaves the marks, and all that they are about
        _place_traces(build)
        _price_calls(build, config)
        execute(db, "changed/finish_calls")
        for key, text in (("config", config_hash(config)), ("settings", settings_hash), ("derived", build_hash)):
            write_metadata(db, key, text)


def build_units(db: Database) -> None:
    """The calls must be up to date."""
    build = Build(db, is_rebuild=not read_metadata(db, "built units"))
    with transaction(db):
        build.stage(relations.RATES)
        _sum_up_units(build)
        define_views(db, relations.PUBLIC_VIEWS)
        execute(db, "changed/finish_units")
        if build.is_rebuild:
            for name in relations.WINDOW_MACROS:
                execute(db, name)
            write_metadata(db, "built units", "yes")


def define_views(db: Database, views: list[Relation]) -> bool:
    """Makes public views anew if their text has changed, since it has their descriptions. Returns whether it did."""
    key, views_hash = f"built {views[0].script}", hash_of([script(view.script) for view in views])
    if is_new := read_metadata(db, key) != views_hash:
        Build(db, is_rebuild=True).stage(views)
        write_metadata(db, key, views_hash)
    return is_new


def merge_traces(db: Database, config: Config) -> None:
    """Builds only the relations that a trace makes on its own, as a worker does for its bucket."""
    _reset(db)
    Build(db, is_rebuild=True).stage(relations.CONFIG, config_tables(config))
    refresh_stale_traces(db, is_rebuild=True)


def _merge_stale_traces(build: Build) -> None:
    with ThreadPoolExecutor(1) as meanwhile:
        if build.is_rebuild:  # the prices take a second to load, and DuckDB leaves Python idle
            meanwhile.submit(import_module, "genai_prices.data")
        else:
            execute(build.db, "changed/mark_days")  # those of the rows that are about to go
        refresh_stale_traces(build.db, is_rebuild=build.is_rebuild)


def _place_traces(build: Build) -> None:
    """Gives each changed trace its workload, its outcome and its unit. A stage may mark further traces."""
    changed = _Changed(traces=0, days=[], units=0)
    for stage in (relations.HABITS, relations.TWINS, relations.PLACES):
        changed = _with_days(build, changed)
        if changed.traces or build.is_rebuild:
            build.stage(stage, days=changed.days)
    build.stage(relations.LABELS)
    if _with_days(build, changed).traces or build.is_rebuild:
        if not build.is_rebuild:
            execute(build.db, "changed/mark_units")
        build.stage(relations.PARTS)
        execute(build.db, "changed/mark_units")


def _with_days(build: Build, earlier: _Changed) -> _Changed:
    """What has changed by now. Marks the days of the traces, if there are more of those than `earlier`."""
    if build.changed().traces == earlier.traces:
        return earlier
    execute(build.db, "changed/mark_days")
    return build.changed()


def _price_calls(build: Build, config: Config) -> None:
    models = query(build.db, "pricing/list_models")
    if read_metadata(build.db, "built prices") != (prices_hash := price_table_hash(models, config.prices)):
        found = {"found_prices": price_table(models, config.prices), "found_sellers": seller_table(models)}
        build.stage(relations.PRICES, found)
        write_metadata(build.db, "built prices", prices_hash)
    build.stage(relations.CALLS)


def _sum_up_units(build: Build) -> None:
    if not (units := build.changed().units) and not build.is_rebuild:
        return
    batches = _plan_batches(build.db)
    _stage_by_batch(build, relations.USAGE, batches)
    build.stage(relations.USUAL_INPUTS)
    if not build.is_rebuild:
        execute(build.db, "changed/mark_unit_days")
    _stage_by_batch(build, relations.UNITS, batches if build.changed().units == units else _plan_batches(build.db))
    execute(build.db, "changed/mark_unit_days")
    build.stage(relations.AFTER_INFERENCE, {"inferred_patterns": _inferred_patterns(build.db)})


def _plan_batches(db: Database) -> list[int]:
    planned = query(db, "changed/plan_batches", batch_units=BATCH_UNITS)["batch"].to_list()
    return planned or [0]  # an empty batch gives a new store's tables their columns


def _stage_by_batch(build: Build, stage: list[Relation], batches: list[int]) -> None:
    reads_calls = any("$days" in script(relation.script) for relation in stage)
    for batch in batches:
        build.stage(relations.BATCH, {"current_batch": pl.DataFrame({"batch": [batch]})})
        build.stage(stage, days=query(build.db, "changed/list_call_days")["day"].to_list() if reads_calls else [])
        build = build._replace(is_rebuild=False)  # the later batches add to the tables that the first made


def _reset(db: Database) -> None:
    with transaction(db):
        execute(db, "staging/reset")
        for statement in generated_macros():
            db.execute(statement)
        for name in relations.MACROS:
            execute(db, name)
        write_metadata(db, "derived", None)


def _inferred_patterns(db: Database) -> pl.DataFrame:
    shapes = fetch(db, WorkloadShape, "units/list_workload_shapes")
    columns = {"org": str, "workload": str, "mean_turns": float, "inferred_pattern": str, "inferred_reason": str}
    found = [(shape.org, shape.workload, shape.mean_turns, *infer_pattern(shape)) for shape in shapes]
    return pl.DataFrame(found, columns, orient="row")
