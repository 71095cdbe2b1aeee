"""Single passes over a sparse matrix that make no large temporaries."""

from collections.abc import Callable

import numpy as np

from embedzoo.compute.kernels import kernel, scrambled
from embedzoo.compute.scratch import Scratch
from embedzoo.compute.sparse import SparseRows, spans
from embedzoo.compute.workers import Workers

# From the rows, columns and counts of some observed cells to their new values.
Reweighting = Callable[[np.ndarray, np.ndarray, np.ndarray], np.ndarray]

_BLOCK_CELLS = 1 << 18


def row_totals(matrix: SparseRows) -> np.ndarray:
    return _row_totals(matrix.offsets, matrix.values)


def map_row_ranges(
    measure: Callable[[SparseRows], np.ndarray], matrix: SparseRows, workers: Workers
) -> np.ndarray:
    """Apply `measure`, which gives one number for each row, to ranges of rows in parallel."""
    results = workers.each(lambda span: measure(matrix.rows(*span)), spans(matrix.offsets, 8 * _BLOCK_CELLS))
    return np.concatenate(results)


def row_checksums(matrix: SparseRows) -> np.ndarray:
    return _row_checksums(matrix.offsets, matrix.columns, matrix.values.view(f"i{matrix.values.itemsize}"))


def lookup_cells(matrix: SparseRows, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
    """The value of each cell (rows[k], columns[k]), or 0. SciPy would scan a row for each."""
    indices = (np.ascontiguousarray(each, np.int32) for each in (rows, columns))
    return _lookup_cells(matrix.offsets, matrix.columns, matrix.values, *indices)


def transposed(matrix: SparseRows, scratch: Scratch) -> SparseRows:
    rows, values = scratch.empty(matrix.cells, np.int32), scratch.empty(matrix.cells, matrix.values.dtype)
    offsets = _transpose(matrix.offsets, matrix.columns, matrix.values, matrix.width, rows, values)
    return SparseRows(offsets, rows, values, matrix.shape[0])


def reweighted(matrix: SparseRows, weigh: Reweighting, workers: Workers, scratch: Scratch) -> SparseRows:
    """The matrix with new values, leaving out the cells that become zero."""

    def block(span: tuple[int, int]) -> SparseRows:
        part = matrix.rows(*span)
        values = weigh(np.repeat(np.arange(*span), np.diff(part.offsets)), part.columns, part.values)
        offsets, columns, values = _without_zeros(part.offsets, part.columns, values.astype(np.float32))
        return SparseRows(offsets, columns, values, part.width)

    return scratch.stack(workers.map(block, spans(matrix.offsets, _BLOCK_CELLS)), matrix.width, np.float32)


@kernel
def _without_zeros(offsets: np.ndarray, columns: np.ndarray, values: np.ndarray) -> tuple[np.ndarray, ...]:
    kept_offsets, kept_columns, kept_values = (
        np.zeros_like(offsets),
        np.empty_like(columns),
        np.empty_like(values),
    )
    written = 0
    for row in range(len(offsets) - 1):
        for cell in range(np.uint64(offsets[row]), np.uint64(offsets[row + 1])):
            kept_columns[np.uint64(written)], kept_values[np.uint64(written)] = columns[cell], values[cell]
            written += values[cell] != 0
        kept_offsets[row + 1] = written
    return kept_offsets, kept_columns[:written], kept_values[:written]


@kernel
def _lookup_cells(
    offsets: np.ndarray,
    columns: np.ndarray,
    values: np.ndarray,
    query_rows: np.ndarray,
    query_columns: np.ndarray,
) -> np.ndarray:
    results = np.zeros(len(query_rows), values.dtype)
    for index, row in enumerate(query_rows):
        low, high = offsets[row], offsets[row + 1]
        while low < high:
            middle = (low + high) // 2
            low, high = (middle + 1, high) if columns[middle] < query_columns[index] else (low, middle)
        if low < offsets[row + 1] and columns[low] == query_columns[index]:
            results[index] = values[low]
    return results


@kernel
def _row_totals(offsets: np.ndarray, values: np.ndarray) -> np.ndarray:
    totals = np.zeros(len(offsets) - 1)
    for row in range(len(totals)):
        cells = values[offsets[row] : offsets[row + 1]]
        a = b = c = d = 0.0  # four sums, so that no addition waits for the one before
        for four in range(len(cells) // 4):
            a, b = a + cells[4 * four], b + cells[4 * four + 1]
            c, d = c + cells[4 * four + 2], d + cells[4 * four + 3]
        for value in cells[len(cells) // 4 * 4 :]:
            a += value
        totals[row] = (a + b) + (c + d)
    return totals


@kernel
def _row_checksums(offsets: np.ndarray, columns: np.ndarray, bits: np.ndarray) -> np.ndarray:
    checksums = np.zeros(len(offsets) - 1, np.int64)
    for row in range(len(checksums)):
        checksum = np.uint64(0)
        for cell in range(np.uint64(offsets[row]), np.uint64(offsets[row + 1])):
            checksum += scrambled(scrambled(np.uint64(bits[cell])) + np.uint64(columns[cell]))
        checksums[row] = np.int64(checksum)
    return checksums


@kernel
def _transpose(
    offsets: np.ndarray,
    columns: np.ndarray,
    values: np.ndarray,
    width: int,
    rows: np.ndarray,
    moved: np.ndarray,
) -> np.ndarray:
    cursors = np.zeros(width + 2, np.int64)
    for column in columns:
        cursors[column + 2] += 1
    for column in range(1, len(cursors)):
        cursors[column] += cursors[column - 1]
    for row in range(len(offsets) - 1):
        for cell in range(offsets[row], offsets[row + 1]):
            place = cursors[columns[cell] + 1]
            rows[place], moved[place] = row, values[cell]
            cursors[columns[cell] + 1] += 1
    return cursors[:-1]
