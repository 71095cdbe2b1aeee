"""The bigrams from which a model's transition table is built."""

__lazy_modules__ = ["scipy.sparse", "embedzoo.trainers.ranks", "embedzoo.training.batch_problem"]

import numpy as np
from scipy.sparse import csr_array

from embedzoo.compute.sparse import SparseRows
from embedzoo.counts.cooccurrence import Cooccurrence
from embedzoo.trainers.ranks import Ranks
from embedzoo.training.batch_problem import compute_offsets
from embedzoo.vectors.transitions import find_transitions, is_ordered, merge_transitions
from embedzoo.vectors.vectors import Vectors

_BLOCK_PAIRS = 1 << 14
_MAX_LOG_LIFT = 40  # prevents overflow


def fit_transitions(counts: Cooccurrence, ranks: Ranks) -> np.ndarray | None:
    """Return the transition table of `counts`, or None for unordered data. Every rank must call it."""
    if counts.bigrams is None or not is_ordered(counts.record):
        return None
    return find_transitions(_gather_rows(counts.bigrams, ranks))


def update_transitions(
    model: Vectors, counts: Cooccurrence, words: list, old_weight: float
) -> np.ndarray | None:
    """Return the transition table of `model` updated with `counts`, indexed by the new vocabulary `words`."""
    if counts.bigrams is None or not is_ordered(model.record["counts"]):
        return None
    index = {word: row for row, word in enumerate(words)}
    old_rows, new_rows = (np.array([index[word] for word in part.words]) for part in (model, counts))
    cells = counts.bigrams.to_scipy().tocoo()
    bigrams = csr_array((cells.data, (new_rows[cells.row], new_rows[cells.col])), shape=(len(words),) * 2)
    if model.transitions is None:  # format 2: the direction of the earlier corpus is unknown
        return find_transitions(SparseRows.from_scipy(bigrams))
    table = np.array(model.transitions)
    table["word"], table["successor"] = old_rows[table["word"]], old_rows[table["successor"]]
    model_rows = np.full(len(words), -1)
    model_rows[old_rows] = np.arange(len(model))

    def estimate_counts(first: np.ndarray, second: np.ndarray) -> np.ndarray:
        return _estimate_bigram_counts(model, model_rows[first], model_rows[second])

    return merge_transitions(table, old_weight, bigrams, estimate_counts)


def _estimate_bigram_counts(model: Vectors, first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Estimate from the fitted lift how often row `second` followed row `first`. A row of -1 gives 0."""
    factors, frequencies = model.factors, np.asarray(model.frequencies, float)
    assert factors is not None
    words, contexts = factors.words, factors.contexts
    log_lifts = (
        compute_offsets(words, factors.distance)[first] + compute_offsets(contexts, factors.distance)[second]
    )
    for start in range(0, len(first), _BLOCK_PAIRS):
        block = slice(start, start + _BLOCK_PAIRS)
        log_lifts[block] += np.einsum(
            "ij,ij->i", words.vectors[first[block]], contexts.vectors[second[block]]
        )
    max_counts = np.minimum(frequencies[first], frequencies[second]) * (np.minimum(first, second) >= 0)
    chance_counts = frequencies[first] * frequencies[second] / frequencies.sum()
    return np.fmin(chance_counts * np.exp(log_lifts.clip(max=_MAX_LOG_LIFT)), max_counts)


def _gather_rows(bigrams: SparseRows, ranks: Ranks) -> SparseRows:
    """A pair's two orders are in different rows, which different ranks may have counted."""
    if ranks.size == 1:
        return bigrams
    is_owned, lengths = ranks.owned(bigrams.shape[0]), np.diff(bigrams.offsets)
    cell_mask, offsets = np.repeat(is_owned, lengths), np.r_[0, np.cumsum(lengths * is_owned)]
    return ranks.joined(
        SparseRows(offsets, bigrams.columns[cell_mask], bigrams.values[cell_mask], bigrams.width)
    )
