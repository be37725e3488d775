"""`preprocess@N`"""

from foldwise.params import Params


def run(params: Params, name: str) -> None:
    params.competition(name)
