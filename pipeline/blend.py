"""`blend@N`"""

from foldwise.params import Params
from foldwise.stages import blend


def run(params: Params, name: str) -> None:
    blend.run(params, name)
