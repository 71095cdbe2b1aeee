"""Queries that name a point and list the words near it. Each is a method of `Vectors`."""

from collections.abc import Iterable, Sequence
from numbers import Integral, Real
from typing import TYPE_CHECKING, Any

import numpy as np

from embedzoo.base.errors import EmbedzooError
from embedzoo.base.options import option
from embedzoo.vectors.lookup import find_row, query_row
from embedzoo.vectors.results import Neighbor, Neighbors
from embedzoo.vectors.search import closeness, unit_rows

if TYPE_CHECKING:
    from embedzoo.text.tokenizer import Word
    from embedzoo.vectors.vectors import Vectors

# A word, a vector, or a list of words, vectors and (word, weight) pairs.
Terms = Any
Weighted = list[tuple[Any, float]]

_TOPN = option(10, at_least=0)
_RESTRICTION = option(None, kind=int, at_least=1)
_MIN_COUNT = option(None, kind=float, at_least=0)


def most_similar(
    vectors: "Vectors",
    positive: Terms = None,
    negative: Terms = None,
    topn: int = 10,
    *,
    restrict_vocab: int | None = None,
    metric: str | None = None,
    choices: "Iterable[Word] | None" = None,
    min_count: float | None = None,
    infer: bool = False,
) -> Neighbors:
    """The `topn` words nearest to the `positive` words less the `negative` ones, which are left out.

    Each side is a word, a vector, or a list of words, vectors and (word, weight) pairs. A score is the
    cosine, or under `metric="l2"` minus the distance. The candidates are `choices`, or the first
    `restrict_vocab` words, or else all words, less those that occurred under `min_count` times. With
    `infer`, an unknown word of the query gets a vector from its spelling.
    """
    query = _weighted(positive, 1) + _weighted(negative, -1)
    return _answer(vectors, [query], topn, restrict_vocab, metric, choices, min_count, infer)[0]


def most_similar_batch(
    vectors: "Vectors",
    queries: Iterable[Terms],
    topn: int = 10,
    *,
    restrict_vocab: int | None = None,
    metric: str | None = None,
    choices: "Iterable[Word] | None" = None,
    min_count: float | None = None,
    infer: bool = False,
) -> list[Neighbors]:
    """`most_similar` of each query, much faster than a loop. Write a negative word as `(word, -1)`."""
    if isinstance(queries, str):
        raise EmbedzooError("queries must be a list, not one string. For one word, call most_similar.")
    weighted = [_weighted(query, 1) for query in queries]
    return _answer(vectors, weighted, topn, restrict_vocab, metric, choices, min_count, infer)


def analogy(vectors: "Vectors", a: "Word", b: "Word", c: "Word", topn: int = 10, **how: Any) -> Neighbors:
    """`a` is to `b` as `c` is to what? Takes the options of `most_similar`."""
    return most_similar(vectors, [b, c], [a], topn, **how)


def series(vectors: "Vectors", words: "Sequence[Word]", topn: int = 10, **how: Any) -> Neighbors:
    """What comes next: the last word plus the series' mean step. Takes the options of `most_similar`."""
    words = _several(words)
    step = 1 / (len(words) - 1)
    between = [(word, 0.0) for word in words[1:-1]]
    return most_similar(vectors, [(words[0], -step), *between, (words[-1], 1 + step)], topn=topn, **how)


def category(vectors: "Vectors", words: "Sequence[Word]", topn: int = 10, **how: Any) -> Neighbors:
    """What else belongs: the words nearest to the mean of `words`. Takes the options of `most_similar`."""
    return most_similar(vectors, _several(words), topn=topn, **how)


def similarity(
    vectors: "Vectors", first: Terms, second: Terms, *, metric: str | None = None, infer: bool = False
) -> float:
    """The cosine of two words, or under `metric="l2"` minus their distance. A list stands for its mean."""
    metric = metric or vectors.metric
    return float(
        closeness(_mean(vectors, first, metric, infer), _mean(vectors, second, metric, infer), metric)
    )


def doesnt_match(
    vectors: "Vectors", words: "Sequence[Word]", *, metric: str | None = None, infer: bool = False
) -> "Word":
    """The word farthest from the mean of `words`."""
    words, metric = _several(words), metric or vectors.metric
    centre, _ = _point(vectors, _weighted(words, 1), metric, infer)
    own = np.array([_vector(vectors, word, infer)[0] for word in words])
    return words[int(closeness(own, centre, metric).argmin())]


def _answer(
    vectors: "Vectors",
    queries: list[Weighted],
    topn: int,
    restrict_vocab: int | None,
    metric: str | None,
    choices: "Iterable[Word] | None",
    min_count: float | None,
    infer: bool,
) -> list[Neighbors]:
    metric = metric or vectors.metric
    topn = _TOPN.checked("topn", topn)
    limit = min(_RESTRICTION.checked("restrict_vocab", restrict_vocab) or len(vectors), len(vectors))
    asked = [_point(vectors, query, metric, infer) for query in queries]
    allowed = None if choices is None else np.unique([query_row(vectors, word) for word in _several(choices)])
    if min_count is not None:
        allowed = _frequent(vectors, np.arange(limit) if allowed is None else allowed, min_count)
        if len(allowed) and allowed[-1] == len(allowed) - 1:  # the first rows, which are searched faster
            limit = len(allowed)
            allowed = None
    pools: Iterable[np.ndarray]
    if allowed is None:
        enough = max(topn, 1) + max((len(rows) for _, rows in asked), default=0)
        pools = vectors.search.candidates(np.array([point for point, _ in asked]), enough, metric, limit)
    else:
        pools = [allowed] * len(asked)
    return [
        _ranked(vectors, point, pool, own, topn, metric)
        for (point, own), pool in zip(asked, pools, strict=True)
    ]


def _frequent(vectors: "Vectors", rows: np.ndarray, min_count: float) -> np.ndarray:
    if vectors.frequencies is None:
        raise EmbedzooError("These vectors have no counts, so min_count cannot apply. Use restrict_vocab.")
    return rows[vectors.frequencies[rows] >= _MIN_COUNT.checked("min_count", min_count)]


def _ranked(
    vectors: "Vectors", point: np.ndarray, pool: np.ndarray, left_out: list[int], topn: int, metric: str
) -> Neighbors:
    scores = closeness(vectors.search.matrix.take(pool, axis=0), point, metric)
    if metric == "cosine" and not np.count_nonzero(point):
        return Neighbors()  # a zero vector has no direction, so any order would be made up
    best = (-scores).argsort(kind="stable")[: topn + len(left_out)]
    rows = pool[best]
    counts = [None] * len(rows) if vectors.frequencies is None else vectors.frequencies[rows].tolist()
    found = zip(rows.tolist(), scores[best].tolist(), counts, strict=True)
    kept = [Neighbor(vectors.words[row], score, count) for row, score, count in found if row not in left_out]
    return Neighbors(kept[:topn])


def _mean(vectors: "Vectors", terms: Terms, metric: str, infer: bool) -> np.ndarray:
    if isinstance(terms, str):  # the usual case, which users put in loops
        return _vector(vectors, terms, infer)[0]
    return _point(vectors, _weighted(terms, 1), metric, infer)[0]


def _vector(vectors: "Vectors", word: "Word", infer: bool) -> tuple[np.ndarray, list[int]]:
    """A word's vector, and its row if it has one."""
    if infer and isinstance(word, str) and find_row(vectors, word) is None:
        vector = vectors.infer(word)
        if not vector.any():
            raise EmbedzooError(f"{word!r} is not in the vocabulary, and no word is spelt like it.")
        return vector, []
    row = query_row(vectors, word)
    return vectors.search.matrix[row], [row]


def _point(vectors: "Vectors", query: Weighted, metric: str, infer: bool) -> tuple[np.ndarray, list[int]]:
    """Where a query points, and the rows of its words."""
    if not query:
        raise EmbedzooError("Give at least one word or vector.")
    point, rows = np.zeros(vectors.dim, np.float32), []
    for term, weight in query:
        if isinstance(term, np.ndarray):
            if term.shape != point.shape or not np.isfinite(term).all():
                raise EmbedzooError(f"A query vector needs {vectors.dim} finite numbers; got {term.shape}.")
            point += weight * term
        else:
            vector, own = _vector(vectors, term, infer)
            rows += own
            point += weight * (unit_rows(vector) if metric == "cosine" else vector)
    if metric != "l2":
        return point, rows
    total = sum(weight for _, weight in query)
    if total <= 0:
        raise EmbedzooError(
            "Under l2 a query is a weighted mean, so it needs more positive than negative words."
        )
    return point / np.float32(total), rows


def _weighted(terms: Terms, sign: float) -> Weighted:
    if terms is None:
        return []
    if isinstance(terms, str):
        return [(terms, sign)]
    is_vector = isinstance(terms, np.ndarray) and terms.ndim == 1 and terms.dtype.kind == "f"
    is_one = is_vector or not isinstance(terms, Iterable)
    return [_signed(term, sign) for term in ([terms] if is_one else terms)]


def _signed(term: Any, sign: float) -> tuple[Any, float]:
    match term:
        case str() | Integral() | np.ndarray():
            return term, sign
        case [str() | Integral() | np.ndarray() as key, Real() as weight]:
            return key, sign * float(weight)
    raise EmbedzooError(f"A query is made of words, (word, weight) pairs and NumPy arrays, not {term!r}.")


def _several(words: "Iterable[Word]") -> "list[Word]":
    listed = [] if isinstance(words, str) else list(words)
    if len(listed) < 2:
        raise EmbedzooError(f"Give a list of two or more words, not {words!r}.")
    return listed
