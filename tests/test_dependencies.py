"""What the source imports is declared, and not left to arrive with another library."""

import ast
import re
import sys
import tomllib
from importlib.metadata import packages_distributions

from tests.tiny import ROOT

OWN = ("foldwise", "features", "pipeline")
PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]


def names(requirements):
    found = (re.match(r"\w[\w.-]*", line) for line in requirements)
    return {re.sub(r"[_.]", "-", match[0].lower()) for match in found if match}


def imports():
    for file in (file for folder in OWN for file in (ROOT / folder).rglob("*.py")):
        for node in ast.walk(ast.parse(file.read_bytes())):
            if isinstance(node, ast.Import):
                yield from (alias.name for alias in node.names)
            elif isinstance(node, ast.ImportFrom) and not node.level:
                yield node.module


def test_every_imported_library_is_declared():
    extras = [line for lines in PROJECT["optional-dependencies"].values() for line in lines]
    declared, providers = names(PROJECT["dependencies"] + extras), packages_distributions()
    tops = {module.partition(".")[0] for module in imports()} - {*OWN, *sys.stdlib_module_names}
    assert {top for top in tops if not names(providers.get(top, [top])) & declared} == set()


def test_every_declared_library_is_pinned():
    pinned = names((ROOT / "requirements.txt").read_text().splitlines())
    assert names(PROJECT["dependencies"]) - pinned == set()


def test_what_transformers_needs_for_a_sentencepiece_model_is_declared():
    assert {"sentencepiece", "protobuf"} <= names(PROJECT["dependencies"])
