"""Random walks, counted as if each were a line of text."""

import numpy as np
from scipy.sparse import csr_array

from embedzoo.compute.kernels import kernel
from embedzoo.compute.scratch import Scratch
from embedzoo.compute.sparse import SparseRows
from embedzoo.compute.workers import Workers
from embedzoo.counts.corpus_options import Counting
from embedzoo.counts.windows import Windows
from embedzoo.graphs.graph_options import Walks
from embedzoo.text.chunks import END

_BLOCK_STEPS = 1 << 20


def sampled_counts(
    transitions: csr_array, settings: Walks, steps: int, scratch: Scratch, workers: Workers
) -> tuple[SparseRows, np.ndarray]:
    """The counts, and how often each node was visited."""
    size = transitions.shape[0]
    ids = scratch.empty(1 + size * settings.walks * (steps + 2), np.int32)
    ids[0] = END
    paths = ids[1:].reshape(-1, steps + 2)
    height = max(1, max(_BLOCK_STEPS, size) // steps)
    chances = SparseRows.from_scipy(transitions)
    own_shares, aliases = _alias_tables(chances.offsets, chances.columns, chances.values)

    def walk(first: int) -> np.ndarray:
        block = paths[first : first + height]
        block[:] = END
        block[:, 0] = np.arange(first, first + len(block)) % size
        draws = np.random.default_rng([settings.seed, first]).random((steps, len(block)))
        _walk(chances.offsets, chances.columns, own_shares, aliases, draws, block)
        return np.bincount(block[block != END], minlength=size)

    visits = sum(workers.map(walk, range(0, len(paths), height)), np.zeros(size, np.int64))
    counting = Counting(window=settings.window, weighting=settings.weighting)
    windows = Windows(ids, visits, np.ones(size, bool), counting, np.ones(size, np.float32), scratch)
    windows.check_room(copies=2)  # training deals the cells out again
    return windows.count(workers)[0], visits


@kernel
def _walk(
    offsets: np.ndarray,
    targets: np.ndarray,
    own_shares: np.ndarray,
    aliases: np.ndarray,
    draws: np.ndarray,
    paths: np.ndarray,
) -> None:
    # All walks take a step together, so that their waits for memory overlap.
    for step in range(len(draws)):
        for walk in range(len(paths)):
            node = paths[walk, step]
            if node != END and offsets[node + 1] > offsets[node]:
                place = draws[step, walk] * (offsets[node + 1] - offsets[node])
                edge = offsets[node] + int(place)
                paths[walk, step + 1] = (
                    targets[edge] if place - int(place) < own_shares[edge] else aliases[edge]
                )


@kernel
def _alias_tables(offsets: np.ndarray, targets: np.ndarray, chances: np.ndarray) -> tuple[np.ndarray, ...]:
    """Walker's method: a node's edges get equal slots, and light ones lend part of theirs to heavy ones."""
    shares, aliases = chances.copy(), targets.copy()
    for node in range(len(offsets) - 1):
        start, stop = offsets[node], offsets[node + 1]
        for edge in range(start, stop):
            shares[edge] *= stop - start
        heavy = start
        for edge in range(start, stop):
            light = edge
            # What is left of a heavy edge may be light, and behind us.
            while light <= edge and shares[light] < 1 and aliases[light] == targets[light]:
                while heavy < stop and shares[heavy] < 1:
                    heavy += 1
                if heavy == stop:
                    break
                aliases[light] = targets[heavy]
                shares[heavy] -= 1 - shares[light]
                light = heavy
    return shares, aliases
