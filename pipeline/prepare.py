"""`prepare@N`: read the organisers' files, and make the folds that every run shares."""

from foldwise.data import folds
from foldwise.params import Params
from foldwise.stages import prepare


def run(params: Params, name: str) -> None:
    competition = params.competition(name)
    parts = prepare.read(competition)
    # Folds are stratified. Copies and near copies of a text, and rows of one group, share a fold.
    split = folds.split(parts["train"], competition.validation)
    prepare.save(name, competition, parts, split)
