"""From a graph or points to coordinates, in one call."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from embedzoo.base.errors import refuse_unknown
from embedzoo.base.options import Configurable
from embedzoo.base.resources import Resources
from embedzoo.counts.cooccurrence import Cooccurrence
from embedzoo.graphs.counting import count_graph, count_points
from embedzoo.graphs.graph_options import DIM, METHOD, Edges, Points, Walks
from embedzoo.training.plan import Method, Plan, plan
from embedzoo.vectors.vectors import Vectors


def embed_points(
    points: Any, method: Method = METHOD, *, preset: str | None = None, **options: Any
) -> np.ndarray:
    """Each point's coordinates, by default 2. `options` are those of the method and of `count_points`."""
    return WalkPlan.of(Points, method, preset, options).run(count_points, points).matrix


def embed_graph(graph: Any, method: Method = METHOD, *, preset: str | None = None, **options: Any) -> Vectors:
    """Each node's coordinates, by default 2. `options` are those of the method and of `count_graph`."""
    return WalkPlan.of(Edges, method, preset, options).run(count_graph, graph)


@dataclass(frozen=True)
class WalkPlan:
    """A method and the options of counting, checked before any long work."""

    training: Plan
    counting: dict[str, Any]

    @classmethod
    def of(
        cls, source: type[Configurable], method: Method, preset: str | None, options: dict[str, Any]
    ) -> "WalkPlan":
        embedder = plan(method, preset).embedder.with_defaults({"dim": DIM})
        valid = embedder.declared | source.declared | Walks.declared | Resources.declared
        refuse_unknown(f"option of {embedder.name}", options, valid)
        training = plan(embedder, preset, **embedder.own(options) | Resources.own(options))
        walks = Walks.own(training.embedder.defaults_on_graphs() | training.corpus_options | options)
        walks["seed"] = training.embedder.seed
        checked = source(**source.own(options)).options | Walks(**walks).options
        return cls(training, checked | Resources.own(options))

    def run(self, count: Callable[..., Cooccurrence], data: Any) -> Vectors:
        return self.training.fit(count(data, **self.counting))
