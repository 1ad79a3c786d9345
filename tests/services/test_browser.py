"""The report in Chromium: wide and narrow, empty and full."""

import io
import shutil

import pytest
from company import company
from otlp import DAY, END, growing, many, usage, when
from playwright.sync_api import sync_playwright
from processes import serving
from pypdf import PdfReader

pytestmark = pytest.mark.services

NAME = "<script>alert(1)</script>" + "w" * 90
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
            assert page.locator("#rag progress").get_attribute("value") == "7"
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
