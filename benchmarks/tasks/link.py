"""Tell the left-out edges of a graph from pairs that are not edges."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy.sparse import bmat, csr_array, triu
from scipy.sparse.csgraph import connected_components, minimum_spanning_tree

from embedzoo.base.errors import EmbedzooError
from embedzoo.benchmarks.statistics import generator
from embedzoo.benchmarks.tasks.own import ABSENT, Nearness, OwnTask, rows_of
from embedzoo.benchmarks.tasks.rules import TIE
from embedzoo.graphs.graph import Graph
from embedzoo.vectors.vectors import Vectors

_SHARE, _MOST_EDGES = 0.1, 10_000
_RIVALS = 10
_REACH = 20  # places on each side, among the nodes in order of degree
_BATCH = 256


@dataclass
class Pairs:
    nodes: list[Any]
    source: np.ndarray  # (questions,)
    targets: np.ndarray  # (questions, 1 + _RIVALS): the true one, then rivals, padded with ABSENT
    links: csr_array  # the edges that remain, both ways, as ones
    mark: bytes


class Link(OwnTask):
    """Tell the left-out edges of your own graph from non-edges of like degree."""

    name = "link"
    score, chance = "AUC", 0.5
    folds_case = False
    left_out: Pairs

    @classmethod
    def leave_out(cls, data: Graph, is_basket: bool) -> tuple[Graph, Pairs]:
        random, links = generator(cls.name), _links(data.weights)
        source, target = _spare_edges(links, random)
        taken = csr_array((np.ones(len(source)), (source, target)), links.shape)
        weights = data.weights - data.weights * (taken + taken.T)  # an edge's reverse would give it away
        weights.eliminate_zeros()
        remaining = _links(weights)
        rivals = _rivals(source, target, links, remaining, random)
        asked = (rivals != ABSENT).any(axis=1)
        if not asked.any():
            raise EmbedzooError(
                "link needs edges that can be left out without cutting the graph apart, and pairs that are "
                "not edges. For a tree or a complete graph, score your own classes with labels:FILE."
            )
        targets = np.column_stack([target, rivals])[asked]
        pairs = Pairs(
            list(data.nodes), source[asked], targets, remaining, source.tobytes() + target.tobytes()
        )
        return replace(data, weights=weights), pairs

    def evaluate(self, vectors: Vectors) -> np.ndarray:
        rows = np.append(rows_of(self.left_out.nodes, vectors.words), ABSENT)
        source, targets = rows[self.left_out.source], rows[self.left_out.targets]
        if not len(vectors):
            return np.full(len(source), np.nan)
        near = Nearness(self.rule, vectors.matrix)
        scores = [
            np.einsum("ij,ij->i", near.table[source], near.table[to]) - near.offsets[to] for to in targets.T
        ]
        return self._wins(np.transpose(scores), vectors.words)

    def baselines(self, words: list[Any]) -> dict[str, np.ndarray]:
        links, source, targets = self.left_out.links, self.left_out.source, self.left_out.targets
        shared = [
            [(links[source[s : s + _BATCH]] * links[to]).sum(axis=1) for to in targets[s : s + _BATCH].T]
            for s in range(0, len(source), _BATCH)
        ]
        return {"common-neighbours": self._wins(np.hstack(shared).T, words)}

    def clusters(self) -> np.ndarray:
        # A hub's many edges share the luck of its one vector.
        degrees, source, target = (
            np.diff(self.left_out.links.indptr),
            self.left_out.source,
            self.left_out.targets[:, 0],
        )
        return np.where(degrees[source] > degrees[target], source, target)

    def _wins(self, scores: np.ndarray, words: list[Any]) -> np.ndarray:
        """The share of its rivals that each edge beats; a tie is half a win."""
        is_known = np.append(rows_of(self.left_out.nodes, words) != ABSENT, False)
        usable = is_known[self.left_out.targets]
        usable = usable[:, 1:] & usable[:, :1] & is_known[self.left_out.source, None]
        gaps = scores[:, :1] - scores[:, 1:]
        with np.errstate(invalid="ignore"):
            return (np.where(np.abs(gaps) <= TIE, 0.5, gaps > 0) * usable).sum(axis=1) / usable.sum(axis=1)


def _links(weights: csr_array) -> csr_array:
    upper = triu(weights + weights.T, 1)
    return csr_array(upper + upper.T).sign()


def _spare_edges(links: csr_array, random: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """Random edges outside a random spanning forest, so that the rest holds together, from a random end."""
    upper = csr_array(triu(links))
    upper.data = 1 + random.random(upper.nnz)
    forest = csr_array(minimum_spanning_tree(upper))
    ends = np.array((upper.sign() > (forest + forest.T).sign()).nonzero())
    chosen = random.permutation(ends.shape[1])[: min(int(np.ceil(_SHARE * upper.nnz)), _MOST_EDGES)]
    first = random.integers(2, size=len(chosen))
    return ends[first, chosen], ends[1 - first, chosen]


def _rivals(
    source: np.ndarray,
    target: np.ndarray,
    links: csr_array,
    remaining: csr_array,
    random: np.random.Generator,
) -> np.ndarray:
    """For each edge, nodes that its source is not joined to, nearest to its target in remaining degree."""
    size = links.shape[0]
    # In the double cover, a node's component tells its own and, in a two-sided graph, its side.
    kind = connected_components(bmat([[None, links], [links, None]]), directed=False)[1][:size]
    order = np.lexsort((random.random(size), np.diff(remaining.indptr), kind))
    steps = np.arange(1, _REACH + 1).repeat(2) * np.tile([1, -1], _REACH)
    places = order.argsort()[target, None] + steps * random.choice([1, -1], (len(target), 1))
    nodes = order[places.clip(0, size - 1)]
    fits = (places >= 0) & (places < size) & (kind[nodes] == kind[target, None]) & (nodes != source[:, None])
    if len(source):
        fits &= links[source.repeat(len(steps)), nodes.ravel()].reshape(nodes.shape) == 0
    nearest = np.argsort(~fits, axis=1, kind="stable")[:, :_RIVALS]
    return np.take_along_axis(np.where(fits, nodes, ABSENT), nearest, axis=1)
