"""A matrix product for Numba loops, on operands small enough to need no packing.

A BLAS would need the GIL or a lock for each call, and its threads would change the order of the sums.
"""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from embedzoo.compute import simd
from embedzoo.compute.kernels import kernel

PANEL_ROWS = 6
_INDEX = ir.IntType(64)


@kernel(allocates=False)
def multiply_matrices(
    left: np.ndarray,
    right: np.ndarray,
    output: np.ndarray,
    row_count: int,
    column_count: int,
    depth: int,
    accumulate: bool,
) -> None:
    """Write, or add, left[:row_count, :depth] @ right[:depth, :column_count] to the corner of `output`.

    The arrays are C-contiguous float32. `column_count` is a multiple of `simd.LANES`, and `row_count` is
    rounded up to a multiple of PANEL_ROWS, for which `left` and `output` must have room.
    """
    _multiply(left, right, output, row_count, column_count, depth, accumulate)


@intrinsic
def _multiply(
    typing_context: Any,
    left: Any,
    right: Any,
    output: Any,
    rows: Any,
    columns: Any,
    depth: Any,
    accumulate: Any,
) -> Any:
    signature = types.void(left, right, output, types.int64, types.int64, types.int64, types.boolean)
    return simd.define_intrinsic(signature, _emit_product)


def _emit_product(
    builder: Any,
    left: Any,
    right: Any,
    output: Any,
    row_count: Any,
    column_count: Any,
    depth: Any,
    accumulate: Any,
) -> None:
    """A panel of the output stays in registers: 24 of 32 under AVX-512 or NEON, and 12 of 16 under AVX2."""

    def locate(array: Any, row: Any, column: Any) -> Any:
        return builder.add(builder.mul(row, builder.extract_value(array.shape, 1)), column)

    def emit_panel(first_row: Any, first_column: Any, vector_count: int) -> None:
        rows = [builder.add(first_row, _INDEX(k)) for k in range(PANEL_ROWS)]
        columns = [builder.add(first_column, _INDEX(k * simd.LANES)) for k in range(vector_count)]
        sums = [[cgutils.alloca_once_value(builder, simd.VECTOR(None)) for _ in columns] for _ in rows]
        with cgutils.for_range(builder, depth) as loop:
            vectors = [simd.emit_load(builder, right.data, locate(right, loop.index, k)) for k in columns]
            for row, row_sums in zip(rows, sums, strict=True):
                factor = simd.emit_load_broadcast(builder, left.data, locate(left, row, loop.index))
                for vector, total in zip(vectors, row_sums, strict=True):
                    builder.store(
                        simd.emit_intrinsic(builder, "fmuladd", factor, vector, builder.load(total)), total
                    )
        for row, row_sums in zip(rows, sums, strict=True):
            for column, total in zip(columns, row_sums, strict=True):
                index, product = locate(output, row, column), builder.load(total)
                accumulated = builder.fadd(product, simd.emit_load(builder, output.data, index))
                simd.emit_store(builder, output.data, index, builder.select(accumulate, accumulated, product))

    start = _INDEX(0)
    for vector_count in (4, 3, 2, 1) if "+avx512f" in simd.get_processor()[1] else (1,):
        lanes = _INDEX(vector_count * simd.LANES)
        stop = builder.sub(column_count, builder.urem(builder.sub(column_count, start), lanes))
        with (
            cgutils.for_range_slice(builder, start, stop, lanes) as (column, _),
            cgutils.for_range_slice(builder, _INDEX(0), row_count, _INDEX(PANEL_ROWS)) as (row, _),
        ):
            emit_panel(row, column, vector_count)
        start = stop
