"""The docs' commands, configs and code run, and what is generated is current."""

import re
import shlex
import shutil
import subprocess
import sys

import pytest
from generated import ROOT, generated_files
from otlp import many, usage

from callshape_pipeline.core.config import load_config
from callshape_schemas.config import Config

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]


def blocks(language):
    return [block for page in PAGES for block in re.findall(rf"```{language}\n(.*?)```", page.read_text(), re.DOTALL)]


def without_figures(text):
    """The demo is dated to today, so only its words stay the same."""
    return " ".join(re.findall(r"\b[a-z][a-z-]+", text))


def test_a_newcomers_path_is_short():
    assert sum(len(page.read_text().split()) for page in PAGES if page.parent.name not in ("reference", "money")) < 2000


def test_generated_files_are_current():
    stale = [path.name for path, text in generated_files().items() if path.read_text() != text]
    assert not stale, "run: python tests/generated.py"


@pytest.mark.slow
def test_the_commands_run_and_print_what_the_readme_shows(app, monkeypatch):
    monkeypatch.chdir(app.folder)
    printed = app("demo", "--home", app.home, "--no-prefect").out
    for line in filter(None, blocks("text")[0].splitlines()):
        assert without_figures(line) in without_figures(printed)
    shutil.copytree(ROOT / "src/callshape/demo/traces", "traces")
    app.configure((ROOT / "src/callshape/demo/callshape.toml").read_text() + '[dimensions]\nteam = "team"')
    lines = [line for block in blocks("sh") for line in block.splitlines() if line.startswith("callshape ")]
    assert len(lines) > 10
    for line in lines:
        args = shlex.split(line, comments=True)[1:]
        done = app(*args, *(["--no-prefect"] if args[0] == "run" else []))
        assert done.code == 0, (line, done.text)


@pytest.mark.parametrize("text", blocks("toml"), ids=lambda text: text.split()[0])
def test_configs_are_valid(app, text):
    assert load_config(app.write(text.encode())) != Config()


def test_the_python_example_runs(app):
    app.write(many(30, [usage()], failures=3), "traces/a")
    [code] = blocks("python")
    done = subprocess.run([sys.executable, "-c", code], cwd=app.folder, env=app.env, capture_output=True, text=True)
    assert (done.returncode, done.stdout[:12]) == (0, "0.1 measured")


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_and_paths_lead_somewhere(page):
    text = page.read_text()
    for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", text):
        path = page.parent / target if target else page
        assert path.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", path.read_text(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]
    for path in re.findall(r"`((?:pipeline|sql|schemas|flows|tests|deploy)/[\w./]*)`", text):
        assert (ROOT / path).exists(), path
    for path in re.findall(r"`(\w+/[\w/]*\.(?:py|sql))`", text):
        assert (ROOT / path).exists() or any(ROOT.glob(f"*/callshape_*/{path}")), path
