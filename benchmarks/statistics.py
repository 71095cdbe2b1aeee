"""Scores with bootstrap draws. In every array of draws, the first entry is the score on the real sample."""

import zlib
from collections.abc import Callable
from functools import cached_property

import numpy as np
from scipy.sparse import csr_array

DRAWS = 1000
_CHUNK = 1 << 16  # weights at a time, so that they stay in the processor's cache
_DECIMALS = 6  # float32 similarities that agree this far are tied


def generator(name: str) -> np.random.Generator:
    """Draws that depend on a name alone, so that a board is repeatable."""
    return np.random.default_rng(zlib.crc32(name.encode()))


class Resamples:
    """The same resamples of one task's questions for every row, which is what pairs the test.

    `among` arguments are boolean masks over the questions. Questions of one cluster are drawn together.
    """

    def __init__(self, clusters: np.ndarray, name: str) -> None:
        labels, self.cluster = np.unique(clusters, return_inverse=True)
        self.size = len(labels)
        self._name = name

    def mean(self, values: np.ndarray, among: np.ndarray) -> np.ndarray:
        sums = np.bincount(self.cluster[among], values[among], self.size)
        sizes = np.bincount(self.cluster[among], minlength=self.size).astype(float)
        return self._each(lambda counts: (counts @ sums) / (counts @ sizes))

    def macro_f1(self, predicted: np.ndarray, truth: np.ndarray) -> np.ndarray:
        """The mean F1 of the classes that occur. Both arguments hold a class number for each question."""
        shape = self.size, max(predicted.max(), truth.max()) + 1
        hits, guesses, members = (
            csr_array((weights, (self.cluster, classes)), shape)
            for weights, classes in (
                ((predicted == truth).astype(float), truth),
                (np.ones(len(truth)), predicted),
                (np.ones(len(truth)), truth),
            )
        )
        both = guesses + members
        return self._each(lambda counts: np.nanmean(2 * (counts @ hits) / (counts @ both), axis=1))

    def spearman(self, values: np.ndarray, truth: np.ndarray) -> np.ndarray:
        """Rank correlation; 0 where either side is constant."""
        sides = _Ranks(values.round(_DECIMALS)), _Ranks(truth)

        def correlation(counts: np.ndarray) -> np.ndarray:
            weights = counts[:, self.cluster]
            x, y = (side.centred(weights) for side in sides)
            xx, yy, xy = (np.einsum("ij,ij,ij->i", weights, a, b) for a, b in ((x, x), (y, y), (x, y)))
            return np.where(xx * yy > 0, xy / np.sqrt(xx * yy), 0.0)

        return self._each(correlation)

    def auc(self, values: np.ndarray, high: np.ndarray, low: np.ndarray) -> np.ndarray:
        """The chance that a value among `high` exceeds one among `low`; a tie counts as half."""
        ranks = _Ranks(values.round(_DECIMALS))

        def area(counts: np.ndarray) -> np.ndarray:
            weights = counts[:, self.cluster] * (high | low)
            return 0.5 + (ranks.centred(weights) * weights) @ high / ((weights @ high) * (weights @ low))

        return self._each(area)

    def _each(self, statistic: Callable[[np.ndarray], np.ndarray]) -> np.ndarray:
        step = max(1, _CHUNK // len(self.cluster), _CHUNK // 16 // self.size)
        with np.errstate(invalid="ignore", divide="ignore"):  # a resample may miss a small group: NaN
            chunks = (self._counts[start : start + step] for start in range(0, DRAWS + 1, step))
            return np.concatenate([statistic(chunk.astype(float)) for chunk in chunks])

    @cached_property
    def _counts(self) -> np.ndarray:
        counts, random = np.ones((DRAWS + 1, self.size), np.uint8), generator(self._name)
        for draw in counts[1:]:
            draw[:] = np.bincount(random.integers(self.size, size=self.size), minlength=self.size)
        return counts


def effective_size(clusters: np.ndarray) -> float:
    """As many equal clusters would be as informative as these (Kish)."""
    sizes = np.unique(clusters, return_counts=True)[1].astype(float)
    return float(sizes.sum() ** 2 / (sizes**2).sum()) if len(sizes) else 0.0


class _Ranks:
    """Ranks of values that each resample repeats a different number of times, with one sort for all."""

    def __init__(self, values: np.ndarray) -> None:
        _, self.level, sizes = np.unique(values, return_inverse=True, return_counts=True)
        self.order = np.argsort(values)
        self.last, self.before = sizes.cumsum(), sizes.cumsum() - sizes

    def centred(self, weights: np.ndarray) -> np.ndarray:
        below = np.zeros((len(weights), len(self.order) + 1))
        np.cumsum(weights.take(self.order, axis=1), axis=1, out=below[:, 1:])
        doubled = below.take(self.before, axis=1) + below.take(self.last, axis=1) - below[:, -1:]
        return doubled.take(self.level, axis=1) / 2
