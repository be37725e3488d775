"""A competition's `blend:`."""

from dataclasses import dataclass

from pipeline.settings import key


@dataclass(frozen=True, kw_only=True)
class Blending:
    rounds: int = key(20, "Steps of greedy selection.", ge=1)
