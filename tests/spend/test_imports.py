"""Imports of bills: what each replaces, and that none can do lasting harm."""

import gzip
import io
import json

import polars as pl
import pytest
from company import openai_costs
from otlp import END, many, rule, usage
from stored import everything_in

from callshape_pipeline.core.errors import UsageError
from callshape_pipeline.money import steps
from callshape_pipeline.money.bills.read import exports_among, read_bill

PLAIN = "day,provider,model,kind,project,usd,input_tokens,output_tokens\n"
LEDGER = "select kind, sum(effective_usd)::double from ledger group by kind order by kind"


def imported(app, content, *flags):
    return app.json(
        "bills", "import", app.write(content.encode() if isinstance(content, str) else content), "--json", *flags
    )


@pytest.mark.slow
def test_fees_credits_and_a_file_in_cents_leave_usage_and_rates_as_they_were(app):
    app.run(many(4, [usage(500_000, 0, 0)]))
    imported(app, f"{PLAIN}2026-03-29,openai,seats,,,600,,")
    assert app.rows(LEDGER) == [("fee", 600), ("traced", 4)]
    imported(app, f"{PLAIN}2026-03-29,openai,gpt-4.1,,,3.6,2000000,0\n2026-03-29,openai,gpt-4.1,,,-3,,")
    assert app.rows(LEDGER) == [("credit", -3), ("fee", 600), ("traced", 3.6)]

    done = app("bills", "import", app.write(f"{PLAIN}2026-03-29,openai,gpt-4.1,usage,,360,2000000,0".encode()))
    assert "It replaces $3.60 on 1 day of earlier imports, and so adds $356.40" in done.text
    assert "gpt-4.1 at 90.00 times its list price" in done.text
    assert app.rows(LEDGER) == [("credit", -3), ("fee", 600), ("traced", 4), ("untraced", 356)]
    assert [(bill["id"], bill["standing_usd"]) for bill in app.json("bills", "list", "--json")] == [
        (1, 600),
        (2, -3),
        (3, 360),
    ]
    assert (app("bills", "remove", 3, stdin=b"n\n").code, app("bills", "remove", 9).code) == (1, 2)
    app("bills", "remove", 3, "--yes")
    assert app.rows(LEDGER) == [("credit", -3), ("fee", 600), ("traced", 3.6)]
    found = app.json("reconcile", "--json")
    assert (found["billed_usd"], found["credits_usd"], found["overcounted_usd"]) == (600.6, -3, 0)


def test_an_import_that_cannot_be_applied_leaves_nothing(app, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(steps, "update_ledger", lambda job: 1 / 0)
        assert app("bills", "import", app.write(f"{PLAIN}2026-03-29,openai,m,,,5,,".encode())).code == 1
    app.write(f"{PLAIN}2026-03-28,openai,m,,,1,,".encode(), "folder/a.csv")
    app.write(f"{PLAIN}2026-03-27,openai,m,,,2,,".encode(), "folder/b.csv")
    assert app("bills", "import", app.folder / "folder").code == 0
    assert app.one("select sum(usd) from bills") == 3


@pytest.mark.slow
def test_two_names_that_may_be_one_model_are_told_and_the_line_joins_them(app):
    app.run(many(2, [usage(500_000, 0, 0, "helpdesk", **{"gen_ai.provider.name": "openai"})]))
    imported(app, openai_costs({(-2, "gpt-4.1", 0): 1_000_000}))
    [alias] = {row["alias_line"] for row in app.json("reconcile", "--json")["rows"]}
    assert f"[models] {alias}" in app("reconcile").text
    app.configure(f"[models]\n{alias}")
    app.run()
    assert app.rows(LEDGER) == [("traced", 2)]
    app.configure('[models]\nHelpDesk = "gpt-4.1"')
    app.run()
    assert app.rows("select distinct model, price_entry, cost_usd from calls") == [("gpt-4.1", "openai/gpt-4.1", 1)]


def test_a_subscription_keeps_its_list_price_costs_nothing_and_is_on_no_bill(app):
    app.configure(rule("editor", service="editor", billing="subscription"))
    call = [usage(500_000, 0, 0)]
    imported(app, openai_costs({(-2, "gpt-4.1", 0): 500_000}, 0.1))
    app.run(many(1, call) + many(3, call, service="editor"))
    by_workload = (
        "select workload, sum(list_usd)::double, sum(effective_usd)::double from ledger group by all order by all"
    )
    assert app.rows(by_workload) == [("app/handle", 1, 0.9), ("editor", 3, 0)]
    assert app.rows("select distinct cost_usd from units where workload = 'editor'") == [(1,)]


def costs(*items):
    results = [{"amount": {"value": 1}, "quantity": 10, "quantity_unit": "tokens"} | item for item in items]
    return json.dumps({"data": [{"start_time": END, "end_time": END + 86_400, "results": results}]})


@pytest.mark.parametrize(
    ("item", "charge"),
    [
        ({"line_item": "Scale Tier", "model": "gpt-5", "token_type": "input"}, ("Scale Tier", "fee", None, None)),
        (
            {"line_item": "gpt-5, cache writes", "token_type": "input_cache_write_12h"},
            ("gpt-5", "cache_write_1h", 10, None),
        ),
        ({"line_item": "priority | gpt-5 text, cached input"}, ("gpt-5", "cache_read", 10, "priority")),
        ({"line_item": "gpt-image-1 image, output"}, ("gpt-image-1", "other", None, None)),
        ({"line_item": "gpt-5, input", "amount": {"value": -1}}, ("gpt-5", "credit", None, None)),
    ],
)
def test_openais_line_items(app, item, charge):
    [(model, kind, tokens, _, _, tier, *_)] = [line.charge for line in read_bill(app.write(costs(item).encode())).lines]
    assert (model, kind, tokens, tier) == charge


def test_pages_that_overlap_are_not_added_together(app):
    early, late = (costs({"line_item": "m, input", "amount": {"value": usd}}) for usd in (9, 10))
    assert [line.charge.usd for line in read_bill(app.write(f"{early}\n{late}".encode())).lines] == [10]
    with pytest.raises(UsageError, match="twice, in buckets of two sizes"):
        read_bill(app.write(f"{early}\n{late.replace(str(END + 86_400), str(END + 3600))}".encode()))
    row = {"starting_at": "2026-03-01T00:00:00Z", "ending_at": "2026-03-02T00:00:00Z", "cost": {"amount": "1"}}
    with pytest.raises(UsageError, match="Import all its pages in one command"):
        read_bill(app.write(json.dumps({"data": [row], "has_more": True}).encode()))


def test_openrouters_estimate_of_another_providers_charge_is_not_added(app):
    text = "created_at,cost_total,byok_usage_inference,model_permaslug\n2026-03-01,0.05,1.00,openai/gpt-5"
    assert [(line.charge.item, float(line.charge.usd)) for line in read_bill(app.write(text.encode())).lines] == [
        ("fee", 0.05)
    ]


def focus_row(usd, service, **more):
    period = {"ChargePeriodStart": "2026-03-29T00:00:00Z", "ChargePeriodEnd": "2026-03-30T00:00:00Z"}
    names = {"ProviderName": "AWS", "ServiceName": service, "ServiceCategory": "AI and Machine Learning", "SkuId": "x"}
    return (
        period
        | names
        | {"BilledCost": usd, "BillingCurrency": "USD", "ChargeCategory": "Usage", "PrincipalId": "ada@example.com"}
        | more
    )


DETAILS = json.dumps({"ModelId": "nova-9", "TokenDirection": "Input", "TokenCacheAction": "Read"})
FOCUS = pl.DataFrame(
    [
        focus_row(1.5, "Amazon Bedrock", SkuPriceDetails=DETAILS, ConsumedQuantity=2.5, ConsumedUnit="1K Tokens"),
        focus_row(2.25, "Claude Haiku 4.5 (Amazon Bedrock Edition)", ServiceCategory="Other"),
        focus_row(4.0, "Amazon Bedrock", SkuId="USE1-Llama-input", ChargePeriodStart="2026-03-28T00:00:00Z"),
        focus_row(8.0, "Amazon Bedrock", ChargeDescription="Reserved TPM"),
        focus_row(-1.0, "Amazon Bedrock", ChargeCategory="Credit"),
        focus_row(500.0, "Amazon EC2", ServiceCategory="Compute"),
    ]
)


def saved(form):
    if form == "parquet":
        FOCUS.with_columns(pl.col("^ChargePeriod.*$").str.to_datetime(time_zone="UTC")).write_parquet(
            file := io.BytesIO()
        )
        return file.getvalue()
    if form == "spreadsheet":
        return ("March\n\n" + FOCUS.rename(str.lower).write_csv(separator=";", decimal_comma=True)).encode("utf-16")
    text = FOCUS.write_csv(null_value="NULL").encode()
    return gzip.compress(text) if form == "gzip" else text


@pytest.mark.parametrize("form", ["csv", "gzip", "parquet", "spreadsheet"])
def test_a_focus_file_gives_its_ai_rows(app, form):
    bill = read_bill(app.write(saved(form)))
    assert sorted((float(c.usd), c.model or "", c.item, c.tokens) for c in (line.charge for line in bill.lines)) == [
        (-1, "Amazon Bedrock", "credit", None),
        (1.5, "nova-9", "cache_read", 2500),
        *[(2, "", "other", None)] * 2,
        (2.25, "Claude Haiku 4.5", "other", None),
        (8, "Reserved TPM", "fee", None),
    ]
    assert bill.notes[0].startswith(
        "Passed over 1 row of other services" + ("" if form == "spreadsheet" else ", of $500")
    )


def test_an_exports_numbered_files_are_one_import_and_models_names_its_rows(app):
    parts = [
        app.write(FOCUS[rows].write_csv().encode(), f"aws/export-0000{n}.csv") for n, rows in enumerate([[0, 1], [2]])
    ]
    assert exports_among([*parts, app.write(saved("csv"), "aws/export-2026-03-30.csv")])[0] == parts
    app.configure('[models]\n"*-llama-*" = "llama-4"')
    app("bills", "import", *parts)
    by_model = "select provider, model, sum(usd) from bills group by all order by all"
    assert app.rows(by_model) == [("aws", "Claude Haiku 4.5", 2.25), ("aws", "llama-4", 4), ("aws", "nova-9", 1.5)]
    assert "ada@example.com" not in everything_in(app.home)


def test_a_spreadsheets_error_in_a_focus_file_is_no_comment(app):
    text = FOCUS.select("BilledCost", pl.exclude("BilledCost")).write_csv().replace("\n1.5,", "\n#DIV/0!,")
    with pytest.raises(UsageError, match="'#DIV/0!' is not a number"):
        read_bill(app.write(text.encode()))
