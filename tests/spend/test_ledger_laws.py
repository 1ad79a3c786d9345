"""The ledger's three laws, over random steps; and what retention keeps, announces and waits for."""

import random
from collections import Counter
from functools import partial

import pytest
from company import CONFIG, company, dollars, openai_costs
from otlp import END, id_of, many, one_by_one, rule, span, trace, tree, usage
from processes import webhook
from stored import change_store, everything_in

LEDGER = (
    "select hour, kind, provider, model, dimensions['team'] as team, round(sum(effective_usd), 8) as usd from ledger "
    "group by all having usd <> 0 order by all"
)
BY_DAY = "select {day}::date as day, round(sum({usd})::double, 8) as usd from {view} group by all order by all"
BILLED_DAYS = BY_DAY.format(day="day", usd="usd", view="bills")
LEDGER_DAYS = BY_DAY.format(day="hour", usd="effective_usd", view="ledger semi join bills on hour::date = day")


def age(app, which="true", days=999):
    change_store(app, f"update store.spans set arrived_at = arrived_at - interval {days} day where {which}")


def twins(number):
    call = usage(9000, **{"gen_ai.response.id": f"response-{number}"})
    return [tree(span("sdk", 0.1, 0.9, call, scope="sdk"), service="gateway"), trace([call], service="app")]


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.slow
def test_no_order_grouping_or_expiry_changes_a_dollar_and_billed_days_sum_to_their_bills(new_app, seed):
    rng, (requests, tokens) = random.Random(seed), company(range(-3, 0))
    forgotten = id_of(rng.choice(requests))
    requests += [request for number in range(6) for request in twins(number)]
    # Only the last trace shows that this emitter's input leaves out the cache.
    requests += [trace([usage(tokens, 500)], service="habit") for tokens in (1000, 2000, 3000, 100)]
    billed = Counter({key: count * rng.choice([0.7, 1, 1.5]) // 1 for key, count in tokens.items() if key[0] < -1})
    bill = openai_costs({key: int(count) for key, count in billed.items()} | {(-2, "gpt-4o", 0): 10**6}, 0.2)

    plain = new_app()
    plain.configure(CONFIG)
    plain("bills", "import", plain.write(bill))
    plain.run([request for request in requests if id_of(request) != forgotten])

    app, pieces = new_app(), [piece for request in requests for piece in one_by_one(request)]
    rng.shuffle(pieces)

    def regroup():
        app.configure(CONFIG + rule("grouped", service="support", unit_key="team"))
        return app.attempt()

    def expire(share):
        age(app, f"hash(trace_id, {seed}) % 100 < {share}")
        return app.attempt()

    app.configure(CONFIG)
    app.run(pieces[::2])
    loads = [partial(app.attempt, pieces[1::2]), partial(app, "forget", "--trace", forgotten, "--yes")]
    later = [partial(app, "bills", "import", app.write(bill)), regroup]
    rng.shuffle(loads)
    steps = [*loads, partial(expire, 50)]  # a trace expires only after its last span has come
    for step in later:
        steps.insert(rng.randrange(len(steps) + 1), step)
    for step in steps:
        assert step().code == 0
        assert app.rows(LEDGER_DAYS) == app.rows(BILLED_DAYS)
    assert 0 < app.one("select count(*) from traces") < len(requests) - 20
    assert app.rows(LEDGER) == plain.rows(LEDGER)
    expire(100)
    assert (app.one("select count(*) from traces"), app.rows(LEDGER)) == (0, plain.rows(LEDGER))


@pytest.mark.slow
def test_a_clock_that_has_jumped_deletes_nothing_until_the_next_run(app):
    app.run(many(1, [usage()]))
    age(app)
    change_store(app, "update store.metadata set text = '2020-01-01' where key = 'last_retention'")
    app.run()
    assert ("nothing expires yet" in app.said, app.one("select count(*) from traces")) == (True, 1)
    app.run()
    assert app.one("select count(*) from traces") == 0


def test_a_budget_that_is_passed_on_the_months_last_day_is_told_once(app):
    with webhook() as (url, events):
        app.configure(f'[schedule]\nwebhook = "{url}"\n[[budgets]]\nname = "all"\nmonthly_usd = 0.01')
        app.run(many(9, [usage()], at=END + 3600), as_of="2026-04-01T02:00:00Z")
        app.run(as_of="2026-04-02T02:00:00Z")
    assert [(event["state"], event["month"]) for event in events] == [("passed", "2026-03-01")]


@pytest.mark.slow
def test_what_outlives_retention_goes_with_its_org(app):
    requests, tokens = company(range(-2, 0))
    app.configure(CONFIG)
    app("bills", "import", app.write(openai_costs(tokens, 0.5)))
    assert "ada@example.com" not in everything_in(app.home)
    app.run(requests)
    age(app)
    app.run()
    assert app.json("spend", "--json")["total_usd"] == pytest.approx(dollars(tokens) / 2)
    app.configure("")
    app("forget", "--org", "default", "--yes")
    assert app.rows("select (select count(*) from ledger), (select count(*) from bills)") == [(0, 0)]
    assert '"search"' not in everything_in(app.home)
