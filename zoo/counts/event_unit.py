"""Detects counts that were multiplied by a large factor, which a count likelihood must undo."""

import numpy as np

_MAX_UNSCALED_MINIMUM, _MAX_TYPICAL_CUTOFF = 10, 30
_CELLS_PER_EVENT = 10  # in window counts, the smallest cell is about a tenth of an event
_MAX_MEDIAN_RATIO = 10  # to the minimum; subsampling gives scaled counts a long tail of small cells
_EDGE_BINS, _MIN_BIN_RATIO = 4, 0.1


def estimate_event_unit(minimum: float, sample: np.ndarray) -> float:
    """The value that one event adds to a sparse matrix with this `minimum` and `sample` of its nonzero cells.

    Returns 1 unless the counts were scaled up. Real counts whose small cells were removed also have a large
    minimum, but the values above it are at most 1 apart, and are integers or near the median.
    """
    if minimum <= _MAX_UNSCALED_MINIMUM:
        return 1.0
    edge = sample[sample < 2 * minimum]
    if (np.diff(np.unique(edge)) <= 1).any():
        bins = np.histogram(edge, _EDGE_BINS, (minimum, 2 * minimum))[0]
        is_real = minimum <= _MAX_TYPICAL_CUTOFF or bins.min() >= _MIN_BIN_RATIO * bins.max()
        if (is_real and np.median(sample) <= _MAX_MEDIAN_RATIO * minimum) or (edge == edge.round()).all():
            return 1.0
    return _CELLS_PER_EVENT * minimum
