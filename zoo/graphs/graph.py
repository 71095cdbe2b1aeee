"""A weighted graph, checked and ready to walk."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.sparse import csr_array
from scipy.sparse.csgraph import connected_components

from embedzoo.base.errors import EmbedzooError
from embedzoo.text.tokenizer import Word


@dataclass(frozen=True)
class Graph:
    nodes: Sequence[Word]
    weights: csr_array  # [i, j] is the edge from i to j
    directed: bool

    @classmethod
    def of(cls, matrix: Any, directed: bool | None, nodes: Sequence[Word] | None = None) -> "Graph":
        """Without direction, an edge that is given both ways keeps the larger of its weights."""
        weights = checked_matrix(matrix, "weights")
        if weights.shape[0] != weights.shape[1]:
            raise EmbedzooError(
                f"An adjacency matrix is square, and this is {weights.shape}. Pass edges as a list of "
                "pairs or a DataFrame, and other tables with bipartite=True or to count_matrix."
            )
        if directed is False:
            weights = weights.maximum(weights.T)
        directed = directed is not False and not is_symmetric(weights)
        return cls(range(weights.shape[0]) if nodes is None else nodes, weights, directed)

    def transitions(self) -> csr_array:
        """The chance of each step. A dead end's row is empty."""
        weights = self.weights
        totals = np.repeat(weights.sum(axis=1), np.diff(weights.indptr))
        return csr_array((weights.data / totals, weights.indices, weights.indptr), weights.shape)

    def summary(self) -> dict[str, Any]:
        size, cells = len(self.nodes), self.weights.nnz
        leaves, enters = (
            np.diff(self.weights.indptr) > 0,
            np.bincount(self.weights.indices, minlength=size) > 0,
        )
        isolated = int((~leaves & ~enters).sum())
        return {
            "nodes": size,
            "edges": cells
            if self.directed
            else (cells + int(np.count_nonzero(self.weights.diagonal()))) // 2,
            "directed": self.directed,
            "isolated": isolated,
            "dead_ends": int((~leaves & enters).sum()),
            "components": int(connected_components(self.weights, directed=False)[0]) - isolated,
        }


def flaws(summary: dict[str, Any]) -> list[str]:
    """What a graph's summary says that its user should know before training."""
    found = {
        f"{summary['isolated']:,} isolated node(s), whose coordinates mean nothing": summary["isolated"],
        f"{summary['dead_ends']:,} dead end(s), where walks stop early": summary["dead_ends"],
        f"{summary['components']:,} separate parts, between which distances mean nothing": summary[
            "components"
        ]
        > 1,
    }
    return [flaw for flaw, present in found.items() if present]


def checked_matrix(matrix: Any, kind: str) -> csr_array:
    """A canonical float64 copy of a sparse or dense matrix, whose numbers are finite and not negative."""
    try:
        table = csr_array(matrix if hasattr(matrix, "tocsr") else np.asarray(matrix, np.float64))
    except (TypeError, ValueError) as error:
        raise EmbedzooError(f"The {kind} must be a matrix of numbers ({error}).") from error
    if table.ndim != 2 or table.dtype.kind == "c":
        raise EmbedzooError(f"The {kind} must be a matrix of real numbers, not {table.shape} {table.dtype}.")
    table = table.astype(np.float64, copy=True)
    if len(wrong := np.flatnonzero(~(np.isfinite(table.data) & (table.data >= 0)))):
        row = np.searchsorted(table.indptr, wrong[0], "right") - 1
        raise EmbedzooError(
            f"The {kind} must be finite and not negative, and [{row}, {table.indices[wrong[0]]}] is "
            f"{table.data[wrong[0]]}."
        )
    table.sum_duplicates()
    table.eliminate_zeros()
    if not table.nnz:
        raise EmbedzooError(f"The {kind} are all zero, so there is nothing to embed.")
    return table


def is_symmetric(matrix: csr_array) -> bool:
    return matrix.shape[0] == matrix.shape[1] and not (matrix != matrix.T).nnz
