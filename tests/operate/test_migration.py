"""The migration to format 4, on literal rows of format 3."""

import json

import pytest

from callshape_pipeline.core.home import Home
from callshape_pipeline.money.ledger import build_ledger
from callshape_pipeline.money.spend.stored import stored_outlook
from callshape_pipeline.store.database import connect, execute
from callshape_pipeline.store.migrations import migrate
from callshape_pipeline.transform.build import build_calls
from callshape_schemas.config import Config
from callshape_sql import scripts_in

SUMMARY = {"as_of": "2026-03-01T00:00:00Z", "month_to_date_usd": 1, "run_rate": None, "budgets": []}
SUMMARY["forecast"] = {"days": 30, "value": 2, "basis": "heuristic"}
ROWS = f"""
insert into store.expired_totals (org, day, first_ns, last_ns, workload, endpoint, model, calls, input_tokens, effective_usd, confirmed_usd, unpriced_calls, unpriced_uncached_usd)
values ('o', 0, 5, 6, 'mixed', 'openai', 'gpt-4.1', 10, 900, 2.5, 2, 3, 0.25), ('o', 0, 5, 6, 'unpriced', 'openai', 'm', 4, 70, 0, 0, 4, 0);
insert into store.closed_lines (org, month, for_month, kind, is_billed, dimensions, exact_usd, usd)
values ('o', '2026-01-01', '2026-01-01', 'traced', true, '{{"month":"x"}}', 1, 1);
insert into store.versions values ('o', 1, 30, '2026-03-01', '2026-03-01', '{{"patterns": []}}');
insert into store.outlooks values ('o', 1, '{json.dumps(SUMMARY)}');
insert into store.changes (org, version, workload, changed_at, cause, level_before, level_after, model_before, model_after, common)
values ('o', 1, 'a', '2026-02-02 03:00', 'model', null, null, '4', '5', null), ('o', 1, 'b', '2026-02-03', 'spike', 1, 9, null, null, '{{"team":"care"}}');
insert into store.descriptions (description_id, name) values (1, 'chat');
insert into store.spans (org, trace_id, span_id, description_id, errored, span_kind, web_searches, emitter_usd)
values ('p', uuid(), 1, 1, true, 3, null, null), ('p', uuid(), 2, 1, false, 3, 2, 0.5), ('p', uuid(), 3, 1, false, 3, null, null);
"""  # noqa: E501


@pytest.fixture(scope="module")
def migrated(tmp_path_factory):
    with connect(":memory:", read_only=False) as db:
        for name in scripts_in("migrations")[:3]:
            execute(db, name)
        execute(db, "store/write_format", format="3")
        db.execute(ROWS)
        migrate(db, Home(tmp_path_factory.mktemp("home")))
        yield db


def test_narrowed_spans_keep_their_flags_and_rare_fields(migrated):
    columns = "span_id, name, errored, span_kind, len(rare), rare[1].web_searches, rare[1].emitter_usd"
    query = f"select {columns} from store.spans join store.descriptions using (description_id) order by span_id"
    assert migrated.sql(query).fetchall() == [
        (1, "chat", True, 3, None, None, None),
        (2, "chat", False, 3, 1, 2, 0.5),
        (3, "chat", False, 3, None, None, None),
    ]


def test_format_2s_totals_keep_their_dollars_and_counts(migrated):
    build_calls(migrated, Config())
    build_ledger(migrated, Config())
    sums = "calls", "input_tokens", "effective_usd", "confirmed_usd", "unpriced_calls", "unpriced_uncached_usd"
    query = (
        f"select workload, {', '.join(f'sum({name})' for name in sums)} from derived.traced_lines group by 1 order by 1"
    )
    assert migrated.sql(query).fetchall() == [("mixed", 10, 900, 2.5, 2, 3, 0.25), ("unpriced", 4, 70, 0, 0, 4, 0)]


def test_an_outlook_becomes_one_document(migrated):
    outlook = stored_outlook(migrated, "o", 30)
    assert [(c.changed_at.isoformat(), c.before, c.after, c.common) for c in outlook.changes] == [
        ("2026-02-02T03:00:00+00:00", "4", "5", {}),
        ("2026-02-03T00:00:00+00:00", 1, 9, {"team": "care"}),
    ]
    assert outlook.summary.forecast.value == 2


def test_a_dimension_named_month_is_renamed(migrated):
    assert migrated.sql("select dimensions from store.closed_lines").fetchall() == [('{"month_":"x"}',)]
