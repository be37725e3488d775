"""`train@RUN`"""

from typing import Any

from foldwise.params import Params
from foldwise.stages import train


def run(params: Params, name: str, runner: Any = None) -> None:
    train.run(params, name, runner)
