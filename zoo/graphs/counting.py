"""Counts from a graph or from points."""

import os
from pathlib import Path
from typing import Any

from embedzoo.base.errors import refuse_unknown
from embedzoo.base.options import Configurable
from embedzoo.base.resources import Resources
from embedzoo.counts.cooccurrence import Cooccurrence
from embedzoo.graphs.edges import as_graph
from embedzoo.graphs.graph import Graph
from embedzoo.graphs.graph_options import Edges, Points, Walks
from embedzoo.graphs.neighbors import nearest_graph, radius_graph
from embedzoo.graphs.points import Cloud, as_cloud
from embedzoo.graphs.walks import count_walks

_NEIGHBORS = 20
_BANDWIDTHS = 4  # in the radius


def count_graph(graph: Any, **options: Any) -> Cooccurrence:
    """Count random walks as if they were text.

    `graph` is an edge-list, .npz or .mtx file, an adjacency matrix, a NetworkX graph, a DataFrame of edges
    or (source, target[, weight]) tuples. The options are those of `embedzoo embed graph --help`.
    """
    edges, walks, resources = _split(options, Edges)
    return count_walks(as_graph(graph, edges, resources), walks, resources, _name(graph), edges.options)


def count_points(points: Any, **options: Any) -> Cooccurrence:
    """Count random walks on the neighbourhood graph of `points`: an array, a DataFrame, or a file of them.

    The words are the points' row numbers. The options are those of `embedzoo embed points --help`.
    """
    settings, walks, resources = _split(options, Points)
    cloud = points if isinstance(points, Cloud) else as_cloud(points, settings, resources)
    if settings.radius or settings.bandwidth:
        settings.radius = settings.radius or _BANDWIDTHS * (settings.bandwidth or 0)
        weights = radius_graph(cloud.points, settings.radius, settings.bandwidth, resources)
    else:
        settings.neighbors = settings.neighbors or min(_NEIGHBORS, len(cloud.points) - 1)
        weights = nearest_graph(cloud.points, settings.neighbors, resources)
    return count_walks(Graph.of(weights, directed=False), walks, resources, _name(points), settings.options)


def _split(options: dict[str, Any], source: type[Configurable]) -> tuple[Any, Walks, Resources]:
    refuse_unknown("option", options, source.declared | Walks.declared | Resources.declared)
    return source(**source.own(options)), Walks(**Walks.own(options)), Resources(**Resources.own(options))


def _name(source: Any) -> str | None:
    return Path(source).name if isinstance(source, str | os.PathLike) else None
