"""Labels as people have them, drawn, listed and removed."""

import pytest
from otlp import id_of, many, rule, usage
from relations import uuid

FAILURE = "failure_rate"


def label(app, heading, rows, *flags):
    return app("labels", "import", app.write("\n".join([heading, *rows]).encode()), *flags)


def test_a_drawn_sample_audits_the_judge_without_a_flag(app):
    app.configure(rule("faq", service="rag", pattern="rag"))
    traces = many(200, [usage()], "rag")
    place = {id_of(request): number for number, request in enumerate(traces)}
    label(app, "trace_id,outcome,method", (f"{key},{int(n % 5 > 0)},llm" for key, n in place.items()))
    label(app, "trace_id,outcome,method", (f"{key},0,human" for key, n in place.items() if n % 50 == 0))
    assert "unaudited" in app.run(traces)["rag"][FAILURE]["flags"]
    assert "labels sample --workload faq --size 30" in app("doctor").text
    assert "unaudited" in app("check", "--workload", "faq", "--max", f"{FAILURE}=0.5").text

    heading, *rows = app("labels", "sample", "--workload", "faq", "--size", 100).out.split()
    assert (heading, len(set(rows)), {row[32:] for row in rows}) == ("trace_id,outcome", 100, {","})
    assert all(place[row[:32]] % 50 for row in rows)
    done = label(app, heading, [*(f"{row}{int(place[row[:32]] % 5 > 1)}" for row in rows[:-1]), rows[-1]])
    assert (done.code, "line 101: it has no outcome yet" in done.text) == (3, True)
    row = app.run()["rag"]
    assert (row[FAILURE]["value"], row[FAILURE]["basis"]) == (pytest.approx(0.4, abs=0.1), "measured")
    assert "unaudited" not in row[FAILURE]["flags"]
    audit = row["audit"]
    assert audit["people_failed"] == audit["judge_failed"] > 0
    assert row[FAILURE]["value"] == pytest.approx(1 - 0.8 * audit["people_passed"] / audit["judge_passed"])
    assert "more labels, one that is 5 points" in app("doctor").text
    gate = app("check", "--workload", "faq", "--max", f"{FAILURE}={row[FAILURE]['high'] - 0.01}")
    assert (gate.code, "more random labels would decide it" in gate.text) == (4, True)
    assert not set(app("labels", "sample", "--workload", "faq", "--size", 200).out.split()[1:]) & set(rows)


def test_ten_labels_widen_the_interval_and_keep_the_row_in_the_feed(app):
    traces = many(400, [usage()], "rag")
    label(app, "trace_id,outcome", (f"{id_of(request)},{int(n > 2)}" for n, request in enumerate(traces[:10])))
    rate = app.run(traces, many(30, [usage()], "classifier"))["rag"][FAILURE]
    assert (rate["value"], rate["basis"], "lower bound" in rate["flags"]) == (3 / 400, "measured", True)
    assert 0.55 < rate["high"] < 0.65
    feed = app.json("feed")
    assert (feed["basis"], {row["pattern"]: row["sampleSize"] for row in feed["patterns"]}["rag"]) == ("measured", 400)


def test_a_ticket_is_labelled_whole_and_an_import_can_be_removed(app):
    app.configure(
        rule("desk", service="rag", unit_key="ticket.id") + rule("jobs", service="classifier", unit_key="job.id")
    )
    tickets = [own for n in (41, 42) for own in many(2, [usage() | {"ticket.id": n}], "rag")]
    app.run(tickets, many(1, [usage() | {"job.id": 42}], "classifier"))

    def units():
        return app.rows("select workload, outcome, retries from units order by all")

    assert "1 label (line 3) matched no" in label(app, "Ticket ID;Correct", ["42;no", "43;no"]).text
    wrong = [("desk", "failure", 0), ("desk", "success", 0), ("jobs", "success", 0)]
    assert units() == wrong
    assert "replaced an earlier label" in label(app, "ticket_id,outcome", ["42,pass"]).text
    assert {outcome for _, outcome, _ in units()} == {"success"}
    assert [(own["id"], own["labels"]) for own in app.json("labels", "list", "--json")] == [(1, 2), (2, 1)]
    assert [app("labels", "remove", 2).code for _ in range(2)] == [0, 2]
    assert units() == wrong
    assert "as import 3" in label(app, "unit_key,outcome", ["41,pass"]).text
    app("forget", "--unit", 42, "--yes")
    assert [own["labels"] for own in app.json("labels", "list", "--json")] == [1, 1]


def test_a_key_needs_a_rule_and_a_juror_one_mind(app):
    a = "a" * 32
    rows = [f"{a},,pass,ann", f"{a},,fail,Ann", f"{a},,fail,bo", ",c-1,pass,bo"]
    done = label(app, "trace_id,conversation_id,outcome,juror", rows)
    assert (done.code, "lines 2, 3 conflict" in done.text, "line 5: it names a conversation" in done.text) == (
        3,
        True,
        True,
    )
    assert app.rows("select trace_id, outcome from labels") == [(a, "failure")]


@pytest.mark.xdist_group("rules")
@pytest.mark.parametrize(
    ("votes", "outcome"),
    [
        ([(1, None, "success"), (1, None, "success"), (1, None, "failure")], ["success"]),
        ([(1, "a", "success"), (2, "b", "escalated"), (3, "c", "escalated"), (3, "d", "unknown")], ["escalated"]),
        ([(1, "a", "success"), (2, "b", "failure")], []),
        ([(1, "a", "success"), (2, "a", "failure")], ["failure"]),
        ([(1, None, "unknown")], ["unknown"]),
    ],
)
def test_jurors_vote(on_rows, votes, outcome):
    rows = [{"method": "human", "import_id": n, "juror": who, "outcome": said} for n, who, said in votes]
    assert on_rows("labels/all_labels", "outcome", store_labels=rows) == [(own,) for own in outcome]


@pytest.mark.xdist_group("rules")
def test_only_peoples_labels_on_drawn_traces_are_a_sample(on_rows):
    rows = [
        {"trace_id": uuid(n), "method": method, "import_id": 1, "outcome": "success"}
        for n, method in ((1, "human"), (1, "model jury"), (2, "human"))
    ]
    found = on_rows("labels/all_labels", "method, is_sample", store_labels=rows, store_drawn_traces=[{}])
    assert found == [("human", False), ("human", True), ("model jury", False)]
