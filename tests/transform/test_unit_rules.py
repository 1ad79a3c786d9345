"""The rules from calls to units, each on literal rows and on both sides of its thresholds."""

from decimal import Decimal

import pytest
from relations import SECOND, uuid

pytestmark = pytest.mark.xdist_group("rules")


@pytest.mark.parametrize(
    ("spans", "root"),
    [
        ([{"span_id": 1, "start_ns": 5}, {"span_id": 2, "start_ns": 4}], [(2,)]),
        ([{"span_id": 1, "parent_id": 9, "span_kind": 2}, {"span_id": 2, "parent_id": 1}], [(1,)]),
        ([{"span_id": 1, "parent_id": 9, "has_remote_parent": True}], [(1,)]),
        ([{"span_id": 1, "parent_id": 9, "span_kind": 1}], []),
        ([{"span_id": 1, "parent_id": 9, "span_kind": 2}, {"span_id": 2, "parent_id": 8}], []),
    ],
)
def test_the_root(on_rows, spans, root):
    rows = [{key: span.get(key) for key in ("span_id", "parent_id", "start_ns")} for span in spans]
    assert on_rows("traces/trace_roots", "span_id", chunk_span_rows=rows, chunk_spans=spans, chunk_traces=[{}]) == root


def test_the_first_matching_rule_takes_a_trace(on_rows):
    rules = [
        {"rule": 0, "service": "app", "root": "GET", "exact": True, "attributes": []},
        {"rule": 1, "service": "app", "attributes": ["tier=gold"]},
        {"rule": 2, "service": "front", "root": "GET", "attributes": []},
    ]
    traces = [
        {"trace_no": 1, "label": "GET", "attributes": ["tier=gold"]},
        {"trace_no": 2, "label": "agent", "root_name": "GET", "attributes": ["tier=gold"]},
        {"trace_no": 3, "label": "agent", "root_name": "GET", "root_service": "front"},
        {"trace_no": 4, "label": "agent", "attributes": ["tier=free"]},
    ]
    assert on_rows("traces/matched_rules", "trace_no, rule", rules=rules, trace_summaries=traces) == [
        (1, 0),
        (2, 1),
        (3, 2),
    ]


def test_what_a_root_does_not_say_comes_from_the_outermost_span_that_does(on_rows):
    spans = [
        {"span_id": 1, "route": "/ask", "service": "front", "service_version": "1", "version_rank": 1},
        {"span_id": 2, "start_ns": 2, "session": 7, "route": "/inner", "version_rank": 2},
        {"span_id": 3, "start_ns": 3, "session": 8, "is_call": True, "service_version": "2", "version_rank": 3},
    ]
    found = on_rows(
        "traces/trace_summaries",
        "label, session, service, service_version",
        chunk_spans=spans,
        chunk_descriptions=[{"route": "/ask", "service": "front"}],
        trace_roots=[{}],
    )
    assert found == [("/ask", 7, "app", "2")]


@pytest.mark.parametrize(
    ("counts", "habits"),
    [
        ({"input_tokens": 100, "cache_read_tokens": 100}, (False, False)),
        ({"input_tokens": 100, "cache_read_tokens": 101}, (True, False)),
        ({"input_tokens": 100, "cache_read_tokens": 50, "output_tokens": 10, "total_tokens": 160}, (True, False)),
        ({"input_tokens": 100, "output_tokens": 10, "reasoning_tokens": 10}, (False, False)),
        ({"input_tokens": 100, "output_tokens": 10, "reasoning_tokens": 11}, (False, True)),
        ({"input_tokens": 100, "output_tokens": 10, "reasoning_tokens": 5, "total_tokens": 115}, (False, True)),
    ],
)
def test_one_call_proves_a_habit(on_rows, counts, habits):
    spans = [
        own | {"start_ns": 1} for own in (counts, {"input_tokens": 1000, "cache_read_tokens": 1, "output_tokens": 9})
    ]
    [proved] = on_rows("calls/habit_evidence", "excludes_cache, excludes_reasoning", store_spans=spans)
    days = [{"day": 1, "excludes_cache": proved[0], "excludes_reasoning": proved[1]}, {"day": 2}]
    columns = "input_excludes_cache, output_excludes_reasoning"
    assert on_rows(
        "calls/habits_by_api calls/emitter_habits", columns, habit_evidence=days, store_descriptions=[{"name": "chat"}]
    ) == [habits]


@pytest.mark.parametrize(
    ("call", "habit", "part", "counts"),
    [
        ({}, {}, {}, (100, None, 10)),
        ({}, {"reports_cache": True}, {}, (100, 0, 10)),
        ({}, {}, {"assumes_no_cache": True}, (100, 0, 10)),
        ({"dropped_attributes": True}, {"reports_cache": True}, {}, (100, None, 10)),
        ({"cache_read_tokens": 40}, {"input_excludes_cache": True}, {}, (140, 40, 10)),
        ({"reasoning_tokens": 5}, {"output_excludes_reasoning": True}, {}, (100, None, 15)),
        ({"reasoning_tokens": 5, "total_tokens": 110}, {"output_excludes_reasoning": True}, {}, (100, None, 10)),
    ],
)
def test_counts_are_made_comparable(on_rows, call, habit, part, counts):
    inputs = {
        "distinct_calls": [{"input_tokens": 100, "output_tokens": 10} | call],
        "emitter_habits": [habit],
        "assigned_parts": [part],
    }
    assert on_rows("calls/call_usage", "input_tokens, cache_read_tokens, output_tokens", **inputs) == [counts]


@pytest.mark.parametrize(
    ("call", "cost"),
    [
        ({"input_tokens": 1000}, ("0.001", "list")),
        ({"input_tokens": 1001}, ("0.002002", "list")),
        ({"input_tokens": 2000, "is_aggregate": True}, (None, None)),
        ({"cache_read_tokens": 1000}, ("0.0005", "list")),
        ({"cache_read_tokens": None}, (None, None)),
        ({"cache_write_tokens": None}, ("0.001", "list")),
        ({"start_ns": 99}, ("0.001", "list")),
        ({"start_ns": 100, "emitter_usd": 3}, ("3", "emitter")),
        ({"stated_usd": 2}, ("2", "billed")),
        ({"is_refused": True}, ("0", "refused")),
    ],
)
def test_a_call_is_priced_in_its_tier_and_on_its_date(on_rows, call, cost):
    price = {
        "model": "m",
        "from_ns": 0,
        "to_ns": 100,
        "from_time_ns": 0,
        "to_time_ns": SECOND,
        "output": 0,
        "per_call": 0,
    }
    tiers = [
        price | {"above_tokens": -1, "up_to_tokens": 1000, "input": 1, "cache_read": 0.5, "cache_write": 1},
        price | {"above_tokens": 1000, "up_to_tokens": 9999, "input": 2, "cache_read": 1, "cache_write": 2},
    ]
    usage = {"model": "m", "start_ns": 0, "input_tokens": 1000, "cache_read_tokens": 0, "cache_write_tokens": 0} | call
    assert on_rows("pricing/listed_calls", "list_usd, cost_source", call_usage=[usage], prices=tiers) == [
        (cost[0] and Decimal(cost[0]), cost[1])
    ]


@pytest.mark.parametrize(("labels", "traces", "workload"), [(20, 2, "app/0"), (21, 2, "app/*"), (21, 3, "app/0")])
def test_rare_labels_of_a_service_with_many_share_a_workload(on_rows, labels, traces, workload):
    parts = [
        {"label": str(n), "has_root": True, "has_calls": True, "part_count": 1}
        for n in [*range(1, labels), *[0] * traces]
    ]
    assert on_rows("units/calling_roots", "label, workload", trace_signatures=parts)[0] == ("0", workload)


def test_production_counts_where_it_is_named(on_rows):
    def counted(*names):
        found = on_rows(
            "units/environments", "environment, counts", trace_signatures=[{"environment": name} for name in names]
        )
        return [name for name, counts in found if counts]

    assert counted("dev", "pre-prod", "prod-eu", "product", "prod-shadow") == ["prod-eu"]
    assert counted("dev", "staging") == ["dev", "staging"]


def test_the_most_trusted_label_decides(on_rows):
    labels = [{"method": "model jury", "outcome": "failure"}, {"method": "human", "outcome": "success"}]
    assert on_rows("labels/trace_labels", "outcome", all_labels=labels) == [("success",)]


@pytest.mark.parametrize(
    ("workloads", "found"), [(["app/a"], ("app/a", False)), (["app/a", "app/b"], ("app/(no root)", True))]
)
def test_a_part_without_a_root_joins_its_services_only_workload(on_rows, workloads, found):
    inputs = {"trace_signatures": [{"has_calls": True}], "calling_roots": [{"workload": name} for name in workloads]}
    assert on_rows("units/placed_signatures", "default_workload, has_no_workload", **inputs) == [found]


@pytest.mark.parametrize(
    ("part", "cause", "is_work"),
    [
        ({}, None, True),
        ({"is_excluded": True}, "excluded", True),
        ({"call_count": 0}, "no model call", False),
        ({"call_count": 0, "declared_pattern": "deterministic-automation"}, None, True),
        ({"call_count": 0, "states_outcome": True}, None, True),
        ({"call_count": 0, "may_have_lost_calls": True, "status_outcome": "failure"}, None, True),
        (
            {"call_count": 0, "may_have_lost_calls": True, "status_outcome": "failure", "often_lacks_calls": True},
            None,
            False,
        ),
        ({"is_remainder": True}, "outside unit_span", True),
        ({"has_no_workload": True}, "no root", True),
        ({"environment_counts": False}, "environment", True),
        ({"is_embedding_job": True}, "only embeds", True),
        ({"is_embedding_job": True, "unit_key": "7"}, None, True),
    ],
)
def test_why_a_part_is_left_out(on_rows, part, cause, is_work):
    usual = {"call_count": 1, "environment_counts": True, "status_outcome": "success"}
    assert on_rows("units/assigned_parts", "left_out, is_work", described_parts=[usual | part]) == [(cause, is_work)]


@pytest.mark.parametrize(
    ("rule", "is_fragment"),
    [({}, False), ({"rest_kept": 0.5}, True), ({"rest_kept": 0.5, "keeps_whole_units": True}, False)],
)
def test_a_sampler_cuts_conversations_unless_it_keeps_them_whole(on_rows, rule, is_fragment):
    inputs = {"named_parts": [{"rule": 0}], "rules": [{"rule": 0} | rule]}
    assert on_rows("units/described_parts", "is_sampled_by_trace", **inputs) == [(is_fragment,)]


@pytest.mark.parametrize(
    ("agent", "outcome", "main"),
    [
        ({"calls": 1, "input_tokens": 301}, "success", "agent"),
        ({"calls": 1, "input_tokens": 299}, "success", "guard"),
        ({"calls": 1, "calls_without_input": 1}, "success", "agent"),
        ({"calls": 0}, "failure", "agent"),
        ({"calls": 0}, "success", "guard"),
    ],
)
def test_the_main_model_takes_most_input_or_would_have(on_rows, agent, outcome, main):
    line = {"workload": "w", "calls": 1, "input_tokens": 0, "calls_without_input": 0, "family": "agent"}
    lines = [line | agent, line | {"family": "guard", "input_tokens": 300}]
    [usual] = on_rows("units/usual_inputs", "usual_input", unit_models=[line | {"input_tokens": 4500}])
    assert usual == (4096,)
    usual_inputs = [{"workload": "w", "family": "agent", "usual_input": 4096}]
    found = on_rows(
        "units/main_threads",
        "unit_id, family",
        unit_models=lines,
        usual_inputs=usual_inputs,
        assigned_parts=[{"own_outcome": outcome}],
    )
    assert found[0][1] == main


@pytest.mark.parametrize(("outcomes", "reruns"), [("ffs", 2), ("fsf", 1), ("sfs", 0)])
def test_a_trace_is_a_rerun_when_all_earlier_ones_failed(on_rows, outcomes, reruns):
    words = [{"f": "failure", "s": "success"}[letter] for letter in outcomes]
    parts = [
        {"trace_id": uuid(n), "start_ns": n, "outcome": word, "is_keyed": True, "restarts": 0}
        for n, word in enumerate(words)
    ]
    assert on_rows("units/part_attempts units/unit_work", "outcome, restarts", assigned_parts=parts) == [
        (words[-1], reruns)
    ]


def test_a_sum_with_an_unknown_turn_is_unknown(on_rows):
    calls = [
        {"start_ns": 1, "input_tokens": 5, "output_tokens": 1},
        {"start_ns": 2, "input_tokens": 7},
        {"start_ns": 3, "is_refused": True},
    ]
    columns = ["calls", "input_tokens", "output_tokens", "calls_without_input", "calls_without_output"]
    [line] = on_rows("units/unit_models", ", ".join(columns), threaded_calls=calls)
    lines = [dict(zip(columns, line, strict=True))]
    assert on_rows("units/thread_lines units/unit_usage", "answered, input_sum, output_sum", unit_models=lines) == [
        (2, 12, None)
    ]


@pytest.mark.parametrize(("emitter_usd", "disputed"), [(1.04, 0), (1.06, 1), (0.94, 1)])
def test_an_emitters_cost_is_disputed_past_five_percent(on_rows, emitter_usd, disputed):
    calls = [{"start_ns": 1, "token_usd": 1, "list_usd": 1, "emitter_usd": emitter_usd}]
    assert on_rows("units/unit_models", "disputed_calls", threaded_calls=calls) == [(disputed,)]


@pytest.mark.parametrize(("refused_at", "retries"), [([1, 2], 2), ([1, 6], 1), ([6, 7], 0)])
def test_only_refusals_before_the_first_turn_are_retries(on_rows, refused_at, retries):
    line = {"is_chat": True, "is_main": True, "attempt": 0, "calls": 2, "refused_calls": 2, "first_order": 5 << 64}
    refusals = [{"is_refused": True, "start_ns": start, "attempt": 0, "resends": 0} for start in refused_at]
    given = {"thread_lines": [line], "assigned_parts": [{}], "distinct_calls": refusals}
    assert on_rows("units/attempts", "early_retries", **given) == [(retries,)]
