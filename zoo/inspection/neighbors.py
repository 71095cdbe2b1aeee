"""Tversky and Hutchinson's statistics ("Nearest Neighbor Analysis of Psychological Spaces", 1986)."""

from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from embedzoo.base.errors import EmbedzooError
from embedzoo.vectors.search import Search, closeness

_NONE = -1


class Statistics(NamedTuple):
    centrality: float
    reciprocity: float
    words: int

    @classmethod
    def of(cls, nearest: np.ndarray) -> "Statistics":
        """`nearest[j]` is j's nearest neighbour. Words without one are left out."""
        asked = np.flatnonzero(nearest != _NONE)
        if not len(asked):
            raise EmbedzooError("None of these words has a neighbour. Raise `top`, or exclude fewer words.")
        centrality = np.square(np.bincount(nearest[asked])).sum() / len(asked)
        return cls(float(centrality), float(np.mean(nearest[nearest[asked]] == asked)), len(asked))

    @property
    def reading(self) -> str:
        if self.centrality > 10:
            return "like a hierarchy, in which a few words are nearest to many"
        if self.centrality <= 3 and self.reciprocity > 0.5:
            return "like points in a Euclidean space"
        return "between a Euclidean space and a hierarchy"


def nearest_in_counts(counts: csr_array, is_kept: np.ndarray, power: float = 0.75) -> np.ndarray:
    """Among the kept words, by count / (total * total)^power, or frequent words would be nearest to all."""
    totals, rng = counts.sum(axis=1, dtype=np.float64), np.random.default_rng(0)
    scales = np.where(is_kept & (totals > 0), totals, np.inf) ** -power * is_kept
    nearest = np.full(len(totals), _NONE)
    for row in np.flatnonzero(is_kept):
        cells = slice(*counts.indptr[row : row + 2])
        columns = counts.indices[cells]
        scores = counts.data[cells] * scales[columns] * (columns != row)
        if (best := scores.max(initial=0)) > 0:
            tied = columns[scores == best]  # always taking the first would make it a hub
            nearest[row] = tied[rng.integers(len(tied))]
    return nearest


def nearest_in_vectors(matrix: np.ndarray, metric: str) -> np.ndarray:
    """Zero vectors stand for words that learned nothing, and are left out."""
    matrix = matrix[matrix.any(axis=1)]
    nearest = np.full(len(matrix), _NONE)
    for row, found in enumerate(Search(matrix).candidates(matrix, 2, metric, len(matrix))):
        if len(others := found[found != row]):
            nearest[row] = others[closeness(matrix[others], matrix[row], metric).argmax()]
    return nearest
