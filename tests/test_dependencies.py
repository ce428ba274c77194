"""pyproject.toml declares what the source imports, and nothing else."""

import ast
import re
import sys
import tomllib
from pathlib import Path

import pytest

from upsolve.data.errors import UpsolveError
from upsolve.data.extras import EXTRAS, require_extra

ROOT = Path(__file__).parents[1]
PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]


def modules_of(requirements):
    names = (re.match(r"[\w-]+", text)[0].replace("-", "_") for text in requirements)
    return {"yaml" if name == "pyyaml" else name for name in names}


def imported():
    for folder in "cli", "tui", "engine", "judges", "store", "data":
        for path in (ROOT / folder).rglob("*.py"):
            for node in ast.walk(ast.parse(path.read_bytes())):
                if isinstance(node, ast.Import):
                    yield from (alias.name for alias in node.names)
                elif isinstance(node, ast.ImportFrom) and not node.level:
                    yield node.module


def test_each_import_is_declared_and_each_dependency_is_imported():
    used = {name.partition(".")[0] for name in imported() if not name.startswith("upsolve")}
    optional = {module for modules in EXTRAS.values() for module in modules}
    assert used - sys.stdlib_module_names - optional == modules_of(PROJECT["dependencies"])


@pytest.mark.parametrize("extra", sorted(PROJECT["optional-dependencies"].keys() - {"dev"}))
def test_a_missing_extra_is_named(extra, monkeypatch):
    assert set(EXTRAS[extra]) <= modules_of(PROJECT["optional-dependencies"][extra])
    monkeypatch.setitem(sys.modules, EXTRAS[extra][0], None)
    with pytest.raises(UpsolveError, match=EXTRAS[extra][0]) as raised:
        require_extra(extra, "This")
    assert f"'.[{extra}]'" in raised.value.hint
