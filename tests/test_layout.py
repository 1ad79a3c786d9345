"""Each layer imports only from those below it, and every dependency is declared."""

import ast
import re
import sys
import tomllib
from importlib.metadata import packages_distributions

import pytest
from generated import ROOT

LAYERS = ["schemas", "sql", "pipeline", "flows"]  # lowest first


def imports_in(folder):
    for path in (ROOT / folder).rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_text())):
            if isinstance(node, ast.Import):
                yield from (alias.name for alias in node.names)
            elif isinstance(node, ast.ImportFrom):
                yield from (f"{node.module}.{alias.name}" for alias in node.names)


@pytest.mark.parametrize("layer", LAYERS)
def test_a_layer_imports_only_from_below(layer):
    ours = {name.split(".")[1] for name in imports_in(layer) if name.startswith("callshape.")}
    assert ours <= set(LAYERS[: LAYERS.index(layer) + 1])


@pytest.mark.parametrize("folder", ["schemas", "sql", "pipeline", "src/callshape/cli", "src/callshape/server"])
def test_only_flows_know_prefect(folder):
    assert not [name for name in imports_in(folder) if name.startswith("prefect")]


def test_imports_are_declared():
    def plain(requirement):
        return re.sub(r"[_.]", "-", re.match(r"[\w.-]+", requirement)[0].lower())

    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    extras = [requirement for extra in project["optional-dependencies"].values() for requirement in extra]
    declared = set(map(plain, project["dependencies"] + extras))
    modules = {name.split(".")[0] for folder in [*LAYERS, "src"] for name in imports_in(folder)}
    providers = packages_distributions()
    for module in modules - {*sys.stdlib_module_names, "callshape", "compression", "backports"}:
        assert declared & set(map(plain, providers[module])), module
