"""One vocabulary for all the rows of a board, so that they get the same questions and candidates."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any

import numpy as np

from embedzoo.text import case
from embedzoo.vectors.frequency import knows_frequency
from embedzoo.vectors.vectors import Vectors

CASE_RULE = "Words match in lower case; of a word's several forms, only the most frequent is used."


def fold(word: object) -> str:
    return case.fold(str(word))


class SharedVocabulary:
    """The `words` that all `models` have, most frequent first if `is_by_frequency`.

    The integer 7 and the text "7" are one word, since a file cannot tell them apart. It is an integer if any
    model has it so.
    """

    def __init__(self, models: Sequence[Vectors], folds_case: bool = True) -> None:
        self._rows = {id(vectors): _rows_by_key(vectors, fold if folds_case else str) for vectors in models}
        self._restricted: dict[int, Vectors] = {}
        self.largest = max(map(len, self._rows.values()), default=0)
        ordered = [self.rows(vectors) for vectors in models if knows_frequency(vectors)]
        self.is_by_frequency = bool(ordered)
        self._keys = _shared_keys(list(self._rows.values()), ordered)
        irregular = (vectors for vectors in models if self.rows(vectors) is not vectors.index)
        integers = {str(word): word for v in irregular for word in v.words if not isinstance(word, str)}
        self.words: list[Any] = [integers.get(key, key) for key in self._keys] if integers else self._keys

    def rows(self, vectors: Vectors) -> dict[str, int]:
        """The row of each of a model's words, shared or not, by the text that tasks ask for."""
        return self._rows[id(vectors)]

    def restricted(self, vectors: Vectors) -> Vectors:
        rows = self.rows(vectors)
        if rows is vectors.index and self.words == vectors.words:
            return vectors
        if id(vectors) not in self._restricted:
            chosen = np.array([rows[key] for key in self._keys], dtype=int)
            frequencies = None if vectors.frequencies is None else vectors.frequencies[chosen]
            cut = Vectors(self.words, vectors.matrix[chosen], frequencies, vectors.record)
            if self.words is not self._keys:
                cut.index.update(zip(self._keys, range(len(chosen)), strict=True))
            self._restricted[id(vectors)] = cut
        return self._restricted[id(vectors)]


def _rows_by_key(vectors: Vectors, key: Callable[[Any], str]) -> dict[str, int]:
    """The row of each key's most frequent form, most frequent first."""
    counts = np.zeros(len(vectors)) if vectors.frequencies is None else vectors.frequencies.astype(float)
    with suppress(TypeError):  # the usual case, in one step; integer words take the long way
        text = " ".join(vectors.words)  # type: ignore[arg-type]
        if key(text) == text and (np.diff(counts) <= 0).all():
            return vectors.index  # type: ignore[return-value]
    rows: dict[str, int] = {}
    for row in np.argsort(-counts, kind="stable").tolist():
        rows.setdefault(key(vectors.words[row]), row)
    return rows


def _shared_keys(vocabularies: list[dict[str, int]], ordered: list[dict[str, int]]) -> list[str]:
    """The keys that all have, by their mean rank in the `ordered` ones, which favours no row."""
    distinct = list(dict.fromkeys(tuple(words) for words in vocabularies))
    if len(distinct) < 2:
        return list(distinct[0]) if distinct else []
    totals = dict.fromkeys(set(distinct[0]).intersection(*distinct[1:]), 0)
    for words in dict.fromkeys(tuple(words) for words in ordered):
        for rank, word in enumerate(word for word in words if word in totals):
            totals[word] += rank
    return sorted(totals, key=lambda word: (totals[word], word))
