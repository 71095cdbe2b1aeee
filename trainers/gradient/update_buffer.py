"""Holds a step's new rows until no job reads the table, and exchanges them between ranks."""

from collections.abc import Sequence

import numpy as np
from torch import Tensor

from embedzoo.compute import simd
from embedzoo.compute.kernels import kernel
from embedzoo.trainers.gradient.table import EmbeddingTable
from embedzoo.trainers.gradient.tiles import Tile
from embedzoo.trainers.machine import Machine

_MIN_JOB_NUMBERS = 1 << 19  # that are worth waking a thread for


class UpdateBuffer:
    """One buffer for every rank's rows of a step, in the order of the ranks and of their tiles."""

    def __init__(self, steps: Sequence[Sequence[Tile]], table: EmbeddingTable, machine: Machine) -> None:
        self._table, self._machine, ranks = table, machine, machine.ranks
        self._steps: list[tuple[Tensor, list[int]]] = []  # every pass updates the same rows
        for tiles in steps:
            rows = machine.upload(np.concatenate([np.empty(0, np.int64), *(tile.rows for tile in tiles)]))
            row_counts = ranks.gather(len(rows))
            self._steps.append((ranks.gather_rows(rows, row_counts) if ranks.size > 1 else rows, row_counts))
        self._buffer = table.allocate_like(max(len(rows) for rows, _ in self._steps))

    def get_slot(self, step_index: int) -> EmbeddingTable:
        """Where this rank writes its rows of the step."""
        row_counts, rank = self._steps[step_index][1], self._machine.ranks.rank
        return self._buffer[sum(row_counts[:rank]) : sum(row_counts[: rank + 1])]

    def apply_updates(self, step_index: int) -> None:
        rows, row_counts = self._steps[step_index]
        table, updates = self._table, self._buffer[: len(rows)]
        if len(row_counts) > 1:
            for tensor in (updates.packed, updates.state):
                self._machine.ranks.fill_in(tensor.split(row_counts))
        if rows.device.type != "cpu":
            table.packed.index_copy_(0, rows, updates.packed)
            table.state.index_copy_(0, rows, updates.state)
            return
        arrays = [each.numpy() for each in (rows, updates.packed, updates.state, table.packed, table.state)]
        workers = self._machine.workers
        size = max(_MIN_JOB_NUMBERS // table.packed.shape[1], -(-len(rows) // workers.threads))
        workers.each(lambda start: _scatter_rows(start, start + size, *arrays), range(0, len(rows), size))


@kernel
def _scatter_rows(
    start: int,
    stop: int,
    rows: np.ndarray,
    new_packed: np.ndarray,
    new_state: np.ndarray,
    packed: np.ndarray,
    state: np.ndarray,
) -> None:
    width = packed.shape[1]
    for index in range(start, min(stop, len(rows))):
        row = rows[index]
        for lane in range(0, width, simd.LANES):
            simd.store(packed, row * width + lane, simd.load(new_packed, index * width + lane))
        for field in range(state.shape[1]):
            state[row, field] = new_state[index, field]
