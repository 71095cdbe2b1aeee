"""An old model as the engine's priors, with a row for each word of the new counts."""

from dataclasses import replace

import numpy as np
from scipy.sparse import csr_array

from embedzoo.counts.cooccurrence import Cooccurrence
from embedzoo.counts.sides import NEIGHBORS
from embedzoo.text.tokenizer import Word
from embedzoo.text.word_index import WordIndex
from embedzoo.trainers.gradient.compiled_loss import INIT_NORM
from embedzoo.trainers.gradient.prior import Prior
from embedzoo.training.batch_problem import compute_offsets
from embedzoo.training.update_options import Updating
from embedzoo.vectors.factors import Factor, Factors

_IDLE_VARIANCE = 0.05  # of the mean over the positive dimensions


class Evidence:
    """`counts.words` has every old word. `rows` gives each its row in `old`, or -1 if it is new."""

    def __init__(self, old: Factors, counts: Cooccurrence, rows: np.ndarray, updating: Updating) -> None:
        self.signs = _release_idle_dimensions(old) if (rows < 0).any() else old.signs
        rng = np.random.default_rng(updating.seed)
        self._labels, self._symbol_rows = list[Word](), np.empty(0, int)
        blocks = [(old, rows, counts.sparse.to_scipy())]
        if old.sides and old.sides.labels:
            label_count, label_index = len(old.sides.labels), WordIndex(old.sides.labels)
            left = np.array([label_index.get(word, -1) for word in counts.words[:NEIGHBORS]])
            self._labels = [old.sides.labels[index] for index in np.sort(left[left >= 0])]
            self._symbol_rows = np.concatenate([left, np.where(left >= 0, left + label_count, -1)])
            blocks.append((old.sides, self._symbol_rows, csr_array((len(self._symbol_rows),) * 2)))

        def build_prior(axis: str) -> Prior:
            arrays = [
                _gather_prior(getattr(factors, axis), indices, matrix, old.distance)
                for factors, indices, matrix in blocks
            ]
            means, offsets, totals = map(np.concatenate, zip(*arrays, strict=True))
            # Without noise, new words could never leave 0 in a dimension that no old word uses.
            means[totals == 0] += rng.normal(0, INIT_NORM / means.shape[1] ** 0.5, means[totals == 0].shape)
            return Prior(means, offsets, totals * np.float64(updating.old_weight))

        # Of the engine's rows and of its columns: the words, and then the positional contexts.
        self.priors = build_prior("words"), build_prior("contexts")

    def restore_sides(self, fitted: Factors) -> Factors:
        """Return `fitted` with only the old model's positional contexts, in their old order."""
        if not fitted.sides:
            return fitted
        indices = np.argsort(self._symbol_rows)[np.count_nonzero(self._symbol_rows < 0) :]
        sides = replace(fitted.sides, labels=None).selected(indices)
        return replace(fitted, sides=replace(sides, labels=self._labels) if self._labels else None)


def _release_idle_dimensions(old: Factors) -> np.ndarray | None:
    """The signs for a model that gains words, with half of its unused negative dimensions made positive.

    A one-table model may have just as many positive dimensions as it has topics, and a new topic needs one.
    """
    if old.signs is None or not (old.signs > 0).any():
        return old.signs
    vectors, signs = old.words.vectors[:], np.array(old.signs)
    variances = np.einsum("ij,ij->j", vectors, vectors)
    idle = np.flatnonzero((signs < 0) & (variances < _IDLE_VARIANCE * variances[signs > 0].mean()))
    signs[idle[: (len(idle) + 1) // 2]] = 1
    return signs


def _gather_prior(old: Factor, rows: np.ndarray, counts: csr_array, distance: bool) -> tuple[np.ndarray, ...]:
    """The means, offsets and totals of `rows`. A new word starts among the words that it occurs with."""
    known = old.selected(rows)
    is_old = (rows >= 0) & (known.totals > 0)
    means, offsets = known.vectors[:], compute_offsets(known, distance) * is_old
    mean_neighbor = (old.totals / old.totals.sum()).astype(np.float32) @ old.vectors[:]
    mean_rare_word = old.vectors[len(old.totals) // 2 :].mean(axis=0)
    neighbors = counts[~is_old]
    sums = neighbors @ ((means - mean_neighbor) * is_old[:, None])
    means[~is_old] = mean_rare_word + sums / (neighbors @ is_old.astype(np.float32) + 1)[:, None]
    return means, offsets.astype(np.float32), known.totals * is_old
