"""The columns against which a tile's zero cells are estimated.

They are a systematic sample of the tile's partition, with probability proportional to total^0.75, each
weighted by the inverse of its probability. A partition that is small enough is taken whole. Probabilities
are multiples of 1 / RESOLUTION, so that every device draws the same sample.
"""

from typing import Any, NamedTuple

import numpy as np

from embedzoo.trainers.gradient.tiles import Tile, Tiling

RESOLUTION = 1 << 24
# A phase's advance per pass: RESOLUTION * (sqrt(3) - 1). It must be unrelated to the stride of cell
# subsampling, or the two would bias each other.
PHASE_STRIDE = 12_281_775
_MIN_SAMPLE_SIZE, _MAX_SAMPLE_SIZE = 32, 1024


class InclusionCdf[Array](NamedTuple):
    """Every partition's cumulative inclusion probabilities, concatenated, in units of 1 / RESOLUTION."""

    ends: Array  # int64, (slots,)
    columns: Array  # int32, (slots,)
    weights: Array  # float32, (slots,)
    # float32, (buckets * columns, 2): the fractional part of the start of a column's slot, and its length.
    intervals: Array


class ColumnSampler:
    """A tile's sample is the slots of `cdf` that contain `get_size(tile)` points spaced RESOLUTION apart."""

    def __init__(self, tiling: Tiling, totals: np.ndarray, samples_per_cell: float) -> None:
        importance = np.pad(totals**0.75, (0, len(tiling.partition_of_column) - len(totals)))
        intervals = np.zeros((len(tiling.buckets), len(importance), 2), np.float32)
        self._column_count = len(importance)
        self._sizes: list[int] = []
        self._starts = [0]
        segments = [(np.empty(0, np.int64), np.empty(0, np.int32), np.empty(0, np.float32))]
        for bucket in tiling.buckets:
            members = _list_members(tiling.partition_of_column, bucket.partition_count)
            size = 16 * round(samples_per_cell * bucket.mean_row_cells / 16)
            size = min(int(np.clip(size, _MIN_SAMPLE_SIZE, _MAX_SAMPLE_SIZE)), members.shape[1])
            ends, columns, weights = _build_inclusion_cdf(members, importance, size, intervals[bucket.index])
            segments.append((ends + self._starts[-1] * RESOLUTION, columns, weights))
            self._sizes.append(size)
            self._starts.append(self._starts[-1] + size * bucket.partition_count)
        ends, columns, weights = map(np.concatenate, zip(*segments, strict=True))
        self.max_size = max(self._sizes, default=0)
        self.cdf = InclusionCdf(ends, columns, weights, intervals.reshape(-1, 2))

    def get_size(self, tile: Tile) -> int:
        return self._sizes[tile.bucket.index]

    def get_origin(self, tile: Tile) -> int:
        """The position in `cdf.ends` at which the tile's partition starts."""
        return (self._starts[tile.bucket.index] + self.get_size(tile) * tile.partition) * RESOLUTION

    def get_first_interval(self, tile: Tile) -> int:
        """The index in `cdf.intervals` of column 0 of the tile's bucket."""
        return tile.bucket.index * self._column_count


def compute_correction(phase: Any, interval_start: Any, probability: Any) -> Any:
    """1 minus a column's weight in the sample drawn at `phase`. Takes tensors or kernel expressions.

    As a weight on an observed cell's zero term, it replaces the sampled estimate of that term by its exact
    value. Its mean is 0. Observed cells have the largest zero terms, so this removes much of the noise.
    """
    distance = phase - interval_start
    return 1 - (distance + (distance < 0) < probability) / (probability + probability.eq(0))


def _list_members(partition_of_column: np.ndarray, partition_count: int) -> np.ndarray:
    """(partitions, columns per partition), ascending."""
    columns = np.arange(len(partition_of_column))
    members = np.empty((partition_count, len(columns) // partition_count), np.int32)
    members[partition_of_column % partition_count, columns // partition_count] = columns
    return members


def _build_inclusion_cdf(
    members: np.ndarray, importance: np.ndarray, size: int, intervals: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return one bucket's slot ends, columns and weights, and fill in its `intervals`."""
    probabilities = np.stack([_cap_probabilities(row, size) for row in importance[members]])
    lengths = (probabilities * RESOLUTION).astype(np.int64)
    ends = lengths.cumsum(1)
    intervals[members, 0] = (ends - lengths & RESOLUTION - 1) / RESOLUTION
    intervals[members, 1] = lengths / RESOLUTION
    weights = np.divide(RESOLUTION, lengths, out=np.zeros(lengths.shape), where=lengths > 0)
    # A last slot of weight 0 takes the points that a partition's columns leave uncovered. Its column has a
    # positive total, so the loss is finite there.
    partition_count = len(members)
    ends = np.column_stack([ends, np.full(partition_count, size * RESOLUTION)])
    return (
        (ends + size * RESOLUTION * np.arange(partition_count)[:, None]).ravel(),
        np.column_stack([members, np.full(partition_count, importance.argmax())]).astype(np.int32).ravel(),
        np.column_stack([weights, np.zeros(partition_count)]).astype(np.float32).ravel(),
    )


def _cap_probabilities(importance: np.ndarray, size: int) -> np.ndarray:
    """Probabilities that sum to `size`, in proportion to `importance` as far as the cap of 1 allows."""
    if np.count_nonzero(importance) <= size:
        return (importance > 0).astype(float)
    ascending = np.sort(importance)
    largest, remainders = ascending[::-1][:size], ascending.cumsum()[::-1][:size]
    scales = (size - np.arange(size)) / remainders  # if the k largest have probability 1
    return np.minimum(1, importance * scales[np.argmax(largest * scales <= 1)])
