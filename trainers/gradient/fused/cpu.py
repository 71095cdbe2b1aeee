"""Runs a block's steps through the Numba kernels, with one GIL-free job for each thread."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from operator import call

import numpy as np
import torch
from torch import Tensor

from embedzoo.compute.simd import LANES, aligned_zeros
from embedzoo.trainers.gradient.block_update import BlockUpdate, Job, Step
from embedzoo.trainers.gradient.fused import cpu_kernels
from embedzoo.trainers.gradient.fused.cpu_kernels import BLOCK_ROWS, Optimizer, Problem, Tables, Workspace
from embedzoo.trainers.gradient.fused.expressions import Function
from embedzoo.trainers.gradient.fused.generator import GradientFunctions, NoiseFunction
from embedzoo.trainers.gradient.fused.llvm_functions import compile_function
from embedzoo.trainers.gradient.sampling import RESOLUTION, InclusionCdf
from embedzoo.trainers.gradient.table import EmbeddingTable
from embedzoo.trainers.gradient.tiled_axis import TiledAxis
from embedzoo.trainers.gradient.tiles import Tile

_NO_ROWS = np.empty((0, 0), np.float32)
_NO_CDF = InclusionCdf(np.empty(0, np.int64), np.empty(0, np.int32), np.empty(0, np.float32), _NO_ROWS)


class NumbaBackend:
    name = "numba"

    def __init__(self, block: BlockUpdate) -> None:
        self._block, self._functions = block, GradientFunctions(block)
        self._problem = self._build_problem(self._functions, self._functions.observed, self._functions.zero)
        self._noise_problem = None
        if block.settings.penalty:
            noise = NoiseFunction(block)
            self._noise_problem = self._build_problem(noise, noise.function)
        dim, packed = block.settings.dim, block.updated.packed.numpy()
        signs = np.zeros(packed.shape[1], np.float32)
        self._tables = Tables(packed, block.updated.state.numpy(), block.fixed.packed.numpy(), signs, dim)
        signs[:dim] = 1 if block.signs is None else block.signs.numpy()
        self._preconditioner = aligned_zeros(dim, packed.shape[1])
        self._workspaces = self._allocate_workspaces(self._problem)

    def create_runner(self, tiles: Sequence[Tile]) -> "_TileRunner":
        return _TileRunner(self, *_pack_tiles(self._block.axis, tiles))

    def create_jobs(
        self, tiles: np.ndarray, rows: np.ndarray, step: Step, output: EmbeddingTable
    ) -> list[Job]:
        block, settings = self._block, self._block.settings
        self._functions.refresh_inputs()
        if step.preconditioner is not None:
            self._preconditioner[:, : settings.dim] = step.preconditioner.numpy()
        prior_means, prior_strengths = _NO_ROWS, np.empty(0, np.float32)
        if step.proximal_term:
            prior_means, prior_strengths = (each.float().contiguous().numpy() for each in step.proximal_term)
        optimizer = Optimizer(
            float(step.learning_rate),
            settings.bias_rate,
            settings.max_step_norm,
            settings.distance,
            settings.holds_offset,
            block.penalties.numpy(),
            _NO_ROWS if step.preconditioner is None else self._preconditioner,
            prior_means,
            prior_strengths,
        )
        cdf = block.axis.sampler.cdf if block.axis.sampler else _NO_CDF
        update = partial(
            cpu_kernels.update_tiles,
            *(
                np.zeros(1, np.int64),
                tiles,
                rows,
                step.sample_index,
                self._problem,
                cdf,
                self._tables,
                optimizer,
            ),
            *(output.packed.numpy(), output.state.numpy()),
        )
        return [partial(update, workspace) for workspace in self._workspaces[: len(tiles)]]

    def sum_noise_terms(self) -> Tensor:
        assert self._noise_problem
        axis, workspaces = self._block.axis, self._allocate_workspaces(self._noise_problem)
        sums = np.zeros((len(axis.totals), 2), np.float32)
        for tiles in axis.steps:  # one at a time, since no two tiles of a step share a row
            arguments = np.zeros(1, np.int64), *_pack_tiles(axis, tiles), self._noise_problem, sums
            jobs = [
                partial(cpu_kernels.sum_cell_outputs, *arguments, each) for each in workspaces[: len(tiles)]
            ]
            axis.machine.workers.each(call, jobs)
        return torch.from_numpy(sums)

    def _build_problem(
        self, inputs: GradientFunctions | NoiseFunction, observed: Function, zero: Function | None = None
    ) -> Problem:
        axis = self._block.axis
        return Problem(
            *(axis.matrix.offsets, axis.matrix.columns, axis.matrix.values, axis.thresholds),
            *(inputs.row_features.numpy(), inputs.column_features.numpy(), inputs.constants.numpy()),
            compile_function(observed),
            compile_function(zero) if zero else 0,
        )

    def _allocate_workspaces(self, problem: Problem) -> list[Workspace]:
        axis, width = self._block.axis, self._block.updated.packed.shape[1]
        max_block_cells = int((problem.offsets[BLOCK_ROWS:] - problem.offsets[:-BLOCK_ROWS]).max(initial=0))
        max_block_cells = max_block_cells if len(problem.offsets) > BLOCK_ROWS else len(problem.columns)
        cell_count = _pad_length(max_block_cells + cpu_kernels.PREFETCH_DISTANCE + LANES)
        sample_size = _pad_length(max(cpu_kernels.CHUNK_CELLS, axis.sampler.max_size if axis.sampler else 0))
        input_count = cpu_kernels.FIRST_COLUMN_FEATURE + problem.column_features.shape[1]
        return [
            Workspace(
                offsets=np.zeros(BLOCK_ROWS + 1, np.int64),
                columns=np.zeros(cell_count, np.int32),
                cell_inputs=aligned_zeros(input_count, cell_count),
                row_inputs=aligned_zeros(
                    BLOCK_ROWS, cpu_kernels.FIRST_ROW_FEATURE + problem.row_features.shape[1]
                ),
                totals=aligned_zeros(BLOCK_ROWS, 2),
                scores=aligned_zeros(BLOCK_ROWS, sample_size),
                queries=aligned_zeros(BLOCK_ROWS, width),
                sums=aligned_zeros(BLOCK_ROWS, width),
                sample_inputs=aligned_zeros(input_count, sample_size),
                samples=aligned_zeros(sample_size, width),
                transposed_samples=aligned_zeros(width, sample_size),
            )
            for _ in range(min(axis.machine.workers.threads, max(map(len, axis.steps))))
        ]


@dataclass(frozen=True)
class _TileRunner:
    backend: NumbaBackend
    tiles: np.ndarray
    rows: np.ndarray

    def create_jobs(self, step: Step, output: EmbeddingTable) -> list[Job]:
        return self.backend.create_jobs(self.tiles, self.rows, step, output)


def _pack_tiles(axis: TiledAxis, tiles: Sequence[Tile]) -> tuple[np.ndarray, np.ndarray]:
    """The tiles as records of TILE_DTYPE, and their rows."""
    records, sampler = [], axis.sampler
    for tile in tiles:
        sample = (0, 0, 0, 0)
        if sampler:
            sample = (
                sampler.get_size(tile),
                sampler.get_origin(tile),
                int(tile.phase * RESOLUTION),
                sampler.get_first_interval(tile),
            )
        first_output = tile.first_row - tiles[0].first_row
        records.append((tile.first_row, first_output, len(tile.rows), tile.bucket.partition_count, *sample))
    rows = np.concatenate([np.empty(0, np.int64), *(tile.rows for tile in tiles)])
    return np.array(records, cpu_kernels.TILE_DTYPE), rows


def _pad_length(length: int) -> int:
    """An odd number of cache lines, so that rows of this length do not share cache sets."""
    return (-(-length // LANES) | 1) * LANES
