"""`report@N`"""

from foldwise.params import Params
from foldwise.stages import report


def run(params: Params, name: str) -> None:
    report.run(params, name)
