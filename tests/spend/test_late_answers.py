"""What is said of a month after it was closed, and to those who see only their own part."""

import html
import re
from datetime import UTC, datetime, timedelta

import pytest
from otlp import DAY, many, usage

from callshape_flows import amend
from callshape_pipeline.calibrate.window import Window
from callshape_pipeline.money.spend.kept_changes import Kept
from callshape_schemas.money.spend import SpendChange
from callshape_schemas.table import WorkloadChange

CONFIG = '[dimensions]\nteam = "team"\n[[budgets]]\nname = "each team"\nmonthly_usd = 500\neach = "team"\n'
MARCH, APRIL = (datetime(2026, number, 10, tzinfo=UTC) for number in (3, 4))


def spent(team, usd, at):
    call = usage(500_000, 0, 0) | {"gen_ai.provider.name": "openai"}
    return many(usd, [call], "rag", at=at.timestamp(), resource={"team": team})


def test_a_month_that_is_closed_before_its_bill(app, monkeypatch):
    app.configure(CONFIG)
    traces = spent("care", 3, MARCH) + spent("data", 7, MARCH) + spent("care", 5, APRIL) + spent("data", 40, APRIL)
    app.run(traces, as_of=(APRIL + timedelta(days=1)).isoformat())
    close = ("statement", "--month", "2026-03", "--close", "--yes")
    with monkeypatch.context() as killed:
        killed.setattr(amend, "finish", lambda *_: 1 / 0)
        assert app(*close).code == 1
    assert not app.json("statement", "--month", "2026-03", "--json")["is_closed"]
    assert [app(*close).code for _ in range(2)] == [0, 2]
    closed = app("statement", "--month", "2026-03").text

    bill = "day,provider,model,usd\n2026-03-10,openai,gpt-4.1,12\n2026-03-10,openai,seats,0.04"
    app("bills", "import", app.write(bill.encode()))
    assert app("statement", "--month", "2026-03").text == closed
    assert "No whole bill of openai covers 10 March" in closed
    april = app("statement", "--month", "2026-04").text
    assert "($12.04 is for closed months, and its own bill is to come), and $45.00 traced but not billed" in april
    assert sum(
        row["usd"] for row in app.json("statement", "--month", "2026-04", "--json")["previous_rows"]
    ) == pytest.approx(12.04)
    billed, traced, *gaps = map(float, re.findall(r"\$([\d.]*\d)", app("reconcile").text.partition("No bill")[0]))
    assert billed - traced == pytest.approx(sum(gaps))

    app("report", "--where", "team=care", "--out", app.folder / "care.html")
    page = " ".join(html.unescape(re.sub(r"<[^>]*>", " ", (app.folder / "care.html").read_text())).split())
    assert "Budget each team for team care is within April's $500: $5.00 so far" in page
    assert "$3.00 is traced, and was on no bill" in page
    assert "cost per outcome" not in page.lower()


@pytest.mark.parametrize(("billed", "unbilled_day"), [(0.8, 0.8), (1.1, 1)])
def test_a_discount_holds_on_unbilled_days_and_a_premium_only_in_the_forecast(app, billed, unbilled_day):
    traces = [own for ago in range(1, 11) for own in spent("care", 1, APRIL - timedelta(days=ago))]
    rows = [f"2026-04-0{day},openai,gpt-4.1,{billed},500000" for day in range(1, 5)]
    app("bills", "import", app.write("\n".join(["day,provider,model,usd,input_tokens", *rows]).encode()))
    app.run(traces, as_of=APRIL.isoformat())
    assert app.one("select sum(usd) from daily_spend where day = '2026-04-09'") == pytest.approx(unbilled_day)
    assert app.json("spend", "--json")["forecast"]["value"] == pytest.approx(30 * billed, rel=0.02)


def test_a_tier_that_had_no_price_yet_is_refused(app):
    at = datetime(2025, 5, 1, tzinfo=UTC).timestamp()
    app.run(many(30, [usage()], "rag", at=at - DAY), as_of="2025-05-01T00:00:00Z")
    done = app("estimate", "--pattern", "rag", "--tier", "batch")
    assert (done.code, "no known price for the tier 'batch' on 2025-05-01" in done.text) == (2, True)


def test_cached_audio_has_its_own_rate(app):
    counts = {"gen_ai.usage.audio.input_tokens": 6000, "gen_ai.usage.audio.cache_read.input_tokens": 3000}
    app.run(many(1, [usage(10_000, 4000, 0, "gemini-2.5-flash") | counts]))
    usd = (3000 * 0.3 + 1000 * 0.03 + 3000 * 1 + 3000 * 0.1) / 1e6
    assert app.rows("select cost_usd::double, unpriced_charge from calls") == [(pytest.approx(usd), None)]


def test_a_search_that_misses_a_settled_step_does_not_blur_the_next():
    def day(number):
        return APRIL + timedelta(days=number)

    broke = SpendChange(workload="a", cause="cache", since=day(-29).date(), changed_at=day(-29), before=0.9, after=0)
    mended = WorkloadChange(since=day(-20), cause="cache", before=0.37, after=0.9)
    steps = Kept([broke], day(-21)).steps({"a": [mended]}, Window("o", APRIL, 30))
    assert [(step.before, step.after) for step in steps["a"]] == [(0.9, 0), (0, 0.9)]
