"""The rows of a matrix, normalized and centered on demand so that the matrix is not copied."""

from dataclasses import dataclass

import numpy as np

from embedzoo.compute import simd
from embedzoo.compute.kernels import kernel


@dataclass(frozen=True)
class Directions:
    """Row i is `matrix[i] * inverse_norms[i] - center`."""

    matrix: np.ndarray
    inverse_norms: np.ndarray
    center: np.ndarray

    def gather_rows(self, indices: np.ndarray) -> np.ndarray:
        """(indices, width), where `width` pads the dimension with zeros to a multiple of `simd.LANES`."""
        rows = np.empty((len(indices), -(-len(self.center) // simd.LANES) * simd.LANES), np.float32)
        _gather_rows(self.matrix, self.inverse_norms, self.center, indices, rows)
        return rows


@kernel
def _gather_rows(
    matrix: np.ndarray, inverse_norms: np.ndarray, center: np.ndarray, indices: np.ndarray, rows: np.ndarray
) -> None:
    for position, index in enumerate(indices):
        source, row, scale = matrix[index], rows[position], inverse_norms[index]
        for axis in range(len(center)):
            row[axis] = scale * source[axis] - center[axis]
        row[len(center) :] = 0


@kernel
def compute_dot(rows: np.ndarray, first: int, second: int) -> np.float32:
    """The dot product of two rows of the result of `Directions.gather_rows`."""
    width, products = rows.shape[1], simd.zeros()
    for axis in range(0, width, simd.LANES):
        products = simd.fma(
            simd.load(rows, first * width + axis), simd.load(rows, second * width + axis), products
        )
    return simd.sum_lanes(products)
