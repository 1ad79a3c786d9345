"""The forecast in ordinary months, of the whole bill, and of a workload that does not exist yet."""

import math
from datetime import UTC, date, datetime, timedelta
from random import Random

import numpy as np
import pytest
from company import CONFIG, company
from otlp import many, trace, usage

from callshape_pipeline.calibrate.window import Window
from callshape_pipeline.core.clock import DAY_NS, day_of, nanoseconds
from callshape_pipeline.money.incidents.find import find_incidents
from callshape_pipeline.money.spend.bill_forecast import bill_forecast
from callshape_pipeline.money.spend.changes import beyond_steps
from callshape_pipeline.money.spend.daily import load_daily
from callshape_pipeline.money.spend.outlook import make_outlook
from callshape_pipeline.money.spend.stored import keep_predictions
from callshape_pipeline.money.spend.weekly_walk import fit_walk, steady_growth
from callshape_pipeline.money.wording.money import change_sentence
from callshape_pipeline.stats.intervals import ratio_interval
from callshape_schemas.config import Config
from callshape_schemas.money.spend import SpendChange
from callshape_schemas.table import WorkloadChange

AS_OF = datetime(2026, 6, 16, tzinfo=UTC)
TODAY = day_of(AS_OF)
PAST = range(-77, 0)


def traced(shape, as_of=AS_OF):
    """Three workloads of $100 a day, times what `shape` says of a workload and a day."""
    return [
        dict.fromkeys(["hour_ns", "first_ns", "last_ns"], (day_of(as_of) + day) * DAY_NS + hour * DAY_NS // 24)
        | dict.fromkeys(["unpriced_calls", "incomplete_calls", "unpriced_uncached_usd", "confirmed_usd"], 0)
        | dict.fromkeys(["calls", "list_usd", "effective_usd"], 50 * shape(name, day))
        | {
            "day": day_of(as_of) + day,
            "workload": name,
            "dimensions": f'{{"team":"{"care" if name == "a" else "data"}"}}',
        }
        for name in "abc"
        for day in PAST
        for hour in (0, 23)
        if shape(name, day)
    ]


def step(day, before, after, cause="volume"):
    return WorkloadChange(since=AS_OF + timedelta(days=day), cause=cause, before=before, after=after)


def billed(kind, day, usd, model="m"):
    return {
        "day": TODAY + day,
        "hour_ns": (TODAY + day) * DAY_NS,
        "kind": kind,
        "biller": "openai",
        "model": model,
        "effective_usd": usd,
    }


@pytest.fixture
def look(with_rows):
    def looked(shape=lambda name, day: 1, steps=None, bill=(), billed_days=(), by=(), **config):
        settings = Config.model_validate({key: [own | {"org": "o"} for own in many] for key, many in config.items()})
        days = [{"day": TODAY + day, "biller": "openai", "has_dollars": True} for day in billed_days]
        with with_rows(traced_lines=traced(shape), billed_lines=bill, compared_days=days) as db:
            made = make_outlook(db, Window("o", AS_OF, 30), steps or {}, settings, None)
            return bill_forecast(db, made, 2, by) if by else made

    return looked


def test_a_holiday_is_one_event_and_no_saving(look):
    steps = {name: [step(-12, 100, 40), step(-7, 40, 100)] for name in "abc"}
    made = look(lambda name, day: 0.4 if -12 <= day < -7 else 1, steps)
    assert list(map(change_sentence, made.changes)) == [
        "All workloads: spend fell to 40% of the usual from 4 June to 8 June: -$900 in all. "
        "A holiday or lost telemetry is no saving"
    ]
    assert (made.summary.forecast.value, made.summary.run_rate.now_usd) == (pytest.approx(9000),) * 2


def test_a_holiday_until_today_leaves_the_pace_and_the_range_covers_both_futures(look):
    forecast = look(lambda name, day: 0.4 if day >= -5 else 1).summary.forecast
    assert (forecast.value, forecast.low < 3600) == (pytest.approx(9000), True)


def test_a_backfill_is_not_the_pace_and_a_monthly_job_comes_again(look):
    made = look(
        lambda name, day: 10 if name == "a" and day in (-6, -5) else 1,
        {"a": [step(-6, 100, 1000), step(-4, 1000, 100)]},
    )
    assert ({c.usd_per_month for c in made.changes}, sum(c.usd_so_far for c in made.changes)) == ({0}, 1800)
    assert made.summary.forecast.value == pytest.approx(9000)
    monthly = look(lambda name, day: 10 if name == "a" and (AS_OF + timedelta(days=day)).day == 1 else 1)
    assert monthly.summary.forecast.value == pytest.approx(9900)


def test_growth_is_a_rate_and_goes_on(look):
    made = look(lambda name, day: 1.04 ** (day / 7) if name == "a" else 1, {"a": [step(-12, 85, 100)]})
    [change] = made.changes
    assert (change.cause, change.after, change.usd_per_month) == ("growth", 1.04, pytest.approx(464, rel=0.02))
    assert 9100 < made.summary.forecast.value < 9300
    assert (
        steady_growth(np.repeat([1.0, 1.02, 1.04, 1.06, 2, 2.2, 2.4, 2.6, 2.8], 7)),
        steady_growth(np.ones(70)),
    ) == (0, 0)


def test_a_gradual_rollout_is_one_change_and_stopped_traffic_is_never_free(look):
    made = look(
        lambda name, day: {"a": 1 + (day >= -20) + (day >= -14), "b": day < -4, "c": 1}[name],
        {"a": [step(-20, 100, 200), step(-14, 200, 300)], "b": [step(-4.01, 100, 0, "silent")]},
    )
    assert [(c.workload, c.before, c.after, c.until, round(c.usd_per_month)) for c in made.changes] == [
        ("a", 100, 300, date(2026, 6, 2), 6000),
        ("b", 100, 0, None, -3000),
    ]
    [stopped] = look(lambda name, day: name == "a" and day < -4, {"a": [step(-4.01, 100, 0, "silent")]}).changes
    assert change_sentence(stopped).endswith("the spend may go on untraced")


def test_the_range_is_as_wide_as_the_weeks_were_unsteady_and_holds_for_a_random_walk():
    rng, held, reaches = np.random.default_rng(0), [], {}
    for size in [0.05, 0.2] * 150:
        days = np.exp(rng.normal(0, size / math.sqrt(7) * 1.2, 170).cumsum())
        reaches[size] = reach = fit_walk(days[:140], days[:140]).reach(0, 30)
        held.append(1 / reach < days[140:].mean() / days[133:140].mean() < reach)
    assert (0.85 < np.mean(held) < 0.97, reaches[0.05] < 1.25 < reaches[0.2]) == (True, True)


BILL = [
    *(billed("untraced", day, 20) for day in range(-70, -3)),
    *(billed("fee", day, 600, "seats") for day in (-46, -15)),
    *(billed("fee", day, 900, "support") for day in (-57, -27)),
    billed("fee", -8, 5000, "training"),
    billed("credit", -5, -100),
]


def test_the_whole_bill_has_what_recurs_and_the_plans(look):
    plans = [
        {"name": "launch", "from": date(2026, 7, 17), "usd_per_month": 3100},
        {"name": "push", "from": date(2026, 7, 1), "until": date(2026, 7, 10), "factor": 3.0, "workload": "a"},
    ]
    found = look(bill=BILL, billed_days=range(-70, -3), plans=plans, by=["team"])
    june, july = found.months
    assert june.parts == pytest.approx({"traced": 9000, "untraced": 600, "fees": 600 + 900 + 5000, "credits": -100})
    assert july.parts == pytest.approx({"traced": 9300, "untraced": 620, "fees": 1500, "plans": 1500 + 2000})
    assert (june.spent_usd, found.next_30_days.value) == pytest.approx((4500 + 240 + 5500, 9000 + 600 + 1500 + 2000))
    assert {row.keys["team"]: row.value for row in july.rows} == pytest.approx({"care": 5100, "data": 6200, None: 3620})
    assert sum(row.value for row in june.rows) == pytest.approx(june.value)
    assert june.high / june.value < july.high / july.value
    assert found.earlier == []


def test_a_budget_covers_the_whole_bill_only_if_told_to(look):
    budgets = [{"name": covers, "monthly_usd": 12_000, "covers": covers} for covers in ("traced", "bill")]
    made = look(bill=BILL, billed_days=range(-70, -3), budgets=budgets)
    assert [(b.spent_usd, b.projected_usd, b.state) for b in made.summary.budgets] == [
        (4500, 9000, "within"),
        (11_200, 16_000, "forecast to pass"),
    ]


@pytest.mark.parametrize(("resumed", "value"), [(-3, None), (-7, 9000)])
def test_traffic_that_resumes_after_a_gap_has_no_pace_for_a_week(look, resumed, value):
    assert look(lambda name, day: day < -20 or day >= resumed).summary.forecast.value == value


def test_a_budget_without_spend_this_month_still_matches(look):
    budgets = [{"name": name, "monthly_usd": 9, "where": {"workload": name}} for name in ("a", "typo")]
    made = look(lambda name, day: name != "a" or day < -15, budgets=budgets)
    assert [(own.spent_usd, own.state) for own in made.summary.budgets] == [(0, "within"), (0, "no matching spend")]


@pytest.mark.parametrize(("spent", "left"), [(310, []), (1000, [700])])
def test_a_spike_does_not_repeat_the_dollars_of_a_step(with_rows, spent, left):
    def change(cause, **fields):
        return SpendChange(workload="a", cause=cause, since=AS_OF.date(), changed_at=AS_OF, **fields)

    with with_rows(traced_lines=traced(lambda name, day: 1)) as db:
        window = Window("o", AS_OF, 30)
        daily = load_daily(db, window, {}, find_incidents(db, "o", window.range, Config()))
    tripled = change("tokens", before=1, after=3, usd_per_month=6000)
    spike = change("spike", before=100, after=spent, usd_so_far=spent - 100)
    assert [own.usd_so_far for own in beyond_steps([spike], [tripled], daily)] == left


def test_forecasts_that_were_really_made_are_kept_and_judged(with_rows):
    now = datetime.now(UTC).replace(hour=0, minute=0, second=0, microsecond=0)
    later = now + timedelta(days=31)
    with with_rows(traced_lines=traced(lambda name, day: 2 if day >= -31 else 1, later)) as db:
        for as_of in [now - timedelta(days=9), now, later]:  # the first is made after the fact
            keep_predictions(db, window := Window("o", as_of, 30), made := make_outlook(db, window, {}, Config(), None))
        found = bill_forecast(db, made, 1, [])
    assert [(nanoseconds(t.as_of), t.forecast.value, t.actual_usd) for t in found.earlier] == [
        (nanoseconds(now), 9000, 18_000)
    ]


def test_the_command_shows_each_part_and_remembers_its_plans(app):
    app.configure(CONFIG + '[[plans]]\nname = "launch"\nfrom = 2026-03-01\nusd_per_month = 3000')
    app.run([*company(range(-8, 0))[0], trace([usage(model="our-own")], root={"team": "lab"})])
    assert '"from": "2026-03-01"' in (app.home / "config.json").read_text()
    text = app("forecast", "--by", "team").text
    assert "month forecast nine times in ten traced plans" in text
    assert "The plan launch began on 2026-03-01" in text
    assert "team 2026-03 2026-04 2026-05 (none) $96.77 $3,000 $3,000" in text
    assert "lab unknown unknown unknown" in text
    app.configure('[[plans]]\nname = "launch"\nfrom = 2026-03-01')
    assert "either usd_per_month or a factor" in app("forecast").text


def test_a_new_workload_may_be_like_any_that_was_seen_and_given_tokens_have_no_error(app):
    rng = Random(0)
    app.run(
        [
            trace([usage(size + rng.randrange(size), 0, 100, "gpt-5")] * 2, "rag", service=f"s{size}")
            for size in (1000, 4000, 20_000)
            for _ in range(40)
        ]
    )

    def ask(*flags):
        return app.json("estimate", "--pattern", "rag", *flags, "--json")

    spread = ask()["new_workload"]
    assert (spread["low"] < 0.00575, spread["high"] > 0.077, spread["chance"], spread["basis"]) == (
        True,
        True,
        0.5,
        "heuristic",
    )
    assert "too few to know the spread" in app("estimate", "--pattern", "rag").text
    given = ["--input-tokens", 8000, "--output-tokens", 0]
    cost = ask(*given)["cost_per_outcome_usd"]
    assert (cost["value"], cost["high"]) == pytest.approx((0.02, 0.0205), rel=0.01)
    for flags, usd in ((["--turns", 6], 0.06), (["--cache-rate", 0.5], 0.011)):
        assert ask(*given, *flags)["cost_per_outcome_usd"]["value"] == pytest.approx(usd)
    assert "no known price for the tier 'slow'" in app("estimate", "--pattern", "rag", "--tier", "slow").text


def test_a_tier_has_its_price_and_a_discount_holds_on_both_sides(app):
    app.configure('[[prices]]\nmodel = "gpt-4.1"\ntier = "flex"\ninput = 1.0\noutput = 4.0')
    requests = many(40, [usage(500_000, 0, 0) | {"gen_ai.provider.name": "openai"}], "rag")
    app.run(requests)
    days = app.rows("select day::varchar, sum(usd) * 0.8 from daily_spend group by day")
    rows = "".join(f"{day},openai,gpt-4.1,{usd},{round(usd / 0.8 * 500_000)}\n" for day, usd in days)
    app("bills", "import", app.write(f"day,provider,model,usd,input_tokens\n{rows}".encode()))
    app.run()
    for flags, usd in (
        (["--model", "gpt-4.1-mini"], 0.16),
        (["--tier", "flex"], 0.4),
        (["--model", "claude-haiku-4-5"], 0.5),
    ):
        found = app.json("estimate", "--pattern", "rag", *flags, "--json")
        assert [found[f"{side}cost_per_outcome_usd"]["value"] for side in ("current_", "")] == pytest.approx([0.8, usd])


def test_intervals_hold_when_days_are_correlated():
    rng, days, ones, held = np.random.default_rng(0), np.repeat(np.arange(30), 20), np.ones(600), []
    for _ in range(300):
        level = rng.normal(0, 1, 30)
        for day in range(1, 30):
            level[day] = 0.6 * level[day - 1] + 0.8 * level[day]
        found = ratio_interval(10 + level[days] + rng.normal(0, 1, 600), ones, ones, "amount", days)
        held.append(found.low < 10 < found.high)
    assert 0.9 <= np.mean(held) < 0.99
