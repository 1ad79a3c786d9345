"""The report in Chromium: wide and narrow, empty and full."""

import io
import shutil
import signal
import subprocess
import sys
import time

import pytest
from company import company
from otlp import DAY, END, growing, many, usage, when
from playwright.sync_api import sync_playwright
from processes import command, free_port, serving
from pypdf import PdfReader

pytestmark = pytest.mark.services

NAME = "<script>alert(1)</script>" + "w" * 90
STUCK_RUN = """
import time
from callshape_pipeline.make_job import make_job
from callshape_pipeline.publish.failures import watched_run
with watched_run(make_job()):
    print(flush=True)
    time.sleep(100)
"""
OFF_SCREEN = """[...document.querySelectorAll("main *:not(svg *)")]
    .filter(element => element.getBoundingClientRect().right > innerWidth).map(element => element.outerHTML)"""


@pytest.mark.parametrize("is_full", [False, True], ids=["empty", "full"])
def test_the_report_fits_works_offline_and_shows_basis_in_words(app, is_full):
    app.run()
    if is_full:
        app.run(many(40, growing(4), "bounded-agent", failures=5, service=NAME) + many(7, [usage()], "rag"))
        app.run(many(40, growing(9), "bounded-agent", service=NAME, at=END + DAY), as_of=when(END + 5 * DAY))
    path = app.folder / "report.html"
    assert app("report", "--out", path).code == 0
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        for width in (1280, 360):
            page, events = browser.new_page(viewport={"width": width, "height": 800}, offline=True), []
            for event in ("request", "dialog", "console", "pageerror"):
                page.on(event, lambda happened, events=events: events.append(getattr(happened, "url", happened)))
            page.goto(path.as_uri())
            assert events == [path.as_uri()]
            assert page.evaluate("document.documentElement.scrollWidth") <= width
            if not is_full:
                assert "every figure is still a guess" in page.inner_text("main")
                continue
            spent, bill, forecast = page.locator(".card").all_inner_texts()
            assert ("calibrated" in spent, "guess" in forecast, "unknown" in bill) == (True,) * 3
            assert page.evaluate(OFF_SCREEN) == []
            assert NAME in page.inner_text("#bounded-agent")
            assert [chart.bounding_box()["width"] > 250 for chart in page.locator("#bounded-agent .bars").all()] == [
                True
            ] * 3
            assert page.locator("#summary progress").get_attribute("value") == "7"
        browser.close()


def test_a_token_signs_in_as_the_password(app):
    app.run(many(30, [usage()], "rag"))
    token = app("token", "create", "--scope", "read").out.strip()
    with serving(app) as client, sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page = browser.new_page(http_credentials={"username": "anyone", "password": token})
        assert page.goto(str(client.base_url)).status == 200
        assert "rag/handle" in page.inner_text("main")
        browser.close()


def test_a_charts_amounts_reach_touch_keyboard_and_paper_in_any_colours(app):
    app.run(company(cache_breaks=-7)[0])
    app("report", "--out", path := app.folder / "report.html")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page = browser.new_page(has_touch=True, color_scheme="dark")
        page.goto(path.as_uri())
        assert page.evaluate("getComputedStyle(document.body).backgroundColor") == "rgb(20, 24, 30)"
        pages = [own.extract_text() for own in PdfReader(io.BytesIO(page.pdf())).pages]
        (bar := page.locator(".bar").nth(20)).tap()
        assert "21 March: $" in bar.evaluate("bar => getComputedStyle(bar, '::after').content")
        page.locator(".amounts summary").first.press("Enter")
        assert "21 March: $" in page.locator(".amounts").first.inner_text()
        page.emulate_media(forced_colors="active")
        assert bar.locator("i").first.evaluate("part => getComputedStyle(part).backgroundColor") == "rgb(0, 114, 178)"
        browser.close()
    assert "latency p95" in " ".join(pages)  # in a folded section
    assert [text.count("Traced spend by day") for text in pages] == [text.count("30 March: $") for text in pages]


def test_the_first_screen_has_the_table_and_the_money_is_one_click_away(app):
    app.run(company()[0], many(7, [usage()], "classifier"))
    app("report", "--out", path := app.folder / "report.html")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page = browser.new_page(viewport={"width": 1280, "height": 720})
        page.goto(path.as_uri())
        box = page.locator("#summary").bounding_box()
        assert box["y"] + box["height"] < 720
        assert [text in page.inner_text("#summary") for text in ("measured", "7 of 30", "on the feed")] == [True] * 3
        for link, heading in (("Spend", "#paid"), ("Forecast and budgets", "#coming")):
            page.get_by_role("link", name=link, exact=True).click()
            assert 0 <= round(page.locator(heading).bounding_box()["y"]) < 720
        browser.close()


def test_the_served_page_never_looks_healthier_than_it_is(app):
    def run(number):
        app.run(many(number, [usage()], "rag", at=time.time() - 3600), as_of=None)

    def shown(query=""):
        page.goto(f"{client.base_url}{query}")
        return page.inner_text("main")

    app.home.mkdir()
    with serving(app) as client, sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page = browser.new_page()
        app.env["PREFECT_API_URL"] = f"http://127.0.0.1:{free_port()}/api"
        assert command(app, "run").returncode == 1
        assert ("Nothing to report" in shown(), "Prefect cannot be reached" in shown()) == (True, True)
        run(30)
        assert "✓" in shown()
        assert command(app, "run").returncode == 1
        assert "✓" not in shown()
        for number, cause in ((signal.SIGKILL, "lack of memory"), (signal.SIGTERM, "it was cancelled")):
            run(5)
            with subprocess.Popen([sys.executable, "-c", STUCK_RUN], env=app.env, stdout=subprocess.PIPE) as stuck:
                stuck.stdout.readline()
                assert "✓" in shown()
                stuck.send_signal(number)
            assert ("✓" in shown(), cause in shown()) == (False, True)
        run(5)
        app("rollback", 1)
        assert ("✓" in shown("?version=4"), "rolled back to version 1" in shown("?version=4")) == (False, True)
        assert ("35 units" in shown("?version=2"), "What did we pay" in shown("?version=2")) == (True, False)
        browser.close()
