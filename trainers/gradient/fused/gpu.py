"""Runs a block's gradient sums through the Triton kernels. The optimizer stays in torch."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from embedzoo.trainers.gradient.block_update import BlockUpdate, GradientSums, MinibatchRunner
from embedzoo.trainers.gradient.fused import gpu_kernels
from embedzoo.trainers.gradient.fused.generator import GradientFunctions
from embedzoo.trainers.gradient.fused.triton_functions import compile_function
from embedzoo.trainers.gradient.minibatches import Minibatch, SampleGrid
from embedzoo.trainers.gradient.penalty import sum_noise_terms
from embedzoo.trainers.gradient.sampling import PHASE_STRIDE, RESOLUTION
from embedzoo.trainers.gradient.table import EmbeddingTable
from embedzoo.trainers.gradient.tiles import Tile

_BLOCK_NUMBERS = 4096  # of a program's tile of vectors, which must fit its registers
_MIN_DOT_SIZE, _MAX_BLOCK_SIZE = 16, 32


class TritonBackend:
    name = "triton"

    def __init__(self, block: BlockUpdate) -> None:
        self._block, self._functions = block, GradientFunctions(block)
        self._row_blocks: dict[Minibatch, Tensor] = {}
        width = block.updated.packed.shape[1]
        block_width = 1 << (width - 1).bit_length()
        self._block_cells = int(np.clip(_BLOCK_NUMBERS // block_width, 2, _MAX_BLOCK_SIZE))
        self._block_rows = max(self._block_cells, _MIN_DOT_SIZE)
        self._shape = {
            "ROW_FEATURES": self._functions.row_features.shape[1],
            "COLUMN_FEATURES": self._functions.column_features.shape[1],
            "WIDTH": width,
            "BLOCK_WIDTH": block_width,
        }

    def create_runner(self, tiles: Sequence[Tile]) -> MinibatchRunner:
        runner = MinibatchRunner(self._block, tiles, self.sum_gradients)
        for minibatch in runner.minibatches:
            if minibatch.grid:
                self._row_blocks[minibatch] = self._block.machine.upload(self._split_rows(minibatch.grid))
        return runner

    def sum_noise_terms(self) -> Tensor:
        return sum_noise_terms(self._block)

    def sum_gradients(self, minibatch: Minibatch, sample_index: int, rows: EmbeddingTable) -> GradientSums:
        block, functions, grid = self._block, self._functions, minibatch.grid
        cdf = block.axis.device_cdf
        functions.refresh_inputs()
        queries = rows.build_queries(block.signs)
        vector_sums, scalar_sums = torch.empty_like(queries), queries.new_empty(len(queries), 2)
        operands = (
            *(queries, block.fixed.packed, minibatch.rows),
            *(functions.row_features, functions.column_features, functions.constants),
            *(vector_sums, scalar_sums),
        )
        gpu_kernels.sum_observed_cells[(len(queries),)](
            *operands,
            minibatch.offsets,
            *block.axis.read_cells(minibatch.cells),
            minibatch.thresholds,
            *((grid.row_phases, grid.row_intervals, cdf.intervals) if grid and cdf else [None] * 3),
            minibatch.get_cell_shift(sample_index),
            sample_index * PHASE_STRIDE % RESOLUTION,
            FUNCTION=compile_function(functions.observed),
            BLOCK_CELLS=self._block_cells,
            **self._shape,
        )
        if functions.zero:
            row_blocks = self._row_blocks[minibatch]
            gpu_kernels.add_zero_cells[(len(row_blocks),)](
                *operands,
                row_blocks,
                *minibatch.sample_columns(sample_index),
                FUNCTION=compile_function(functions.zero),
                BLOCK_ROWS=self._block_rows,
                BLOCK_SAMPLES=self._block_rows,
                num_stages=1,
                **self._shape,
            )
        outputs = zip(block.variables[1:], scalar_sums.unbind(1), functions.observed.outputs[1:], strict=True)
        return GradientSums(vector_sums, {name: sums for name, sums, output in outputs if output is not None})

    def _split_rows(self, grid: SampleGrid) -> np.ndarray:
        """(blocks, 4): the start and stop of each block's rows, and of its tile's samples."""
        blocks = []
        for tile_count, rows, samples in grid.batches:
            height, size = ((each.stop - each.start) // tile_count for each in (rows, samples))
            tiles, starts = np.meshgrid(
                np.arange(tile_count), np.arange(0, height, self._block_rows), indexing="ij"
            )
            first_rows, first_samples = rows.start + tiles * height, samples.start + tiles * size
            bounds = first_rows + starts, first_rows + height, first_samples, first_samples + size
            blocks.append(np.stack(bounds, -1).reshape(-1, 4))
        return np.concatenate(blocks)
