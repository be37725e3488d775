"""Laying a batch's examples end to end in lines of one fixed shape, as a CUDA graph needs."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from foldwise.core.dataset import Index
from foldwise.nn.batches import Arrays, Examples

SHORTEST_LINE = 128  # shorter lines leave more gaps; longer ones spend more on attention


def _places(lengths: Index, width: int) -> Index:
    """Each example's first place in the joined lines: longest first, into the first with room."""
    used: list[int] = []
    places = np.empty(len(lengths), np.int64)
    for example in np.argsort(-lengths, kind="stable").tolist():
        length = int(lengths[example])
        line = next((n for n, taken in enumerate(used) if taken + length <= width), len(used))
        if line == len(used):
            used.append(0)
        places[example] = line * width + used[line]
        used[line] += length
    return places


@dataclass(frozen=True)
class Packing:
    lines: int
    width: int
    slots: int  # examples in a batch
    longest: int

    @classmethod
    def fitting(cls, lengths: Index, batches: list[Index]) -> "Packing":
        """A shape that holds nine batches in ten. The others take a second pass."""
        longest = int(lengths.max())
        width = max(SHORTEST_LINE, -(-longest // 16) * 16)
        needed = [_places(lengths[batch], width).max() // width + 1 for batch in batches[:100]]
        lines = int(np.quantile(needed, 0.9, method="higher"))
        return cls(lines, width, max(map(len, batches)), longest)

    def passes(self, examples: Examples, index: Index) -> Iterator[Arrays]:
        """The batch at `index` in arrays whose shapes never change."""
        places = _places(examples.lengths[index], self.width)
        turn, places = np.divmod(places, self.lines * self.width)
        for number in range(turn.max() + 1):
            yield self._pack(examples.batch(index[turn == number]), places[turn == number])

    def _pack(self, padded: Arrays, places: Index) -> Arrays:
        """`ids` and `types` move into lines; `place` leads from each padded token to its own."""
        slot, position = np.nonzero(padded["mask"])
        place = places[slot] + position
        moved = {name: padded.pop(name)[slot, position] for name in ("ids", "types")}
        packed = {}
        for name, values in {**moved, "positions": position, "owner": slot + 1}.items():
            packed[name] = np.zeros((self.lines, self.width), np.int64)
            packed[name].reshape(-1)[place] = values
        padded["place"] = np.zeros(padded["mask"].shape, np.int64)
        padded["place"][slot, position] = place
        padded["real"] = np.ones(len(places), np.float32)
        for name, values in padded.items():
            per_token = values.ndim > 1 and (name != "y" or "counted" in padded)
            shape = (self.longest, *values.shape[2:]) if per_token else values.shape[1:]
            packed[name] = np.zeros((self.slots, *shape), values.dtype)
            packed[name][tuple(map(slice, values.shape))] = values
        packed["mask"][:, 0] = True  # empty slots pool one token, and weigh nothing
        return packed
