"""How far sampling alone moves a word between two models, given the occurrences that they share."""

import math
from typing import TYPE_CHECKING, Any

import numpy as np

if TYPE_CHECKING:
    from embedzoo.text.tokenizer import Word
    from embedzoo.vectors.vectors import Vectors


def compute_shift_variances(before: "Vectors", after: "Vectors", words: "list[Word]") -> np.ndarray:
    """Return the sampling variance of each word's shift, up to a constant factor.

    Independent estimates from m and n occurrences differ with variance 1/m + 1/n. If the n include the m, as
    after `update`, the shared noise cancels and the variance is 1/m - 1/n.
    """
    older, newer = sorted((before, after), key=lambda model: len(_get_updates(model)))
    old_counts, new_counts = _get_counts(older, words), _get_counts(newer, words)
    # The records of the counts are not compared, because `save` and `subset` redact them.
    is_same_run = all(older.record.get(key) == newer.record.get(key) for key in ("losses", "method", "seed"))
    if not (is_same_run and _get_updates(newer)):
        return 1 / old_counts + 1 / new_counts
    old_updates, new_updates = _get_updates(older), _get_updates(newer)
    while old_updates and old_updates[0] == new_updates[0]:
        old_updates, new_updates = old_updates[1:], new_updates[1:]
    if new_updates and not old_updates:
        old_weight = math.prod(update.get("old_weight", 1) for update in new_updates)
        added_counts = (new_counts - np.ceil(old_weight * old_counts)).clip(min=0)
        return added_counts * (old_counts + added_counts) / old_counts / new_counts**2
    # Two updates of one model. A word's occurrences in each are unknown, so their sum is estimated.
    token_count = sum(update["tokens"] for update in old_updates + new_updates)
    expected_counts = token_count * old_counts / old_counts.sum()
    is_changed = (old_counts != new_counts) | (_get_fitted(older, words) != _get_fitted(newer, words)).any(
        axis=1
    )
    added_counts = np.maximum(abs(new_counts - old_counts), expected_counts).clip(min=1)
    return is_changed * added_counts / old_counts / new_counts


def _get_updates(model: "Vectors") -> list[dict[str, Any]]:
    return model.record.get("updates", [])


def _get_counts(model: "Vectors", words: "list[Word]") -> np.ndarray:
    """Return the words' counts. Where these are unknown, Zipf's law stands in."""
    rows = np.array([model.index[word] for word in words])
    return 1 / (rows + 1) if model.frequencies is None else np.maximum(model.frequencies[rows], 1.0)


def _get_fitted(model: "Vectors", words: "list[Word]") -> np.ndarray:
    table = model.stored if model.factors is None else model.factors.words.vectors
    return table[[model.index[word] for word in words]]
