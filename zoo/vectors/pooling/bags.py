"""Poolings that ignore word order."""

from itertools import chain

import numpy as np
from scipy.sparse import csr_array

from embedzoo.vectors.pooling.lexicon import UNKNOWN, Lexicon, Sentence


def mean(lexicon: Lexicon, sentences: list[Sentence]) -> np.ndarray:
    """The mean of the known words' vectors, up to its length."""
    rows = _flat_rows(sentences)
    return weighted_sums(sentences, lexicon.matrix, np.maximum(rows, 0), rows != UNKNOWN)


def sif(lexicon: Lexicon, sentences: list[Sentence]) -> np.ndarray:
    """Smooth inverse frequency (Arora, Liang and Ma, 2017), with the corpus's common direction removed."""
    rows = _flat_rows(sentences)
    is_known = rows != UNKNOWN
    sums = weighted_sums(sentences, lexicon.matrix, np.maximum(rows, 0), lexicon.weights[rows] * is_known)
    if lexicon.has_spelling:
        for total, sentence in zip(sums, sentences, strict=True):
            for token in sentence.unknown:
                total += lexicon.inferred(token)
    return lexicon.without_common(sums)


def weighted_sums(
    sentences: list[Sentence], table: np.ndarray, rows: np.ndarray, weights: np.ndarray
) -> np.ndarray:
    """For each sentence, the sum of weight * table[row] over its tokens, which are laid end to end."""
    offsets = np.cumsum([0, *(len(sentence.tokens) for sentence in sentences)])
    return csr_array((weights.astype(table.dtype), rows, offsets), shape=(len(sentences), len(table))) @ table


def _flat_rows(sentences: list[Sentence]) -> np.ndarray:
    return np.fromiter(chain.from_iterable(sentence.rows for sentence in sentences), np.int64)
