"""What is likely to occur with some words, by the fitted model rather than by nearness."""

from collections.abc import Iterable, Set
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from embedzoo.base.errors import EmbedzooError
from embedzoo.base.options import option
from embedzoo.vectors.factors import factors_for
from embedzoo.vectors.lookup import find_row, query_row
from embedzoo.vectors.quantized import row_blocks
from embedzoo.vectors.results import Neighbor, Neighbors
from embedzoo.vectors.transitions import compute_log_direction, is_ordered

if TYPE_CHECKING:
    from scipy.sparse import csr_array

    from embedzoo.text.tokenizer import Word
    from embedzoo.vectors.vectors import Vectors

_TOPN = option(10, at_least=0)
_UNKNOWN = option("error", choices=("error", "skip"))
_BLOCK_SCORES = 1 << 22
_LOG_LIMIT = 40  # keeps a squared lift within single precision


def predict(
    vectors: "Vectors",
    words: "Word | Iterable[Word]",
    topn: int = 10,
    *,
    exclude: "Iterable[Word]" = (),
    repeats: bool = False,
    ordered: bool | None = None,
    unknown: str = "error",
) -> Neighbors:
    """The `topn` words most likely to occur with `words`, popularity included. A score is a probability.

    `exclude` is left out, and so are `words` unless `repeats`. If `ordered`, the kth word from the end weighs
    1/k and successors rank above predecessors; that is the default for a list where the model was trained on
    sequences. With `unknown="skip"`, words that the model lacks are passed over, and if all are, the most
    popular words come back.
    """
    predictor, topn = vectors._predictor, _TOPN.checked("topn", topn)
    rows = _rows(vectors, words, _UNKNOWN.checked("unknown", unknown) == "skip")
    if not rows and unknown == "error":
        raise EmbedzooError("Give at least one word.")
    if ordered is None:
        ordered = predictor.is_ordered and not isinstance(words, Set)
    chances = predictor.chances(rows, ordered)
    contexts = vectors if predictor.factors.labels is None else vectors.context_vectors
    assert contexts is not None
    seen = rows if contexts is vectors and not repeats else []
    chances[[*seen, *_rows(contexts, exclude, skip=True)]] = 0
    best = np.argpartition(-chances, min(topn, len(chances) - 1))[:topn]
    best = best[np.lexsort((best, -chances[best]))]
    counts = [None] * len(best) if contexts.frequencies is None else contexts.frequencies[best].tolist()
    found = zip(best.tolist(), chances[best].tolist(), counts, strict=True)
    return Neighbors(Neighbor(contexts.words[row], chance, count) for row, chance, count in found if chance)


class Predictor:
    """A score less its baseline estimates log lift: how much more often a pair occurs than chance has it."""

    def __init__(self, vectors: "Vectors") -> None:
        self.factors = factors_for(vectors, "predict")
        if self.factors.own_geometry:
            raise EmbedzooError(
                "This model's objective has a geometry of its own, which predict cannot follow. "
                "Score vectors.factors with its formula."
            )
        self._contexts, context = self.factors.contexts, vectors.counted_with.get("context")
        self.is_ordered = is_ordered(vectors.record.get("counts", {}))
        # Pairing all of a document's items makes each total count long documents many times over.
        popularity = np.asarray(vectors.frequencies if context == "item" else self._contexts.totals, float)
        self._shares = popularity * (self._contexts.totals > 0)
        self._shares /= self._shares.sum()
        self._transitions, self._frequencies = vectors.transitions, vectors.frequencies

    def chances(self, rows: list[int], ordered: bool) -> np.ndarray:
        """Each context's probability: for one word, its share times its lift."""
        if not rows:
            return self._shares.copy()
        weights = 1 / np.arange(len(rows), 0, -1) if ordered else np.ones(len(rows))
        weights = (weights / weights.sum()).astype(np.float32)
        mean_log, mean_square = np.zeros((2, len(self._shares)))
        step = _BLOCK_SCORES // len(mean_log) + 1
        for start in range(0, len(rows), step):
            logs = self._log_lifts(rows[start : start + step], ordered)
            mean_log += weights[start : start + step] @ logs
            mean_square += weights[start : start + step] @ np.exp(2 * logs.clip(-_LOG_LIMIT, _LOG_LIMIT))
        # The geometric mean favours what suits all the words, and the root mean square what suits any one.
        logs = (2 * mean_log + np.log(mean_square) / 2) / 3
        # A mean says no more than one word does, so its power grows from 1 to 3 with the number of words.
        logs *= 3 - 2 * np.square(weights).sum()
        chances = self._shares * np.exp(logs - logs.max())
        return chances / chances.sum()

    def _log_lifts(self, rows: list[int], ordered: bool) -> np.ndarray:
        """(rows, contexts). A word's own bias cancels when its row is scaled to probabilities."""
        points = self.factors.words.vectors[rows]
        logs = np.concatenate([points @ block.T for block in row_blocks(self._contexts.vectors)], axis=1)
        logs += self._offsets
        if ordered and self._log_direction is not None:
            logs += self._log_direction[rows].toarray()
        logs -= logs.max(axis=1, keepdims=True)
        logs -= np.log(np.exp(logs) @ self._shares.astype(np.float32))[:, None]
        return logs

    @cached_property
    def _log_direction(self) -> "csr_array | None":
        if self._transitions is None or self._frequencies is None:
            return None
        return compute_log_direction(self._transitions, self._frequencies)

    @cached_property
    def _offsets(self) -> np.ndarray:
        contexts = self._contexts
        offsets = np.where(self._shares > 0, contexts.biases - contexts.baselines, -np.inf)
        if self.factors.distance:
            offsets -= np.concatenate(
                [np.square(block).sum(axis=1) / 2 for block in row_blocks(self._contexts.vectors)]
            )
        return offsets.astype(np.float32)


def _rows(vectors: "Vectors", words: "Word | Iterable[Word]", skip: bool) -> list[int]:
    listed = [words] if isinstance(words, str) or not isinstance(words, Iterable) else words
    found = ((find_row if skip else query_row)(vectors, word) for word in listed)
    rows = [row for row in found if row is not None]
    # A set's order changes from run to run, and with it the last bits of a sum.
    return sorted(rows) if isinstance(words, Set) else rows
