"""The direction of word pairs in ordered data, which symmetric windows discard and `predict` needs.

A transition table has one entry for each pair of adjacent words that occurs in one order significantly more
often than in the other.
"""

__lazy_modules__ = ["embedzoo.compute.passes"]  # `predict` needs no Numba

from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Any

import numpy as np

from embedzoo.compute.passes import lookup_cells
from embedzoo.compute.sparse import SparseRows, spans

if TYPE_CHECKING:
    from scipy.sparse import csr_array

# `word` and `successor` are row indices. `forward` and `backward` count the pair in each order.
TRANSITION = np.dtype([("word", "<i4"), ("successor", "<i4"), ("forward", "<f4"), ("backward", "<f4")])

_MIN_Z_SCORE = 2  # of a sign test, so a pair needs at least 4 occurrences
_MAX_PAIRS_PER_WORD = 8  # on average; the most significant pairs are kept
_BLOCK_CELLS = 1 << 20
_PATH_LENGTH = 4
_PATH_DECAY = 0.25  # per step, so that the shorter direction around a cycle dominates
_MIN_STEP_PROBABILITY = 0.2  # limits a path's branching factor to 5
_PRIOR_COUNT = 1


def is_ordered(counts_record: Mapping[str, Any]) -> bool:
    """Whether the counts are windows over documents whose order is meaningful."""
    document_types = set(counts_record.get("fingerprint", {}).get("documents", "").split(", "))
    is_window = counts_record.get("options", {}).get("context") == "window"
    return is_window and not document_types <= {"set", "group"}


def find_transitions(bigrams: SparseRows) -> np.ndarray:
    """Build the transition table. `bigrams[i, j]` is how often word j directly follows word i."""
    max_count, tables = _MAX_PAIRS_PER_WORD * bigrams.width, [np.empty(0, TRANSITION)]
    for start, stop in spans(bigrams.offsets, _BLOCK_CELLS):
        block = bigrams.rows(start, stop)
        cells = np.flatnonzero(block.values >= _MIN_Z_SCORE**2)
        if not len(cells):
            continue
        pairs = np.empty(len(cells), TRANSITION)
        pairs["word"] = start + np.searchsorted(block.offsets, cells, "right") - 1
        pairs["successor"], pairs["forward"] = block.columns[cells], block.values[cells]
        pairs["backward"] = lookup_cells(bigrams, pairs["successor"], pairs["word"])
        tables.append(_select_significant(pairs, max_count))
        if sum(map(len, tables)) > 2 * max_count:
            tables = [_select_significant(np.concatenate(tables), max_count)]
    return _select_significant(np.concatenate(tables), max_count)


def select_transitions(table: np.ndarray, rows: np.ndarray, word_count: int) -> np.ndarray:
    """Keep the pairs within `rows` of a model of `word_count` words, renumbered by index in `rows`."""
    new_rows = np.full(word_count, -1, np.int32)
    new_rows[rows] = np.arange(len(rows))
    selected = np.array(table)
    selected["word"], selected["successor"] = new_rows[table["word"]], new_rows[table["successor"]]
    return selected[(selected["word"] >= 0) & (selected["successor"] >= 0)]


def merge_transitions(
    table: np.ndarray,
    old_weight: float,
    bigrams: "csr_array",
    estimate_counts: Callable[[np.ndarray, np.ndarray], np.ndarray],
) -> np.ndarray:
    """Add new `bigrams` to `old_weight` times `table`, which is indexed by the same words.

    A pair that is not in `table` occurred about equally often in each order. `estimate_counts(words,
    successors)` returns how often, so that a few new occurrences cannot give a frequent pair a direction.
    """
    word_count = bigrams.shape[0]
    added = find_transitions(SparseRows.from_scipy(bigrams))
    added = added[~np.isin(_compute_pair_keys(added, word_count), _compute_pair_keys(table, word_count))]
    added["forward"] = added["backward"] = estimate_counts(added["word"], added["successor"])
    pairs = np.concatenate([table, added])
    if not len(pairs):
        return pairs
    pairs["forward"] = old_weight * pairs["forward"] + bigrams[pairs["word"], pairs["successor"]]
    pairs["backward"] = old_weight * pairs["backward"] + bigrams[pairs["successor"], pairs["word"]]
    return find_transitions(SparseRows.from_scipy(_to_bigrams(pairs, word_count)))


def compute_log_direction(table: np.ndarray, frequencies: np.ndarray) -> "csr_array":
    """Return the (words, words) log of twice the probability that word j comes after word i, not before.

    The value is 0 for a pair with no known direction. Paths of likely transitions extend the direction to
    words that are several steps apart.
    """
    from scipy.sparse import diags_array

    paths = counts = _to_bigrams(table, len(frequencies))
    steps = (diags_array(1 / np.maximum(frequencies, 1)) @ counts).tocsr()
    steps = _PATH_DECAY * steps.multiply(steps >= _MIN_STEP_PROBABILITY)
    for _ in range(_PATH_LENGTH - 1):
        paths = paths @ steps
        paths = paths.multiply(paths >= _PRIOR_COUNT)
        counts = counts + paths
    counts = counts / _PRIOR_COUNT
    return (counts.log1p() - ((counts + counts.T) / 2).log1p()).tocsr().astype(np.float32)


def _select_significant(pairs: np.ndarray, max_count: int) -> np.ndarray:
    z_scores = (pairs["forward"] - pairs["backward"]) / np.sqrt(pairs["forward"] + pairs["backward"])
    indices = np.flatnonzero(z_scores >= _MIN_Z_SCORE)
    if len(indices) > max_count:
        indices = np.sort(indices[np.argsort(-z_scores[indices], kind="stable")[:max_count]])
    return pairs.take(indices)


def _compute_pair_keys(table: np.ndarray, word_count: int) -> np.ndarray:
    """Return an integer for each pair that is the same for both of its orders."""
    low, high = np.sort([table["word"], table["successor"]], axis=0).astype(np.int64)
    return low * word_count + high


def _to_bigrams(table: np.ndarray, word_count: int) -> "csr_array":
    from scipy.sparse import csr_array

    cells = np.r_[table["word"], table["successor"]], np.r_[table["successor"], table["word"]]
    return csr_array((np.r_[table["forward"], table["backward"]], cells), shape=(word_count, word_count))
