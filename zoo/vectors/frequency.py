"""How frequent each word is, from its count or else from its place in the vocabulary."""

from itertools import pairwise
from typing import TYPE_CHECKING, Any

import numpy as np

from embedzoo.text.case import fold

if TYPE_CHECKING:
    from embedzoo.vectors.vectors import Vectors

_SIF_SMOOTHING = 1e-3
_SAMPLED_WORDS = 1000
_SORTED_SHARE = 0.9  # of neighbours in order, since locales disagree about accents


def knows_frequency(vectors: "Vectors") -> bool:
    """Whether the vectors have counts, or rows that may be in order of frequency, as sorted rows are not."""
    if vectors.frequencies is not None and vectors.frequencies.any():
        return True
    # Spread out, because words of equal count are often sorted too.
    texts = [str(word) for word in vectors.words[:: len(vectors) // _SAMPLED_WORDS + 1]]
    if all(text.isdecimal() for text in texts) and _is_sorted([(len(text), text) for text in texts], 1):
        return False
    plain = [text for text in texts if text.isalpha()]
    if len(plain) > len(texts) / 2:
        return not (_is_sorted(plain, _SORTED_SHARE) or _is_sorted(list(map(fold, plain)), _SORTED_SHARE))
    return not (_is_sorted(texts, 1) or _is_sorted(list(map(fold, texts)), 1))


def corpus_shares(vectors: "Vectors") -> np.ndarray:
    """Each word's share of the corpus. Without counts, Zipf's law gives it from the word's rank, if known."""
    counts = vectors.frequencies
    if counts is None or not counts.any():
        counts = 1 / np.arange(1, len(vectors) + 1) if knows_frequency(vectors) else np.ones(len(vectors))
    return counts / counts.sum()


def sif_weights(shares: np.ndarray) -> np.ndarray:
    """Smooth inverse frequency: near 0 for the most frequent words, near 1 for rare ones."""
    return (_SIF_SMOOTHING / (_SIF_SMOOTHING + shares)).astype(np.float32)


def _is_sorted(keys: list[Any], share: float) -> bool:
    return sum(first <= second for first, second in pairwise(keys)) >= share * (len(keys) - 1)
