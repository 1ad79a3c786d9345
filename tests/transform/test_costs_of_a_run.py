"""A run's time follows its rows, columns and copies, and its statements. Raise these numbers only on purpose."""

import re

import duckdb
from otlp import many, usage

from callshape_sql import script

COLUMNS = {
    "store.spans": 22,
    "stale_trace_sums": 32,
    "chunk_span_rows": 22,
    "report_rows": 21,
    "derived.merged_calls": 49,
    "derived.trace_parts": 46,
    "derived.assigned_parts": 37,
    "derived.unit_models": 47,
    "derived.units": 65,
}


def test_the_hot_tables_are_no_wider(empty_store):
    assert {name: len(empty_store.table(name).columns) for name in COLUMNS} == COLUMNS


def test_a_small_run_takes_no_more_statements(app, monkeypatch):
    statements = []
    execute = duckdb.DuckDBPyConnection.execute
    monkeypatch.setattr(duckdb.DuckDBPyConnection, "execute", lambda *a: statements.append(a[1]) or execute(*a))

    def counted(*inputs):
        statements.clear()
        app.run(*inputs)
        return len(statements)

    first, again, next_load = counted(many(3, [usage()])), counted(), counted(many(3, [usage()]))
    assert (first, next_load, again) == (901, 284, 139)


def test_joining_traces_does_not_pair_each_with_every_other(with_rows):
    with with_rows() as db:
        db.execute(
            "insert into derived.trace_parts by name select 'o' as org, uuid() as trace_id, 0 as part_id, "
            "range as start_ns, false as is_remainder, false as is_split, 1 as call_count, 'app' as service, "
            "range % 1000 as conversation, if(range % 50 = 0, 'failure', 'success') as status_outcome from range(3000)"
        )
        [(_, plan)] = db.execute(f"explain (analyze, format json) {script('units/joined_parts')}").fetchall()
    rows = list(map(int, re.findall(r'"(?:intermediate_rows|operator_cardinality)": (\d+)', plan)))
    assert 3000 <= max(rows) <= 3 * 3000
