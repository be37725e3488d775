"""`submit@N`: the blend's answers in the organisers' format, checked before they are kept."""

from pathlib import Path

from foldwise.core.files import replacing
from foldwise.core.paths import Paths
from foldwise.data.layouts import layout_of
from foldwise.data.prepared import Prepared
from foldwise.ensemble.blend import saved_answers
from foldwise.params import Params


def run(params: Params, name: str) -> None:
    competition, paths = params.competition(name), Paths(name)
    layout = layout_of(competition)
    if competition.data.test is None:
        with replacing(Path(competition.submission)) as draft:
            layout.write(draft, [])  # DVC needs the stage's output
        print(f"{name}: there is no test file; answer new rows with `foldwise predict {name}`")
        return
    rows = Prepared(paths.prepared).rows("test")
    with replacing(Path(competition.submission)) as draft:
        layout.write(draft, [(rows, saved_answers(paths.blend, "test"))])
        layout.check(draft, rows)
    print(f"{name}: wrote {competition.submission}")
