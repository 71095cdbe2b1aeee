"""Matrices kept in fewer bits, and decoded a few rows at a time."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from embedzoo.base.errors import EmbedzooError, unknown_name

DTYPES = ("float32", "float16", "int8")
_LARGEST_CODE = {"float16": 1, "int8": 127}
_BLOCK_NUMBERS = 1 << 20


@dataclass(frozen=True, eq=False)
class Quantized:
    """Row i is `codes[i] * scales[i]`. Indexing by rows gives float32, as a plain matrix would."""

    codes: np.ndarray  # (rows, dim), int8 or float16
    scales: np.ndarray  # (rows,), float32

    @property
    def shape(self) -> tuple[int, ...]:
        return self.codes.shape

    def __len__(self) -> int:
        return len(self.codes)

    def __getitem__(self, rows: Any) -> np.ndarray:
        decoded = np.asarray(self.codes)[rows].astype(np.float32)
        decoded *= np.asarray(self.scales)[rows][..., None]
        return decoded

    def take(self, rows: np.ndarray, axis: int) -> np.ndarray:
        return self[rows]


Matrix = np.ndarray | Quantized


def row_blocks(matrix: Matrix) -> Iterator[np.ndarray]:
    """The whole matrix as float32, never much of it at once."""
    step = _BLOCK_NUMBERS // (matrix.shape[1] + 1) + 1
    return (matrix[start : start + step] for start in range(0, max(len(matrix), 1), step))


def selected(matrix: Matrix, rows: np.ndarray | slice) -> Matrix:
    """Some rows, in as few bits as before."""
    if isinstance(matrix, Quantized):
        return Quantized(matrix.codes[rows], matrix.scales[rows])
    return matrix[rows]


def apply_signs(matrix: Matrix, signs: np.ndarray) -> Matrix:
    """Multiply each column by its entry of `signs` (+1 or -1). Exact, and keeps the storage dtype."""
    if isinstance(matrix, Quantized):
        return Quantized(matrix.codes * signs.astype(matrix.codes.dtype), matrix.scales)
    return matrix * signs


def matrix_parts(name: str, matrix: Matrix, dtype: str | None) -> dict[str, np.ndarray]:
    """The arrays that store `matrix` as `dtype`, or as it is."""
    if dtype is not None and dtype not in DTYPES:
        raise unknown_name("dtype", dtype, DTYPES)
    if dtype == "float32":
        matrix = matrix[:]
    elif dtype and not (isinstance(matrix, Quantized) and matrix.codes.dtype == dtype):
        matrix = _quantized(matrix, dtype)
    if isinstance(matrix, Quantized):
        return {name: matrix.codes, f"{name}-scales": matrix.scales}
    return {name: matrix}


def stored_matrix(name: str, parts: dict[str, Any]) -> Matrix:
    scales = parts.get(f"{name}-scales")
    return parts[name] if scales is None else Quantized(parts[name], scales)


def _quantized(matrix: Matrix, dtype: str) -> Quantized:
    """A scale for each row keeps short vectors as precise as long ones, and float16 within its range."""
    codes, scales = [], []
    for block in row_blocks(matrix):
        if not np.isfinite(block).all():
            raise EmbedzooError(f"These vectors hold nan or infinity, which {dtype} cannot store.")
        scales.append(np.abs(block).max(axis=1, initial=0) / np.float32(_LARGEST_CODE[dtype]))
        scaled = block / np.maximum(scales[-1][:, None], np.finfo(np.float32).tiny)
        codes.append((scaled.round() if dtype == "int8" else scaled).astype(dtype))
    return Quantized(np.concatenate(codes), np.concatenate(scales))
