"""Tasks on sentence vectors: pooled word vectors, or any encoder's."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import chain, count
from typing import Any

import numpy as np
from scipy.sparse import csr_array

from embedzoo.base.errors import EmbedzooError, unknown_name
from embedzoo.base.options import option
from embedzoo.benchmarks.statistics import Resamples
from embedzoo.benchmarks.tasks.base import Measure, Task
from embedzoo.benchmarks.tasks.rules import choice_credit
from embedzoo.benchmarks.tasks.similarity import rated_pairs, spearman_measure
from embedzoo.benchmarks.tasks.tables import QuestionFile
from embedzoo.text.tokenizer import Tokenizer, Word
from embedzoo.vectors.pooling import POOLINGS
from embedzoo.vectors.search import unit_rows
from embedzoo.vectors.vectors import Vectors

SAME_CLAIM = ("equivalent", "paraphrase")
DIFFERENT_CLAIM = ("negation", "contradiction", "temporal-mismatch", "relation-swap")
SAME_SUBJECT = ("paraphrase", "topic-related", "entity-related")
RELATIONS = (
    *SAME_CLAIM, "entailment", "partial-support", *DIFFERENT_CLAIM,
    "topic-related", "entity-related", "unrelated",
)  # fmt: skip
_PAIRS = 2048


def tf_idf(sentences: list[str]) -> csr_array:
    """A row of length one for each sentence: its words' smoothed inverse sentence frequencies.

    A repeated word counts once, which scored best on the dev split of STS-B.
    """
    numbers: dict[Word, int] = defaultdict(count().__next__)
    words = [[numbers[word] for word in sentence] for sentence in map(Tokenizer(), sentences)]
    rows = np.repeat(np.arange(len(words)), list(map(len, words)))
    columns = np.fromiter(chain.from_iterable(words), int)
    table = csr_array((np.ones(len(rows)), (rows, columns)), (len(words), len(numbers) + 1))
    table.data = 1 + np.log((1 + len(words)) / (1 + np.bincount(table.indices)[table.indices]))
    table.data /= np.repeat(np.sqrt((table * table).sum(axis=1)), np.diff(table.indptr))
    return table


class SentenceTask(Task):
    level = "sentence"
    pooling: str = option("mean", "how word vectors make a sentence's", choices=tuple(POOLINGS))

    def set_pairs(self, pairs: Iterable[tuple[str, str]]) -> None:
        numbers: dict[str, int] = {}
        self.pairs = np.array([[numbers.setdefault(text, len(numbers)) for text in pair] for pair in pairs])
        self.sentences = list(numbers)

    def evaluate(self, vectors: Any) -> np.ndarray:
        """A pair is covered if the row knows a word of each sentence."""
        if isinstance(vectors, Vectors):
            encoded = vectors.encode(self.sentences, self.pooling)
            known = np.count_nonzero(encoded, axis=1) > 0
            for blank in np.flatnonzero(~known):  # zero vectors score chance; they do not remove a question
                known[blank] = any(word in vectors for word in vectors.tokenizer(self.sentences[blank]))
        else:
            encoded, known = vectors.encode(self.sentences), np.ones(len(self.sentences), bool)
        chunks = (self.pairs[start : start + _PAIRS].T for start in range(0, len(self.pairs), _PAIRS))
        cosines = [np.einsum("ij,ij->i", *unit_rows(encoded[chunk].astype(float))) for chunk in chunks]
        return self.values(np.where(known[self.pairs].all(axis=1), np.concatenate(cosines), np.nan))

    def values(self, cosines: np.ndarray) -> np.ndarray:
        """From the cosine of each pair to the value of each question."""
        return cosines

    def baselines(self, words: list[Any]) -> dict[str, np.ndarray]:
        first, second = map(tf_idf(self.sentences).__getitem__, self.pairs.T)
        return {"tf-idf": self.values((first * second).sum(axis=1))}


class SentenceSimilarity(SentenceTask):
    """Rank correlation between the cosine of two sentences and their rating."""

    score = "Spearman correlation"

    def read(self, files: list[QuestionFile]) -> None:
        rated = [pair for file in files for pair in rated_pairs(file)]
        self.set_pairs((first, second) for first, second, _ in rated)
        self.ratings = np.array([rating for _, _, rating in rated])

    def measures(self, words: list[str]) -> list[Measure]:
        return [spearman_measure(self.ratings)]


class SentenceChoice(SentenceTask):
    """Of several sentences, the one that means the same as the input should be nearest to it."""

    score = "accuracy"

    def read(self, files: list[QuestionFile]) -> None:
        questions = [question for file in files for question in self._questions(file)]
        if not questions:
            raise EmbedzooError(f"{files[0].path} holds no questions.")
        self.set_pairs((text, choice) for text, choices in questions for choice in choices)
        sizes = np.array([len(choices) for _, choices in questions])
        self.question = np.repeat(np.arange(len(sizes)), sizes)
        self.is_right = np.diff(self.question, prepend=-1) > 0
        self.chance = float(np.mean(1 / sizes))

    def values(self, cosines: np.ndarray) -> np.ndarray:
        credit = choice_credit(cosines[self.is_right], cosines[~self.is_right], self.question[~self.is_right])
        return np.where(np.isnan(np.bincount(self.question, cosines)), np.nan, credit)

    def clusters(self) -> np.ndarray:
        return self.pairs[self.is_right, 0]  # one input is asked with many sets of choices

    def _questions(self, file: QuestionFile) -> Iterator[tuple[str, list[str]]]:
        for text, choices, right in file.records("input", "sentences", "label"):
            is_valid = isinstance(choices, list) and len(choices) > 1 and type(right) is int
            if not (
                is_valid and 0 <= right < len(choices) and all(isinstance(t, str) for t in [text, *choices])
            ):
                raise EmbedzooError(
                    f"{file.path}: the input {text!r} needs a list of sentences, and as its label the number "
                    "of the right one, from 0."
                )
            yield text, [choices[right], *choices[:right], *choices[right + 1 :]]


class SentencePairs(SentenceTask):
    """Whether pairs that make the same claim are nearer than pairs that make different claims."""

    score = "same-claim AUC"

    def typed_pairs(self, files: list[QuestionFile]) -> Iterator[tuple[str, str, str]]:
        for file in files:
            for number, (relation, first, second) in file.columns("relation", "first", "second"):
                if relation.lower() not in RELATIONS:
                    raise EmbedzooError(
                        f"{file.path}, line {number}: {unknown_name('relation', relation, RELATIONS)}"
                    )
                yield relation.lower(), first, second

    def read(self, files: list[QuestionFile]) -> None:
        pairs = list(self.typed_pairs(files))
        self.set_pairs((first, second) for _, first, second in pairs)
        self.relation = np.array([relation for relation, _, _ in pairs])

    def measures(self, words: list[str]) -> list[Measure]:
        same, different = np.isin(self.relation, SAME_CLAIM), np.isin(self.relation, DIFFERENT_CLAIM)
        present = [relation for relation in RELATIONS if relation in self.relation]
        gaps = {
            "aboutness": (SAME_SUBJECT, "unrelated"),
            "paraphrase-contradiction": (("paraphrase",), "contradiction"),
        }
        return [
            Measure(
                "",
                0.5,
                same | different,
                lambda cos, draws, kept: draws.auc(cos, same[kept], different[kept]),
            ),
            *(self._gap(part, high, low) for part, (high, low) in gaps.items() if {*high, low} <= {*present}),
            *(Measure(r, among=self.relation == r, score="mean cosine", has_leader=False) for r in present),
        ]

    def _gap(self, part: str, high: tuple[str, ...], low: str) -> Measure:
        def gap(cosines: np.ndarray, draws: Resamples, kept: np.ndarray) -> np.ndarray:
            *highs, lowest = (draws.mean(cosines, self.relation[kept] == r) for r in (*high, low))
            return np.mean(highs, axis=0) - lowest

        return Measure(part, 0.0, np.isin(self.relation, [*high, low]), gap, "difference of mean cosines")
