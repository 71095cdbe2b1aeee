"""The Numba kernels of a step: subsampling, scores, gradient sums and the optimizer, one tile at a time.

They know nothing of the loss, whose generated functions they call by address. `block_update.py` and
`table.py` hold the torch form of the same computation. Indices are unsigned in the inner loops, which spares
Numba's check for a negative one.
"""

from typing import Any, NamedTuple

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from embedzoo.compute import simd
from embedzoo.compute.kernels import fetch_and_increment, kernel, prefetch
from embedzoo.compute.matmul import PANEL_ROWS, multiply_matrices
from embedzoo.compute.simd import LANES
from embedzoo.trainers.gradient.fused.llvm_functions import call_function
from embedzoo.trainers.gradient.sampling import PHASE_STRIDE, RESOLUTION, InclusionCdf
from embedzoo.trainers.gradient.subsampling import CELL_STRIDE, PASS_STRIDE

BLOCK_ROWS = 4 * PANEL_ROWS
CHUNK_CELLS = 64  # whose column vectors stay in the L1 cache from their scores to their weighted sum
PREFETCH_DISTANCE = 16  # cells
# Rows of `Workspace.cell_inputs`, and entries of `Workspace.row_inputs`. The features follow these.
_COUNT, _INTERVAL, FIRST_COLUMN_FEATURE = 0, 1, 3
_THRESHOLD, _PHASE, FIRST_ROW_FEATURE = 0, 1, 2
TILE_DTYPE = np.dtype(
    [
        (name, np.int64)
        for name in (
            "first_row",  # in the tiled matrix
            "first_output",  # in the step's rows
            "row_count",
            "partition_count",
            "sample_size",
            "sample_origin",
            "phase",
            "first_interval",
        )
    ]
)

_inner_kernel = kernel(allocates=False)


class Problem(NamedTuple):
    """The tiled counts, and the inputs of the generated functions."""

    offsets: np.ndarray
    columns: np.ndarray
    counts: np.ndarray
    thresholds: np.ndarray
    row_features: np.ndarray
    column_features: np.ndarray
    constants: np.ndarray
    observed_function: int
    zero_function: int  # 0 if zero cells are not fitted


class Tables(NamedTuple):
    packed: np.ndarray  # of the updated table
    state: np.ndarray
    fixed: np.ndarray
    signs: np.ndarray  # (width,): zero past `dim`, so that its square masks the vector in a packed row
    dim: int


class Optimizer(NamedTuple):
    learning_rate: float
    bias_rate: float
    max_step_norm: float
    is_distance: bool
    holds_offset: bool
    penalties: np.ndarray
    preconditioner: np.ndarray  # (dim, width), or no rows
    prior_means: np.ndarray  # (rows, dim), or no rows
    prior_strengths: np.ndarray


class Workspace(NamedTuple):
    """One thread's buffers, for a block of rows and for its tile's sample."""

    offsets: np.ndarray  # (BLOCK_ROWS + 1,): of the cells that subsampling keeps
    columns: np.ndarray
    cell_inputs: np.ndarray  # (inputs, cells)
    row_inputs: np.ndarray  # (BLOCK_ROWS, inputs)
    totals: np.ndarray  # (BLOCK_ROWS, 2): the sums of the second and third outputs
    scores: np.ndarray  # (BLOCK_ROWS, samples), and at least CHUNK_CELLS
    queries: np.ndarray  # (BLOCK_ROWS, width)
    sums: np.ndarray  # (BLOCK_ROWS, width)
    sample_inputs: np.ndarray  # (inputs, samples)
    samples: np.ndarray  # (samples, width)
    transposed_samples: np.ndarray  # (width, samples)


@_inner_kernel
def update_tiles(
    counter: np.ndarray,
    tiles: np.ndarray,
    rows: np.ndarray,
    sample_index: int,
    problem: Problem,
    cdf: InclusionCdf[np.ndarray],
    tables: Tables,
    optimizer: Optimizer,
    new_packed: np.ndarray,
    new_state: np.ndarray,
    work: Workspace,
) -> None:
    """Write the new `rows` of `tiles`. Threads that share `counter` each take the next tile."""
    width = tables.packed.shape[1]
    for _ in range(len(tiles)):
        tile_index = fetch_and_increment(counter)
        if tile_index >= len(tiles):
            break
        tile = tiles[tile_index]
        phase = tile.phase + sample_index * PHASE_STRIDE & RESOLUTION - 1
        sample_size, fraction = tile.sample_size, np.float32(1 / tile.partition_count)
        _draw_sample(
            tile.sample_origin + phase, sample_size, cdf, problem.column_features, tables.fixed, work
        )
        for start in range(0, tile.row_count, BLOCK_ROWS):
            first, row_count = tile.first_output + start, min(BLOCK_ROWS, tile.row_count - start)
            block = rows[first : first + row_count]
            for row in block:
                prefetch(tables.state, row * tables.state.shape[1])
                for lane in range(0, width, LANES):
                    prefetch(tables.packed, row * width + lane)
            _read_block(block, tile.first_row + start, sample_index, problem, work)
            if sample_size:
                work.row_inputs[:, _PHASE] = phase / RESOLUTION
                _gather_inputs(cdf.intervals[tile.first_interval :], row_count, _INTERVAL, work)
            _sum_observed(block, problem, tables, work)
            if sample_size:
                padded_size = -(-sample_size // LANES) * LANES
                multiply_matrices(
                    work.queries,
                    work.transposed_samples,
                    work.scores,
                    row_count,
                    padded_size,
                    tables.dim + 2,
                    False,
                )
                for k in range(row_count):
                    call_function(
                        problem.zero_function,
                        work.scores[k],
                        work.sample_inputs,
                        work.row_inputs[k],
                        problem.constants,
                        work.totals[k],
                        0,
                        sample_size,
                    )
                multiply_matrices(work.scores, work.samples, work.sums, row_count, width, sample_size, True)
            _apply_gradients(block, fraction, tables, optimizer, new_packed[first:], new_state[first:], work)


@_inner_kernel
def sum_cell_outputs(
    counter: np.ndarray,
    tiles: np.ndarray,
    rows: np.ndarray,
    problem: Problem,
    sums: np.ndarray,
    work: Workspace,
) -> None:
    """Add each row's sums of the observed function's second and third outputs to `sums`, (matrix rows, 2)."""
    for _ in range(len(tiles)):
        tile_index = fetch_and_increment(counter)
        if tile_index >= len(tiles):
            break
        tile = tiles[tile_index]
        for start in range(0, tile.row_count, BLOCK_ROWS):
            first = tile.first_output + start
            block = rows[first : first + min(BLOCK_ROWS, tile.row_count - start)]
            _read_block(block, tile.first_row + start, np.int64(0), problem, work)
            for k, row in enumerate(block):
                for cell in range(work.offsets[k], work.offsets[k + 1], CHUNK_CELLS):
                    call_function(
                        problem.observed_function,
                        work.scores,
                        work.cell_inputs,
                        work.row_inputs[k],
                        problem.constants,
                        sums[row],
                        cell,
                        min(CHUNK_CELLS, work.offsets[k + 1] - cell),
                    )


@_inner_kernel
def _draw_sample(
    position: int,
    size: int,
    cdf: InclusionCdf[np.ndarray],
    column_features: np.ndarray,
    fixed: np.ndarray,
    work: Workspace,
) -> None:
    width, slot = fixed.shape[1], 0
    for index in range(size):
        # An exponential search from the previous slot, for the first end above the position.
        stride = 1
        while slot + stride < len(cdf.ends) and cdf.ends[slot + stride - 1] <= position:
            slot, stride = slot + stride, 2 * stride
        while stride > 1:
            stride //= 2
            slot += stride * (cdf.ends[min(slot + stride, len(cdf.ends)) - 1] <= position)
        position += RESOLUTION
        column = cdf.columns[slot]
        work.sample_inputs[_COUNT, index] = cdf.weights[slot]
        for feature in range(column_features.shape[1]):
            work.sample_inputs[FIRST_COLUMN_FEATURE + feature, index] = column_features[column, feature]
        for lane in range(0, width, LANES):
            simd.store(work.samples, index * width + lane, simd.load(fixed, column * width + lane))
    for index in range(0, size, LANES):
        for lane in range(0, width, LANES):
            simd.transpose_block(work.samples, index, lane, work.transposed_samples)


@_inner_kernel
def _read_block(
    block: np.ndarray, first_row: int, sample_index: int, problem: Problem, work: Workspace
) -> None:
    """Subsample the cells of the tiled rows from `first_row`, and gather the inputs of rows and cells."""
    columns, counts, kept_columns = problem.columns, problem.counts, work.columns
    kept_counts, kept = work.cell_inputs[_COUNT], 0
    for k, row in enumerate(block):
        threshold = problem.thresholds[row]
        work.row_inputs[k, _THRESHOLD], work.totals[k, 0], work.totals[k, 1] = threshold, 0, 0
        for feature in range(problem.row_features.shape[1]):
            work.row_inputs[k, FIRST_ROW_FEATURE + feature] = problem.row_features[row, feature]
        start, stop = problem.offsets[first_row + k], problem.offsets[first_row + k + 1]
        unit = threshold / np.float32(RESOLUTION)
        for cell in range(start, stop, LANES):
            uniform = cell * CELL_STRIDE + sample_index * PASS_STRIDE
            kept += _copy_kept_cells(
                columns, counts, cell, stop, uniform, unit, kept_columns, kept_counts, kept
            )
        work.offsets[k + 1] = kept
    _gather_inputs(problem.column_features, len(block), np.int64(FIRST_COLUMN_FEATURE), work)


@intrinsic
def _copy_kept_cells(
    typing_context: Any,
    columns: Any,
    counts: Any,
    start: Any,
    stop: Any,
    uniform: Any,
    unit: Any,
    kept_columns: Any,
    kept_counts: Any,
    kept: Any,
) -> Any:
    """Subsample up to LANES cells from `start`, write those that remain at `kept`, and return their number.

    `uniform` is the random number of the first. A whole vector is read and written, even past `stop`.
    """

    def emit(
        builder: Any, columns: Any, counts: Any, start: Any, stop: Any, uniform: Any, unit: Any, *outputs: Any
    ) -> Any:
        *targets, kept = outputs
        strides = simd.INTEGERS([lane * CELL_STRIDE for lane in range(LANES)])
        uniforms = builder.add(
            simd.emit_broadcast(builder, builder.trunc(uniform, strides.type.element)), strides
        )
        uniforms = builder.sitofp(builder.and_(uniforms, simd.INTEGERS(RESOLUTION - 1)), simd.VECTOR)
        vectors = [simd.emit_load(builder, array.data, start) for array in (columns, counts)]
        is_kept = builder.fcmp_ordered(
            "<", builder.fmul(uniforms, simd.emit_broadcast(builder, unit)), vectors[1]
        )
        is_kept = builder.and_(is_kept, simd.emit_lane_mask(builder, builder.sub(stop, start)))
        for vector, target in zip(vectors, targets, strict=True):
            simd.emit_store(builder, target.data, kept, simd.emit_compress(builder, vector, is_kept))
        return builder.zext(builder.ctpop(builder.bitcast(is_kept, ir.IntType(LANES))), kept.type)

    integer = types.int64
    signature = integer(
        columns, counts, integer, integer, integer, types.float32, kept_columns, kept_counts, integer
    )
    return simd.define_intrinsic(signature, emit)


@_inner_kernel
def _gather_inputs(table: np.ndarray, row_count: int, first_input: int, work: Workspace) -> None:
    """Copy each kept cell's row of `table`, (columns, inputs), to `work.cell_inputs[first_input:]`."""
    for index in range(table.shape[1]):
        output = work.cell_inputs[first_input + index]
        for cell in range(np.uint64(work.offsets[row_count])):
            output[cell] = table[np.uint32(work.columns[cell]), index]


@_inner_kernel
def _sum_observed(block: np.ndarray, problem: Problem, tables: Tables, work: Workspace) -> None:
    """Build the block's queries, and set `work.sums` to its observed cells' sums, four cells at a time.

    A group of four may reach past its row. Those cells' columns are valid, and their gradients are zero.
    """
    fixed, queries, sums, scores, columns = tables.fixed, work.queries, work.sums, work.scores, work.columns
    width, dim = fixed.shape[1], tables.dim
    for k, row in enumerate(block):
        for lane in range(0, width, LANES):
            vector = simd.multiply(
                simd.load(tables.packed, row * width + lane), simd.load(tables.signs, lane)
            )
            simd.store(queries, k * width + lane, vector)
            simd.store(sums, k * width + lane, simd.zeros())
        queries[k, dim], queries[k, dim + 1] = 1, tables.packed[row, dim]
    for k in range(len(block)):
        for start in range(work.offsets[k], work.offsets[k + 1], CHUNK_CELLS):
            cell_count = min(CHUNK_CELLS, work.offsets[k + 1] - start)
            for index in range(0, cell_count, 4):
                a, b, c, d = _get_row_starts(columns, start + index, width)
                ahead = _get_row_starts(columns, start + index + PREFETCH_DISTANCE, width)
                dot_a = dot_b = dot_c = dot_d = simd.zeros()
                for lane in range(0, width, LANES):
                    prefetch(fixed, ahead[0] + lane)
                    prefetch(fixed, ahead[1] + lane)
                    prefetch(fixed, ahead[2] + lane)
                    prefetch(fixed, ahead[3] + lane)
                    query = simd.load(queries, k * width + lane)
                    dot_a = simd.fma(query, simd.load(fixed, a + lane), dot_a)
                    dot_b = simd.fma(query, simd.load(fixed, b + lane), dot_b)
                    dot_c = simd.fma(query, simd.load(fixed, c + lane), dot_c)
                    dot_d = simd.fma(query, simd.load(fixed, d + lane), dot_d)
                simd.store_sums(scores, index, dot_a, dot_b, dot_c, dot_d)
            call_function(
                problem.observed_function,
                scores,
                work.cell_inputs,
                work.row_inputs[k],
                problem.constants,
                work.totals[k],
                start,
                cell_count,
            )
            for index in range(0, cell_count, 4):
                a, b, c, d = _get_row_starts(columns, start + index, width)
                by_a, by_b = simd.load_broadcast(scores, index), simd.load_broadcast(scores, index + 1)
                by_c, by_d = simd.load_broadcast(scores, index + 2), simd.load_broadcast(scores, index + 3)
                for lane in range(0, width, LANES):
                    total = simd.fma(by_a, simd.load(fixed, a + lane), simd.load(sums, k * width + lane))
                    total = simd.fma(by_b, simd.load(fixed, b + lane), total)
                    total = simd.fma(by_c, simd.load(fixed, c + lane), total)
                    simd.store(sums, k * width + lane, simd.fma(by_d, simd.load(fixed, d + lane), total))


@_inner_kernel
def _get_row_starts(columns: np.ndarray, cell: int, width: int) -> tuple[int, int, int, int]:
    return (
        columns[np.uint64(cell)] * width,
        columns[np.uint64(cell + 1)] * width,
        columns[np.uint64(cell + 2)] * width,
        columns[np.uint64(cell + 3)] * width,
    )


@_inner_kernel
def _apply_gradients(
    block: np.ndarray,
    fraction: float,
    tables: Tables,
    optimizer: Optimizer,
    new_packed: np.ndarray,
    new_state: np.ndarray,
    work: Workspace,
) -> None:
    """`BlockUpdate.compute_gradient`, and then `EmbeddingTable.apply_gradient` into the new rows."""
    packed, signs, dim, width = tables.packed, tables.signs, tables.dim, tables.packed.shape[1]
    gradients = work.sums
    for k, row in enumerate(block):
        by_score = gradients[k, dim + 1]
        work.totals[k, 0] += by_score  # now the whole gradient by the bias
        decay = optimizer.penalties[row] * fraction + 2 * work.totals[k, 1]
        decay += optimizer.holds_offset * work.totals[k, 0] - optimizer.is_distance * by_score
        for lane in range(0, width, LANES):
            sign, index = simd.load(signs, lane), k * width + lane
            vector = simd.multiply(sign, simd.load(packed, row * width + lane))
            total = simd.fma(simd.broadcast(decay), vector, simd.load(gradients, index))
            simd.store(gradients, index, simd.multiply(sign, total))
    if len(optimizer.preconditioner):
        multiply_matrices(gradients, optimizer.preconditioner, work.queries, len(block), width, dim, False)
        gradients = work.queries
    for k, row in enumerate(block):
        bias, _, vector_accumulator, bias_accumulator = _get_state(tables.state, row)
        norm_square = _compute_square(gradients, k, signs)
        vector_accumulator += norm_square
        scale = optimizer.learning_rate / np.sqrt(vector_accumulator)
        scale = min(scale, optimizer.max_step_norm / np.sqrt(norm_square))
        for lane in range(0, width, LANES):
            gradient, vector = simd.load(gradients, k * width + lane), simd.load(packed, row * width + lane)
            simd.store(new_packed, k * width + lane, simd.fma(simd.broadcast(-scale), gradient, vector))
        if len(optimizer.prior_means):
            weight = 1 - 1 / (1 + scale * optimizer.prior_strengths[row] * fraction)
            for lane in range(dim):
                new_packed[k, lane] += weight * (optimizer.prior_means[row, lane] - new_packed[k, lane])
        square = _compute_square(new_packed, k, signs)
        if optimizer.holds_offset:
            bias = packed[row, dim] + square / 2
        if optimizer.bias_rate:
            bias_accumulator += work.totals[k, 0] ** 2
            bias -= (
                optimizer.learning_rate * optimizer.bias_rate * work.totals[k, 0] / np.sqrt(bias_accumulator)
            )
        new_packed[k, dim] = bias - optimizer.is_distance * square / 2
        new_state[k, 0], new_state[k, 1] = bias, square
        new_state[k, 2], new_state[k, 3] = vector_accumulator, bias_accumulator


@_inner_kernel
def _get_state(state: np.ndarray, row: int) -> tuple[float, float, float, float]:
    return state[row, 0], state[row, 1], state[row, 2], state[row, 3]


@_inner_kernel
def _compute_square(rows: np.ndarray, row: int, signs: np.ndarray) -> float:
    """The squared norm of the vector in a packed row."""
    total, width = simd.zeros(), rows.shape[1]
    for lane in range(0, width, LANES):
        vector = simd.multiply(simd.load(rows, row * width + lane), simd.load(signs, lane))
        total = simd.fma(vector, vector, total)
    return simd.sum_lanes(total)
