# mypy: ignore-errors
# Triton reads a parameter's annotation as its type on the device, so only compile-time ones have any.
"""The Triton form of `BlockUpdate.sum_gradients`. FUNCTION is generated from the loss.

Each row is summed by one program in a fixed order, so two runs give the same bits.
"""

import triton
import triton.language as tl

from embedzoo.trainers.gradient import sampling, subsampling

_RESOLUTION = tl.constexpr(sampling.RESOLUTION)
_CELL_STRIDE = tl.constexpr(subsampling.CELL_STRIDE)


@triton.jit(do_not_specialize=["columns", "counts", "cell_shift", "phase_shift"])
def sum_observed_cells(
    queries,
    table,
    rows,
    row_features,
    column_features,
    constants,
    vector_sums,
    scalar_sums,
    offsets,
    columns,
    counts,
    thresholds,
    row_phases,
    row_intervals,
    intervals,
    cell_shift,
    phase_shift,
    FUNCTION: tl.constexpr,
    ROW_FEATURES: tl.constexpr,
    COLUMN_FEATURES: tl.constexpr,
    WIDTH: tl.constexpr,
    BLOCK_WIDTH: tl.constexpr,
    BLOCK_CELLS: tl.constexpr,
):
    """One program for each row. The scores and the weighted sum share one load of the column vectors."""
    index, lanes = tl.program_id(0).to(tl.int64), tl.arange(0, BLOCK_WIDTH)
    query = tl.load(queries + index * WIDTH + lanes, lanes < WIDTH, 0.0)
    start, stop = tl.load(offsets + index), tl.load(offsets + index + 1)
    threshold, features = tl.load(thresholds + index), row_features + tl.load(rows + index) * ROW_FEATURES
    phase = threshold  # unread unless zero cells are fitted, like the interval below
    if intervals is not None:
        phase = ((tl.load(row_phases + index) + phase_shift) % _RESOLUTION).to(tl.float32) / _RESOLUTION
        intervals += 2 * tl.load(row_intervals + index)
    vector_total = tl.zeros((BLOCK_CELLS, BLOCK_WIDTH), tl.float32)
    bias_total, square_total = tl.zeros((BLOCK_CELLS,), tl.float32), tl.zeros((BLOCK_CELLS,), tl.float32)
    for first_cell in range(start, stop, BLOCK_CELLS):
        cells = first_cell + tl.arange(0, BLOCK_CELLS).to(tl.int64)
        count = tl.load(counts + cells, cells < stop, 1.0)
        column = tl.load(columns + cells, cells < stop, 0).to(tl.int64)
        uniform = ((cells * _CELL_STRIDE + cell_shift) & (_RESOLUTION - 1)).to(tl.float32)
        is_kept = (cells < stop) & (uniform * (threshold / _RESOLUTION) < count)
        is_loaded = is_kept[:, None] & (lanes < WIDTH)[None, :]
        vectors = tl.load(table + column[:, None] * WIDTH + lanes[None, :], is_loaded, 0.0)
        interval_start, probability = count, count
        if intervals is not None:
            interval_start, probability = tl.load(intervals + 2 * column), tl.load(intervals + 2 * column + 1)
        by_score, by_bias, by_square = FUNCTION(
            tl.sum(vectors * query[None, :], 1),
            count,
            interval_start,
            probability,
            threshold,
            phase,
            features,
            column_features + column * COLUMN_FEATURES,
            constants,
        )
        vector_total += tl.where(is_kept, by_score, 0.0)[:, None] * vectors
        bias_total += tl.where(is_kept, by_bias, 0.0)
        square_total += tl.where(is_kept, by_square, 0.0)
    tl.store(vector_sums + index * WIDTH + lanes, tl.sum(vector_total, 0), lanes < WIDTH)
    tl.store(scalar_sums + 2 * index, tl.sum(bias_total))
    tl.store(scalar_sums + 2 * index + 1, tl.sum(square_total))


@triton.jit
def add_zero_cells(
    queries,
    table,
    rows,
    row_features,
    column_features,
    constants,
    vector_sums,
    scalar_sums,
    blocks,
    sample_columns,
    sample_weights,
    FUNCTION: tl.constexpr,
    ROW_FEATURES: tl.constexpr,
    COLUMN_FEATURES: tl.constexpr,
    WIDTH: tl.constexpr,
    BLOCK_WIDTH: tl.constexpr,
    BLOCK_ROWS: tl.constexpr,
    BLOCK_SAMPLES: tl.constexpr,
):
    """One program for each row of `blocks`: a range of a tile's rows, and the range of its samples.

    The scores stay in registers between the two matrix products.
    """
    block = blocks + 4 * tl.program_id(0)
    indices, lanes = tl.load(block) + tl.arange(0, BLOCK_ROWS), tl.arange(0, BLOCK_WIDTH)
    is_row, sample_stop = indices < tl.load(block + 1), tl.load(block + 3)
    entries, is_entry = indices[:, None] * WIDTH + lanes[None, :], is_row[:, None] & (lanes < WIDTH)[None, :]
    query = tl.load(queries + entries, is_entry, 0.0)
    features = row_features + tl.load(rows + indices, is_row, 0)[:, None] * ROW_FEATURES
    vector_total = tl.load(vector_sums + entries, is_entry, 0.0)
    bias_total = tl.load(scalar_sums + 2 * indices, is_row, 0.0)
    square_total = tl.load(scalar_sums + 2 * indices + 1, is_row, 0.0)
    for first_sample in range(tl.load(block + 2), sample_stop, BLOCK_SAMPLES):
        samples = first_sample + tl.arange(0, BLOCK_SAMPLES)
        column = tl.load(sample_columns + samples, samples < sample_stop, 0).to(tl.int64)
        weight = tl.load(sample_weights + samples, samples < sample_stop, 0.0)[None, :]
        vectors = tl.load(table + column[:, None] * WIDTH + lanes[None, :], (lanes < WIDTH)[None, :], 0.0)
        by_score, by_bias, by_square = FUNCTION(
            tl.dot(query, tl.trans(vectors), input_precision="tf32x3"),
            weight,
            0.0,
            0.0,
            0.0,
            0.0,
            features,
            column_features + column[None, :] * COLUMN_FEATURES,
            constants,
        )
        is_cell = is_row[:, None] & (samples < sample_stop)[None, :]
        vector_total += tl.dot(tl.where(is_cell, by_score, 0.0), vectors, input_precision="tf32x3")
        bias_total += tl.sum(tl.where(is_cell, by_bias, 0.0), 1)
        square_total += tl.sum(tl.where(is_cell, by_square, 0.0), 1)
    tl.store(vector_sums + entries, vector_total, is_entry)
    tl.store(scalar_sums + 2 * indices, bias_total, is_row)
    tl.store(scalar_sums + 2 * indices + 1, square_total, is_row)
