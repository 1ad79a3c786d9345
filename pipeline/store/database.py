"""Runs the scripts in sql/ on a DuckDB connection."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import duckdb
import polars as pl
import pyarrow as pa

from callshape.sql import script

Database = duckdb.DuckDBPyConnection

STORAGE_VERSION = "v1.4.0"  # so that the DuckDB in people's notebooks opens our snapshots


def connect(path: Path, *, read_only: bool) -> Database:
    settings: dict[str, Any] = {"autoinstall_known_extensions": False, "autoload_known_extensions": False}
    if not read_only:
        settings["storage_compatibility_version"] = STORAGE_VERSION
    db = duckdb.connect(path, read_only=read_only, config=settings)
    db.execute("set TimeZone = 'UTC'; set enable_progress_bar = false")
    return db


def execute(db: Database, name: str, /, **arguments: Any) -> pa.Table:
    """Runs a script, and returns what its last statement selects.

    Frames and Arrow tables are tables to the script; other arguments are bound parameters.
    """
    tables = {key: given for key, given in arguments.items() if isinstance(given, pl.DataFrame | pa.Table)}
    for key, table in tables.items():
        db.register(key, table.to_arrow() if isinstance(table, pl.DataFrame) else table)
    result = pa.table({})
    for statement in db.extract_statements(script(name)):
        parameters = {key: arguments[key] for key in statement.named_parameters}
        if statement.type == duckdb.StatementType.SELECT:
            result = db.sql(statement.query, params=parameters).to_arrow_table()
        else:
            db.execute(statement, parameters)
    for key in tables:
        db.unregister(key)
    return result


def query(db: Database, name: str, /, **arguments: Any) -> pl.DataFrame:
    return pl.DataFrame(execute(db, name, **arguments))


def rows(db: Database, name: str, /, **arguments: Any) -> list[dict[str, Any]]:
    return list(execute(db, name, **arguments).to_pylist())


def value(db: Database, name: str, /, **arguments: Any) -> Any:
    found = execute(db, name, **arguments)
    return found[0][0].as_py() if found.num_rows else None


@contextmanager
def transaction(db: Database) -> Iterator[None]:
    db.begin()
    try:
        yield
    except BaseException:
        db.rollback()
        raise
    db.commit()


def remembered(db: Database, key: str) -> str | None:
    found: str | None = value(db, "store/recall", key=key)
    return found


def remember(db: Database, key: str, text: str | None) -> None:
    execute(db, "store/remember", key=key, text=text)
