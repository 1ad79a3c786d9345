"""Real instrumentation libraries, against what their scripted provider served."""

import json
from collections import Counter, defaultdict

import pytest
from otlp import CAPTURES, MARKER
from stored import everything_in

TRUTHS = {path.parent.name: json.loads(path.read_text()) for path in sorted(CAPTURES.glob("*/truth.json"))}
COUNTS = ["input_tokens", "cache_read_tokens", "cache_write_tokens", "output_tokens"]

pytestmark = pytest.mark.xdist_group("captures")


@pytest.fixture(scope="module")
def loaded(new_app):
    app = new_app()
    app.run(CAPTURES / "*" / "traces.*", as_of="2027-01-01")
    app.traces = {row["trace_id"]: row for row in app.sql("from traces")}
    app.calls = defaultdict(list)
    for call in app.sql("from calls where kind = 'chat' order by started_at"):
        app.calls[call["trace_id"]].append(call)
    return app


@pytest.mark.parametrize("name", [name for name, truth in TRUTHS.items() if truth["observable"]["calls"]])
def test_each_call_is_counted_once_and_no_count_is_wrong(loaded, name):
    shows = TRUTHS[name]["observable"]
    for unit in TRUTHS[name]["traces"]:
        served = [call for call in unit["calls"] if call["kind"] == "chat"]
        found = loaded.calls[unit["trace_id"]]
        if shows["errored_calls"]:
            assert sum(call["errored"] for call in found) == sum(call["error"] for call in served)
        answered = zip([c for c in found if not c["errored"]], [c for c in served if not c["error"]], strict=True)
        for ours, theirs in answered:
            for key in COUNTS:
                assert ours[key] == theirs[key] or (ours[key] is None and not (shows[key] and theirs[key])), key
        if shows["success"]:
            assert loaded.traces[unit["trace_id"]]["outcome"] == ("success" if unit["success"] else "failure")


def test_patterns_are_inferred(loaded):
    for name, truth in TRUTHS.items():
        if len(truth["traces"]) >= 30 and truth["observable"]["calls"]:
            inferred = Counter(loaded.traces[unit["trace_id"]]["pattern"] for unit in truth["traces"])
            assert list(inferred) == [truth["pattern"]], name


def test_no_payload_is_kept_or_shown(loaded):
    loaded("report", "--out", loaded.home / "report.html")
    kept = everything_in(loaded.home)
    assert "support_agent" in kept
    assert MARKER not in kept + loaded.said + loaded("doctor").text


def test_doctor_names_emitters_merges_and_losses_and_stores_nothing(app):
    done = app("doctor", CAPTURES / "openinference-anthropic*" / "traces.*", CAPTURES / "otel-openai-v2/traces.pb.gz")
    assert "Emitters: com.anthropic.sdk.python 2.25.0, openinference.instrumentation.anthropic" in done.text
    assert "OTEL_SPAN_ATTRIBUTE_COUNT_LIMIT" in done.text
    assert "100% have usage and 0% cache counts" in done.text
    assert not app.home.exists()


def test_a_library_that_loses_its_calls_is_never_measured(app):
    row = app.run(CAPTURES / "litellm/traces.pb.gz", "--pattern", "llm-single-shot", as_of="latest")["llm-single-shot"]
    assert row["left_out"]["calls lost"] > 0
    assert "measured" not in {figure["basis"] for figure in row["figures"].values()}
