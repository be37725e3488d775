"""The steps of `submit@N`: the blend's answers in the organisers' format."""

from foldwise.config.competition import Competition
from foldwise.core.dataset import Answers, Dataset
from foldwise.core.files import replacing
from foldwise.core.paths import Paths
from foldwise.core.workspace import located
from foldwise.data.layouts import layout_of
from foldwise.data.prepared import Prepared
from foldwise.ensemble.blend import saved_answers


def answered_test_rows(name: str) -> tuple[Dataset, Answers]:
    paths = Paths(name)
    return Prepared(paths.prepared).rows("test"), saved_answers(paths.blend, "test")


def write_checked(competition: Competition, rows: Dataset, answers: Answers) -> None:
    """The new file replaces the last submission only if the organisers would accept it."""
    layout = layout_of(competition)
    with replacing(located(competition.submission)) as draft:
        layout.write(draft, [(rows, answers)])
        layout.check(draft, rows)


def write_empty(competition: Competition) -> None:
    """A header alone, since DVC needs the stage's output even where there is no test file."""
    with replacing(located(competition.submission)) as draft:
        layout_of(competition).write(draft, [])
