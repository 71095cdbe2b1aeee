"""The columns that a large, narrow batch multiplies, and their cells with the rows that it does not.

Such cells say nothing about the rest of their row, so they cannot be scaled up to estimate it. They are
fitted on their own, zero cells included. Otherwise the batch's words would be predicted for every word.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from embedzoo.compute.shared_settings import limit_blas_threads
from embedzoo.compute.sparse import SparseRows
from embedzoo.trainers.gradient.prior import compute_batch_fractions

_MIN_GROWTH_RATIO = 4  # of a dominant column's total over that of a typical row, and of the cell's row
_MIN_MASS = 0.25  # of the dominant columns in the batch, relative to all earlier counts
_COUNT_SHRINKAGE = 0.6  # a penalized model also underestimates the row's other large cells
_SAMPLE_SIZE = 512
_BLOCK_ROWS = 1024
_NEWTON_STEPS = 12
_RIDGE = 0.1  # of the mean variance of the column vectors
_MAX_LOG_COUNT = 50


@dataclass(frozen=True)
class DominantColumns:
    earlier_totals: np.ndarray
    inverse_growth: np.ndarray  # each row's earlier total over its whole total
    masses: np.ndarray  # each dominant column's total in the batch, and 0 for the others

    @classmethod
    def find(cls, earlier_totals: np.ndarray, whole_totals: np.ndarray) -> "DominantColumns | None":
        """Return None if such columns are too small a part of the corpus to matter."""
        inverse_growth = 1 - compute_batch_fractions(earlier_totals, whole_totals)
        is_dominant = _MIN_GROWTH_RATIO * inverse_growth < np.average(inverse_growth, weights=earlier_totals)
        masses = (whole_totals - earlier_totals) * is_dominant
        if masses.sum() < _MIN_MASS * earlier_totals.sum():
            return None
        return cls(earlier_totals, inverse_growth, masses)

    def is_dominant(self, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
        """Whether each column is dominant and grew far more than its row. The arguments broadcast."""
        grew_more = _MIN_GROWTH_RATIO * self.inverse_growth[columns] < self.inverse_growth[rows]
        return grew_more & (self.masses[columns] > 0)

    def fit_rows(
        self,
        rows: tuple[np.ndarray, np.ndarray],
        columns: tuple[np.ndarray, np.ndarray],
        cells: Sequence[SparseRows],
    ) -> np.ndarray:
        """Return new row vectors, by Poisson regression of the batch's `cells` for which `is_dominant` holds.

        `rows` and `columns` hold vectors and intercepts: the log of an expected count in the whole corpus is
        the dot product of two vectors plus both intercepts.
        """
        (row_vectors, row_intercepts), (column_vectors, column_intercepts) = rows, columns
        sample, weights = _sample_columns(self.masses)
        weights *= 1 - self.inverse_growth[sample]  # the batch's fraction of an expected count
        result = row_vectors.copy()
        with limit_blas_threads():  # so that the last bits do not depend on the thread count
            # In whitened coordinates, the curvature of the earlier loss is a row's total in every direction.
            whitening = _compute_whitening(column_vectors, self.earlier_totals)
            whitened = column_vectors @ whitening
            features, squares = whitened[sample], np.square(whitened).sum(axis=1)
            for start in range(0, len(result), _BLOCK_ROWS):
                block = np.arange(start, min(start + _BLOCK_ROWS, len(result)))
                counts = _COUNT_SHRINKAGE * sum(
                    part.rows(start, start + len(block)).to_scipy() for part in cells
                )
                observed_sums, observed_curvatures = counts @ whitened, counts @ squares
                scores = (
                    result[block] @ column_vectors[sample].T
                    + row_intercepts[block, None]
                    + column_intercepts[sample]
                )
                cell_weights = weights * self.is_dominant(block[:, None], sample)
                strengths, shifts = self.earlier_totals[block, None] + 1e-30, np.zeros(observed_sums.shape)
                for _ in range(_NEWTON_STEPS):
                    expected = cell_weights * np.exp(np.minimum(scores + shifts @ features.T, _MAX_LOG_COUNT))
                    curvatures = np.maximum(expected @ squares[sample], observed_curvatures)  # an upper bound
                    gradients = expected @ features - observed_sums + strengths * shifts
                    shifts -= gradients / (strengths + curvatures[:, None])
                result[block] += shifts @ whitening
        return result


def _sample_columns(masses: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """A systematic sample in proportion to `masses`, and the weights that make a sum over it unbiased."""
    if np.count_nonzero(masses) <= _SAMPLE_SIZE:
        return np.flatnonzero(masses), np.ones(np.count_nonzero(masses))
    expected_draws = masses * (_SAMPLE_SIZE / masses.sum())
    draws = expected_draws.cumsum().searchsorted(np.arange(_SAMPLE_SIZE) + 0.5)
    sample = np.unique(draws)
    return sample, 1 / np.minimum(expected_draws[sample], 1)


def _compute_whitening(vectors: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """The symmetric inverse square root of the regularized, weighted second moments of `vectors`."""
    weighted = vectors * np.sqrt(weights / weights.sum()).astype(np.float32)[:, None]
    variances, axes = np.linalg.eigh((weighted.T @ weighted).astype(float))
    return (axes * (variances + _RIDGE * variances.mean() + 1e-12) ** -0.5 @ axes.T).astype(np.float32)
