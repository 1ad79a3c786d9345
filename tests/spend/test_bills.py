"""Bills are read as providers and people write them, and are set beside the traces."""

from collections import Counter
from pathlib import Path

import pytest
from company import RATES, company, dollars, openai_costs
from otlp import CAPTURES, many, usage

from callshape_pipeline.core.errors import UsageError
from callshape_pipeline.money.bills.read import read_bill

BILLS = Path(__file__).parent.parent / "bills"
COST = "cost_per_outcome_usd"
OPENROUTER = "created_at,cost_total,cost_cache,tokens_prompt,tokens_cached,tokens_completion,model_permaslug,user\n"


def totals(path):
    charges = [line.charge for line in read_bill(path).lines]
    return float(sum(c.usd or 0 for c in charges)), sum(c.tokens or 0 for c in charges)


@pytest.mark.parametrize(
    ("name", "usd", "tokens"),
    [
        ("openai_cost.csv", 0.2306232, 113_227),
        ("openai_costs.json", 0.2306232, 113_227),
        ("openai_usage.csv", 0, 113_227),
        ("openai_usage.json", 0, 113_227),
        ("anthropic_costs.json", 1.96752615, 0),  # written in cents
        ("anthropic_cost.csv", 1.96, 0),
        ("anthropic_usage.json", 0, 1_469_215),
        ("anthropic_tokens.csv", 0, 1_469_215),
    ],
)
def test_providers_exports_give_their_totals(name, usd, tokens):
    assert totals(BILLS / name) == (pytest.approx(usd), tokens)


@pytest.mark.parametrize(
    "text",
    [
        "day,model,usd\n2026-06-13,m,1234.5\n",
        "June\n\nDate;Model;Cost (USD)\n13.06.2026;m;1.234,50\n;;\nTotal;;1.234,50\n",
        'Day\tModel\tDollars\r\n6/13/2026\tm\t"$1,300.00"\r\n13 June 2026\tm\t($65.50)\r\n',
    ],
)
def test_a_plain_bill_reads_the_same_however_it_is_saved(app, text):
    path = app.write(text.encode("utf-16"))
    assert totals(path) == (1234.5, 0)
    assert {line.start_ns for line in read_bill(path).lines} == {1_781_308_800 * 10**9}


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("day,model,amount\n2026-06-13,m,5", "its columns are day, model, amount"),
        ("day,model,cost (cents)\n2026-06-13,m,5", "its columns are day, model, cost (cents)"),
        ("day,model,cost (€)\n2026-06-13,m,5", "its columns are day, model, cost (€)"),
        ("day,model,cost,currency\n2026-06-13,m,5,EUR", "line 2: the currency is EUR"),
        ("day,model,cost\n2026-06-13,m,£5", "line 2: the currency is £"),
        ("day,model,usd\n03/06/2026,m,5", "could have its day or its month first"),
        ("day;model;usd\n2026-06-13;m;1.234", "could have a decimal or a thousands mark"),
        ("day,model,usd\n2026-06,m,5", "is not a date"),
        ("day,model,usd\n9999999999,m,5", "is not a date"),
        ("day,model,usd\n0000000001,m,5", "is not a date"),
        ('day,model,usd,input_tokens\n2026-06-13,m,5.5,"1,000,000,000,000,000,000,000"', "line 2: the count"),
        ("day,model,usd\n2026-06-13,m,1,234.50", "its cells do not fit the headings"),
        ("day,model,usd\n2026-06-13,m,", "it has no amount"),
        ("start_time,end_time,amount_value\n1780272000,1782864000,5", "Export the bill by day"),
        ('{"data": [{"start_time": 1, "results": [{"object": "organization.usage.images.result"}]}]}', "usage.images"),
        ('{"data": [{"start_time": 1', "line 1: the JSON is cut short"),
    ],
)
def test_what_could_be_misread_is_refused(app, text, cause):
    with pytest.raises(UsageError) as refusal:
        read_bill(app.write(text.encode()))
    assert cause in str(refusal.value)


@pytest.mark.slow
def test_billed_rates_make_a_cost_measured_until_a_bill_contradicts_it(app):
    def cost():
        app.run()
        return next(row for row in app.table["workloads"] if row["name"] == "support/handle")["figures"][COST]

    requests, tokens = company(range(-4, 0))
    app.configure('[[bills]]\npath = "bills"')
    app.run(requests)
    listed = app.table["workloads"][0]["figures"][COST]
    app.write(openai_costs(tokens + Counter({(-2, "gpt-4o", 0): 1_000_000}), 0.2), "bills/a.csv")
    billed, found = cost(), app.json("reconcile", "--json")
    assert (listed["basis"], billed["basis"], billed["value"]) == (
        "calibrated",
        "measured",
        pytest.approx(0.8 * listed["value"]),
    )
    gaps = [found[f"{name}_usd"] for name in ("traced", "untraced", "overcounted")]
    assert gaps == pytest.approx([0.8 * dollars(tokens), 2, 0], abs=1e-6)
    assert "no trace has this model" in app("reconcile").text
    assert app.json("spend", "--json")["basis"] == "measured"
    assert app.json("changes", "--json") == []
    ci = app.write(requests)
    assert app("check", ci, "--workload", "support/handle", "--max-increase", f"{COST}=0.15").code == 0

    app.write(openai_costs({key: count // 2 for key, count in tokens.items()}, 0.2), "bills/b.csv")
    assert (cost()["basis"], cost()["flags"]) == ("calibrated", ["contradicted"])
    assert app.json("reconcile", "--json")["overcounted_usd"] == pytest.approx(0.4 * dollars(tokens), rel=1e-3)
    assert app.json("spend", "--json")["basis"] == "calibrated"
    app.write(b"a,b,c\n1,2,3", "bills/c.csv")
    assert app.attempt().code == 3


@pytest.mark.slow
def test_days_that_the_traces_cover_in_part_are_no_gaps(app):
    requests, tokens = company(range(-4, 0))
    app("bills", "import", app.write(openai_costs(tokens)))
    app.run([*requests[40:50], *requests[60:]])
    found = app.json("reconcile", "--json")
    assert found["untraced_usd"] == pytest.approx(0, abs=1e-6)
    assert {row["day"] for row in found["rows"] if row["is_partial"]} == {"2026-03-27", "2026-03-28"}
    assert found["partial_days_usd"] == pytest.approx(found["billed_usd"] - found["traced_usd"])


@pytest.mark.slow
def test_display_names_and_fees_are_reconciled(app):
    app("bills", "import", BILLS / "anthropic_cost.csv", BILLS / "anthropic_tokens.csv")
    app.run(CAPTURES / "openinference-anthropic/traces.pb.gz", as_of="latest")
    gaps = {row["model"]: round(row["untraced_usd"], 2) for row in app.json("reconcile", "--json")["rows"]}
    assert sorted(gaps.values()) == [0, 0.05, 0.26]
    assert gaps["(fees)"] == 0.05


@pytest.mark.slow
def test_a_call_is_on_the_bill_of_whoever_sold_it(app):
    routed = usage(100_000, 0, 0, "anthropic/claude-haiku-4.5", **{"gen_ai.provider.name": "openai"})
    on_azure = usage(100_000, 0, 0, **{"gen_ai.provider.name": "azure.ai.openai"})
    activity = OPENROUTER + "2026-03-29 10:00:00,0.18,-0.5,200000,0,0,anthropic/claude-4.5-haiku-20251001,Ada"
    app("bills", "import", app.write(activity.encode()), app.write(openai_costs({(-2, "gpt-4.1", 0): 100_000}, 0.5)))
    app.run(many(1, [routed, on_azure]))
    assert app.rows("select cost_source, cost_usd from calls order by model") == [("billed rate", 0.09), ("list", 0.2)]


PLAIN = "day,model,usd,input_tokens,output_tokens\n"
ALL_COSTS = "select model, input_tokens, cost_source, round(cost_usd, 6) from calls group by all order by all"


@pytest.mark.slow
def test_a_sum_that_hides_cache_hits_gives_no_rate(app):
    calls = [usage(100_000, 80_000, 0), usage(100_000, 0, 0, "gpt-4.1-mini")]
    app("bills", "import", app.write(f"{PLAIN}2026-03-29,gpt-4.1,0.08,100000,0\n".encode()))
    app("bills", "import", app.write(f"{PLAIN}2026-03-29,gpt-4.1-mini,0.03,100000,0\n".encode()))
    app.run(many(1, calls))
    assert app.rows(ALL_COSTS) == [("gpt-4.1", 100_000, "list", 0.08), ("gpt-4.1-mini", 100_000, "billed rate", 0.03)]


@pytest.mark.parametrize(("short_calls", "source"), [(3, "list"), (80, "billed rate")])
def test_an_amount_for_long_and_short_prompts_is_no_rate_for_the_few(app, short_calls, source):
    short, long = (usage(size, 0, 0, "gemini-2.5-pro") for size in (200_000, 300_000))
    usd, tokens = 0.25 * short_calls + 0.75, 200_000 * short_calls + 300_000
    app("bills", "import", app.write(f"{PLAIN}2026-03-29,gemini-2.5-pro,{usd},{tokens},0\n".encode()))
    app.run([*many(short_calls, [short]), *many(1, [long])])
    assert [row[2:] for row in app.rows(ALL_COSTS)] == [(source, pytest.approx(0.25, rel=0.02)), ("list", 0.75)]


@pytest.mark.slow
def test_an_amount_that_includes_a_tier_without_naming_it_gives_no_rate(app):
    flex = usage(100_000, 0, 0, "o3", **{"openai.response.service_tier": "flex"})
    app("bills", "import", app.write(f"{PLAIN}2026-03-29,o3,0.3,200000,0\n".encode()))
    app.run([*many(1, [usage(100_000, 0, 0, "o3")]), *many(1, [flex])])
    assert app.rows("select cost_source from calls") == [("list",), ("list",)]


@pytest.mark.slow
def test_each_dated_version_of_a_model_has_its_own_rate(app):
    lines = "2026-03-29,gpt-4o-2024-05-13,4.5,1000000,0\n2026-03-29,gpt-4o-2024-08-06,0.2,100000,0\n"
    app("bills", "import", app.write((PLAIN + lines).encode()))
    app.run(many(1, [usage(100_000, 0, 0, "gpt-4o-2024-08-06")]))
    assert app.rows(ALL_COSTS) == [("gpt-4o-2024-08-06", 100_000, "billed rate", 0.2)]


@pytest.mark.slow
def test_a_bill_without_a_provider_is_not_added_to_that_providers_own(app):
    requests, tokens = company(range(-4, 0))
    days = {day: Counter({key: n for key, n in tokens.items() if key[0] == day}) for day in range(-4, 0)}
    lines = [f"2026-03-{31 + day},{model},{dollars(days[day], model)}" for day in (-4, -3) for model in RATES]
    app("bills", "import", app.write("\n".join(["day,model,usd", *lines, "2026-03-28,mistral-large,7"]).encode()))
    app("bills", "import", app.write(openai_costs(tokens - days[-4])))
    app.run(requests)
    found = app.json("reconcile", "--json")
    totals = [found[f"{name}_usd"] for name in ("billed", "untraced", "overcounted")]
    assert totals == pytest.approx([dollars(tokens) + 7, 7, 0], abs=1e-6)


@pytest.mark.parametrize(("tokens", "usd"), [(1_000_000, 3), (2_000_000, 4)])
def test_a_sum_without_a_tier_is_a_tiers_rate_only_if_it_is_for_just_those_tokens(app, tokens, usd):
    app.configure('[[prices]]\nmodel = "own"\ninput = 4.0\noutput = 0.0')
    app(
        "bills", "import", app.write(f"day,model,usd,input_tokens\n2026-03-29,own,{3 * tokens / 1e6},{tokens}".encode())
    )
    app.run(many(2, [usage(500_000, 0, 0, "own", **{"openai.response.service_tier": "priority"})]))
    assert app.json("spend", "--json")["total_usd"] == pytest.approx(usd)
