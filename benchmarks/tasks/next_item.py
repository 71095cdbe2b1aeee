"""Recommend the left-out item of a sequence or a basket."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.sparse import csr_array

from embedzoo.base.errors import EmbedzooError
from embedzoo.base.options import option
from embedzoo.benchmarks.statistics import generator
from embedzoo.benchmarks.tasks.base import Measure
from embedzoo.benchmarks.tasks.item_knn import ItemKnn
from embedzoo.benchmarks.tasks.own import ABSENT, Nearness, OwnTask, document_ends, places, rows_of, without
from embedzoo.benchmarks.vocabulary import SharedVocabulary
from embedzoo.compute.scratch import Scratch
from embedzoo.counts.items import count_documents
from embedzoo.text.stream import TokenStream
from embedzoo.vectors.vectors import Vectors

TOP = 10
_MOST_QUESTIONS = 5000
_RECENT, _DECAY = 20, 0.7  # a sequence asks with its last items, each worth this share of the next
_MOST_GIVEN = 100  # items given to `predict`
_CELLS = 1 << 22  # scores at a time


@dataclass
class Histories:
    """Sparse tables with a column for each of `items`."""

    items: list[Any]
    hidden: np.ndarray  # (questions,), ABSENT for an item that occurs nowhere else
    given: list[np.ndarray]  # for each question, the items before the hidden one
    is_ordered: bool
    seen: csr_array  # (questions, items)
    asking: csr_array  # (questions, items): the weight of each item in the query
    documents: csr_array  # (all that remain, items), of ones
    mark: bytes
    baselines: dict[str, np.ndarray] | None = None  # kept, since they are the same for every variant


@dataclass
class _Posed:
    """The covered questions, with a column for each word of the vocabulary."""

    covered: np.ndarray
    hidden: np.ndarray
    seen: csr_array
    asking: csr_array  # each row adds up to one

    def recall(self, scores: Callable[[csr_array], np.ndarray]) -> np.ndarray:
        """`scores` maps rows of `asking` to every word's score. A tie earns what a guess would."""
        values, found = np.full(len(self.covered), np.nan), [np.zeros(0)]
        step = max(1, _CELLS // max(1, self.seen.shape[1]))
        for start in range(0, len(self.hidden), step):
            table = scores(self.asking[start : start + step])
            table[self.seen[start : start + step].nonzero()] = -np.inf
            ahead, level = places(table, self.hidden[start : start + step])
            found.append(((TOP - ahead) / level).clip(0, 1))
        values[self.covered] = np.concatenate(found)
        return values


class NextItem(OwnTask):
    """Recommend the last item of your own sequences, or a hidden item of your baskets."""

    name = "next-item"
    score = f"recall at {TOP}"
    folds_case = False
    rule: str = option("cosine", "by nearness, or by `predict`", choices=("cosine", "l2", "predict"))
    left_out: Histories

    @classmethod
    def leave_out(cls, data: TokenStream, is_basket: bool) -> tuple[TokenStream, Histories]:
        ends, random = document_ends(data.ids), generator(cls.name)
        hidden, spans = [], []
        for document in random.permutation(np.flatnonzero(np.diff(ends) > 2)):
            start, stop = ends[document] + 1, ends[document + 1]
            if kept := _hide(data.ids[start:stop], random if is_basket else None):
                hidden.append(data.words[data.ids[start + kept]])
                spans.append((start, start + kept, stop))
            if len(spans) == _MOST_QUESTIONS:
                break
        if not spans:
            raise EmbedzooError("next-item needs documents of two or more different items.")
        rest = without(data, np.concatenate([np.arange(cut, stop) for _, cut, stop in spans]))
        histories, size = [np.array(rest.ids[start:cut]) for start, cut, _ in spans], len(rest.words)
        seen = _table(histories, size, 1).sign()
        asking = seen if is_basket else _table([items[-_RECENT:] for items in histories], size, _DECAY)
        documents = count_documents(rest.ids, size, Scratch()).to_scipy().sign()
        mark = np.array(spans).tobytes()
        items = list(rest.words)
        answers = rows_of(hidden, items)
        return rest, Histories(items, answers, histories, not is_basket, seen, asking, documents, mark)

    def view(self, vectors: Vectors, shared: SharedVocabulary) -> Vectors | None:
        if self.rule != "predict":
            return shared.restricted(vectors)
        self._candidates = shared.words
        return vectors if vectors.factors and vectors.factors.labels is None else None

    def evaluate(self, vectors: Vectors) -> np.ndarray:
        if self.rule == "predict":
            return self._predicted(vectors)
        near = Nearness(self.rule, vectors.matrix)
        return self._pose(vectors.words).recall(lambda asking: near.scores(asking @ near.table))

    def baselines(self, words: list[Any]) -> dict[str, np.ndarray]:
        if self.left_out.baselines is None:
            self.left_out.baselines = self._baselines(words)
        return self.left_out.baselines

    def _baselines(self, words: list[Any]) -> dict[str, np.ndarray]:
        posed, documents = self._pose(words), self.left_out.documents @ self._selection(words)
        popularity = documents.sum(axis=0)
        return {
            "popularity": posed.recall(lambda asking: np.tile(popularity, (asking.shape[0], 1))),
            "item-knn": posed.recall(ItemKnn(documents).score),
        }

    def measures(self, words: list[Any]) -> list[Measure]:
        unseen = len(words) - np.diff(self._pose(words).seen.indptr)
        return [Measure(chance=float((TOP / unseen).clip(0, 1).mean()) if len(unseen) else None)]

    def _predicted(self, vectors: Vectors) -> np.ndarray:
        data, covered = self.left_out, self._pose(self._candidates).covered
        rows = rows_of(data.items, vectors.words)
        rows[rows_of(data.items, self._candidates) == ABSENT] = ABSENT
        outsiders = [vectors.words[row] for row in np.setdiff1d(np.arange(len(vectors)), rows).tolist()]
        values = np.full(len(covered), np.nan)
        for question in np.flatnonzero(covered).tolist():
            seen = [vectors.words[row] for row in rows[data.given[question]].tolist() if row != ABSENT]
            top = vectors.predict(seen[-_MOST_GIVEN:], TOP, exclude=seen + outsiders, ordered=data.is_ordered)
            values[question] = vectors.words[rows[data.hidden[question]]] in [found[0] for found in top]
        return values

    def _selection(self, words: list[Any]) -> csr_array:
        """(items, words), with a one where they are the same."""
        rows = rows_of(self.left_out.items, words)
        known = np.flatnonzero(rows != ABSENT)
        return csr_array((np.ones(len(known), np.float32), (known, rows[known])), (len(rows), len(words)))

    def _pose(self, words: list[Any]) -> _Posed:
        data, selection = self.left_out, self._selection(words)
        hidden = np.append(rows_of(data.items, words), ABSENT)[data.hidden]
        asking = data.asking @ selection
        totals = asking.sum(axis=1)
        covered = (hidden != ABSENT) & (totals > 0)
        asking = csr_array(asking[covered] / totals[covered, None], dtype=np.float32)
        return _Posed(covered, hidden[covered], (data.seen @ selection)[covered], asking)


def _hide(items: np.ndarray, random: np.random.Generator | None) -> int:
    """How many of `items` stay; the next is the hidden one, which none of them repeats.

    It is the last new item of a sequence. Given `random`, any item is hidden, and is moved to the end.
    """
    distinct, firsts = np.unique(items, return_index=True)
    if random is None:
        return int(firsts.max())
    is_hidden = items == random.choice(distinct)
    items[:] = items[np.argsort(is_hidden, kind="stable")]
    return int(np.count_nonzero(~is_hidden))


def _table(histories: list[np.ndarray], size: int, decay: float) -> csr_array:
    rows = np.repeat(np.arange(len(histories)), list(map(len, histories)))
    ages = np.concatenate([np.arange(len(items))[::-1] for items in histories])
    return csr_array((float(decay) ** ages, (rows, np.concatenate(histories))), (len(histories), size))
