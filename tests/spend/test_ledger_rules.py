"""The rules of the ledger and of billed rates, on literal rows."""

import random
from pathlib import Path

import pytest

from callshape_pipeline.calibrate.window import Window
from callshape_pipeline.core.clock import DAY_NS, moment_of
from callshape_pipeline.money.bills.load import store_bill
from callshape_pipeline.money.bills.read import read_bill
from callshape_pipeline.money.savings.calls import Stretch, load_calls
from callshape_pipeline.store.database import query

LIST_RATES = {"list_input": 2, "list_cache_read": 0.5, "list_cache_write": 2, "list_output": 8}
MODEL = {"endpoint": "openai", "model": "m"}
RATE = MODEL | {"list_input": 2, "list_output": 8}
TO_LINES = "money/ledger/hourly_usage money/ledger/usage_lines money/ledger/traced_lines"


def call(fresh=1_000_000, read=0, output=0, **more):
    usd = (2 * fresh + 0.5 * read + 8 * output) / 1e6
    counts = {"input_tokens": fresh + read, "cache_read_tokens": read, "cache_write_tokens": 0, "output_tokens": output}
    costs = {"list_usd": usd, "token_usd": usd, "tool_fee_usd": 0, "cost_source": "list"}
    return MODEL | LIST_RATES | counts | costs | {"start_ns": 1} | more


def test_every_kind_of_dollar_is_weighted_for_sampling(on_rows):
    calls = [call(weight=4), call(weight=4, cost_source="billed", list_usd=7), call(is_refused=True, list_usd=0)]
    calls.append(call(weight=4, cost_source=None, list_usd=None, token_usd=None, uncached_usd=3, output_tokens=None))
    sums = "sum(columns(['calls', 'unpriced_calls', 'list_usd', 'effective_usd', 'confirmed_usd', 'unpriced_uncached_usd']))"
    assert on_rows(TO_LINES, sums, listed_calls=calls, usable_rates=[RATE | {"input_rate": 1}]) == [
        (12, 4, 36, 32, 32, 12)
    ]


@pytest.mark.parametrize(
    "rate", [{"input_rate": 1, "output_rate": 3}, {"input_rate": 1, "cache_read_rate": 0.2}, {"share_of_list": 0.7}]
)
def test_a_line_costs_what_its_calls_do_one_by_one(on_rows, rate):
    rng = random.Random(1)
    calls = [call(*(rng.choice([0, rng.randrange(9999)]) for _ in range(3)), span_id=n) for n in range(40)]
    given = {"listed_calls": calls, "billed_rates": [RATE | rate], "usable_rates": [RATE | rate]}
    [(one_by_one, listed)] = on_rows("pricing/priced_calls", "sum(effective_usd), sum(list_usd)", **given)
    assert on_rows(TO_LINES, "sum(effective_usd)", **given) == [(pytest.approx(one_by_one),)]
    assert one_by_one < listed


def test_a_call_is_in_the_hour_of_its_start(on_rows):
    calls = [call(start_ns=ns, end_ns=DAY_NS) for ns in (DAY_NS // 24 - 1, DAY_NS // 24, DAY_NS // 12 - 1)]
    assert on_rows("money/ledger/hourly_usage", "hour_ns, calls", listed_calls=calls) == [(0, 1), (DAY_NS // 24, 2)]


def owned(usd, team=None):
    return {"biller": "openai", "name": "m", "usd": usd, "dimensions": team and f'{{"team":"{team}"}}'}


@pytest.mark.parametrize(
    ("billed", "traced", "is_partial", "lines"),
    [
        ([(5,)], [(3, "a")], False, [("untraced", None, 2)]),
        ([(3,)], [(5,)], False, [("overcounted", None, -2)]),
        ([(3,)], [(5,)], True, [("unbilled", None, -2)]),
        ([], [(5,)], False, [("overcounted", None, -5)]),
        ([(5, "a"), (9, "b")], [(5, "a"), (3, "b")], False, [("untraced", "b", 6)]),
        ([(7, "a"), (2,), (1, "b")], [(1, "a"), (5, "b")], False, [("untraced", "a", 3), ("untraced", None, 1)]),
        ([(1, "a"), (2, "b")], [(4, "a"), (1, "b")], False, [("overcounted", "a", -2)]),
        (
            [(1, "a"), (20,), (10, "b")],
            [(5, "a"), (2, "b")],
            False,
            [("untraced", "a", 1), ("untraced", "b", 8), ("untraced", None, 15)],
        ),
    ],
)
def test_a_gap_goes_to_the_owners_whose_traces_do_not_explain_their_bill(on_rows, billed, traced, is_partial, lines):
    found = on_rows(
        "money/ledger/owned_gaps money/ledger/billed_lines",
        "kind, dimensions ->> 'team', effective_usd",
        owned_charges=[owned(*charge) for charge in billed],
        traced_items=[owned(*item) | {"has_dollars": True} for item in traced],
        compared_days=[{"biller": "openai", "is_partial": is_partial}],
    )
    assert found == lines


@pytest.mark.parametrize(
    ("item", "day", "rate"),
    [
        ({"usd": 1.5}, {}, 1.5),
        ({"usd": 0.5}, {}, 0.5),
        ({"usd": 0.49}, {}, None),
        ({"usd": 4.01}, {}, None),
        ({"usd": 1.5, "is_rounded": True}, {}, 1.5),
        ({"usd": 0.99, "is_rounded": True}, {}, None),
        ({"usd": 1.5, "is_from_two_exports": True}, {}, 1.5),
        ({"usd": 0.7, "is_from_two_exports": True}, {}, None),
        ({"usd": 3.1, "is_from_two_exports": True}, {}, None),
        ({"usd": 1.5, "is_from_two_exports": True}, {"is_partial": True}, None),
        ({"usd": 1.5}, {"is_partial": True}, 1.5),
    ],
)
def test_which_amounts_give_a_rate(on_rows, item, day, rate):
    names = {"model_key": "m", "snapshot": ""}
    mix = names | MODEL | LIST_RATES | {"biller": "openai", "billed_tier": "", "input_tokens": 10}
    found = on_rows(
        "money/bills/possible_rates money/bills/usable_rates",
        "input_rate",
        billed_items=[names | {"provider": "openai", "item": "input", "tokens": 1_000_000} | item],
        billed_days=[{"provider": "openai"} | day],
        traced_price_mix=[mix | {"cache_read_tokens": 0, "cache_write_tokens": 0}],
    )
    assert found == ([(rate,)] if rate else [])


@pytest.mark.parametrize(("hours", "says_so", "is_partial"), [(24, False, False), (23, False, True), (24, True, True)])
def test_a_billed_day_is_partial_if_an_export_has_only_part(on_rows, hours, says_so, is_partial):
    line = {
        "provider": "openai",
        "export": "cost",
        "start_ns": 0,
        "account": "",
        "end_ns": hours * DAY_NS // 24,
        "is_partial": says_so,
    }
    assert on_rows("money/bills/billed_days", "is_partial", standing_lines=[line]) == [(is_partial,)]


def test_an_export_of_costs_leaves_that_of_usage(with_rows):
    with with_rows() as db:
        for name in ("openai_usage.json", "openai_costs.json"):
            store_bill(db, "o", read_bill(Path(__file__).parents[1] / "bills" / name))
        assert db.sql("select distinct export from store.bill_lines order by all").fetchall() == [("cost",), ("usage",)]


def test_the_first_owner_that_matches_wins(on_rows):
    owners = [
        {"entry": 0, "literal": "project=other", "project": "other", "dimensions": '"0"'},
        {"entry": 1, "literal": "", "project": "w.*", "dimensions": '"1"'},
        {"entry": 2, "literal": "project=web", "project": "web", "dimensions": '"2"'},
    ]
    line = {"provider": "openai", "account": "", "project": "web", "kind": "fee", "usd": 1}
    assert on_rows("money/ledger/owned_charges", "dimensions", owners=owners, standing_lines=[line]) == [('"1"',)]


def test_a_tool_fee_gets_no_share_of_the_tokens_discount(on_rows):
    calls = [call(list_usd=3, token_usd=3, tool_fee_usd=1)]
    assert on_rows(
        "pricing/priced_calls", "effective_usd", listed_calls=calls, billed_rates=[RATE | {"share_of_list": 0.5}]
    ) == [(2,)]


def test_savings_price_calls_at_what_their_model_was_lately_billed(with_rows):
    names = {"workload": "w", "model": "m"}
    billed = names | {"hour_ns": DAY_NS, "day": 1, "list_usd": 10, "effective_usd": 6, "confirmed_usd": 0}
    billed["expected_usd"] = 6
    with with_rows(
        like_calls=[names | {"day": 1, "calls": 2, "weight": 1, "list_usd": 8}], traced_lines=[billed]
    ) as db:
        calls = load_calls(db, Window("o", moment_of(3 * DAY_NS), 30), [Stretch("now", "w", 0, 3, DAY_NS)], [])
    assert calls["usd"].to_list() == [pytest.approx(4.8)]


def test_the_ledgers_inputs_change_with_a_value_that_two_expired_lines_share(with_rows):
    def inputs(dimensions):
        line = {
            "hour_ns": 0,
            "dimensions": dimensions,
            "weight": 1,
            "calls": 1,
            "count_signs": 0,
            "incomplete_calls": 0,
            "first_ns": 1,
            "last_ns": 1,
        }
        with with_rows(store_expired_usage=[line | {"model": "a"}, line | {"model": "b"}]) as db:
            return query(db, "money/ledger/inputs").row(0)

    assert inputs('{"customer":"Initech"}') != inputs("{}")
