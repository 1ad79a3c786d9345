"""One company through a quarter, with each answer held to its true ledger.

Its agent's cache breaks on day 40, and is mended on day 80. OpenAI bills it monthly, 20% under list,
with a fee and untraced use.
"""

from datetime import UTC, datetime, timedelta

import pytest
from otlp import DAY, trace, usage
from stored import change_store

START, DAYS, BREAKS, MENDED = datetime(2026, 1, 1, tzinfo=UTC), 112, 40, 80
UNITS, DISCOUNT, FEE, UNTRACED = 12, 0.8, 100, 2
SIZES = (200_000, 210_000)  # the input of a unit's two turns
CONFIG = '[[budgets]]\nname = "all"\nmonthly_usd = 1000\n'
RATES = {"input": 2, "cached input": 0.5, "output": 8}
BREAK_USD = UNITS * SIZES[0] * (2 - 0.5) / 1e6 * DISCOUNT  # a day


def date_of(day):
    return START + timedelta(days=day)


def reads(day):
    return 0 if BREAKS <= day < MENDED else SIZES[0]


def traces(days):
    def unit(day, number):
        calls = [
            usage(size, read, 100) | {"gen_ai.provider.name": "openai"}
            for size, read in zip(SIZES, (0, reads(day)), strict=True)
        ]
        return trace(calls, "bounded-agent", at=date_of(day).timestamp() + 30 + number * (DAY - 90) // (UNITS - 1))

    return [unit(day, number) for day in days for number in range(UNITS)]


def tokens(day):
    return {"input": UNITS * (sum(SIZES) - reads(day)), "cached input": UNITS * reads(day), "output": UNITS * 200}


def traced_usd(days):
    return sum(number * RATES[kind] / 1e6 for day in days for kind, number in tokens(day).items()) * DISCOUNT


def true_usd(days):
    return traced_usd(days) + UNTRACED * len(days) + FEE * sum(date_of(day).day == 1 for day in days)


def month(number):
    return [day for day in range(DAYS) if date_of(day).month == number]


def import_bill(app, number):
    lines = ["start_time,end_time,amount_value,amount_currency,quantity,quantity_unit,line_item"]
    for day in month(number):
        times = f"{date_of(day).timestamp():.0f},{date_of(day + 1).timestamp():.0f}"
        lines += [
            f'{times},{n * RATES[kind] * DISCOUNT / 1e6:.8f},usd,{n},tokens,"gpt-4.1, {kind}"'
            for kind, n in tokens(day).items()
            if n
        ]
        lines.append(f'{times},{UNTRACED},usd,{UNTRACED / 0.4 / DISCOUNT * 1e6:.0f},tokens,"gpt-4.1-mini, input"')
    fee = f"day,provider,model,usd,kind\n2026-{number:02}-01,openai,seats,{FEE},fee"
    assert app("bills", "import", app.write("\n".join(lines).encode()), app.write(fee.encode())).code == 0


def run_to(app, day, since):
    app.run(traces(range(since, day)), as_of=date_of(day).isoformat())


def check_answers(app, today):
    """As of the start of a day on which January's bill, at least, is in."""
    changes = {own["since"]: own for own in app.json("changes", "--json")}
    savings, spend = app.json("savings", "--json"), app.json("spend", "--json")
    broke, mended = (changes.get(f"{date_of(day):%Y-%m-%d}") for day in (BREAKS, MENDED))
    if BREAKS + 4 <= today <= MENDED:
        assert (len(changes), broke["before"], broke["after"]) == (
            1,
            pytest.approx(SIZES[0] / sum(SIZES), abs=0.001),
            0,
        )
        assert broke["usd_per_month"] == pytest.approx(30 * BREAK_USD, rel=0.02)
        assert broke["usd_so_far"] == pytest.approx((today - BREAKS) * BREAK_USD, rel=0.02)
        assert savings["total_usd_per_month"] == pytest.approx(30 * BREAK_USD, rel=0.02)
    if today >= MENDED + 4:
        [proof], [fixed] = savings["proofs"], savings["fixed"]
        assert (broke, bool(mended), proof["change"]["before"]) == (None, today <= MENDED + 30, 0)
        assert proof["saved_usd_so_far"] == pytest.approx((today - MENDED) * BREAK_USD, rel=0.02)
        assert fixed["usd_so_far"] == pytest.approx((MENDED - BREAKS) * BREAK_USD, rel=0.02)
    assert spend["total_usd"] == pytest.approx(traced_usd(range(today - 30, today)), rel=0.001)
    assert (spend["basis"], spend["expected_share"] > 0) == ("calibrated", True)
    so_far = [day for day in month(date_of(today - 1).month) if day < today]
    assert spend["budgets"][0]["spent_usd"] == pytest.approx(true_usd(so_far), rel=0.01)


def check_february(app):
    rise = app.json("changes", "--month", "2026-02", "--json")
    parts = {part["kind"]: part["usd"] for part in rise["parts"]}
    assert rise["rise_usd"] == pytest.approx(true_usd(month(2)) - true_usd(month(1)), abs=0.02)
    assert sum(parts.values()) == pytest.approx(rise["rise_usd"])
    assert (parts["change"], parts["untraced"]) == (pytest.approx(19 * BREAK_USD, rel=0.02), -3 * UNTRACED)
    assert abs(parts["rest"]) < 1


@pytest.mark.slow
def test_night_by_night(app):
    app.configure(CONFIG)
    run_to(app, 34, 0)
    for today in range(35, DAYS + 1):
        if date_of(today).day == 5:
            import_bill(app, date_of(today).month - 1)
        run_to(app, today, today - 1)
        check_answers(app, today)
    check_february(app)
    quarter = app.json("spend", "--month", "2026-Q1", "--json")
    assert (quarter["total_usd"], quarter["last_month"]) == (pytest.approx(traced_usd(range(90))), "2026-03")


def test_a_fresh_install_finds_an_old_change_and_keeps_it_when_its_traces_expire(app):
    app.configure(CONFIG)
    import_bill(app, 1)
    import_bill(app, 2)
    run_to(app, 76, 0)
    check_answers(app, 76)
    check_february(app)
    assert app.rows("select cause, is_standing from changes") == [("cache", True)]
    change_store(
        app,
        f"update store.spans set arrived_at = '2020-01-01' where start_ns < {date_of(BREAKS + 3).timestamp():.0f}e9",
    )
    run_to(app, 78, 76)
    assert app.one("select count(*) from traces") == UNITS * (78 - BREAKS - 3)
    assert [own["since"] for own in app.json("changes", "--json")] == [f"{date_of(BREAKS):%Y-%m-%d}"]
    assert [(own["lever"], own["certainty"]) for own in app.json("savings", "--json")["rows"]][:1] == [
        ("cache", "shown")
    ]
