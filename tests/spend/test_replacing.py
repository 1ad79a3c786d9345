"""A charge counts once, in its newest statement: however the files that state it are split, ordered or repeated."""

import csv
import io
import json
import os
import random

import pytest
from otlp import DAY, END, many, usage, when
from relations import fill_from

from callshape_pipeline.money.bills.load import list_imports, store_bill
from callshape_pipeline.money.bills.read import exports_among, read_bill

RULE = "money/bills/stated_days money/bills/respelt_ids money/bills/named_lines money/bills/imported_lines"
MARCH, APRIL = END - 30 * DAY, END + DAY


def as_csv(rows):
    writer = csv.DictWriter(text := io.StringIO(), list(dict.fromkeys(name for row in rows for name in row)))
    writer.writeheader()
    writer.writerows(rows)
    return text.getvalue()


def sheet(*rows):
    """Each row is a day of March, dollars, and what else differs."""
    usual = {"provider": "openai", "model": "m"}
    return as_csv(
        [usual | {"day": when(MARCH + (day - 1) * DAY)[:10], "usd": usd} | dict(*more) for day, usd, *more in rows]
    )


def cloud(*rows):
    def row(day, usd, more=None):
        more = dict(more or {})
        start, hours = MARCH + (day - 1) * DAY + 3600 * more.pop("hour", 0), more.pop("hours", 24)
        times = {"ChargePeriodStart": when(start), "ChargePeriodEnd": when(start + 3600 * hours)}
        names = {"ProviderName": "AWS", "ServiceCategory": "AI and Machine Learning", "ServiceName": "Amazon Bedrock"}
        return times | names | {"BillingPeriodStart": when(MARCH), "BilledCost": usd, "BillingAccountId": "1"} | more

    return as_csv([row(*own) for own in rows])


def pages(*rows):
    def bucket(day, usd, more=None):
        result = {"amount": {"value": usd}, "line_item": "m, input"} | (more or {})
        return {
            "start_time": MARCH + (day - 1) * DAY,
            "end_time": MARCH + day * DAY,
            "results": [result] if usd else [],
        }

    return json.dumps({"data": [bucket(*own) for own in rows]})


def calls(*hours):
    return as_csv(
        [{"created_at": when(MARCH + 3600 * hour), "cost_total": 1, "model_permaslug": "m"} for hour in hours]
    )


@pytest.fixture
def imported(with_rows, tmp_path):
    """Imports files in turn. Gives the dollars that stand, the number of stored lines, and the imports."""

    def run(*files, before=None):
        with with_rows() as db:
            for number, file in enumerate(files):
                name, text = file if isinstance(file, tuple) else (f"file{number}", file)
                (tmp_path / name).write_text(text)
                store_bill(db, "o", read_bill(tmp_path / name))
                if before and not number:
                    db.execute(before)
            fill_from(db, RULE)
            query = "select sum(usd) filter (replaced_by is null)::double, count(*) from derived.imported_lines"
            [(usd, lines)] = db.sql(query).fetchall()
            return usd, lines, list_imports(db, "o")

    return run


A, B = {"project_id": "a"}, {"project_id": "b"}
CORRECTION = {"ChargeClass": "Correction", "BillingPeriodStart": when(APRIL)}
REFUND = CORRECTION | {
    "x_Model": "m",
    "SkuPriceDetails": '{"TokenDirection": "Input"}',
    "ConsumedUnit": "Tokens",
    "ConsumedQuantity": -5,
}
CASES = {
    "an export covers every item of its days": (5, pages((1, 9), (2, 1)), pages((1, 4, {"line_item": "x, input"}))),
    "an idle day too": (4, pages((1, 9)), pages((1, 0), (2, 4))),
    "an export for each project": (730, pages((1, 700, A)), pages((1, 30, B))),
    "whose idle days are its own": (730, pages((1, 700, A)), pages((1, 0), (2, 30, B))),
    "a total replaces its projects": (700, pages((1, 600, A)), pages((1, 30, B)), pages((1, 700))),
    "and gives way to them, in any order": (730, pages((1, 700, A)), pages((1, 730)), pages((1, 30, B))),
    "a sheet replaces only what it names": (13, pages((1, 9)), sheet((1, 3, {"model": "x"}), (1, 1, {"kind": "fee"}))),
    "under any spelling": (3, pages((1, 9)), sheet((1, 3, {"model": "m-2026-01-02", "provider": "OpenAI"}))),
    "an export leaves a sheet's fees": (
        54,
        sheet((1, 9), (1, 50, {"model": "seats"})),
        pages((1, 4, {"line_item": ""})),
    ),
    "accounts are apart": (12, sheet((1, 9, {"account": "lab"})), sheet((1, 3))),
    "a blank provider adds": (350, sheet((1, 100), (1, 250, {"provider": "", "model": "x"}))),
    "or is that of its model": (7, pages((1, 9)), sheet((1, 7, {"provider": ""}))),
    "a correction adds": (103, cloud((1, 100)), cloud((1, 3, CORRECTION)), cloud((1, 3, CORRECTION), (2, 0))),
    "even in its own period": (103, cloud((1, 100)), cloud((1, 3, {"ChargeClass": "Correction"}))),
    "a refund of tokens": (80, cloud((1, -20, REFUND)), cloud((1, 100))),
    "billing periods are apart": (11, cloud((31, 10)), cloud((31, 1, {"BillingPeriodStart": when(APRIL)}))),
    "hours of one day": (3, cloud((1, 1, {"hours": 7})), cloud((1, 2, {"hour": 7, "hours": 17}))),
    "calls of one day": (4, calls(1, 9), calls(10, 20)),
    "a part of a day leaves the whole": (5, calls(-1, 1, 9, 20, 25), calls(20, 25)),
    "an id that a spreadsheet saved": (
        5,
        *(cloud((1, 5, {"BillingAccountId": own})) for own in ("1.2345E+11", "123450009012")),
    ),
    "or took the zero from": (5, *(cloud((1, 5, {"SubAccountId": own})) for own in ("012345678901", "12345678901"))),
    "a copy of an old file": (100, sheet((4, 1000)), sheet((4, 100)), sheet((4, 1000))),
    "a file changed back": (1000, *(("f", sheet((4, usd))) for usd in (1000, 100, 1000))),
    "slips corrected in place": (
        520,
        ("f", sheet((14, 500), (5, 20, {"model": "x"}))),
        ("f", sheet((4, 500), (5, 20))),
    ),
    "its first row deleted": (2, ("f", sheet((4, 1), (5, 2))), ("f", sheet((5, 2)))),
    "the next month in its place": (3, ("f", sheet((4, 1))), ("f", sheet((35, 2)))),
    "an earlier month in its place": (3, ("f", sheet((35, 2))), ("f", sheet((4, 1)))),
    "a file that holds the last days": (7, ("f", sheet((4, 1), (5, 2))), ("f", sheet((5, 2), (6, 4)))),
    "a day that is dropped and comes back": (
        3,
        *(("f", own) for own in (sheet((4, 1), (5, 2)), sheet((4, 1)), sheet((5, 2), (4, 1)))),
    ),
    "a growing sheet undoes no correction": (7, ("f", sheet((4, 1))), pages((4, 5)), ("f", sheet((4, 1), (5, 2)))),
    "a project called Total Rewards": (
        910,
        sheet((6, 900, {"project": "Total Rewards"}), (6, 10, {"project": "Total"})),
    ),
    "rows of totals": (9, sheet((6, 9), (6, 9, {"model": "Total for March"})) + "openai Total,,,9\n,,Grand total,9\n"),
    "prepaid usage costs as it is used": (
        40,
        cloud((1, 12_000, {"ChargeCategory": "Purchase", "EffectiveCost": 0}), (2, 0, {"EffectiveCost": 40})),
    ),
}


@pytest.mark.parametrize("name", CASES)
def test_a_charge_counts_once(imported, name):
    usd, *files = CASES[name]
    assert imported(*files)[0] == usd


def test_a_sheet_that_format_2_stored_gives_way_to_itself(imported):
    as_format_2 = "update store.bill_lines set account = null, item = 'all', is_plain = false; update store.bill_imports set digest = null"
    rows = [(1, 600, {"model": "seats"}), (1, 9, {"account": "lab"})]
    assert imported(sheet(*rows), sheet(*rows, (1, 1, {"model": "x"})), before=as_format_2)[0] == 610


def test_only_what_changed_is_stored_again(imported):
    def year_to(last, name):
        return name, sheet(*((day, day, {"model": model}) for day in range(1, last + 1) for model in "mx"))

    for names in ("ffff", "abcd"):
        usd, lines, imports = imported(*(year_to(10 + night, name) for night, name in enumerate(names)))
        assert (usd, lines, imports[-1].usd - imports[-1].replaced_usd) == (182, 26, 26)
        assert sum(own.standing_usd for own in imports) == 182


@pytest.mark.parametrize("seed", range(6))
def test_any_order_split_or_repeat_of_the_same_deliveries_gives_the_same_dollars(imported, seed):
    rng = random.Random(seed)
    write, keys = [(sheet, ("project", "model")), (cloud, ("SubAccountId", "x_Model"))][seed % 2]
    rows = [
        (day, rng.randint(1, 99), dict(zip(keys, (p, m), strict=True)))
        for day in range(1, 6)
        for p in "abc"
        for m in "mx"
    ]
    rows = rng.sample(rows, 24)

    def delivery():
        """Split by project and into runs of days; a sheet, by any rows."""
        cut, parts = rng.randint(1, 5), {}
        for row in rows:
            parts.setdefault(rng.randrange(3) if write is sheet else (row[0] < cut, row[2][keys[0]]), []).append(row)
        return [write(*part) for part in parts.values()]

    files = [*delivery(), *delivery(), write(*rows), cloud((2, 7, CORRECTION))]
    files += rng.sample(files, 2)
    rng.shuffle(files)
    assert imported(*files)[0] == sum(usd for _, usd, _ in rows) + 7


def test_a_clouds_parts_are_one_export_whichever_is_named(tmp_path):
    names = ["part_0_0001.csv", "part_1_0001.csv", "manifest.json", "costs-0530.csv", "costs-0531.csv"]
    for name in names:
        (tmp_path / name).write_text(cloud((1, 1)))
    paths = [tmp_path / name for name in names]
    assert exports_among(paths[1:]) == [paths[:2], paths[3:4], paths[4:]]


def test_a_folders_file_is_known_by_its_content_and_an_import_that_it_repeats_can_go(app):
    def billed():
        app("ingest", "--no-prefect")
        return app.one("select sum(usd) from bills")

    app.configure('[[bills]]\npath = "bills/"')
    first = app.write(sheet((4, 1000)).encode(), "bills/march.csv")
    assert billed() == 1000
    first.write_text(sheet((4, 1000), (5, 1)))
    wrong = app.write(sheet((5, 50)).encode(), "bills/wrong.csv")
    assert billed() == 1050
    assert "it says what import 2 did, so nothing changed" in app("bills", "import", first).text
    for import_id in (1, 3):
        app("bills", "remove", import_id, "--yes")
    os.utime(wrong, (END, END))
    assert billed() == 1001


@pytest.mark.slow
def test_days_without_a_bill_are_unknown_and_a_row_without_a_model_ends_no_comparison(app):
    call, other = usage(500_000, 0, 0), usage(500_000, 0, 0, "gpt-4.1-mini")
    app.run([request for day in range(25, 31) for request in many(1, [call, other], at=MARCH + (day - 1) * DAY)])
    app("bills", "import", app.write(sheet((26, 600, {"model": "seats"})).encode()))
    assert app.json("spend", "--json")["untraced_usd"] is None
    app("bills", "remove", 1, "--yes")
    app("bills", "import", app.write(sheet((27, 1, {"model": "gpt-4.1"}), (27, 0.2, {"model": ""})).encode()))
    found = app.json("reconcile", "--json")
    assert {row["model"]: row["traced_usd"] for row in found["rows"]} == {"gpt-4.1": 1, "(other models)": 0.2}
    assert (found["unbilled_days"], found["unbilled_usd"], "They agree" in app("reconcile").text) == (5, 6, False)
    assert "No bill covers the calls of 5 days" in app("spend").text
