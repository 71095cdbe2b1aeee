"""One axis of the counts, laid out for training."""

from dataclasses import replace

import numpy as np
from torch import Tensor

from embedzoo.trainers.devices import fits_on
from embedzoo.trainers.gradient.sampling import ColumnSampler, InclusionCdf
from embedzoo.trainers.gradient.settings import Settings
from embedzoo.trainers.gradient.subsampling import count_kept_cells
from embedzoo.trainers.gradient.tiles import RowBucket, Tile, Tiling
from embedzoo.trainers.machine import Machine
from embedzoo.trainers.marginals import Side

_PROBE_CELLS = 4_000  # per bucket
_FREQUENT_COLUMN_COUNT = 6000


class TiledAxis:
    """The tiles of `axis`, with their subsampling thresholds and column sampler.

    Symmetric counts need only one.
    """

    def __init__(
        self, axis: Side, other_axis: Side, step_count: int, settings: Settings, machine: Machine
    ) -> None:
        self.machine = machine
        rng = np.random.default_rng([settings.seed, machine.ranks.rank])
        # Counts small enough for one step per pass are cheap to use whole.
        subsampling = settings.cell_subsampling if step_count > 1 else 0
        self.thresholds = (subsampling * axis.totals / np.maximum(axis.lengths, 1)).astype(np.float32)
        row_cells = sum(count_kept_cells(csr, self.thresholds, machine.workers) for csr in axis.parts)
        row_cells = row_cells * machine.ranks.owned(len(axis.totals))
        tiling = Tiling(row_cells, len(other_axis.totals), step_count, rng)
        get_sampler = machine.workers.submit(
            lambda: (
                ColumnSampler(tiling, other_axis.totals, settings.zero_samples)
                if settings.zero_cells
                else None
            )
        )
        self.matrix, self.steps = tiling.partition_matrix(axis.parts, machine), tiling.steps
        self.sampler = get_sampler()
        self.device_cdf = (
            InclusionCdf[Tensor](*map(machine.upload, self.sampler.cdf)) if self.sampler else None
        )
        self.is_resident = fits_on(machine.device, 8 * self.matrix.cells)
        self._resident_cells = self._upload_cells(slice(None)) if self.is_resident else None
        # The tiles on which the loss is estimated, each with the ratio of its bucket's cells to its own.
        self.probes = [
            (tile, bucket.rows.size * bucket.partition_count / len(tile.rows))
            for bucket in tiling.buckets
            for tile in [_select_middle_rows(bucket, tiling)]
        ]
        self.totals, self.other_totals = (
            machine.upload(each.totals.astype(np.float32)) for each in (axis, other_axis)
        )
        by_frequency = np.argsort(-other_axis.totals, kind="stable")
        self.frequent_columns = machine.upload(by_frequency[:_FREQUENT_COLUMN_COUNT])

    def read_cells(self, cells: slice) -> tuple[Tensor, Tensor]:
        """The columns and counts of a range of the tiled matrix's cells, on the device."""
        if self._resident_cells is None:
            return self._upload_cells(cells)
        return self._resident_cells[0][cells], self._resident_cells[1][cells]

    def _upload_cells(self, cells: slice) -> tuple[Tensor, Tensor]:
        return self.machine.upload(self.matrix.columns[cells]), self.machine.upload(self.matrix.values[cells])


def _select_middle_rows(bucket: RowBucket, tiling: Tiling) -> Tile:
    block, index = divmod(bucket.rows.size // 2, bucket.rows.shape[1])
    tile, row_count = tiling.tiles[bucket, block, 0], int(_PROBE_CELLS / bucket.mean_row_cells) + 1
    start = max(0, min(index - row_count // 2, len(tile.rows) - row_count))
    return replace(tile, rows=tile.rows[start : start + row_count], first_row=tile.first_row + start)
