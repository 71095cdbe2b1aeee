"""The counts that walks give on average, from powers of the transition matrix P.

Pairs t steps apart add weight(t) * diag(v) P^t and its transpose, where v is the expected number of visits
to each node that have at least t steps left.
"""

from collections import deque
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array, diags_array, vstack

from embedzoo.compute.sparse import SparseRows
from embedzoo.compute.workers import Workers
from embedzoo.graphs.graph_options import Walks

_BLOCK_ROWS = 512
_PROBES = 32


class Cost(NamedTuple):
    products: float
    cells: float


def expected_counts(
    transitions: csr_array, settings: Walks, steps: int, workers: Workers
) -> tuple[SparseRows, np.ndarray]:
    """The counts, and how often each node is visited."""
    size, reach = transitions.shape[0], min(settings.window, steps)
    present = np.full(size, float(settings.walks))
    visits = deque([present], maxlen=reach + 1)  # [t] leaves out the last t steps
    for _ in range(steps):
        present = present @ transitions
        visits.appendleft(visits[0] + present)

    def block(start: int) -> csr_array:
        rows = slice(start, start + _BLOCK_ROWS)
        power = transitions[rows]
        total = csr_array(power.shape)
        for apart in range(1, reach + 1):
            power = power @ transitions if apart > 1 else power
            total += diags_array(_weight(apart, settings) * visits[apart][rows]) @ power
        return total.astype(np.float32)

    forward = vstack(workers.each(block, range(0, size, _BLOCK_ROWS)), format="csr")
    counts = forward + forward.T
    counts.data[counts.data < 1e-20] = 0  # the trainers divide by counts, in single precision
    counts.eliminate_zeros()
    counts.sort_indices()
    return SparseRows.from_scipy(counts), visits[0]


def expected_cost(transitions: csr_array, reach: int) -> Cost:
    """Estimated from a few rows."""
    size, degrees = transitions.shape[0], np.diff(transitions.indptr)
    power = total = transitions[np.random.default_rng(0).integers(size, size=_PROBES)]
    products = power.nnz
    for taken in range(1, reach):
        last = degrees[power.indices].sum()
        power = power @ transitions
        before, total = total.nnz, total + power
        if total.nnz == before:  # everything has been reached, so the steps that are left cost the same
            products += last * (reach - taken)
            break
        products += last
    return Cost(products * size / _PROBES, total.nnz * size / _PROBES)


def _weight(apart: int, settings: Walks) -> float:
    return {"taper": 1 - (apart - 1) / settings.window, "flat": 1, "harmonic": 1 / apart}[settings.weighting]
