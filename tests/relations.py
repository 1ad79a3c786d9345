"""Reads the headers of the files in sql/, and runs one relation on literal rows."""

import re
from contextlib import contextmanager
from itertools import chain, groupby
from pathlib import Path

from callshape_pipeline.core.home import Home
from callshape_pipeline.money import relations as money
from callshape_pipeline.money.ledger import build_ledger
from callshape_pipeline.store.database import connect, query
from callshape_pipeline.store.migrations import migrate
from callshape_pipeline.transform.build import build_calls, build_units, define_views
from callshape_pipeline.transform.chunks import build_chunk, find_plain_traces
from callshape_pipeline.transform.relations import ALL as CORE
from callshape_pipeline.transform.relations import PER_CHUNK, PLAIN, Kind
from callshape_pipeline.transform.rules import config_tables
from callshape_schemas.config import Config
from callshape_sql import script, without_comments

ALL = [*CORE, *money.ALL]
FROM_PYTHON = {
    "config_owners",
    "planned_traces",
    "batch_plan",
    "current_batch",
    "found_prices",
    "found_sellers",
    "inferred_patterns",
    *config_tables(Config()),
}
CHANGED = {f"derived.changed_{kind}" for kind in ("traces", "days", "units")}
SECOND = 10**9


def uuid(number):
    return f"{number:032x}"


DEFAULTS = {"org": "o", "trace_id": uuid(1), "unit_id": uuid(1), "trace_no": 1, "part_id": 0, "span_id": 1}
DEFAULTS |= {"description_id": 1, "service": "app", "scope": "a", "scope_version": "", "api": "chat", "kind": "chat"}
DEFAULTS |= {"endpoint": "", "tier": "", "price_group": "", "day": 0, "end_day": 0, "signature_id": 1}


def header(relation, field):
    listed = re.search(rf"^-- {field}: (.*)", script(relation.script), re.MULTILINE)[1]
    return [] if listed == "none" else listed.split(", ")


def inputs_read(text):
    """The relations that a script names."""
    body = re.sub(
        r"--.*|'(derived\.\w+|(?<=\(')\w+(?='\)))'|'[^']*'", r"from \1 ", text
    )  # a table macro takes its input's name as text
    stored = set(re.findall(r"\bstore\.\w+\b(?!\()", body))
    derived = set(re.findall(r"\bderived\.\w+", body)) & ({relation.name for relation in ALL} | CHANGED)
    bare = set(re.findall(r"\b(?:from|join) (\w+)\b(?!\.)", body)) & (
        {r.name for r in (*PLAIN, *PER_CHUNK)} | FROM_PYTHON | {"versions"}
    )
    return stored | derived | bare


def empty_relations():
    """A database in which every relation is an empty table, so that a test can fill any of them."""
    db = connect(":memory:", read_only=False)
    migrate(db, Home(Path()))
    build_calls(db, Config())
    build_units(db)
    build_ledger(db, Config())
    define_views(db, money.PUBLIC_VIEWS)
    find_plain_traces(db)
    query(db, "staging/plan_chunks", chunk_spans=1)
    build_chunk(db, query(db, "staging/list_chunk", chunk=0))
    names = [r.name for r in ALL if r.kind in (Kind.VIEW, Kind.CHUNK_VIEW)]
    for number, name in enumerate(names):
        db.execute(f"create temp table shape_{number} as from {name} limit 0")
    for number, name in enumerate(names):
        db.execute(f"drop view {name}; create table {name} as from shape_{number}")
    return db


@contextmanager
def filled(db, **inputs):
    """Yields the database with literal rows in these relations, and empties them again. `store_x` stands for store.x.

    A column that a row leaves out is null, or false, or a default of DEFAULTS. All rows count as changed.
    """
    names = {relation.file_name: relation.name for relation in ALL if relation.kind is not Kind.PUBLIC_VIEW}
    if "traced_lines" in inputs:  # their times are read from the lines that they are made of
        times = ("hour_ns", "first_ns", "last_ns")
        inputs.setdefault("usage_lines", [{key: row.get(key) for key in times} for row in inputs["traced_lines"]])
    db.begin()
    try:
        for key, rows in inputs.items():
            table = names.get(key) or key.replace("store_", "store.")
            types = {column: kind for column, kind, *_ in db.sql(f"describe {table}").fetchall()}
            defaults = {c: DEFAULTS.get(c, False if kind == "BOOLEAN" else None) for c, kind in types.items()}
            db.execute(f"delete from {table}")
            full_rows = [{name: value for name, value in (defaults | row).items() if value is not None} for row in rows]
            for columns, alike in groupby(full_rows, tuple):
                values = [list(row.values()) for row in alike]
                places = ", ".join([f"({', '.join('?' * len(columns))})"] * len(values))
                db.execute(f"insert into {table} ({', '.join(columns)}) values {places}", [*chain(*values)])
        for table in ("changed_traces", "changed_units", "batch_units"):
            db.execute(f"insert into derived.{table} select 'o', unnest(?)", [list(map(uuid, range(1, 10)))])
        yield db
    finally:
        db.rollback()


def select(db, scripts, columns, **inputs):
    """Runs a relation's script on literal rows, and returns these columns, sorted.

    Given several scripts, it fills the relation of each with its rows before it runs the next.
    """
    *earlier, last = scripts.split()
    with filled(db, **inputs):
        fill_from(db, " ".join(earlier))
        return db.sql(f"select {columns} from ({_select_of(last)}) order by all").fetchall()


def fill_from(db, scripts):
    """Fills the relation of each script with its rows, in turn."""
    for name in scripts.split():
        db.execute(f"insert into derived.{name.rpartition('/')[2]} by name {_select_of(name)}")


def _select_of(name):
    return without_comments(script(name)).split(";")[0].replace("in $days", "is not null")
