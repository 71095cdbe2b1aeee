"""Partitions a count matrix into tiles, and assigns the tiles to steps.

Rows with similar nonzero counts form a bucket. A bucket's columns are split into as many partitions as leave
a row about a hundred cells in each. A tile is one block of a bucket's rows against one partition, and a pass
covers each tile once. So a frequent word is updated in every step, a rare one once per pass, and the work is
proportional to the number of cells.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import product

import numpy as np

from embedzoo.compute.kernels import kernel
from embedzoo.compute.simd import LANES
from embedzoo.compute.sparse import SparseRows
from embedzoo.trainers.machine import Machine

STEPS_PER_EPOCH = 16
_MIN_STEP_CELLS = 150_000  # below this, a step's overhead outweighs the gain from more steps
_ROW_CELLS = 96  # the target for one row in one tile
_TILE_CELLS = 24_000  # a tile is one thread's job, so a step needs many of them
_MAX_TILE_ROWS = 480


def compute_steps_per_pass(cell_count: int) -> int:
    """An epoch is one pass over large counts. Over small ones it is several, since steps matter most."""
    return min(STEPS_PER_EPOCH, 1 << max(0, (cell_count // _MIN_STEP_CELLS).bit_length() - 1))


@dataclass(frozen=True, eq=False)
class RowBucket:
    index: int
    rows: np.ndarray  # (blocks, rows per block): row indices of the matrix
    partition_count: int  # a power of two
    mean_row_cells: float  # of one row in one tile, after subsampling


@dataclass(frozen=True, eq=False)
class Tile:
    bucket: RowBucket
    rows: np.ndarray
    partition: int
    first_row: int  # in the tiled matrix
    phase: float  # in [0, 1): the offset of its column sample in the first pass


class Tiling:
    """The tiled matrix holds each row once per partition, in the order of `steps` and of their tiles."""

    def __init__(
        self, row_cells: np.ndarray, column_count: int, step_count: int, rng: np.random.Generator
    ) -> None:
        """`row_cells` is each row's number of cells after subsampling. Rows with none are omitted."""
        self.buckets = list(_build_buckets(row_cells, step_count))
        # Every aligned run of `step_count` columns has one column of each partition. The random rotation
        # keeps a partition's vectors from sharing cache sets.
        rotations = rng.integers(step_count, size=-(-column_count // step_count)).repeat(step_count)
        self.partition_of_column = ((np.arange(len(rotations)) + rotations) % step_count).astype(np.uint8)
        self.steps: list[list[Tile]] = [[] for _ in range(step_count)]
        self.tiles: dict[tuple[RowBucket, int, int], Tile] = {}  # by bucket, block and partition
        first_row = 0
        for (step, tiles), bucket in product(enumerate(self.steps), self.buckets):
            period, block_count = step_count // bucket.partition_count, len(bucket.rows)
            # With the bits reversed, a step's narrow partitions lie inside its wide ones. Its tiles then
            # read mostly the same vectors, which stay in the cache.
            partition = int(f"{step:0{step_count.bit_length() - 1}b}"[::-1], 2) % bucket.partition_count
            # A bucket's tiles share the step's column sample. Its noise then moves their rows together, and
            # leaves the distances between them alone.
            offset, phase = step % period, rng.random()
            for block in range(block_count * offset // period, block_count * (offset + 1) // period):
                tiles.append(Tile(bucket, bucket.rows[block], partition, first_row, phase))
                self.tiles[bucket, block, partition] = tiles[-1]
                first_row += bucket.rows.shape[1]
        self._row_count = first_row

    def partition_matrix(self, components: Sequence[SparseRows], machine: Machine) -> SparseRows:
        """Build the tiled matrix from the sum of `components`, by a counting sort of their cells."""
        offsets = np.zeros(self._row_count + 1, np.int64)
        blocks = [
            (rows, np.array([self.tiles[bucket, block, k].first_row for k in range(bucket.partition_count)]))
            for bucket in self.buckets
            for block, rows in enumerate(bucket.rows)
        ]

        def map_blocks(loop: Callable[..., None], *outputs: np.ndarray) -> None:
            def process_block(block: tuple[np.ndarray, np.ndarray]) -> None:
                for csr in components:
                    loop(csr.offsets, csr.columns, csr.values, *block, self.partition_of_column, *outputs)

            machine.workers.each(process_block, blocks)

        map_blocks(_count_cells, offsets)
        np.cumsum(offsets, out=offsets)
        # A SIMD loop may read one vector past the last cell.
        columns, values = (
            machine.scratch.empty(offsets[-1] + LANES, dtype)[:-LANES] for dtype in (np.int32, np.float32)
        )
        map_blocks(_scatter_cells, offsets.copy(), columns, values)
        return SparseRows(offsets, columns, values, components[0].width)


def _build_buckets(row_cells: np.ndarray, step_count: int) -> Iterator[RowBucket]:
    order = np.argsort(-row_cells, kind="stable")[: np.count_nonzero(row_cells)]
    octaves = np.maximum(0, np.round(np.log2(row_cells[order] / _ROW_CELLS))).astype(int)
    if row_cells.sum() < 4 * _TILE_CELLS:
        octaves[:] = 0
    start, distinct_octaves = 0, np.unique(octaves)[::-1].tolist()
    for index, octave in enumerate(distinct_octaves):
        members = order[start : np.searchsorted(-octaves, -octave, "right")]
        partition_count = min(step_count, 1 << octave)
        mean_row_cells = float(row_cells[members].mean() / partition_count)
        block_count = int(np.ceil(len(members) / np.clip(_TILE_CELLS / mean_row_cells, 1, _MAX_TILE_ROWS)))
        # Blocks are equal, so that torch can batch them. The few remaining rows join the next bucket.
        rows = members[: len(members) // block_count * block_count].reshape(block_count, -1)
        yield RowBucket(index, rows, partition_count, mean_row_cells)
        start += rows.size
    if start < len(order):
        yield RowBucket(len(distinct_octaves), order[None, start:], partition_count, mean_row_cells)


@kernel
def _count_cells(
    offsets: np.ndarray,
    columns: np.ndarray,
    values: np.ndarray,
    rows: np.ndarray,
    first_rows: np.ndarray,
    partition_of_column: np.ndarray,
    lengths: np.ndarray,
) -> None:
    """`first_rows[p]` is the tiled row that receives partition p of the block's first row."""
    sizes, mask = np.zeros(len(first_rows), np.int64), len(first_rows) - 1
    for member, row in enumerate(rows):
        sizes[:] = 0
        for column in columns[offsets[row] : offsets[row + 1]]:
            sizes[np.uint8(partition_of_column[np.uint32(column)] & mask)] += 1
        for partition in range(len(first_rows)):
            lengths[first_rows[partition] + member + 1] += sizes[partition]


@kernel
def _scatter_cells(
    offsets: np.ndarray,
    columns: np.ndarray,
    values: np.ndarray,
    rows: np.ndarray,
    first_rows: np.ndarray,
    partition_of_column: np.ndarray,
    write_offsets: np.ndarray,
    tiled_columns: np.ndarray,
    tiled_values: np.ndarray,
) -> None:
    cursors, mask = np.empty(len(first_rows), np.uint64), len(first_rows) - 1
    for member, row in enumerate(rows):
        for index, first_row in enumerate(first_rows):
            cursors[index] = write_offsets[first_row + member]
        for cell in range(np.uint64(offsets[row]), np.uint64(offsets[row + 1])):
            partition = np.uint8(partition_of_column[np.uint32(columns[cell])] & mask)
            cursor = cursors[partition]
            tiled_columns[cursor], tiled_values[cursor] = columns[cell], values[cell]
            cursors[partition] = cursor + np.uint64(1)
        for index, first_row in enumerate(first_rows):
            write_offsets[first_row + member] = cursors[index]
