"""Merges the calls of the traces whose spans have changed: plain ones in one pass, and the rest a chunk at a time."""

from collections.abc import Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import cache

import polars as pl
import pyarrow as pa

from callshape_pipeline.core.progress import progress
from callshape_pipeline.store.database import Database, Inputs, execute, execute_text, in_row_groups, new_cursor, query
from callshape_pipeline.transform.refresh import has_rows, select_of
from callshape_pipeline.transform.relations import APPENDED, MERGE_RULES, PER_CHUNK, PLAIN, PLAIN_ROWS, Kind, Relation

CHUNK_SPANS = 260_000
_CHUNKS_AT_ONCE = 2  # DuckDB plans a query, and fills a table, on one core
_CHUNKS_AN_INSERT = 4  # DuckDB writes a large insert to disk once, and a small one twice


def refresh_stale_traces(db: Database, *, is_rebuild: bool) -> None:
    """Replaces the stale traces' rows in the APPENDED relations. A rebuild creates those tables."""
    if not is_rebuild:
        execute(db, "staging/delete_stale_rows")
    times = find_plain_traces(db)
    chunks = query(db, "staging/plan_chunks", chunk_spans=CHUNK_SPANS)["chunk"].to_list()
    with progress("Merging calls", len(chunks)) as advance, ThreadPoolExecutor(_CHUNKS_AT_ONCE) as pool:
        for first in range(0, len(chunks) or 1, _CHUNKS_AN_INSERT):
            numbers = chunks[first : first + _CHUNKS_AN_INSERT]
            some = [query(db, "staging/list_chunk", chunk=number) for number in numbers]
            with _fewer_threads(db, len(some[1:_CHUNKS_AT_ONCE])):
                merging = pool.map(_merge_chunk, [new_cursor(db) for _ in some], some)
                if not first:  # meanwhile, since a small chunk is mostly planning
                    _append_plain_traces(db, times, is_rebuild=is_rebuild)
                merged = list(merging)
            for relation, parts in zip(APPENDED, zip(*merged, strict=True), strict=False):
                _append(db, relation, pa.concat_tables(parts))
            advance(len(some))
    execute(db, "staging/finish_chunks")


def find_plain_traces(db: Database) -> dict[str, int]:
    """Creates the PLAIN relations. Returns the range of the stale spans' times, which spares later scans the rest."""
    _create_temporary(db, PLAIN[0], select_of(db, PLAIN[0]), {}, {})
    times = query(db, "plain/time_range").row(0, named=True)
    for relation in PLAIN[1:]:
        _create_temporary(db, relation, select_of(db, relation), {}, times)
    return times


def _append_plain_traces(db: Database, times: dict[str, int], *, is_rebuild: bool) -> None:
    # The parts first: they fill only one core, and a small chunk is being planned on another.
    for relation, rows in zip(reversed(APPENDED), reversed(PLAIN_ROWS), strict=True):
        start = f"create table {relation.name} as" if is_rebuild else f"insert into {relation.name} by name"
        execute_text(db, f"{start}\n{select_of(db, rows)}", {}, times)


def build_chunk(db: Database, traces: pl.DataFrame) -> None:
    """Creates the PER_CHUNK relations for these traces, as temporary ones named after their files."""
    times = {"first_ns": traces["first_ns"].min() or 0, "last_ns": traces["last_ns"].max() or 0}
    is_merging = cache(lambda: has_rows(db, "ranked_reports"))
    for relation in PER_CHUNK:
        # Planning a merge rule takes long, even for no rows.
        select = "from ranked_reports" if relation in MERGE_RULES and not is_merging() else select_of(db, relation)
        _create_temporary(db, relation, select, {"planned_traces": traces} if relation is PER_CHUNK[0] else {}, times)
        if relation.if_any and has_rows(db, relation.name):
            execute(db, relation.if_any)


def _create_temporary(
    db: Database, relation: Relation, select: str, inputs: Inputs, times: Mapping[str, object]
) -> None:
    form = "table" if relation.kind is Kind.CHUNK_TABLE else "view"
    execute_text(db, f"create or replace temp {form} {relation.file_name} as\n{select}", inputs, times)


@contextmanager
def _fewer_threads(db: Database, callers: int) -> Iterator[None]:
    """Leaves cores to this many more callers. Each works on its own query, and more threads than cores only contend."""
    [(threads,)] = db.sql("select current_setting('threads')").fetchall()
    db.execute("set threads = ?", [max(1, threads - callers)])
    yield
    db.execute("set threads = ?", [threads])


def _merge_chunk(cursor: Database, traces: pl.DataFrame) -> list[pa.Table]:
    with cursor:
        build_chunk(cursor, traces)
        return [rows_of(cursor, f"({select_of(cursor, relation)})") for relation in APPENDED]


def rows_of(db: Database, name: str) -> pa.Table:
    """An APPENDED relation's rows. Their trace ids are bytes, since a UUID would leave DuckDB as text."""
    return execute_text(db, f"select * replace (trace_id::blob as trace_id) from {name}", {}, {})


def _append(db: Database, relation: Relation, rows: pa.Table) -> None:
    text = f"insert into {relation.name} by name select * replace (trace_id::uuid as trace_id) from chunk_rows"
    execute_text(db, text, {"chunk_rows": in_row_groups(rows)}, {})
