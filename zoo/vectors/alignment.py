"""Two models in one space, by orthogonal Procrustes, and the words that differ most between them."""

from collections.abc import Iterable, Sequence
from itertools import compress, zip_longest
from typing import TYPE_CHECKING, Any

import numpy as np

from embedzoo.base.errors import EmbedzooError
from embedzoo.base.options import option
from embedzoo.text.word_index import WordIndex
from embedzoo.vectors.chance import excess_shifts
from embedzoo.vectors.integer_keys import as_keys_of
from embedzoo.vectors.lookup import find_row
from embedzoo.vectors.search import unit_rows
from embedzoo.vectors.shift_variance import compute_shift_variances
from embedzoo.vectors.vectors import Vectors

if TYPE_CHECKING:
    import pandas as pd

    from embedzoo.text.tokenizer import Word

_FREQUENT = 5000  # a rare word's vector moves by chance
_SHOWN = 20
_NEIGHBORS_SHOWN = 3
_LIMIT = option(None, kind=int, at_least=1)


def align(vectors: Vectors, reference: Vectors, anchors: "Sequence[Word] | None" = None) -> Vectors:
    """`vectors` rotated to lie as near as they can to `reference`. Their own neighbours do not change.

    The rotation is fitted on `anchors`: by default, the 5,000 words that are most frequent in both.
    Coordinates that are compared by L2 are also shifted.
    """
    if vectors.dim != reference.dim:
        raise EmbedzooError(
            f"Only equal dimensions can be aligned; these are {vectors.dim} and {reference.dim}."
        )
    reference = _keyed_like(vectors, reference)
    anchors = (
        _shared(vectors, reference, _FREQUENT) if anchors is None else as_keys_of(vectors.index, anchors)
    )
    if len(anchors) <= vectors.dim:
        raise EmbedzooError(
            f"Aligning {vectors.dim} dimensions needs more than {vectors.dim} shared words, and there are "
            f"{len(anchors)}. Train with a lower dim or min_count."
        )
    source, target = vectors[anchors], reference[anchors]
    if vectors.metric == "l2":
        start, end = (rows.mean(axis=0, dtype=np.float64).astype(np.float32) for rows in (source, target))
        rotation = _rotation(source - start, target - end)
        matrix = (vectors.matrix - start) @ rotation
        matrix += end
    else:
        rotation = _rotation(unit_rows(source), unit_rows(target))
        matrix = vectors.matrix @ rotation
    record = vectors.record | {"aligned_on": len(anchors)}
    context_map = None if vectors.context_map is None else rotation.T @ vectors.context_map @ rotation
    factors = vectors.factors and vectors.factors.rotated(rotation)
    return vectors._with(matrix=matrix, record=record, context_map=context_map, factors=factors)


def moved(
    before: Vectors,
    after: Vectors,
    topn: int | None = None,
    *,
    words: "Iterable[Word] | None" = None,
    among: int | None = None,
    anchors: "Sequence[Word] | None" = None,
) -> "pd.DataFrame":
    """The `topn` (20) words that moved farthest beyond chance, once the two models are aligned.

    `shift` is one minus the cosine, or the distance for models compared by L2. `excess` is how many standard
    deviations farther the word moved than words of its frequency; chance alone gives up to 5 or 6. The other
    columns give its count and nearest words in each model. The candidates are all of `words`, or the `among`
    most frequent in both models, or else all that they share. A word with a zero vector has no cosine and
    is omitted. Between a model and its update, a word with no new occurrence has an `excess` of 0.
    """
    from embedzoo.base.frames import build_frame

    topn, among = _LIMIT.checked("topn", topn), _LIMIT.checked("among", among)
    after = _keyed_like(before, after)
    shared = _shared(before, after, len(before))
    if after.metric != "l2":  # a zero vector has no direction
        has_direction = before[shared].any(axis=1) & after[shared].any(axis=1)
        shared = list(compress(shared, has_direction))
    anchors = shared[:_FREQUENT] if anchors is None else as_keys_of(before.index, anchors)
    old, new = before[shared], align(after, before, anchors)[shared]
    compared = _as_fitted(before, after, shared, anchors) or (old, new)
    excess = excess_shifts(*compared, compute_shift_variances(before, after, shared), after.metric)
    places = np.arange(len(shared))[:among] if words is None else _places(words, shared, before, after)
    order = places[np.argsort(-excess[places], kind="stable")][: topn or (_SHOWN if words is None else None)]
    listed = [shared[place] for place in order]
    if after.metric == "l2":
        shifts = np.linalg.norm(new[order] - old[order], axis=1)
    else:
        shifts = np.square(unit_rows(new[order]) - unit_rows(old[order])).sum(axis=1) / 2
    columns: dict[str, Any] = {"word": listed, "shift": shifts, "excess": excess[order]}
    for side, model in (("before", before), ("after", after)):
        if model.frequencies is not None:
            columns[f"frequency_{side}"] = model.frequencies[[model.index[word] for word in listed]]
        nearest = model.most_similar_batch(listed, _NEIGHBORS_SHOWN)
        columns[f"near_{side}"] = [", ".join(str(word) for word, _ in found) for found in nearest]
    return build_frame(columns)


def _keyed_like(model: Vectors, other: Vectors) -> Vectors:
    """`other` with its ids as integers or as text, whichever `model` has."""
    keys = as_keys_of(model.index, other.words)
    return other if keys == other.words or len(set(keys)) < len(keys) else other._with(words=keys)


def _as_fitted(
    before: Vectors, after: Vectors, shared: "list[Word]", anchors: "list[Word]"
) -> tuple[np.ndarray, np.ndarray] | None:
    """Word and context vectors side by side, aligned, if both models have them.

    Spelling pulls a rare word back towards its look-alikes, which would hide that its use has changed.
    """
    old_factors, new_factors = before.factors, after.factors
    if not old_factors or not new_factors or old_factors.labels or new_factors.labels or after.metric == "l2":
        return None
    old, new = [], []
    for first, second in (
        (old_factors.words, new_factors.words),
        (old_factors.contexts, new_factors.contexts),
    ):
        reference = Vectors(before.words, first.vectors)
        old.append(reference[shared])
        new.append(align(Vectors(after.words, second.vectors), reference, anchors)[shared])
    return np.hstack(old), np.hstack(new)


def _places(words: "Iterable[Word]", shared: "list[Word]", before: Vectors, after: Vectors) -> np.ndarray:
    """Where the user's words are among the shared ones."""
    place_of, places = WordIndex(shared), []
    for word in [words] if isinstance(words, str) else words:
        row = find_row(before, word)
        if row is None or (known := before.words[row]) not in after:
            side = "first" if row is None else "second"
            raise EmbedzooError(f"The {side} model lacks {word!r}, so it has no shift.")
        if known not in place_of:
            side = "second" if before[known].any() else "first"
            raise EmbedzooError(f"{word!r} has a zero vector in the {side} model, so it has no shift.")
        places.append(place_of[known])
    return np.unique(np.array(places, int))


def _rotation(source: np.ndarray, target: np.ndarray) -> np.ndarray:
    left, _, right = np.linalg.svd(source.T.astype(np.float64) @ target.astype(np.float64))
    return (left @ right).astype(np.float32)


def _shared(first: Vectors, second: Vectors, most: int) -> "list[Word]":
    """Up to `most` words of both, ordered by the worse of their two ranks."""
    words: list[Word] = []
    for rank, (of_first, of_second) in enumerate(zip_longest(first.words, second.words)):
        if first.index.get(of_second, rank) < rank:
            words.append(of_second)
        if second.index.get(of_first, rank + 1) <= rank:
            words.append(of_first)
        if len(words) >= most:
            break
    return words[:most]
