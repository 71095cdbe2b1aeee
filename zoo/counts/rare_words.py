"""The counts of words that were too rare for the vocabulary, so that an update can let them join.

They are indexed by CRC-32, which does not hide them: a reader can test any candidate word. The table is
therefore saved only under `include_rare_words=True`.
"""

import zlib
from collections.abc import Iterable, Sequence
from itertools import pairwise
from typing import TYPE_CHECKING

import numpy as np

from embedzoo.compute.scratch import Growing, Scratch

if TYPE_CHECKING:
    from embedzoo.text.tokenizer import Word

_HALF, _MOST = np.uint64(32), np.uint64(2**32 - 1)
_BATCH = 1 << 18


def tally(words: "Sequence[Word]", counts: np.ndarray) -> np.ndarray:
    """(2, words): ascending checksums, and their counts."""
    return summed([(_checksums(words), counts)], Scratch())


def merged(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    return summed([first, second], Scratch())


def without(tallies: np.ndarray, words: "Sequence[Word]") -> np.ndarray:
    return tallies[:, ~np.isin(tallies[0], _checksums(words))]


def counts_of(tallies: np.ndarray, words: "Sequence[Word]") -> np.ndarray:
    wanted = _checksums(words)
    checksums, counts = np.pad(tallies, ((0, 0), (0, 1)))
    places = np.searchsorted(checksums[:-1], wanted)
    return np.where(checksums[places] == wanted, counts[places], 0).astype(np.int64)


def checksums_of(spellings: Iterable[bytes]) -> np.ndarray:
    return np.fromiter(map(zlib.crc32, spellings), np.uint32)


def summed(parts: Iterable[Iterable[np.ndarray]], scratch: Scratch) -> np.ndarray:
    """A tally from parts that each hold checksums and counts."""
    growing = Growing(scratch, np.uint64)  # a checksum above its count, so that both are sorted in place
    for checksums, counts in parts:
        growing.append(checksums.astype(np.uint64) << _HALF | counts.astype(np.uint64).clip(max=_MOST))
    pairs, distinct = growing.finish(), 0
    pairs.sort()
    cuts = np.searchsorted(pairs, pairs[::_BATCH] & ~_MOST).tolist()
    for start, stop in pairwise(sorted({*cuts, len(pairs)})):
        checksums, counts = pairs[start:stop] & ~_MOST, pairs[start:stop] & _MOST
        firsts = np.flatnonzero(np.append(True, checksums[1:] != checksums[:-1]))
        totals = np.add.reduceat(counts, firsts).clip(max=_MOST)
        pairs[distinct : distinct + len(firsts)] = checksums[firsts] | totals
        distinct += len(firsts)
    table = scratch.empty(2 * distinct, np.uint32).reshape(2, distinct)
    table[1], table[0] = pairs[:distinct].view(np.uint32).reshape(distinct, 2).T
    return table


def _checksums(words: "Sequence[Word]") -> np.ndarray:
    return checksums_of(str(word).encode("utf-8", "surrogatepass") for word in words)
