"""How well -log count is squared distance plus a term for each word."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy.sparse import coo_array, csr_array
from scipy.sparse.linalg import lsqr

from embedzoo.base.errors import EmbedzooError

MAX_PAIRS = 3_000_000
_ROUNDING = 1e-5  # of a log count


class Fit(NamedTuple):
    explained: float  # the share of the variance that the per-word terms leave; 0 if they leave none
    slope: float  # of -log count on squared distance; a metric needs it above 0
    pairs: int


def distance_fit(counts: Any, coordinates: ArrayLike, within: float = np.inf) -> Fit:
    """Least squares of -log counts[i, j] on |x_i - x_j|^2 + a_i + b_j.

    `counts` is a square matrix, and `coordinates` has a row for each of its rows. It uses the cells above
    zero and off the diagonal whose distance is below `within`, or a random sample of 3,000,000 of them.
    """
    cells, points = coo_array(counts), np.asarray(coordinates, np.float64)
    if points.ndim != 2 or cells.shape != (len(points),) * 2:
        raise EmbedzooError(f"The counts are {cells.shape}, which does not fit {points.shape} coordinates.")
    used = np.flatnonzero((cells.data > 0) & (cells.row != cells.col))
    if len(used) > MAX_PAIRS:
        used = np.sort(np.random.default_rng(0).choice(used, MAX_PAIRS, replace=False))
    rows, columns = cells.row[used], cells.col[used]
    squares = sum((np.square(axis[rows] - axis[columns]) for axis in points.T.copy()), np.zeros(len(used)))
    near = squares < within**2
    if not near.any():
        return Fit(0.0, 0.0, 0)
    terms = _word_terms(rows[near], columns[near] + len(points))
    logs = _residual(terms, -np.log(cells.data[used][near], dtype=np.float64))
    distances = _residual(terms, squares[near])
    if logs.std() <= _ROUNDING or distances.std() <= _ROUNDING * squares[near].mean():
        return Fit(0.0, 0.0, len(logs))
    slope = logs @ distances / (distances @ distances)
    return Fit(float(slope * (logs @ distances) / (logs @ logs)), float(slope), len(logs))


def _word_terms(rows: np.ndarray, columns: np.ndarray) -> csr_array:
    """The design matrix of a_i + b_j, with columns of length one so that the solver converges quickly."""
    terms = np.stack([rows, columns], axis=1).ravel()
    return csr_array((np.bincount(terms)[terms] ** -0.5, terms, np.arange(0, len(terms) + 1, 2)))


def _residual(terms: csr_array, values: np.ndarray) -> np.ndarray:
    return values - terms @ lsqr(terms, values, atol=1e-9, btol=1e-9)[0]
