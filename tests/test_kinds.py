"""Nothing outside the tasks and the answer formats compares a task's kind."""

import ast
import json
import re

import pytest

from foldwise.tasks import TASKS
from tests.conftest import ROOT

# Detection has to name the kinds that it finds.
ALLOWED = ("foldwise/tasks/", "foldwise/data/formats/", "foldwise/data/detect/")
NAMES = "|".join(TASKS)


def names_a_kind(node):
    if isinstance(node, ast.Tuple | ast.List | ast.Set):
        return any(map(names_a_kind, node.elts))
    return isinstance(node, ast.Constant) and node.value in TASKS


def reads_a_kind(node):
    return bool(re.fullmatch(r"(.*\.)?(task\.kind|data\.task)", ast.unparse(node)))


def branches(source):
    """The lines that compare a kind, match on it, or look something up by it."""
    for node in ast.walk(ast.parse(source)):
        match node:
            case ast.Compare(left, [operator, *_], right):
                # `"spans" in arrays` looks for a key, and has nothing to do with tasks.
                named = right if isinstance(operator, ast.In | ast.NotIn) else [left, *right]
                if any(map(names_a_kind, named)) or any(map(reads_a_kind, [left, *right])):
                    yield node.lineno
            case ast.Match(subject) | ast.Subscript(_, subject) if reads_a_kind(subject):
                yield node.lineno
            case ast.Call(ast.Attribute(_, "get"), [key, *_]) if reads_a_kind(key):
                yield node.lineno
            case ast.Call(ast.Name("isinstance"), [_, classes]):
                names = set(re.findall(r"\w+", ast.unparse(classes)))
                if names & {task.__name__ for task in TASKS.values()}:
                    yield node.lineno


@pytest.mark.parametrize(
    "source",
    [
        "rows.task.kind == other",
        "kind != 'regression'",
        "name in ('spans', 'substring')",
        "self.data.task in metric.tasks",
        "objectives.get(self.task.kind)",
        "objectives[task.kind]",
        "isinstance(task, Binary | Multiclass)",
    ],
)
def test_each_form_of_branch_is_found(source):
    assert list(branches(source)) == [1]


def test_no_module_branches_on_the_kind_of_task():
    files = [
        file for top in ("foldwise", "pipeline", "features") for file in (ROOT / top).rglob("*.py")
    ]
    sources = {file.relative_to(ROOT).as_posix(): file.read_text() for file in files}
    found = [
        f"{name}:{line}: {source.splitlines()[line - 1].strip()}"
        for name, source in sources.items()
        if not name.startswith(ALLOWED)
        for line in branches(source)
    ]
    # The one place where a metric's list of kinds is read.
    suits = "return task.kind in self.tasks"
    assert len(sources) > 100 and not [place for place in found if suits not in place]


def test_no_page_or_notebook_names_a_kind():
    texts = [file.read_text() for file in (ROOT / "foldwise/report/templates").glob("*.html")]
    for file in (ROOT / "notebooks").glob("*.ipynb"):
        cells = json.loads(file.read_text())["cells"]
        texts += ["".join(cell["source"]) for cell in cells if cell["cell_type"] == "code"]
    assert texts and not re.findall(rf"""["'](?:{NAMES})["']""", "\n".join(texts))
