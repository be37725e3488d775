"""`submit@N`: write the blend's answers as the sample submission spells them, and check them."""

from foldwise.params import Params
from foldwise.stages import submit


def run(params: Params, name: str) -> None:
    competition = params.competition(name)
    if competition.data.test is None:
        submit.write_empty(competition)
        print(f"{name}: there is no test file; answer new rows with `foldwise predict {name}`")
        return
    rows, answers = submit.answered_test_rows(name)
    submit.write_checked(competition, rows, answers)
    print(f"{name}: wrote {competition.submission}")
