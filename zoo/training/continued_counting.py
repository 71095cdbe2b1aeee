"""Counting new text as part of a model's earlier corpus."""

import math
from dataclasses import replace
from typing import Any

import numpy as np

from embedzoo.base.errors import EmbedzooError
from embedzoo.counts import rare_words
from embedzoo.counts.cooccurrence import Cooccurrence
from embedzoo.counts.corpus_options import Counting
from embedzoo.counts.counting import Counter, compute_default_subsample
from embedzoo.counts.vocabulary import DROPPED, choose_vocabulary
from embedzoo.counts.windows import keep_probabilities
from embedzoo.text.stream import TokenStream
from embedzoo.text.tokenizer import Word
from embedzoo.text.word_index import WordIndex
from embedzoo.training.corpus_form import check_tokens
from embedzoo.training.update_options import Updating
from embedzoo.vectors.integer_keys import as_keys_of
from embedzoo.vectors.vectors import Vectors


class ContinuedCounter(Counter):
    """Counts with a model's tokenizer and windows. The vocabulary is the model's, plus the words that join.

    Earlier counts are multiplied by `updating.old_weight`, as are those of the attribute `rare_words`, the
    model's table of the words that it left out.
    """

    def __init__(self, model: Vectors, options: dict[str, Any], updating: Updating) -> None:
        given = {name: value for name, value in options.items() if value is not None}
        super().__init__(model.counted_with | given | {"tokenizer": model.tokenizer})
        assert model.frequencies is not None
        self._model, self._index = model, model.index
        # Seeded by the update's number too, or every update would round the same counts down.
        rng = np.random.default_rng([updating.seed, len(model.record.get("updates", ()))])
        self._frequencies = _discount_counts(model.frequencies, updating.old_weight, rng).clip(min=1)
        table = np.zeros((2, 0), np.uint32) if model.rare_words is None else model.rare_words
        table = np.stack([table[0], _discount_counts(table[1], updating.old_weight, rng)])
        self.rare_words = table[:, table[1] > 0]

    def vocabulary(self, stream: TokenStream) -> tuple[list[Word], np.ndarray, np.ndarray]:
        stream.check_strings(len(stream.words), "Updating with", "update with a part of the text at a time")
        words, frequencies, rows = choose_vocabulary(stream, Counting(min_count=1))
        # One id that is not a number makes all the ids of a file text.
        keys: dict[Word, int] = {}
        places = np.array([keys.setdefault(key, len(keys)) for key in as_keys_of(self._index, words)])
        words, frequencies = list(keys), np.bincount(places, frequencies).astype(np.int64)
        rows = np.where(rows == DROPPED, rows, places[rows.clip(min=0)])
        check_tokens(self._model, words, frequencies)
        is_old = np.array([word in self._index for word in words])
        joining = np.sort(self._joining(words, frequencies, is_old, stream))
        # A corpus of new words only is valid, unless none joins or they are text for a model of integer ids.
        has_key_type = any(
            isinstance(words[index], str) == isinstance(self._model.words[0], str) for index in joining
        )
        if not (is_old.any() or has_key_type):
            raise EmbedzooError(
                f"The model has none of this corpus's words, such as {words[0]!r}. Give the corpus in the "
                "form that the model was trained on, or lower min_count to add its words."
            )
        # The first words get positional contexts, so those that have them in the model go first.
        sides = self._model.factors and self._model.factors.sides
        labels = [word for word in sides and sides.labels or () if word in self._index]
        vocabulary = WordIndex(
            list(dict.fromkeys([*labels, *self._index, *(words[index] for index in joining)]))
        )
        new_rows = np.array([vocabulary.get(word, DROPPED) for word in words], np.int32)
        is_kept = new_rows != DROPPED
        return (
            list(vocabulary),
            np.bincount(new_rows[is_kept], frequencies[is_kept], len(vocabulary)).astype(np.int64),
            np.where(rows == DROPPED, rows, new_rows[rows.clip(min=0)]).astype(np.int32),
        )

    def keep(self, words: list[Word], frequencies: np.ndarray, subsample: float) -> np.ndarray:
        return keep_probabilities(frequencies + self._earlier(words), subsample)

    def choose_basket_limit(self, median_length: int) -> int:
        """By the model's median, since a batch may consist of outliers."""
        lengths = self._model.record["counts"].get("fingerprint", {}).get("lengths", {})
        return super().choose_basket_limit(lengths.get("median", median_length))

    def choose_subsample(self, token_count: int) -> float:
        """The model's threshold. If that was the default for a small corpus, it falls as the corpus grows."""
        assert self._model.frequencies is not None
        last_update = (self._model.record.get("updates") or [{}])[-1]
        threshold = last_update.get("subsample", super().choose_subsample(token_count))
        if not math.isclose(
            threshold, compute_default_subsample(int(self._model.frequencies.sum())), rel_tol=0.05
        ):
            return threshold
        return min(threshold, compute_default_subsample(token_count + int(self._frequencies.sum())))

    def with_totals(self, counts: Cooccurrence) -> Cooccurrence:
        """The counts with the frequencies of both corpora, from which the sides get the windows' `keep`."""
        assert counts.frequencies is not None
        return replace(counts, frequencies=counts.frequencies + self._earlier(counts.words))

    def _earlier(self, words: list[Word]) -> np.ndarray:
        rows = np.array([self._index.get(word, -1) for word in words])
        return np.where(rows >= 0, self._frequencies[rows], rare_words.counts_of(self.rare_words, words))

    def _joining(
        self, words: list[Word], frequencies: np.ndarray, is_old: np.ndarray, stream: TokenStream
    ) -> np.ndarray:
        """The places of the new words that get a row."""
        totals = frequencies + self._earlier(words)
        listed, most = self.settings.vocabulary, self.settings.max_vocab
        if listed is None:
            is_wanted = totals >= self.settings.min_count
        else:
            allowed = set(map(str, [*listed, *stream.tokenizer.respell(listed)]))
            is_wanted = np.array([str(word) in allowed for word in words])
        places = np.flatnonzero(is_wanted & ~is_old)
        room = None if most is None else max(most - len(self._index), 0)
        return places[np.argsort(-totals[places], kind="stable")][:room]


def _discount_counts(counts: np.ndarray, weight: float, rng: np.random.Generator) -> np.ndarray:
    """Multiply by `weight` and round at random, so that small counts decay at the right mean rate."""
    if weight == 1:
        return counts
    limit = min(np.iinfo(counts.dtype).max, 2**53) if counts.dtype.kind in "iu" else np.inf
    return np.floor(counts * weight + rng.random(len(counts))).clip(max=limit).astype(counts.dtype)
