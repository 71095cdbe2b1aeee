"""Processes that each read a share of a corpus, and exchange what they found."""

from collections.abc import Callable, Iterable
from itertools import accumulate, pairwise
from typing import Protocol

import numpy as np

from embedzoo.base.errors import EmbedzooError
from embedzoo.compute.scratch import Growing, Scratch
from embedzoo.text.chunks import END, translate
from embedzoo.text.corpus import Corpus, Reader
from embedzoo.text.words import STOP, Words

_ROUND_BYTES = 1 << 23  # that all the ranks together send at a time
_WORDS_BYTES = 1 << 19


class Peers(Protocol):
    """The processes of one job, of which this is number `rank`."""

    @property
    def rank(self) -> int: ...

    @property
    def size(self) -> int: ...

    def gather[T](self, value: T) -> list[T]:
        """Each rank's value. All must call it together."""


class _Alone:
    rank, size = 0, 1

    def gather[T](self, value: T) -> list[T]:
        return [value]


ALONE: Peers = _Alone()


def sharers(reader: Reader, corpus: Corpus, peers: Peers) -> Peers:
    """`peers` if the corpus can be divided among them, and else this process alone."""
    if peers.size == 1 or None in (outlines := peers.gather(reader.outline(corpus))):
        return ALONE
    check_same_corpus(outlines)
    return peers


def check_same_corpus(digests: Iterable[str | None]) -> None:
    if len(set(digests)) > 1:
        raise EmbedzooError("Under torchrun, every rank must be given the same corpus and options.")


def read_together(
    read: Callable[[], tuple[np.ndarray, Words]], peers: Peers, scratch: Scratch
) -> tuple[np.ndarray, Words]:
    """From each rank's ids and words, those that one process would have read from all the shares in turn."""
    if peers.size == 1:
        return read()
    try:
        own_ids, own_words = read()
    except EmbedzooError as error:
        peers.gather(str(error))
        raise
    for failure in filter(None, peers.gather("")):
        raise EmbedzooError(failure)
    texts = _gathered(own_words.text, peers, scratch)[1]
    ids, shares = _gathered(
        own_ids[int(peers.rank > 0) : len(own_ids) - (peers.rank < peers.size - 1)], peers, scratch
    )
    del own_ids, own_words
    words = Words(scratch)
    for text, tokens in zip(texts, shares, strict=True):
        numbers, rest = Growing(scratch, np.int32), b""
        numbers.append(np.array([END]))
        for start in range(0, len(text), _WORDS_BYTES):
            whole, stop, rest = (rest + text[start : start + _WORDS_BYTES].tobytes()).rpartition(STOP)
            numbers.append(words.add(whole + stop))
        translate(tokens, numbers.finish())
    return ids, words


def _gathered(own: np.ndarray, peers: Peers, scratch: Scratch) -> tuple[np.ndarray, list[np.ndarray]]:
    """All the ranks' arrays as one, and each rank's part of it."""
    lengths = peers.gather(len(own))
    whole = scratch.empty(sum(lengths), own.dtype)
    parts = [whole[start:stop] for start, stop in pairwise([0, *accumulate(lengths)])]
    step = max(1, _ROUND_BYTES // own.itemsize // peers.size)
    for start in range(0, max(lengths), step):
        for part, piece in zip(parts, peers.gather(own[start : start + step]), strict=True):
            part[start : start + step] = piece
    return whole, parts
