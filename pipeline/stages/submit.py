"""`submit@N`: the blend's answers in the organisers' format, checked before they are kept."""

from pathlib import Path

from pipeline.competitions import layout_of
from pipeline.files import replacing
from pipeline.params import Params
from pipeline.paths import Paths
from pipeline.rows import Prepared
from pipeline.scoring.blend import saved_answers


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
