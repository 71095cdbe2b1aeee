"""Find a hidden word of left-out text from the words around it.

The guess has two parts. The nearby content words give the topic. Other hidden words that stood beside the
same two neighbours give the kind of word, without which cloze would take no account of syntax.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy.sparse import csr_array

from embedzoo.base.errors import EmbedzooError
from embedzoo.benchmarks.statistics import generator
from embedzoo.benchmarks.tasks.base import Measure
from embedzoo.benchmarks.tasks.copies import find_copies
from embedzoo.benchmarks.tasks.own import ABSENT, Nearness, OwnTask, places, rows_of, without
from embedzoo.benchmarks.vocabulary import fold
from embedzoo.text.chunks import END
from embedzoo.text.stream import TokenStream
from embedzoo.vectors.vectors import Vectors

CHOICES = 50
_PASSAGE = 100  # tokens
_SHARE, _MOST_PASSAGES = 0.05, 2500
_MAX_RETAINED_FRACTION = 0.9  # above it, too few tokens are left to score, as in a log
_REPETITIVE_NOTE = (
    "Most of this corpus recurs throughout it, so duplicates of the held-out passages stay in training, and "
    "cloze also rewards memorizing them."
)
_SIDE = 3
# Frequent words are thinned as in word2vec, but harder: they tell little about the quality of vectors.
_THIN_ABOVE_SHARE, _THIN_ABOVE_COUNT = 1e-5, 20
_MOST_QUESTIONS = 30_000
_KIND_WEIGHT = 2  # against the topic
_KIND_PRIOR = 5  # with this many other words, a neighbour is half trusted


@dataclass
class Passages:
    words: list[str]
    frequencies: np.ndarray  # in the text that remains
    hidden: np.ndarray  # (questions,), as places in `words`
    context: np.ndarray  # (questions, 2 * _SIDE), padded with ABSENT
    neighbours: np.ndarray  # (questions, 2): the very next token on each side; len(words) for none
    passage: np.ndarray  # (questions,)
    mark: bytes
    is_repetitive: bool = False  # most passages recur so often that no copy was removed

    @classmethod
    def of(cls, ids: np.ndarray, names: list[Any], frequencies: np.ndarray, mark: bytes) -> "Passages":
        """`ids` is (passages, tokens), and indexes `names` and their `frequencies`."""
        words, folded = np.unique(np.array(list(map(fold, names)), object), return_inverse=True)
        counts, random = np.bincount(folded, frequencies), generator("cloze")
        is_end = np.column_stack([ids == END, np.ones(len(ids), bool)]).ravel()
        tokens = folded[np.pad(ids, ((0, 0), (0, 1))).ravel()]
        threshold = max(_THIN_ABOVE_SHARE * counts.sum(), _THIN_ABOVE_COUNT)
        kept = np.flatnonzero(~is_end & (random.random(len(tokens)) ** 2 * counts[tokens] < threshold))
        beside = np.where(is_end, len(words), tokens)[np.column_stack([kept - 1, kept + 1])]
        tokens, document = tokens[kept], is_end.cumsum()[kept]
        around = np.arange(len(kept))[:, None] + np.r_[-_SIDE:0, 1 : _SIDE + 1]
        inside = around.clip(0, len(kept) - 1)
        context = np.where(
            (inside == around) & (document[inside] == document[:, None]), tokens[inside], ABSENT
        )
        # Any vectors, random ones too, would find a word that its context repeats.
        fair = (context != tokens[:, None]).all(axis=1) & (context != ABSENT).any(axis=1)
        asked = random.permutation(np.flatnonzero(fair))[:_MOST_QUESTIONS]
        passage = kept[asked] // (ids.shape[1] + 1)
        return cls(words.tolist(), counts, tokens[asked], context[asked], beside[asked], passage, mark)


@dataclass
class _Posed:
    words: list[Any]
    order: np.ndarray  # the vocabulary's rows by frequency; the other fields count places in this order
    hidden: np.ndarray
    context: np.ndarray
    covered: np.ndarray

    @property
    def band(self) -> np.ndarray:
        """The run of about equally frequent words that holds each answer. The last takes the remainder."""
        return np.minimum(self.hidden // CHOICES, max(0, len(self.order) // CHOICES - 1))

    def bands(self) -> Iterator[tuple[slice, np.ndarray]]:
        """Each band's words and questions."""
        band, asked = self.band, np.flatnonzero(self.covered)
        asked = asked[np.argsort(band[asked])]
        numbers, firsts = np.unique(band[asked], return_index=True)
        for start, questions in zip(CHOICES * numbers, np.split(asked, firsts[1:]), strict=False):
            is_last = start + 2 * CHOICES > len(self.order)
            yield slice(start, None if is_last else start + CHOICES), questions

    def barred(self, band: slice, questions: np.ndarray) -> np.ndarray:
        """The words of a question's context are not among its choices."""
        return (self.context[questions, :, None] == np.arange(*band.indices(len(self.order)))).any(axis=1)


class Cloze(OwnTask):
    """Find a hidden word of your own text from its context, among 50 words as frequent."""

    name = "cloze"
    score = "mean reciprocal rank"
    left_out: Passages
    _posed: _Posed | None = None

    @classmethod
    def leave_out(cls, data: TokenStream, is_basket: bool) -> tuple[TokenStream, Passages]:
        passages = len(data.ids) // _PASSAGE
        wanted = min(int(_SHARE * passages), _MOST_PASSAGES)
        if not wanted:
            raise EmbedzooError(f"cloze needs a corpus of {_PASSAGE / _SHARE:,.0f} tokens or more.")
        chosen = generator("passages").choice(passages, wanted, replace=False)
        positions = _PASSAGE * chosen[:, None] + np.arange(_PASSAGE)
        ids, names = np.array(data.ids[positions]), list(data.words)
        mark = chosen.tobytes() + (ids == END).tobytes()
        copies = find_copies(data.ids, positions)
        is_repetitive = copies.is_retained[ids != END].mean() > _MAX_RETAINED_FRACTION
        removed = positions.ravel() if is_repetitive else np.union1d(positions, copies.positions)
        removed_ids = data.ids[removed]
        frequencies = data.frequencies - np.bincount(removed_ids[removed_ids != END], minlength=len(names))
        if not is_repetitive:
            ids[copies.is_retained] = END
        held_out = Passages.of(ids, names, frequencies, mark)
        return without(data, removed), replace(held_out, is_repetitive=is_repetitive)

    @property
    def notes(self) -> list[str]:  # type: ignore[override]
        return [_REPETITIVE_NOTE] if self.left_out and self.left_out.is_repetitive else []

    def evaluate(self, vectors: Vectors) -> np.ndarray:
        posed = self._pose(vectors.words)
        values = np.full(len(posed.hidden), np.nan)
        if not posed.covered.any():
            return values
        near = Nearness(self.rule, vectors.matrix[posed.order])
        kinds = self._kinds(posed, near.table)
        for band, questions in posed.bands():
            context = posed.context[questions]
            weights = (context != ABSENT) / (context != ABSENT).sum(axis=1, keepdims=True)
            topics = np.einsum("ij,ijk->ik", weights, near.table[context])
            lengths = np.linalg.norm(topics, axis=1, keepdims=True)
            scores = near.scores(topics + _KIND_WEIGHT * lengths * kinds[questions], band)
            scores[posed.barred(band, questions)] = -np.inf
            values[questions] = _reciprocal_rank(*places(scores, posed.hidden[questions] - band.start))
        return values

    def measures(self, words: list[Any]) -> list[Measure]:
        posed = self._pose(words)
        choices = [(~posed.barred(*band)).sum(axis=1) for band in posed.bands()]
        return [
            Measure(chance=float(_reciprocal_rank(0, np.concatenate(choices)).mean()) if choices else None)
        ]

    def clusters(self) -> np.ndarray:
        return self.left_out.passage

    def _kinds(self, posed: _Posed, table: np.ndarray) -> np.ndarray:
        """(questions, dim): how the answers that had the same neighbours differ from the mean answer.

        Even bands learn from odd ones and odd from even, so no choice of a question ever informs its guess.
        """
        kinds = np.zeros((len(posed.hidden), table.shape[1]), table.dtype)
        halves = [np.flatnonzero(posed.covered & (posed.band % 2 == parity)) for parity in (0, 1)]
        for asked, known in (halves, halves[::-1]) if all(map(len, halves)) else ():
            answers = table[posed.hidden[known]]
            answers -= answers.mean(axis=0)
            for side in self.left_out.neighbours.T:
                distinct, neighbour = np.unique(side, return_inverse=True)
                cells = neighbour[known], np.arange(len(known))
                stood = csr_array((np.ones(len(known), table.dtype), cells), (len(distinct), len(known)))
                kinds[asked] += (stood @ answers / (stood.sum(axis=1)[:, None] + _KIND_PRIOR))[
                    neighbour[asked]
                ]
        return kinds

    def _pose(self, words: list[Any]) -> _Posed:
        if self._posed is None or self._posed.words != words:  # every row of a board has the same words
            text = self.left_out
            rows = rows_of(text.words, words)
            known = np.flatnonzero(rows != ABSENT)
            # Shuffled first, or equally frequent words would stand beside others that are spelt alike.
            known = generator("choices").permutation(known)
            known = known[np.argsort(-text.frequencies[known], kind="stable")]
            place = np.full(len(rows) + 1, ABSENT)
            place[known] = np.arange(len(known))
            hidden, context = place[text.hidden], place[text.context]
            covered = (hidden != ABSENT) & (context != ABSENT).any(axis=1)
            self._posed = _Posed(words, rows[known], hidden, context, covered)
        return self._posed


def _reciprocal_rank(ahead: np.ndarray | int, level: np.ndarray) -> np.ndarray:
    """Its mean over the places that a tie may take."""
    harmonic = np.r_[0, (1 / np.arange(1, 2 * CHOICES)).cumsum()]
    return (harmonic[ahead + level] - harmonic[ahead]) / level
