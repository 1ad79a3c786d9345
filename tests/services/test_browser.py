"""The report in Chromium: wide and narrow, empty and full."""

import shutil

import pytest
from otlp import DAY, END, growing, many, usage, when
from playwright.sync_api import sync_playwright
from processes import serving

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
            spent, forecast, bill = page.locator(".card").all_inner_texts()
            assert ("calibrated" in spent, "guess" in forecast, "unknown" in bill) == (True,) * 3
            assert page.evaluate(OFF_SCREEN) == []
            assert NAME in page.inner_text("#bounded-agent")
            assert [
                chart.bounding_box()["width"] > 250 for chart in page.locator("#bounded-agent figure svg").all()
            ] == [True] * 3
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
