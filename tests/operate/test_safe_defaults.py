"""With no option set, nothing is lost, and nothing reaches the wrong reader."""

import json
from datetime import UTC, datetime
from pathlib import Path
from urllib.parse import urlsplit

import duckdb
import pytest
import requests
from otlp import DAY, END, id_of, many, usage, when
from prefect.schedules import Cron
from processes import serving, webhook
from stored import change_store, everything_in

from callshape_flows.catch_up import first_missed
from callshape_pipeline.core.home import Home
from callshape_pipeline.publish import outbox
from callshape_pipeline.publish.run_events import failure

DIMENSIONS = '[dimensions]\nteam = "team"\ncustomer = "app.customer"\n'
DOLLAR = [usage(500_000, 0, 0)]


def age(app, days):
    change_store(app, f"update store.spans set arrived_at = now() - interval {days} day")


def spend_by(app, key):
    return {row["key"]: row["usd"] for row in app.json("spend", "--by", key, "--json")["rows"]}


@pytest.mark.slow
def test_a_config_that_says_nothing_of_retention_deletes_nothing_and_loses_no_team(app):
    app.configure(f"retention_days = 400\n{DIMENSIONS}")
    path = app.write(many(2, DOLLAR, root={"team": "care"}))
    app.run(path)
    age(app, 120)
    app.configure("")
    app.run()  # which reads the file again, for no dimension
    app.run()
    path.unlink()
    age(app, 401)
    app.configure('[models]\nold = "gpt-4.1"')
    app.run()
    assert "old traces stay until a second run" in app.said
    app.configure(DIMENSIONS)
    app.run()
    assert (app.one("select count(*) from traces"), spend_by(app, "team")) == (2, {"care": 2})


@pytest.mark.slow
def test_values_outlive_their_traces_unless_they_are_to_expire_and_then_leave_no_byte(app):
    app.configure(DIMENSIONS)
    app.run(many(2, DOLLAR, root={"team": "care", "app.customer": "Initech"}) + many(1, DOLLAR))
    age(app, 91)
    app.run()
    assert (app.one("select count(*) from traces"), spend_by(app, "customer")) == (0, {"Initech": 2, None: 1})
    app.configure(f'expire_dimensions = ["customer"]\n{DIMENSIONS}')
    app.run()
    assert (spend_by(app, "customer"), spend_by(app, "team")) == ({"(expired)": 3}, {"care": 2, None: 1})
    assert "Initech" not in everything_in(app.home)


def test_retention_takes_a_costly_units_id_from_the_savings_and_leaves_them_the_rest(app):
    def like_calls():
        with duckdb.connect(app.home / "callshape.duckdb", read_only=True) as db:
            return db.sql("select sum(calls), count(distinct costly_unit_id) from derived.like_calls").fetchall()[0]

    [costly] = many(1, DOLLAR * 6, at=END - 2 * DAY + 30)
    app.run([costly, *(one for day in (1, 2, 3) for one in many(2, DOLLAR * 2, at=END - day * DAY + 60))])
    assert like_calls() == (18, 1)
    change_store(app, f"update store.spans set arrived_at = now() - interval 91 day where trace_id = '{id_of(costly)}'")
    app.run()
    assert like_calls() == (12, 0)
    age(app, 91)
    app.run(as_of=when(END + 200 * DAY))  # which reads no like calls, since the traffic has stopped
    assert like_calls() == (None, 0)


@pytest.mark.slow
def test_a_forgotten_value_goes_from_traces_totals_and_closed_months_and_its_dollars_stay(app):
    app.configure(DIMENSIONS + '[[budgets]]\nname = "each"\nmonthly_usd = 1\neach = "customer"')
    app.run(many(1, DOLLAR, root={"app.customer": "Initech"}))
    age(app, 91)
    theirs = many(3, DOLLAR, root={"app.customer": "Initech"})
    app.run(theirs + many(1, DOLLAR, root={"app.customer": "Globex"}))
    app("statement", "--month", "2026-03", "--close", "--yes")
    app("forget", "--trace", id_of(theirs[0]), "--yes")  # which makes an adjustment in their name
    done = app("forget", "--where", "customer=initech", stdin=b"y\n")
    assert "erases that value from 2 traces and 2 totals" in done.text
    app.run(many(1, DOLLAR, root={"app.customer": "INITECH"}))
    assert "initech" not in everything_in(app.home).lower()
    assert spend_by(app, "customer") == {"(forgotten)": 4, "Globex": 1}
    closed = app.json("statement", "--month", "2026-03", "--by", "customer", "--json")
    assert {row["keys"]["customer"]: row["usd"] for row in closed["unbilled_rows"]} == {"(forgotten)": 4, "Globex": 1}

    app.configure(DIMENSIONS + '[[owners]]\nwhere = { project = "g" }\nset = { customer = "Globex" }')
    assert "Take it out first" in app("forget", "--where", "customer=globex", "--yes").text
    assert [app("forget", "--where", text, "--yes").code for text in ("customer", "model=m")] == [2, 2]


def test_the_receiver_follows_the_config_and_a_run_that_never_was_is_infinitely_old(app):
    with serving(app) as client:
        assert "callshape_last_good_run_age_seconds +Inf" in client.get("/metrics").text
        for config, team in ((DIMENSIONS, "care"), ("[dimensions", "data")):
            app.configure(config)
            assert client.post("/v1/traces", json=many(1, DOLLAR, root={"team": team})[0]).status_code == 200
    app.configure(DIMENSIONS)
    app.run()
    assert spend_by(app, "team") == {"care": 1, "data": 1}


@pytest.mark.parametrize(
    ("done_at", "now", "missed"),
    [("10 01:01", "11 00:59", None), ("10 01:01", "11 01:30", "11 01:00"), ("08 01:01", "11 00:30", "09 01:00")],
)
def test_a_scheduler_knows_which_run_it_missed(done_at, now, missed):
    def moment(text):
        return text and datetime.fromisoformat(f"2026-03-{text}").replace(tzinfo=UTC)

    assert first_missed(Cron("0 2 * * *", timezone="Europe/Berlin"), moment(done_at), moment(now)) == moment(missed)


@pytest.mark.parametrize(
    ("url", "key"),
    [
        ("https://discord.com/api/v10/webhooks/123456789012345678/abc", "content"),
        ("https://chat.googleapis.com/v1/spaces/A/messages?key=k&token=t", "text"),
        (f"https://x.westus.logic.azure.com/workflows/{'a' * 32}/triggers/manual/paths/invoke?sig=s", "attachments"),
    ],
)
def test_each_chat_gets_a_message_in_its_own_form(tmp_path, monkeypatch, url, key):
    send = requests.Session.send
    with webhook(status=200) as (local, posted):

        def to_loopback(session, request, **options):
            assert urlsplit(request.url).hostname == urlsplit(url).hostname
            request.url = local
            return send(session, request, **options | {"proxies": {}})

        monkeypatch.setattr(requests.Session, "send", to_loopback)
        monkeypatch.setattr("httpx.post", None)
        outbox.notify(outbox.Webhooks(Home(tmp_path), {outbox.MAIN: url}), [failure("@everyone broke R&D")])
    [body] = posted
    text = json.dumps(body[key], ensure_ascii=False)
    assert (
        "event" in body,
        "everyone broke R" in text,
        "@everyone" in text,
        "http" in text.replace("http://adaptivecards", ""),
    ) == (False, True, False, False)
    assert not list(tmp_path.glob("outbox/*.json"))


def test_doctor_tests_the_webhook_and_a_refused_event_waits_for_another_url(app):
    assert app("doctor", "--test-webhook").code == 2
    with webhook(status=400) as (url, refused):
        app.configure(f'[schedule]\nwebhook = "{url}"')
        done = app("doctor", "--test-webhook")
        assert (done.code, "HTTP 400" in done.text) == (1, True)
        outbox.enqueue(Home(app.home), outbox.MAIN, failure("lost?"))
        for _ in range(2):
            outbox.deliver(outbox.Webhooks(Home(app.home), {outbox.MAIN: url}))
    with webhook() as (url, taken):
        app.configure(f'[schedule]\nwebhook = "{url}"')
        assert app("doctor", "--test-webhook").code == 0
        outbox.deliver(outbox.Webhooks(Home(app.home), {outbox.MAIN: url}))
    assert [[event["event"] for event in events] for events in (refused, taken)] == [["test", "failure"]] * 2


@pytest.mark.slow
def test_a_page_shows_no_other_orgs_failure_and_no_other_teams_change(app):
    def days(first, last, team, tokens):
        starts = [END + day * DAY + hour * 3600 for day in range(first, last) for hour in range(0, 24, 2)]
        return [
            own
            for at in starts
            for own in many(1, [usage(tokens), usage(tokens + 900)], "rag", root={"team": team}, at=at)
        ]

    def page(*options):
        assert app("report", "--org", "acme", *options).code == 0
        return Path("callshape-report.html").read_text()

    app.configure(DIMENSIONS)
    app.run(
        days(-14, 0, "care", 20_000) + days(-14, -5, "data", 20_000) + days(-5, 0, "data", 200_000), "--org", "acme"
    )
    assert "tokens" in app("changes", "--org", "acme").text
    change = f"{app.json('changes', '--json', '--org', 'acme')[0]['usd_per_month']:,.0f} a month"
    assert (change in page(), change in page("--where", "team=care")) == (True, False)
    assert "a month</strong>" in page() and "a month</strong>" not in page("--where", "team=care")

    app.configure("globex = 1")
    assert app.attempt("--org", "globex").code == 2
    app.configure(DIMENSIONS)
    assert "A run failed" not in page()
    app.configure("globex = 1")
    assert app("schedule").code == 2  # for every org
    app.configure(DIMENSIONS)
    assert ("A run failed" in page(), "globex" in page()) == (True, False)


@pytest.mark.slow
def test_a_budget_covers_the_bill_and_an_owner_gets_its_untraced_project(app):
    owner = '[[owners]]\nwhere = { project = "Evals" }\nset = { team = "web" }\n'
    app.configure(f'{DIMENSIONS}{owner}[[budgets]]\nname = "web"\nmonthly_usd = 30\nwhere = {{ team = "web" }}')
    app.run(many(20, DOLLAR, root={"team": "web"}))
    bill = "day,provider,project,model,usd\n2026-03-29,openai,p,gpt-4.1,{}\n2026-03-29,openai,evals,gpt-4.1,{}"
    # The project's untraced usage on the 30th is not billed yet, and is expected to be as on the 29th.
    for other, evals, billed, expected in [(20, 15, 35, 15), (20, 25, 45, 25), (15, 20, 20, 0), (21, 100, 100, 80)]:
        app("bills", "import", app.write(bill.format(other, evals).encode()))
        [budget] = app.json("spend", "--json")["budgets"]
        assert (budget["spent_usd"], budget["expected_usd"]) == (billed + expected, expected)
