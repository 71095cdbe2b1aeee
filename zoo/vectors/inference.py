"""`Vectors.infer`: a vector for a word, from its spelling and its contexts."""

from collections import defaultdict
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

import numpy as np

from embedzoo.base.errors import EmbedzooError
from embedzoo.text.case import fold
from embedzoo.vectors.lookup import find_row
from embedzoo.vectors.pooling import read_sentences
from embedzoo.vectors.pooling.lexicon import UNKNOWN, Lexicon, Sentence, lexicon_of
from embedzoo.vectors.search import unit_rows

if TYPE_CHECKING:
    from embedzoo.text.tokenizer import Word
    from embedzoo.vectors.vectors import Vectors

_DECAY = 0.05  # a context's weight falls by e to this power for each content word between it and the word
_MAX_DISTANCE = 500  # tokens on each side of an occurrence; keeps the time linear in a context's length
_SPELLING_WEIGHT = 1.25  # against one sentence, where the look-alikes agree fully


def infer(vectors: "Vectors", words: "Word | Iterable[Word]", contexts: Any) -> np.ndarray:
    is_one = isinstance(words, str) or not isinstance(words, Iterable)
    asked: list[Any] = [words] if is_one else list(words)  # type: ignore[arg-type]
    if wrong := [word for word in asked if not isinstance(word, str | int | np.integer)]:
        raise EmbedzooError(f"A word is a string or an integer, not {wrong[0]!r}.")
    lexicon = lexicon_of(vectors)
    given = [contexts] if isinstance(contexts, str) else [] if contexts is None else contexts
    rows = [lexicon.row(word) if (row := find_row(vectors, word)) is None else row for word in asked]
    keys = [
        _key(word if row == UNKNOWN else vectors.words[row]) for word, row in zip(asked, rows, strict=True)
    ]
    context_sums: dict[str, list[np.ndarray]] = {key: [] for key in keys}
    for sentence in read_sentences(vectors, given):
        context = _Context(lexicon, sentence)
        for key in keys if len(keys) == 1 else filter(context_sums.__contains__, context.positions):
            if (context_sum := context.sum_around(key)).any():
                context_sums[key].append(context_sum)

    inferred = np.zeros((len(asked), vectors.dim), np.float32)
    for index, (word, row, key) in enumerate(zip(asked, rows, keys, strict=True)):
        if row == UNKNOWN:
            inferred[index] = _infer_unknown(vectors, lexicon, word, context_sums[key])
        elif context_sums[key]:
            norm = np.linalg.norm(lexicon.rows[row]) or lexicon.rare_length
            inferred[index] = norm * _compute_direction(vectors, context_sums[key])
        else:
            inferred[index] = lexicon.rows[row]
    return inferred[0] if is_one else inferred


def _infer_unknown(
    vectors: "Vectors", lexicon: Lexicon, word: "Word", context_sums: list[np.ndarray]
) -> np.ndarray:
    if isinstance(word, str) and lexicon.integers < len(vectors):
        spelt, agreement = lexicon.lookalikes.guess(_key(word))
    elif context_sums:
        spelt, agreement = np.zeros(vectors.dim, np.float32), 0
    else:
        raise EmbedzooError(
            f"{word!r} is unknown, and an id has no spelling. Pass contexts that hold some known ids."
        )
    if not context_sums:
        return spelt
    spelling_weight = _SPELLING_WEIGHT * agreement / len(context_sums) ** 0.5
    direction = _compute_direction(vectors, context_sums)
    return lexicon.rare_length * unit_rows(direction + spelling_weight * unit_rows(spelt))


def _compute_direction(vectors: "Vectors", context_sums: list[np.ndarray]) -> np.ndarray:
    """Map the sums of a word's contexts to a unit vector in the word's own direction."""
    total = np.sum(context_sums, axis=0)
    return unit_rows(
        total if vectors.context_map is None else np.einsum("i,ij->j", total, vectors.context_map)
    )


def _key(word: "Word") -> str:
    """What a word and its uses have in common, whatever their case or type. Phrases are joined."""
    return fold("_".join(str(word).split()))


class _Context:
    """One sentence, indexed by `_key` once for all the words that are inferred from it."""

    def __init__(self, lexicon: Lexicon, sentence: Sentence) -> None:
        self._matrix, self._rows = lexicon.rows, np.array(sentence.rows, int)
        self._weights = np.where(self._rows == UNKNOWN, 0, lexicon.weights[self._rows]).astype(float)
        self._offsets = self._weights.cumsum()  # distances are measured in content words
        self.positions: dict[str, list[int]] = defaultdict(list)
        for position, token in enumerate(sentence.tokens):
            self.positions[_key(token)].append(position)

    def sum_around(self, key: str) -> np.ndarray:
        """Sum the other known words, weighted by distance from the nearest occurrence of `key`, if any."""
        occurrences = np.array(self.positions.get(key, []), int)
        if len(occurrences):
            positions = self._find_nearby(occurrences)
            offsets, centers = self._offsets[positions], self._offsets[occurrences]
            after = centers.searchsorted(offsets).clip(max=len(centers) - 1)
            distances = np.minimum(abs(centers[after] - offsets), abs(centers[(after - 1).clip(0)] - offsets))
            rows, weights = self._rows[positions], self._weights[positions] * np.exp(-_DECAY * distances)
        else:
            rows, weights = self._rows, self._weights
        return np.einsum("i,ij->j", weights[rows != UNKNOWN], self._matrix[rows[rows != UNKNOWN]])

    def _find_nearby(self, occurrences: np.ndarray) -> np.ndarray:
        """Return the positions within `_MAX_DISTANCE` of `occurrences`, sorted, without `occurrences`."""
        stops = np.minimum(occurrences + _MAX_DISTANCE + 1, len(self._rows))
        starts = np.maximum(occurrences - _MAX_DISTANCE, np.r_[0, stops[:-1]])
        positions = np.concatenate(list(map(np.arange, starts, stops)))
        return np.delete(positions, positions.searchsorted(occurrences))
