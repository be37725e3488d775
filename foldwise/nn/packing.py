"""Packing a batch's examples into sequences of one fixed shape, as a CUDA graph needs."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from foldwise.core.dataset import Index
from foldwise.nn.batches import Arrays, Examples

MIN_WIDTH = 128  # shorter sequences leave more gaps; longer ones spend more on attention


def _places(lengths: Index, width: int) -> Index:
    """Each example's offset in the concatenated sequences, by first-fit decreasing."""
    used: list[int] = []
    places = np.empty(len(lengths), np.int64)
    for example in np.argsort(-lengths, kind="stable").tolist():
        length = int(lengths[example])
        sequence = next((n for n, taken in enumerate(used) if taken + length <= width), len(used))
        if sequence == len(used):
            used.append(0)
        places[example] = sequence * width + used[sequence]
        used[sequence] += length
    return places


@dataclass(frozen=True)
class Packing:
    sequences: int
    width: int
    slots: int  # examples in a batch
    longest: int

    @classmethod
    def fitting(cls, lengths: Index, batches: list[Index]) -> "Packing":
        """A shape that holds nine batches in ten. The others take a second pass."""
        longest = int(lengths.max())
        width = max(MIN_WIDTH, -(-longest // 16) * 16)
        needed = [_places(lengths[batch], width).max() // width + 1 for batch in batches[:100]]
        sequences = int(np.quantile(needed, 0.9, method="higher"))
        return cls(sequences, width, max(map(len, batches)), longest)

    def passes(self, examples: Examples, index: Index) -> Iterator[Arrays]:
        """The batch at `index` in arrays whose shapes never change."""
        places = _places(examples.lengths[index], self.width)
        pass_of, places = np.divmod(places, self.sequences * self.width)
        for number in range(pass_of.max() + 1):
            yield self._pack(examples.batch(index[pass_of == number]), places[pass_of == number])

    def _pack(self, padded: Arrays, places: Index) -> Arrays:
        """`ids` and `types` move into sequences; `place` says where each token went."""
        slot, position = np.nonzero(padded["mask"])
        place = places[slot] + position
        moved = {name: padded.pop(name)[slot, position] for name in ("ids", "types")}
        packed = {}
        for name, values in {**moved, "positions": position, "owner": slot + 1}.items():
            packed[name] = np.zeros((self.sequences, self.width), np.int64)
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
