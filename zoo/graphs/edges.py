"""A `Graph` from whatever holds its edges."""

import io
import os
import re
from collections.abc import Iterable, Mapping
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.io import mmread

from embedzoo.base.errors import EmbedzooError
from embedzoo.base.resources import Resources
from embedzoo.files.cells import plain_names
from embedzoo.files.columns import is_frame, read_frame
from embedzoo.files.reading import opened
from embedzoo.files.table import Table, read_within_budget
from embedzoo.graphs.edge_tables import edge_columns, open_edge_rows, read_adjacency
from embedzoo.graphs.graph import Graph, checked_matrix
from embedzoo.graphs.graph_options import Edges

_PEOPLE = re.compile(r"user|customer|client|author|member|person|actor|student|session|basket|order", re.I)
_THINGS = re.compile(r"item|product|movie|film|book|song|track|artist|business|paper|page|tag|course", re.I)
_NODE_BYTES = 300


def as_graph(source: Any, settings: Edges, resources: Resources) -> Graph:
    """From a file, an adjacency matrix or list, a NetworkX graph, or a DataFrame or list of edges."""
    if isinstance(source, Graph):
        return source
    if isinstance(source, str | os.PathLike):
        path = Path(source).expanduser()
        if settings.adjacency or (settings.adjacency is None and ".adjlist" in path.suffixes):
            with opened(path) as file:
                lists = read_adjacency(
                    "".join(read_within_budget(file, settings.encoding, resources)), file.name, settings
                )
            return _from_neighbors(lists, settings, is_text=True)
        if not {".npz", ".mtx"} & set(path.suffixes):
            table = Table.read(path, settings.encoding, resources, partial(open_edge_rows, settings=settings))
            return _from_table(table, settings)
        source = _read_matrix(path, settings, resources)
    if sparse.issparse(source) or (isinstance(source, np.ndarray) and not _is_edge_array(source, settings)):
        nodes = max(source.shape, default=0)
        resources.check_input(_NODE_BYTES * nodes, f"A graph of {nodes:,} nodes", "number them without gaps")
        if settings.weight not in (None, "none"):
            raise EmbedzooError("A matrix has no column of weights; pass weight='none' to ignore its values.")
        matrix = source != 0 if settings.weight else source
        return _of_two_sides(matrix, settings) if settings.bipartite else Graph.of(matrix, settings.directed)
    if hasattr(source, "is_directed"):
        return _from_networkx(source, settings)
    try:
        if isinstance(source, Mapping) and settings.adjacency is not False:
            return _from_neighbors(([node, *_listed(others)] for node, others in source.items()), settings)
        if settings.adjacency:
            rows = source.to_numpy() if isinstance(source, pd.DataFrame) else source
            return _from_neighbors(([node for node in row if not pd.isna(node)] for row in rows), settings)
        rows = [source] if is_frame(source) else source if isinstance(source, np.ndarray) else list(source)
        frames = rows if len(rows) and is_frame(rows[0]) else [pd.DataFrame(rows)]
        batches = (batch for frame in frames for batch in read_frame(frame))
        return _from_table(Table.from_batches("The edge list", batches), settings)
    except EmbedzooError:
        raise
    except (TypeError, ValueError) as error:
        raise EmbedzooError(
            f"A graph is a file, a SciPy sparse matrix, a NetworkX graph, edges or a dict of lists ({error})."
        ) from error


def _is_edge_array(array: np.ndarray, settings: Edges) -> bool:
    """A square array is an adjacency matrix if its diagonal is zero or its first columns cannot be nodes."""
    if array.ndim != 2 or array.shape[1] not in (2, 3):
        return False
    if len(array) != array.shape[1] or array.dtype.kind not in "biufc" or settings.nodes:
        return True
    may_be_edges = array.dtype.kind in "iuf" and array.diagonal().any() and not (array[:, :2] % 1).any()
    if settings.adjacency is None and may_be_edges:
        raise EmbedzooError(
            f"An array of shape {array.shape} may be an adjacency matrix or {len(array)} edges. Pass "
            "adjacency=True for a matrix, or adjacency=False for edges."
        )
    return settings.adjacency is False


def _of_two_sides(matrix: Any, settings: Edges) -> Graph:
    rows, columns = (weights := checked_matrix(matrix, "weights")).shape
    square = sparse.block_array([[None, weights], [sparse.csr_array((columns, rows)), None]])
    nodes = [f"row:{n}" for n in range(rows)] + [f"column:{n}" for n in range(columns)]
    return Graph.of(square, bool(settings.directed), nodes)


def _read_matrix(path: Path, settings: Edges, resources: Resources) -> Any:
    with opened(path) as source:
        is_text = source.suffix != ".npz"
        text = "".join(read_within_budget(source, settings.encoding, resources)) if is_text else ""
        try:
            return mmread(io.StringIO(text), spmatrix=False) if is_text else sparse.load_npz(source.stream)
        except (ValueError, KeyError, OverflowError, MemoryError) as error:
            raise EmbedzooError(f"{path} is no SciPy sparse or Matrix Market file ({error}).") from error


def _from_networkx(graph: Any, settings: Edges) -> Graph:
    indices = {node: index for index, node in enumerate(graph)}
    weight = settings.weight or "weight"
    edges = [(indices[u], indices[v], data.get(weight)) for u, v, data in graph.edges(data=True)]
    if not edges or (settings.weight not in (None, "none") and all(edge[2] is None for edge in edges)):
        raise EmbedzooError(f"The graph has no edges{f' with {weight!r}' if edges else ''}.")
    first, second, given = zip(*edges, strict=True)
    weights = np.array([1 if value is None else value for value in given], float)
    matrix = sparse.coo_array((weights, (first, second)), (len(indices),) * 2)
    return Graph.of(
        matrix, graph.is_directed() and settings.directed is not False, plain_names(list(indices))
    )


def _listed(neighbors: Any) -> Any:
    if isinstance(neighbors, str | Mapping):
        raise TypeError("each node needs a list of its neighbours; for weights, pass NetworkX's Graph(dict)")
    return neighbors


def _from_neighbors(rows: Iterable[list], settings: Edges, is_text: bool = False) -> Graph:
    first, second, weights = [], [], []
    for node, *others in filter(None, rows):
        first += [node] * (len(others) or 1)
        second += others or [node]  # a loop of no weight keeps a lone node
        weights += [1.0] * len(others) or [0.0]
    return _of_pairs(first, second, weights, settings, ["source", "target"], is_text)


def _from_table(table: Table, settings: Edges) -> Graph:
    ends, weights = edge_columns(table, settings)
    first, second = (table.cells[end] for end in ends)
    sides = [table.header[end] for end in ends] if table.header else []
    if settings.bipartite is None and sides and first.isin(second).any():
        people, things = ([bool(kind.search(side)) for side in sides] for kind in (_PEOPLE, _THINGS))
        if people[0] != people[1] and things == people[::-1]:
            raise EmbedzooError(
                f"{table.name} has the same ids under {sides[0]!r} and {sides[1]!r}. If these are two "
                "kinds of node, pass bipartite=True (--bipartite) to keep them apart, or else False."
            )
    sides = sides if len(set(sides) - {""}) == 2 else ["source", "target"]
    return _of_pairs(first, second, weights, settings, sides, table.is_text)


def _of_pairs(
    first: Any, second: Any, weights: Any, settings: Edges, sides: list[str], is_text: bool = False
) -> Graph:
    """Nodes are sorted by name. In a bipartite graph they are called `side:name`, side after side."""
    ends = [pd.Series(first), pd.Series(second)]
    nodes: list[Any] = []
    indices = []
    for side, column in zip(
        sides, ends if settings.bipartite else [pd.concat(ends, ignore_index=True)], strict=False
    ):
        codes, found = pd.factorize(column)
        names = plain_names(found.tolist(), is_text)
        ordered = sorted(set(names), key=lambda name: (isinstance(name, str), name))
        index_of = {name: index for index, name in enumerate(ordered, len(nodes))}
        indices.append(np.array([index_of[name] for name in names], int)[codes])
        nodes += [f"{side}:{name}" for name in ordered] if settings.bipartite else ordered
    matrix = sparse.coo_array((weights, np.concatenate(indices).reshape(2, -1)), (len(nodes),) * 2)
    return Graph.of(matrix, bool(settings.directed), nodes)
