"""Subsampling of the observed cells, which the option `thinning` controls.

A cell below its row's threshold is kept with probability count / threshold and weighted by the inverse,
which leaves any loss unbiased. A cell's random number is (cell * CELL_STRIDE + pass * PASS_STRIDE) modulo
RESOLUTION, a golden-ratio sequence that spreads its inclusions evenly over the passes.
"""

from typing import Any

import numpy as np

from embedzoo.compute.kernels import kernel
from embedzoo.compute.sparse import SparseRows, spans
from embedzoo.compute.workers import Workers

PASS_STRIDE = 10_368_889  # RESOLUTION / the golden ratio, odd
CELL_STRIDE = 6_949_351  # RESOLUTION * (sqrt(2) - 1), odd
_JOB_CELLS = 1 << 20


def compute_cell_weight(count: Any, threshold: Any) -> Any:
    """The inverse of a cell's probability of being kept. Takes tensors or kernel expressions."""
    return threshold.maximum(count) / count


def count_kept_cells(matrix: SparseRows, thresholds: np.ndarray, workers: Workers) -> np.ndarray:
    """The expected number of each row's cells that a pass keeps."""

    def count_range(row_range: tuple[int, int]) -> np.ndarray:
        start, stop = row_range
        return _count_kept_cells(matrix.offsets[start : stop + 1], matrix.values, thresholds[start:stop])

    return np.concatenate(workers.each(count_range, spans(matrix.offsets, _JOB_CELLS)))


@kernel(fastmath={"reassoc", "nnan", "nsz"})
def _count_kept_cells(offsets: np.ndarray, values: np.ndarray, thresholds: np.ndarray) -> np.ndarray:
    kept_counts = np.zeros(len(thresholds))
    for row, threshold in enumerate(thresholds):
        capped_sum = 0.0
        for cell in range(np.uint64(offsets[row]), np.uint64(offsets[row + 1])):
            capped_sum += min(values[cell], threshold)
        kept_counts[row] = capped_sum / threshold if threshold else offsets[row + 1] - offsets[row]
    return kept_counts
