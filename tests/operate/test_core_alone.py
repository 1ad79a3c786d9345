"""Money is a layer: its failure holds no table back, and it rests while its inputs do."""

import json

import pytest
from otlp import id_of, many, rule, trace, usage
from processes import webhook

from callshape_pipeline.money import ledger, steps
from callshape_pipeline.money.spend import outlook, stored


def planted(*args, **more):
    raise RuntimeError("planted")


def count_calls(patch, module, name):
    calls, real = [], getattr(module, name)
    patch.setattr(module, name, lambda *args, **more: calls.append(1) or real(*args, **more))
    return calls


def test_a_failure_in_money_is_told_and_holds_no_table_back(app, monkeypatch):
    with webhook() as (url, events), monkeypatch.context() as patch:
        app.configure(f'[schedule]\nwebhook = "{url}"\nevents = ["failure"]')
        patch.setattr(steps, "build_ledger", planted)
        patch.setattr(steps, "supply_rates", planted)
        done = app.attempt(many(30, [usage()], "rag"))
        assert (done.code, "planted" in done.err, "Measured: rag" in done.text) == (3, True, True)
        assert ["planted" in event["text"] for event in events] == [True]
        assert app.json("feed")["version"] == 1
        assert app("ingest", app.write(many(1, [usage()], "rag")), "--no-prefect").code == 3
    assert app.one("select count(*) from units") == 31
    assert (app("spend").code, "planted" in app("spend").err) == (1, True)
    assert app("report", "--out", app.folder / "page.html").code == 0
    assert "planted" in (app.folder / "page.html").read_text()

    app.configure("")
    app.run()
    assert (app.json("spend", "--json")["calls"], app("spend").err) == (31, "")

    monkeypatch.setattr(outlook, "find_savings", planted)
    assert app.attempt(many(1, [usage()], "rag")).code == 3
    assert (app.json("show", "--json")["version"], "out of date" in app("savings").err) == (3, True)


@pytest.mark.slow
def test_money_works_only_when_its_inputs_have_changed(app, monkeypatch):
    app.run(many(3, [usage()], "rag"))
    made, built = count_calls(monkeypatch, stored, "make_outlook"), count_calls(monkeypatch, ledger, "Build")

    def snapshot():
        return int(json.loads((app.home / "current.json").read_text())["snapshot"][:8])

    before = snapshot()
    app.run()
    assert (made, built, snapshot()) == ([], [], before + 1)
    app.configure('[[budgets]]\nname = "all"\nmonthly_usd = 1')
    app.run()
    assert (made, built, len(app.json("spend", "--json")["budgets"])) == ([1], [], 1)
    assert app("ingest", app.write(many(1, [usage()], "rag")), "--no-prefect").code == 0
    assert (made, built) == ([1, 1], [1])
    app.run(as_of="2026-07-01T00:10:00Z")
    app.run(as_of="2026-07-01T00:20:00Z")
    assert app.json("spend", "--json")["as_of"] == "2026-07-01T00:20:00Z"


def test_a_change_in_workloads_rows_alone_is_published(app):
    first, second = (trace([usage()], "rag", service=name) for name in "ab")
    app("ingest", "--no-prefect", app.write([first, second]))
    tables = []
    for failed, passed in ((first, second), (second, first)):
        app("labels", "import", app.write(f"trace_id,outcome\n{id_of(failed)},fail\n{id_of(passed)},pass".encode()))
        tables.append((app.run(), app.table["version"]))
    assert tables == [(tables[0][0], 1), (tables[0][0], 2)]


def test_what_is_forgotten_leaves_moneys_results_even_if_money_fails(app, monkeypatch):
    app.configure(rule("w", service="app", max_turns=2))
    app.run([loop := trace([usage()] * 3)])
    assert app.json("changes", "--json")[0]["trace_id"] == id_of(loop)
    monkeypatch.setattr(outlook, "find_savings", planted)
    assert "planted" in app("forget", "--trace", id_of(loop), "--yes").err
    assert id_of(loop) not in str(app.sql("from store.outlooks"))


def test_a_bills_doubt_lasts_as_long_as_the_bill(app):
    def flags():
        return app.run()["rag"]["cost_per_outcome_usd"]["flags"]

    bill = b"day,provider,model,usd,input_tokens,output_tokens\n2026-03-29,openai,gpt-4.1,0.042,15000,1500"
    app("ingest", "--no-prefect", app.write(many(30, [usage()], "rag")))
    app("bills", "import", app.write(bill))
    assert "contradicted" in flags()
    app("bills", "remove", 1, "--yes")
    assert "contradicted" not in flags()


@pytest.mark.parametrize("encoding", ["cp1252", "shift_jis"])
def test_text_in_a_code_page_is_refused_and_never_guessed_at(app, encoding):
    name = {"cp1252": "ÉÈÀ", "shift_jis": "日本語"}[encoding]
    app.write(f'\n[[workloads]]\nname = "{name}"\n'.encode(encoding), "callshape.toml")
    done = app.attempt()
    assert (done.code, "callshape.toml, line 3: this is not UTF-8" in done.text) == (2, True)
