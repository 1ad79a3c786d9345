import io
import json
import os
import sys
from contextlib import redirect_stderr, redirect_stdout
from functools import partial
from typing import NamedTuple
from unittest import mock

import duckdb
import pytest
import relations
from otlp import AS_OF, json_lines

from callshape.cli.main import main

for name in [name for name in os.environ if name.startswith(("PREFECT_", "CALLSHAPE_", "OTEL_"))]:
    del os.environ[name]
os.environ.update(DO_NOT_TRACK="1", PREFECT_SERVER_ANALYTICS_ENABLED="false", NO_PROXY="127.0.0.1,localhost")


class Done(NamedTuple):
    code: int
    out: str
    err: str

    @property
    def text(self):
        """Both streams, without the folding."""
        return " ".join((self.out + self.err).split())


class App:
    """The command line, in this process, with a home and a config of its own."""

    def __init__(self, folder):
        self.folder, self.home = folder, folder / "home"
        folder.mkdir(exist_ok=True)
        self.configure("")
        self.env = os.environ | {
            "CALLSHAPE_HOME": str(self.home),
            "CALLSHAPE_CONFIG": str(folder / "callshape.toml"),
            "PREFECT_HOME": str(folder / "prefect"),
        }
        self._files = 0

    def configure(self, text):
        (self.folder / "callshape.toml").write_text(text)

    def __call__(self, *args, stdin=b""):
        out, err = io.TextIOWrapper(io.BytesIO(), "utf-8"), io.StringIO()
        with (
            mock.patch.dict(os.environ, self.env),
            mock.patch.object(sys, "argv", ["callshape", *map(str, args)]),
            mock.patch.object(sys, "stdin", io.TextIOWrapper(io.BytesIO(stdin))),
            redirect_stdout(out),
            redirect_stderr(err),
            pytest.raises(SystemExit) as stop,
        ):
            main()
        out.flush()
        return Done(stop.value.code, out.buffer.getvalue().decode(), err.getvalue())

    def json(self, *args):
        done = self(*args)
        assert done.code == 0, done.err
        return json.loads(done.out)

    def write(self, content, name=None):
        self._files += 1
        path = self.folder / (name or f"traces-{self._files}.jsonl")
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else json_lines(content))
        return path

    def attempt(self, *inputs, as_of=AS_OF):
        """Lists of requests are written to files first."""
        args = [self.write(given) if isinstance(given, list) else given for given in inputs]
        return self("run", *args, "--no-prefect", *(["--as-of", as_of] if as_of else []))

    def run(self, *inputs, as_of=AS_OF):
        """Returns the table's rows by pattern. What the run said is in `said`, and the whole table in `table`."""
        done = self.attempt(*inputs, "--json", as_of=as_of)
        assert done.code == 0, done.err
        self.said, self.table = " ".join(done.err.split()), json.loads(done.out)
        return {row["pattern"]: row | row["figures"] for row in self.table["patterns"]}

    def sql(self, query):
        return self.json("sql", query, "--format", "json")

    def rows(self, query):
        return [tuple(row.values()) for row in self.sql(query)]

    def one(self, query):
        [(value,)] = self.rows(query)
        return value


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path_factory, monkeypatch):
    """So that no test finds a callshape.toml by chance."""
    monkeypatch.chdir(tmp_path_factory.mktemp("cwd"))


@pytest.fixture(autouse=True)
def one_thread_for_quick_tests(request, monkeypatch):
    """Their data is too small to be shared out, so more threads would only take time from the other test process."""
    if not request.node.get_closest_marker("slow"):
        connect = duckdb.connect
        monkeypatch.setattr(
            duckdb, "connect", lambda *args, config=(), **more: connect(*args, config=dict(config, threads=1), **more)
        )


@pytest.fixture
def app(tmp_path):
    return App(tmp_path)


@pytest.fixture(scope="session")
def new_app(tmp_path_factory):
    return lambda: App(tmp_path_factory.mktemp("app"))


@pytest.fixture(scope="session")
def empty_store():
    with relations.empty_relations() as db:
        yield db


@pytest.fixture(scope="session")
def on_rows(empty_store):
    """Runs a relation on literal rows: see relations.select."""
    return partial(relations.select, empty_store)


@pytest.fixture(scope="session")
def with_rows(empty_store):
    """Gives a store that holds literal rows: see relations.filled."""
    return partial(relations.filled, empty_store)
