"""Consecutive tiles as tensors on the device, for one series of torch operations or GPU kernels."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from embedzoo.trainers.gradient.sampling import PHASE_STRIDE, RESOLUTION, compute_correction
from embedzoo.trainers.gradient.subsampling import CELL_STRIDE, PASS_STRIDE, compute_cell_weight
from embedzoo.trainers.gradient.tiled_axis import TiledAxis
from embedzoo.trainers.gradient.tiles import Tile

# Cells per minibatch. On the CPU they must fit a thread's buffers.
_CPU_CELLS, _STREAMED_CELLS, _RESIDENT_CELLS = 150_000, 1e6, 8e6
_DIMENSIONS_PER_CELL = 5  # updating this many numbers of a row costs about one cell's time and memory


class TileBatch(NamedTuple):
    """Tiles of one shape, whose zero cells are one batched matrix product."""

    tile_count: int
    rows: slice  # of the minibatch's rows
    samples: slice  # of its sampled columns


@dataclass(frozen=True)
class SampleGrid:
    """The grid of systematic sampling: a tile samples the CDF at its `points` plus its phase."""

    points: Tensor  # (samples,)
    phases: Tensor  # (samples,): in the first pass, in units of 1 / RESOLUTION
    row_phases: Tensor  # (rows,): the same, for the tile of each row
    row_intervals: Tensor  # (rows,): where the bucket of each row starts in `InclusionCdf.intervals`
    batches: list[TileBatch]


@dataclass(frozen=True)
class ObservedCells:
    """A minibatch's observed cells after subsampling, in CSR order."""

    offsets: Tensor  # (rows + 1,)
    rows: Tensor  # the rest are (cells,); rows count from 0 within the minibatch
    columns: Tensor
    counts: Tensor
    weights: Tensor
    corrections: Tensor | None  # see `compute_correction`

    def sum_rows(self, values: Tensor) -> Tensor:
        """From (cells,) to (rows,)."""
        return torch.segment_reduce(values, "sum", offsets=self.offsets, unsafe=True)


class Minibatch:
    """`tiles` must be consecutive in the tiled matrix."""

    def __init__(self, axis: TiledAxis, tiles: Sequence[Tile]) -> None:
        self.axis, self.first_row, upload = axis, tiles[0].first_row, axis.machine.upload
        rows, heights = np.concatenate([tile.rows for tile in tiles]), [len(tile.rows) for tile in tiles]
        offsets = axis.matrix.offsets[self.first_row : self.first_row + len(rows) + 1]
        self.cells = slice(int(offsets[0]), int(offsets[-1]))
        self.offsets = upload((offsets - offsets[0]).astype(np.int32))
        self.rows, self.thresholds = upload(rows), upload(axis.thresholds[rows])
        # The fraction of each row's columns that its tile covers.
        fractions = np.array([1 / tile.bucket.partition_count for tile in tiles], np.float32)
        self.fractions = upload(fractions.repeat(heights))
        self.grid = _build_sample_grid(axis, tiles) if axis.sampler else None

    def get_cell_shift(self, sample_index: int) -> int:
        """The random number of the first cell, for subsampling."""
        return (self.cells.start * CELL_STRIDE + sample_index * PASS_STRIDE) % RESOLUTION

    def sample_columns(self, sample_index: int) -> tuple[Tensor, Tensor]:
        """The sampled columns and their weights, (samples,), one tile after another."""
        assert self.grid and self.axis.device_cdf
        cdf, positions = self.axis.device_cdf, _advance_phases(self.grid.phases, sample_index)
        slots = torch.searchsorted(cdf.ends, positions.add_(self.grid.points), right=True)
        return cdf.columns.index_select(0, slots), cdf.weights.index_select(0, slots)

    def read_observed(self, sample_index: int) -> ObservedCells:
        offsets, (columns, counts) = self.offsets, self.axis.read_cells(self.cells)
        rows = torch.repeat_interleave(offsets.diff(), output_size=len(counts))
        thresholds = self.thresholds.index_select(0, rows)
        uniforms = torch.arange(len(counts), device=counts.device).mul_(CELL_STRIDE)
        uniforms.add_(self.get_cell_shift(sample_index)).bitwise_and_(RESOLUTION - 1)
        is_kept = uniforms * (thresholds / RESOLUTION) < counts
        if counts.device.type == "cpu":  # a GPU gives zero weights instead, since a size would make it wait
            kept = is_kept.nonzero().squeeze(1)
            offsets = torch.searchsorted(kept, offsets, out_int32=True)
            rows, columns, counts, thresholds, is_kept = (
                tensor.index_select(0, kept) for tensor in (rows, columns, counts, thresholds, is_kept)
            )
        corrections = None
        if self.grid and self.axis.device_cdf:
            phases = _advance_phases(self.grid.row_phases, sample_index) / RESOLUTION
            indices = self.grid.row_intervals.index_select(0, rows) + columns
            intervals = self.axis.device_cdf.intervals.index_select(0, indices)
            corrections = is_kept * compute_correction(phases.index_select(0, rows), *intervals.unbind(1))
        weights = is_kept * compute_cell_weight(counts, thresholds)
        return ObservedCells(offsets, rows, columns, counts, weights, corrections)


def group_tiles(axis: TiledAxis, tiles: Sequence[Tile], dim: int) -> Iterator[Sequence[Tile]]:
    """Split `tiles` into runs that suit the device. Their sizes do not depend on the number of threads."""
    on_gpu = _RESIDENT_CELLS if axis.is_resident else _STREAMED_CELLS
    target = _CPU_CELLS if axis.machine.device.type == "cpu" else on_gpu
    costs = (len(tile.rows) * (tile.bucket.mean_row_cells + dim / _DIMENSIONS_PER_CELL) for tile in tiles)
    ends, start = np.cumsum([0, *costs]), 0
    while start < len(tiles):
        stop = max(start + 1, int(np.abs(ends - ends[start] - target).argmin()))
        yield tiles[start:stop]
        start = stop


def _advance_phases(phases: Tensor, sample_index: int) -> Tensor:
    return (phases + sample_index * PHASE_STRIDE % RESOLUTION).bitwise_and_(RESOLUTION - 1)


def _build_sample_grid(axis: TiledAxis, tiles: Sequence[Tile]) -> SampleGrid:
    sampler = axis.sampler
    assert sampler
    heights, sizes = [len(tile.rows) for tile in tiles], [sampler.get_size(tile) for tile in tiles]
    row_bounds, sample_bounds = np.cumsum([0, *heights]).tolist(), np.cumsum([0, *sizes]).tolist()
    origins = np.array([sampler.get_origin(tile) for tile in tiles]) - RESOLUTION * np.array(
        sample_bounds[:-1]
    )
    phases = np.array([int(tile.phase * RESOLUTION) for tile in tiles])
    intervals = np.array([sampler.get_first_interval(tile) for tile in tiles])
    batches, stop = [], 0
    for _, group in groupby(tile.bucket for tile in tiles):
        start, stop = stop, stop + len(list(group))
        rows, samples = (slice(bounds[start], bounds[stop]) for bounds in (row_bounds, sample_bounds))
        batches.append(TileBatch(stop - start, rows, samples))
    upload = axis.machine.upload
    return SampleGrid(
        upload(origins.repeat(sizes) + RESOLUTION * np.arange(sum(sizes))),
        upload(phases.repeat(sizes)),
        upload(phases.repeat(heights)),
        upload(intervals.repeat(heights)),
        batches,
    )
