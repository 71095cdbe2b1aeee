"""Regression of vectors on the affixes that words share, solved exactly.

Each shared affix adds a vector with a Gaussian prior, and a word's vector is the sum over its affixes, plus
noise. Affixes form a tree, so the posterior mean takes one pass up it and one down (Gaussian belief
propagation).
"""

from dataclasses import dataclass

import numpy as np

from embedzoo.compute.kernels import kernel
from embedzoo.vectors.directions import Directions

MAX_AFFIX_LENGTH = 4  # the sort key holds 16 bits of each character


@dataclass(frozen=True)
class AffixFit:
    """The posterior mean of word i is `scales[i] * node_vectors[leaves[i]]`."""

    node_vectors: np.ndarray  # (nodes, dim): the sum of the affix vectors from the root to a node
    leaves: np.ndarray
    scales: np.ndarray
    leverages: np.ndarray  # the derivative of a word's posterior mean by its own target

    def predict_left_out(self, indices: np.ndarray, targets: np.ndarray) -> np.ndarray:
        """The leave-one-out predictions for the words at `indices`, whose rows are `targets`."""
        fitted = self.node_vectors[self.leaves[indices]] * self.scales[indices, None]
        return targets + (fitted - targets) / (1 - self.leverages[indices, None])


class AffixTree:
    """A node for each affix that two or more words share. Node 0 is the root, and parents come first.

    `affixes` is the result of `Characters.get_affixes(MAX_AFFIX_LENGTH)`.
    """

    def __init__(self, affixes: np.ndarray) -> None:
        order = np.argsort(affixes.astype(">u2").view(">u8").ravel().astype(np.uint64), kind="stable")
        self._parents, self._leaves = _build_tree(affixes, order)
        self._lengths = np.maximum(sum(column > 0 for column in affixes.T), 1)

    def fit(self, targets: Directions, variance: float, precisions: np.ndarray) -> AffixFit:
        """`variance` is the prior variance of a word's sum of affixes. `precisions` has one value a word."""
        scales = np.sqrt(variance / self._lengths)
        evidence = np.bincount(self._leaves, precisions * scales**2, len(self._parents))
        gains, posterior_variances = _compute_gains(self._parents, evidence)
        sums = np.zeros((len(self._parents), len(targets.center)), np.float32)
        weights = (precisions * scales).astype(np.float32)
        _sum_by_leaf(targets.matrix, targets.inverse_norms, targets.center, self._leaves, weights, sums)
        _propagate(self._parents, gains.astype(np.float32), sums)
        leverages = precisions * scales**2 * posterior_variances[self._leaves]
        return AffixFit(sums, self._leaves, scales.astype(np.float32), leverages.astype(np.float32))


@kernel
def _build_tree(affixes: np.ndarray, order: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The parent of each node, and the node of each word's longest shared affix. `order` sorts `affixes`."""
    parents, leaves = np.zeros(affixes.size + 1, np.int32), np.zeros(len(order), np.int32)
    path = np.zeros(affixes.shape[1] + 1, np.int32)  # the nodes from the root to the current word's leaf
    node_count, depth = 1, 0
    for position, word in enumerate(order):
        following, shared_length = order[min(position + 1, len(order) - 1)], 0
        while (
            following != word
            and shared_length < affixes.shape[1]
            and affixes[word, shared_length] == affixes[following, shared_length] != 0
        ):
            shared_length += 1
        while depth < shared_length:
            parents[node_count], path[depth + 1] = path[depth], node_count
            node_count, depth = node_count + 1, depth + 1
        leaves[word], depth = path[depth], shared_length
    return parents[:node_count], leaves


@kernel
def _compute_gains(parents: np.ndarray, evidence: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The fraction of each node's evidence that reaches its parent, and the posterior variance of its sum."""
    gains, variances = np.ones_like(evidence), np.zeros_like(evidence)
    for node in range(len(parents) - 1, 0, -1):
        gains[node] = 1 / (1 + evidence[node])
        evidence[parents[node]] += gains[node] * evidence[node]
    for node in range(1, len(parents)):
        variances[node] = gains[node] * (gains[node] * variances[parents[node]] + 1)
    return gains, variances


@kernel
def _sum_by_leaf(
    matrix: np.ndarray,
    inverse_norms: np.ndarray,
    center: np.ndarray,
    leaves: np.ndarray,
    weights: np.ndarray,
    sums: np.ndarray,
) -> None:
    for word in range(len(matrix)):
        row, total, weight, scale = matrix[word], sums[leaves[word]], weights[word], inverse_norms[word]
        for axis in range(len(total)):
            total[axis] += weight * (scale * row[axis] - center[axis])


@kernel
def _propagate(parents: np.ndarray, gains: np.ndarray, sums: np.ndarray) -> None:
    """In place, from the weighted targets of each node's own words to its posterior mean."""
    for node in range(len(parents) - 1, 0, -1):
        child, parent, gain = sums[node], sums[parents[node]], gains[node]
        for axis in range(len(child)):
            parent[axis] += gain * child[axis]
    sums[0] = 0
    for node in range(1, len(parents)):
        child, parent, gain = sums[node], sums[parents[node]], gains[node]
        for axis in range(len(child)):
            child[axis] = gain * (parent[axis] + child[axis])
