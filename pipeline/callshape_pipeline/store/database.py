"""Runs the scripts in sql/ on a DuckDB connection."""

import warnings
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TypeVar

import duckdb
import polars as pl
import pyarrow as pa

from callshape_sql import script

Database = duckdb.DuckDBPyConnection
Inputs = Mapping[str, pl.DataFrame | pa.Table]
RowT = TypeVar("RowT")

STORAGE_VERSION = "v1.4.0"  # so that the DuckDB in people's notebooks opens our snapshots
ROW_GROUP = 61_440  # half of DuckDB's usual. One core scans each, so a day's units should fill several
# What DuckDB advises instead binds each query twice, which costs more than the copy that it warns of.
warnings.filterwarnings("ignore", "Arrow output on a DB-API result")


def connect(path: Path, *, read_only: bool) -> Database:
    settings: dict[str, Any] = {"autoinstall_known_extensions": False, "autoload_known_extensions": False}
    if read_only:
        return _with_settings(duckdb.connect(path, read_only=True, config=settings))
    db = duckdb.connect(config=settings | {"temp_directory": f"{path}.tmp"})
    # Only ATTACH takes a size of row group.
    db.execute(f"attach {literal(path)} as writer (row_group_size {ROW_GROUP}, storage_version '{STORAGE_VERSION}')")
    return _with_settings(db.execute("use writer"))


def new_cursor(db: Database) -> Database:
    """Another connection to a database that is open for writing, with its own transaction and temporary tables."""
    return _with_settings(db.cursor().execute("use writer"))


def _with_settings(db: Database) -> Database:
    return db.execute("set TimeZone = 'UTC'; set enable_progress_bar = false")


def literal(path: Path) -> str:
    """A path as SQL text, for ATTACH, which takes no parameter."""
    return "'" + str(path).replace("'", "''") + "'"


def execute(db: Database, name: str, inputs: Inputs | None = None, /, **parameters: object) -> pa.Table:
    """Runs a script from sql/, and returns what its last SELECT gives. It can read `inputs` as tables."""
    return execute_text(db, script(name), inputs or {}, parameters)


def execute_text(db: Database, text: str, inputs: Inputs, parameters: Mapping[str, object]) -> pa.Table:
    for key, table in inputs.items():
        db.register(key, table.to_arrow() if isinstance(table, pl.DataFrame) else table)
    result = pa.table({})
    for statement in db.extract_statements(text):
        bound = {key: parameters[key] for key in statement.named_parameters}
        db.execute(statement, bound)
        if statement.type == duckdb.StatementType.SELECT:
            result = db.to_arrow_table()
    for key in inputs:
        db.unregister(key)
    return result


def in_row_groups(table: pa.Table) -> pa.Table:
    """Cut so that an insert fills whole row groups. The next checkpoint would rewrite those that are part full."""
    return pa.Table.from_batches(table.combine_chunks().to_batches(ROW_GROUP), table.schema)


def query(db: Database, name: str, inputs: Inputs | None = None, /, **parameters: object) -> pl.DataFrame:
    return pl.DataFrame(execute(db, name, inputs, **parameters))


def fetch(
    db: Database, row_type: type[RowT], name: str, inputs: Inputs | None = None, /, **parameters: object
) -> list[RowT]:
    """A script's rows as a NamedTuple or a Pydantic model, whose fields without a default must be columns."""
    fields = getattr(row_type, "_fields", None) or list(getattr(row_type, "model_fields", ()))
    found = execute(db, name, inputs, **parameters)
    return [row_type(**row) for row in found.select([f for f in fields if f in found.column_names]).to_pylist()]


def value(db: Database, name: str, inputs: Inputs | None = None, /, **parameters: object) -> Any:
    """The first column of a script's first row, or None if it has no rows."""
    found = execute(db, name, inputs, **parameters)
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


def read_metadata(db: Database, key: str) -> str | None:
    found: str | None = value(db, "store/read_metadata", key=key)
    return found


def write_metadata(db: Database, key: str, text: str | None) -> None:
    execute(db, "store/write_metadata", key=key, text=text)
