"""A month's statement sums to its bills, has owners, and stays put once it is closed."""

import csv
import io
import random
from collections import Counter
from datetime import date
from decimal import Decimal

import pytest
from otlp import DAY, END, id_of, many, usage
from stored import change_store, everything_in, restored

from callshape_pipeline.money.spend.statement import statement

MARCH, APRIL, MAY = (date(2026, month, 1) for month in (3, 4, 5))
TO_CENTS = "money/statements/closed_months money/statements/adjustments money/statements/open_lines"
CONFIG = """
[dimensions]
team = "team"
customer = "customer"
[[owners]]
where = { project = "p-growth" }
set = { team = "growth" }
[[owners]]
where = { model = "SEAT*" }
set = { team = "=tools" }
"""
BILL = """day,provider,model,kind,project,usd,input_tokens,output_tokens
2026-03-29,openai,gpt-4.1,usage,p-care,3.6,2000000,0
2026-03-29,openai,gpt-4.1,usage,p-growth,9,5000000,0
2026-03-29,openai,gpt-4o,usage,p-lab,5,,
2026-03-31,openai,seats,fee,,60,,
2026-03-31,openai,goodwill,credit,,5,,
"""
IN_MARCH = {
    ("(unallocated)", "untraced"): 5,
    ("(unallocated)", "credit"): -5,
    ("=tools", "fee"): 60,
    ("care", "traced"): 3.6,
    ("growth", "traced"): 1.8,
    ("growth", "untraced"): 7.2,
}


def random_lines(rng, month=MARCH):
    keys = {(rng.choice("ab"), rng.choice("xyz"), rng.randrange(20), rng.choice(["traced", "fee"])) for _ in range(80)}
    return [
        {"month": month, "is_billed": True, "provider": provider, "kind": kind, "workload": f"w{number % 3}"}
        | {
            "dimensions": f'{{"customer":"{number}","team":"{team}"}}',
            "exact_usd": Decimal(rng.randrange(-9999, 99_999)) / 10**4,
        }
        for provider, team, number, kind in sorted(keys)
    ]


def cents_of(lines):
    sums = Counter()
    for line in lines:
        sums[line["provider"]] += line["exact_usd"]
    return sum(round(usd + Decimal("1e-9"), 2) for usd in sums.values())


@pytest.mark.parametrize("seed", range(4))
def test_every_split_sums_to_the_same_cents(on_rows, with_rows, seed):
    lines = random_lines(random.Random(seed))
    columns = ["month", "for_month", "is_billed", "provider", "kind", "workload", "dimensions", "usd"]
    found = [
        dict(zip(columns, row, strict=True))
        for row in on_rows("money/statements/open_lines", ", ".join(columns), month_lines=lines)
    ]
    with with_rows(statement_lines=found) as db:
        for by in ([], ["team"], ["customer", "provider"], ["workload", "model"]):
            own = statement(db, "o", MARCH, by)
            assert own.total_usd == float(cents_of(lines)) == pytest.approx(sum(row.usd for row in own.rows), abs=1e-9)
        of_x = sum(row.usd for row in statement(db, "o", MARCH, ["team"]).rows if row.keys["team"] == "x")
    assert of_x == pytest.approx(
        float(sum(line["exact_usd"] for line in lines if '"x"' in line["dimensions"])), abs=0.02
    )


@pytest.mark.parametrize("seed", range(4))
def test_closed_months_and_their_adjustments_equal_the_ledger(on_rows, seed):
    rng, closed, closings = random.Random(seed), [], []
    columns = ["month", "for_month", "is_billed", "provider", "kind", "workload", "dimensions", "exact_usd", "usd"]
    for month in (MARCH, APRIL, MAY):  # March changes, and the next month is closed with its adjustments
        ledger = random_lines(rng)
        given = {
            "store_closed_lines": closed,
            "store_closings": closings,
            "dimensions": [{"name": "customer"}, {"name": "team"}],
        }
        found = [
            dict(zip(columns, row, strict=True))
            for row in on_rows(TO_CENTS, ", ".join(columns), month_lines=ledger, **given)
        ]
        assert {line["month"] for line in found} == {month}
        closed, closings = closed + found, [*closings, {"month": month, "closed_at": month, "total_usd": 0}]
        assert sum(line["usd"] for line in closed) == cents_of(ledger)
        by_customer = Counter()
        for sign, lines in ((1, closed), (-1, ledger)):
            for line in lines:
                by_customer[line["dimensions"]] += sign * line["exact_usd"]
        assert not any(by_customer.values())


def calls(number, team, **options):
    return many(number, [usage(500_000, 0, 0)], root={"team": team, "customer": "Initech"}, **options)


def rows(app, month, part="rows", *flags):
    found = app.json("statement", "--month", month, "--json", *flags)
    return {(row["keys"]["team"], row["kind"]): row["usd"] for row in found[part]}


def billed_march(app):
    app.configure(CONFIG)
    app.run(calls(4, "care") + calls(2, "growth") + calls(3, "care", at=END - 5 * DAY))
    app("bills", "import", app.write(BILL.encode()))
    return app


@pytest.mark.slow
def test_a_statement_in_each_form(app, new_app):
    billed_march(app)
    assert (rows(app, "2026-03"), rows(app, "2026-03", "unbilled_rows")) == (IN_MARCH, {("care", "traced"): 3})
    assert rows(app, "2026-04", "previous_rows") == IN_MARCH
    text = app("statement", "--month", "2026-03").text
    assert "March 2026 (open): $72.60 billed, and $3.00 traced but not billed" in text
    assert "No whole bill of openai covers 26 March" in text
    assert 'where = { project = "p-lab" }' in text
    assert "2026-03,'=tools,fee,60.0,0.0" in app("statement", "--month", "2026-03", "--format", "csv").out
    assert app.rows("select sum(usd), sum(unbilled_usd) from statements") == [(72.6, 3)]
    focus = app("statement", "--month", "2026-03", "--format", "focus").out
    assert {row["Tags"] for row in csv.DictReader(io.StringIO(focus)) if row["ChargeCategory"] == "Purchase"} == {
        '{"team":"=tools"}'
    }
    other = new_app()
    assert other.json("bills", "import", other.write(focus.encode()), "--json")[0]["usd"] == pytest.approx(72.6)


@pytest.mark.slow
def test_files_and_closing_warn_of_what_the_rows_cannot_show(app):
    app.configure(CONFIG)
    app.run(calls(4, "care") + many(3, [usage(model="our-own")], root={"team": "lab"}, at=END - 5 * DAY))
    app("bills", "import", app.write(b"day,provider,model,usd\n2026-03-29,openai,gpt-4.1,3"))
    said = [app("statement", "--month", month).text for month in ("2026-03", "2026-05")]
    assert ["The bills begin on 29 March" in text for text in said] == [True, False]
    for form in ("csv", "focus"):
        assert "with 3 calls of unknown cost" in app("statement", "--month", "2026-03", "--format", form).err
    assert (
        "Its traces show $1.00 more than its bills" in app("statement", "--month", "2026-03", "--close", "--yes").text
    )


@pytest.mark.slow
def test_a_closed_month_stays_put_and_can_be_reopened(app):
    close = ["statement", "--month", "2026-03", "--close"]
    declined = billed_march(app)(*close, stdin=b"n\n")
    assert (declined.code, "$72.60" in declined.err, "No whole bill" in declined.err) == (1, True, True)
    assert (app(*close, stdin=b"y\n").code, app(*close, "--yes").code) == (0, 2)
    assert "is not over yet" in app("statement", "--month", "2200-01", "--close", "--yes").text

    app.run(calls(1, "growth"))
    assert "March 2026 is closed" in app.said
    app("bills", "import", app.write(b"day,provider,model,kind,usd\n2026-03-15,openai,support,fee,25"))
    change_store(app, "update store.spans set arrived_at = '2020-01-01'")
    app.run()
    app.run()
    assert ("is closed" in app.said, app.one("select count(*) from traces")) == (False, 0)
    assert (rows(app, "2026-03"), rows(app, "2026-04")) == (IN_MARCH, {("(unallocated)", "adjustment"): 25})
    by_customer = app.rows(
        "select dimensions['customer'], sum(usd) from statements where month = '2026-04-01' group by all order by all"
    )
    assert by_customer == [("Initech", 0.9), (None, 24.1)]

    app("statement", "--month", "2026-04", "--close", "--yes")
    assert "Reopen that month first" in app("statement", "--month", "2026-03", "--reopen", "--yes").text
    for month in ("2026-04", "2026-03"):
        rows(app, month, "rows", "--reopen", "--reason", "too soon", "--yes")
    assert (rows(app, "2026-03")["(unallocated)", "fee"], rows(app, "2026-04")) == (25, {})
    assert app.rows("select total_usd, reason from closings order by month") == [(72.6, "too soon"), (25, "too soon")]


@pytest.mark.slow
def test_a_closed_month_outlasts_new_rules_forgetting_and_a_restore_and_goes_with_its_org(app, new_app):
    billed_march(app).run(extra := calls(1, "care", at=END - 9 * DAY))
    app("statement", "--month", "2026-03", "--close", "--yes")
    app("forget", "--trace", id_of(extra[0]), "--yes")
    assert id_of(extra[0]) not in everything_in(app.home).replace("-", "")
    assert rows(app, "2026-04", "unbilled_rows") == {("care", "adjustment"): -1}
    app.configure(CONFIG + '[[workloads]]\nname = "all"\n[[prices]]\nmodel = "*"\ndiscount = 0.5')
    app.run()
    assert rows(app, "2026-03") == rows(restored(app, new_app), "2026-03") == IN_MARCH
    app("forget", "--org", "default", "--yes")
    assert "Initech" not in everything_in(app.home)


def test_a_month_that_changed_since_it_was_shown_is_not_closed(app, monkeypatch):
    def import_meanwhile(*_, **__):
        app("bills", "import", app.write(b"day,provider,model,usd\n2026-03-02,openai,seats,5"))

    app("bills", "import", app.write(b"day,provider,model,usd\n2026-03-01,openai,seats,600"))
    app.run()
    monkeypatch.setattr("click.confirm", import_meanwhile)
    assert "has changed since it was shown" in app("statement", "--month", "2026-03", "--close").text
    assert app.one("select count(*) from closings") == 0
