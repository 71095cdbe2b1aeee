"""From a graph to `Cooccurrence`."""

import warnings
from typing import Any

import numpy as np

from embedzoo.base.resources import Resources
from embedzoo.compute.scratch import Scratch
from embedzoo.compute.workers import Workers
from embedzoo.counts.cooccurrence import Cooccurrence
from embedzoo.graphs.expected import expected_cost, expected_counts
from embedzoo.graphs.graph import Graph, flaws
from embedzoo.graphs.graph_options import Walks
from embedzoo.graphs.sampled import sampled_counts

_FEWEST_STEPS, _MOST_STEPS = 10, 200
_DEFAULT_STEPS_IN_ALL = 10_000_000
_CELL_BYTES = 50
_SPARSE_DEGREE = 10


def count_walks(
    graph: Graph, settings: Walks, resources: Resources, source: str | None, options: dict[str, Any]
) -> Cooccurrence:
    """`source` and `options` are what made the graph."""
    summary = graph.summary()
    if found := flaws(summary):
        warnings.warn(f"The graph has {'; '.join(found)}. Every node keeps its row.", stacklevel=3)
    size, transitions = len(graph.nodes), graph.transitions()
    if not settings.window:  # where nodes have few neighbours, a short window sees too few others
        settings = settings.with_options({"window": 10 if transitions.nnz < _SPARSE_DEGREE * size else 5})
    walks = size * settings.walks
    steps = settings.steps or int(np.clip(_DEFAULT_STEPS_IN_ALL // walks, _FEWEST_STEPS, _MOST_STEPS))
    reach = min(settings.window, steps)
    cost, pairs = expected_cost(transitions, reach), 2 * walks * steps * reach
    counting = settings.counting
    if counting == "auto":
        counting = "expected" if cost.products < pairs else "sampled"
    what = f"Counting walks on {size:,} nodes"
    with Workers(resources.thread_count) as workers:
        if counting == "expected":
            resources.check_input(
                _CELL_BYTES * cost.cells, what, "lower `window`, or pass counting='sampled'"
            )
            sparse, visits = expected_counts(transitions, settings, steps, workers)
        else:
            # The walks are read at random, so must be in memory. Their counts may be on disk.
            resources.check_input(8 * walks * (steps + 2), what, "lower `walks` or `steps`")
            sparse, visits = sampled_counts(transitions, settings, steps, Scratch.of(resources), workers)
    options = options | settings.options | {"steps": steps, "counting": counting}
    return Cooccurrence(
        list(graph.nodes),
        sparse,
        symmetric=True,
        frequencies=visits,
        coordinates=True,
        source=source,
        options=options,
        fingerprint=summary,
    )
