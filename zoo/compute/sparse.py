"""The sparse matrix that every trainer takes."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

if TYPE_CHECKING:
    from scipy.sparse import csr_array


@dataclass(frozen=True)
class SparseRows:
    """Compressed sparse rows over plain arrays, which may be memory-mapped. Columns ascend in a row."""

    offsets: np.ndarray  # int64, (rows + 1,)
    columns: np.ndarray  # int32, (cells,)
    values: np.ndarray  # float32 or float64, (cells,)
    width: int

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.offsets) - 1, self.width

    @property
    def cells(self) -> int:
        return len(self.columns)

    @classmethod
    def from_scipy(cls, matrix: "csr_array") -> "SparseRows":
        """From a CSR matrix with sorted columns, no repeated cells and no stored zeros."""
        values = matrix.data if matrix.dtype == np.float32 else matrix.data.astype(np.float64, copy=False)
        columns = matrix.indices.astype(np.int32, copy=False)
        return cls(matrix.indptr.astype(np.int64, copy=False), columns, values, matrix.shape[1])

    def to_scipy(self) -> "csr_array":
        from scipy.sparse import csr_array

        index_type = np.int32 if self.cells < 2**31 else np.int64  # SciPy wants one type for both
        offsets, columns = (part.astype(index_type, copy=False) for part in (self.offsets, self.columns))
        return csr_array((self.values, columns, offsets), shape=self.shape)

    def padded(self, size: int) -> "SparseRows":
        """The same cells, in the top left corner of a square matrix."""
        offsets = np.pad(self.offsets, (0, size - self.shape[0]), "edge")
        return SparseRows(offsets, self.columns, self.values, size)

    def rows(self, start: int, stop: int) -> "SparseRows":
        cells = slice(self.offsets[start], self.offsets[stop])
        offsets = self.offsets[start : stop + 1] - self.offsets[start]
        return SparseRows(offsets, self.columns[cells], self.values[cells], self.width)


def spans(offsets: np.ndarray, size: int) -> Iterator[tuple[int, int]]:
    """Cut rows into (start, stop) runs that each cover about `size` of the running total `offsets`."""
    cuts = np.searchsorted(offsets, np.arange(offsets[0] + size, offsets[-1], size))
    edges = np.unique([0, *cuts, len(offsets) - 1]).tolist()
    return zip(edges[:-1], edges[1:], strict=True)
