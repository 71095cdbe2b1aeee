"""Exact nearest rows of a matrix, for one point or thousands, with no copy of the matrix."""

import math
from collections.abc import Callable, Iterator
from functools import cached_property
from typing import Any

import numpy as np

from embedzoo.base.errors import unknown_name
from embedzoo.base.resources import usable_cores
from embedzoo.compute.shared_settings import limit_blas_threads
from embedzoo.compute.workers import Workers
from embedzoo.vectors.quantized import Matrix, Quantized, row_blocks

METRICS = ("cosine", "l2")
_LARGEST_GROUP = 32  # rows that share one maximum
_RESCORING_COST = 300  # of a row in each chosen group, against that of choosing among one more group
_BLOCK_SCORES = 1 << 21  # stays in the cache between the product and the maximum
_BATCH = 1024
_SELECTED_TOGETHER = 32  # points; shares the cost of NumPy's calls, and stays in the cache


def unit_rows(matrix: np.ndarray) -> np.ndarray:
    """Rows of length one. A zero row stays zero."""
    return matrix * (_inverse_norm(matrix) if matrix.ndim == 1 else inverse_norms(matrix)[..., None])


def closeness(rows: np.ndarray, point: np.ndarray, metric: str) -> np.ndarray:
    """The cosine of each row with `point`, or minus its distance: higher is nearer in both."""
    if metric not in METRICS:
        raise unknown_name("metric", metric, METRICS)
    if metric == "l2":
        return 0 - np.linalg.norm(rows - point, axis=-1)
    if rows.ndim == 1:
        return rows.dot(point) * (_inverse_norm(rows) * _inverse_norm(point))
    # Not BLAS, whose last bit depends on a row's place among the candidates.
    return np.einsum("...i,i->...", rows, unit_rows(point)) * inverse_norms(rows)


class Search:
    """Finds the rows of `matrix` that are nearest to given points.

    The k nearest rows lie in the k groups of rows with the highest maxima. So one pass keeps only each
    group's maximum, which is far cheaper than selecting among all scores, and a few groups are scored again.
    """

    def __init__(self, matrix: Matrix) -> None:
        self.matrix: Any = matrix if isinstance(matrix, Quantized) else np.asarray(matrix)

    def candidates(self, points: np.ndarray, k: int, metric: str, limit: int) -> Iterator[np.ndarray]:
        """For each point, a few ascending rows that include its `k` nearest among the first `limit`."""
        group = min(math.isqrt(limit // _RESCORING_COST) + 1, _LARGEST_GROUP)
        if k * group >= limit:
            yield from (np.arange(limit) for _ in points)
            return
        for start in range(0, len(points), _BATCH):
            batch = points[start : start + _BATCH]
            copies_blocks = metric == "l2" or isinstance(self.matrix, Quantized)
            width = max(len(batch), self.matrix.shape[1] if copies_blocks else 1)
            stride = min(_BLOCK_SCORES // width, limit) // group + 1
            maxima = self._group_maxima(batch, metric, limit, stride, group)
            for first in range(0, len(batch), _SELECTED_TOGETHER):
                best_groups = maxima[first : first + _SELECTED_TOGETHER].argpartition(-k)[:, -k:]
                pools = _members(best_groups, stride, group)
                yield from (rows if rows[-1] < limit else rows[rows < limit] for rows in pools)

    def _group_maxima(
        self, points: np.ndarray, metric: str, limit: int, stride: int, group: int
    ) -> np.ndarray:
        """(points, groups), of scores that rank as `closeness` does.

        A group is every `stride`th row of a block, which makes its maximum a vectorised operation.
        """
        columns = np.ascontiguousarray((points - self._centre if metric == "l2" else points).T)
        height = stride * group
        maxima = np.empty((len(points), -(-limit // height), stride), np.float32)

        def fill(block: int) -> None:
            scores = np.empty((height, len(points)), np.float32)
            start, size = block * height, min(height, limit - block * height)
            self._score(slice(start, start + size), columns, metric, out=scores[:size])
            scores[size:] = -np.inf
            maxima[:, block] = scores.reshape(group, stride, -1).max(axis=0).T

        _each_block(fill, maxima.shape[1])
        return maxima.reshape(len(points), -1)

    def _score(self, rows: slice, columns: np.ndarray, metric: str, out: np.ndarray) -> None:
        """From (dim, points) `columns` to (rows, points) scores."""
        block = self.matrix[rows]
        if metric == "l2":
            np.matmul(block - self._centre, columns, out=out)
            out -= self._half_squares[rows, None]
        elif columns.shape[1] > block.shape[1]:  # scale whichever is smaller, the rows or their scores
            np.matmul(block * self._inverse_norms[rows, None], columns, out=out)
        else:
            np.matmul(block, columns, out=out)
            out *= self._inverse_norms[rows, None]

    @cached_property
    def _inverse_norms(self) -> np.ndarray:
        return np.concatenate([inverse_norms(block) for block in row_blocks(self.matrix)])

    @cached_property
    def _centre(self) -> np.ndarray:
        total = np.sum([block.sum(axis=0, dtype=np.float64) for block in row_blocks(self.matrix)], axis=0)
        return (total / len(self.matrix)).astype(np.float32)

    @cached_property
    def _half_squares(self) -> np.ndarray:
        """About the centre, since float32 squares of far-off coordinates would swamp their differences."""
        blocks = row_blocks(self.matrix)
        return np.concatenate([np.square(block - self._centre).sum(axis=1) / 2 for block in blocks])


def _members(groups: np.ndarray, stride: int, group: int) -> np.ndarray:
    """From (points, k) group numbers to their (points, k * group) rows, ascending."""
    first_rows = groups + groups // stride * (stride * (group - 1))  # a block holds `stride` groups
    rows = (first_rows[:, None] + np.arange(0, stride * group, stride)[:, None]).reshape(len(groups), -1)
    rows.sort()
    return rows


def _each_block(work: Callable[[int], None], blocks: int) -> None:
    """A thread for each block, since BLAS's own threads would leave the maxima to one core."""
    if blocks == 1:
        return work(0)
    with limit_blas_threads(), Workers(usable_cores()) as workers:
        workers.each(work, range(blocks))


def _inverse_norm(vector: np.ndarray) -> float:
    """For one vector, where each of NumPy's calls would cost more than the arithmetic."""
    square = float(vector.dot(vector))
    return square**-0.5 if square > 0 else 0.0


def inverse_norms(matrix: np.ndarray) -> np.ndarray:
    norms = np.sqrt(np.einsum("...i,...i->...", matrix, matrix))
    return 1 / np.where(norms > 0, norms, np.inf)
