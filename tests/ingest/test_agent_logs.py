"""Which of a coding agent's log records are calls, whose they are, and which can fail a prompt."""

import pytest

from callshape_pipeline.ingest.formats.evaluations import LABEL, NAME, evaluation
from callshape_pipeline.ingest.formats.log_events import SIDE_CALL, LogRecord, spans_of_log

CLAUDE, FAILED = "com.anthropic.claude_code.events", {"error.message": "lost"}


def spans(scope, name, attributes):
    return list(spans_of_log(LogRecord(name, 10**18, "", "", scope, "", attributes, {})))


@pytest.mark.parametrize(
    ("scope", "name", "attributes", "names"),
    [
        ("codex", "codex.sse_event", FAILED | {"event.kind": "response.failed"}, []),
        ("codex", "codex.sse_event", FAILED, []),
        ("codex", "codex.sse_event", FAILED | {"event.kind": "response.completed"}, ["chat"]),
        ("codex", "codex.api_request", FAILED, ["chat"]),
        ("codex", "codex.api_request", FAILED | {"endpoint": "/models"}, []),
        (CLAUDE, "api_error", {"query_source": "generate_session_title"}, [SIDE_CALL]),
        (CLAUDE, "api_error", {"query_source": "repl_main_thread"}, ["chat"]),
        ("gemini-cli", "gemini_cli.api_response", {"role": "utility_router"}, [SIDE_CALL]),
    ],
)
def test_a_record_is_a_main_call_a_side_call_or_none(scope, name, attributes, names):
    assert [span.name for span in spans(scope, name, attributes)] == names


@pytest.mark.parametrize(("given", "label"), [(False, "false"), (0, "0"), (True, "true"), (1, "1")])
def test_a_label_that_is_no_text_is_kept_whichever_way_it_goes(given, label):
    [found] = evaluation({NAME: "correctness", LABEL: given}, "ab" * 16, None, 0)
    assert found.label == label


def test_the_agents_own_fields_name_the_seller_and_the_model():
    said = {"anthropic.provider": "vertex", "model": "opus[1m]", "canonical_model": "claude-opus-5"}
    [span] = spans(CLAUDE, "api_request", said)
    assert span.attributes["gen_ai.provider.name"] == "gcp.vertex_ai"
    assert span.attributes["gen_ai.response.model"] == "claude-opus-5"
