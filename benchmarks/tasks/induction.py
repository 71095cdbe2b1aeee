"""Analogy, series and classification by ideal point (Hashimoto, Alvarez-Melis and Jaakkola 2016)."""

from collections.abc import Iterable
from itertools import count
from typing import Any

import numpy as np

from embedzoo.base.options import option
from embedzoo.benchmarks.tasks import formats
from embedzoo.benchmarks.tasks.base import Measure, Task
from embedzoo.benchmarks.tasks.questions import NONE, Posed, Question, Questions
from embedzoo.benchmarks.tasks.rules import Rule, choice_credit, standardised
from embedzoo.benchmarks.tasks.tables import QuestionFile
from embedzoo.vectors.search import unit_rows
from embedzoo.vectors.vectors import Vectors

CANDIDATES = 30_000


class Induction(Task):
    score = "accuracy"
    rule: str = option("cosine", "how nearness is measured", choices=("cosine", "l2"))
    form: str = option("choice", "among the choices, or the whole vocabulary", choices=("choice", "open"))
    candidates: int = option(CANDIDATES, "open questions use this many most frequent words", at_least=4)

    def parse(self, file: QuestionFile) -> Iterable[Question]:
        raise NotImplementedError

    def weights(self, given: np.ndarray) -> np.ndarray:
        """The weight of each given word in the ideal point. `given` is padded with NONE."""
        raise NotImplementedError

    def read(self, files: list[QuestionFile]) -> None:
        self.questions = Questions(question for file in files for question in self.parse(file))
        self.words = self.questions.words
        self._words: list[Any] = []
        self._posed: Posed | None = None

    def evaluate(self, vectors: Vectors) -> np.ndarray:
        posed = self._pose(vectors.words)
        values = np.full(len(self.questions), np.nan)
        if posed.covered.any():
            rule = Rule(self.rule, vectors.matrix[: self._limit], posed.given, self.weights(posed.given))
            if self.form == "open":
                values[posed.covered] = rule.open_credit(posed.answers)
            else:
                right, wrong = rule.scores(posed.answers), rule.scores(posed.distractors)
                values[posed.covered] = choice_credit(right, wrong, posed.distractors.question)
        return values

    def parts(self) -> dict[str, list[bool]]:
        """For each separately reported part, which of the groups belong to it."""
        return {}

    def measures(self, words: list[str]) -> list[Measure]:
        posed = self._pose(words)
        answers, distractors = (
            np.bincount(part.question, minlength=len(posed.given))
            for part in (posed.answers, posed.distractors)
        )
        rivals = len(words[: self._limit]) - (posed.given != NONE).sum(axis=1)
        chance = answers / (rivals.clip(1) if self.form == "open" else answers + distractors)
        parts = {"": [True] * len(self.questions.group_names), **({} if self.variant else self.parts())}
        measures = []
        for part, groups in parts.items():
            among = np.array(groups)[self.questions.group]
            chances = chance[among[posed.covered]]
            measures.append(Measure(part, float(chances.mean()) if len(chances) else None, among))
        return measures

    @property
    def _limit(self) -> int | None:
        return self.candidates if self.form == "open" else None

    def _pose(self, words: list[Any]) -> Posed:
        words = words[: self._limit]
        if self._posed is None or words != self._words:  # every row of a board has the same words
            index = dict(zip(map(str, words), count(), strict=False))
            self._words, self._posed = words, self.questions.pose(index, self.form == "open")
        return self._posed


class Analogy(Induction):
    """a is to b as c is to the word nearest b - a + c."""

    rule: str = option("cosine", "how nearness is measured", choices=("cosine", "l2", "3cosmul"))
    form = "open"
    format = staticmethod(formats.analogies)

    def parse(self, file: QuestionFile) -> Iterable[Question]:
        return self.format(file) if self.form == "open" else formats.with_distractors(self.format(file))

    def weights(self, given: np.ndarray) -> np.ndarray:
        return np.array([-1, 1, 1])

    def clusters(self) -> np.ndarray:
        # A set crosses each pair with many others, and a pair that is hard once is hard every time.
        return self.questions.group * len(self.questions.words) + self.questions.given.word[2::3]


class PairAnalogy(Analogy):
    """Analogies between every two pairs of a list."""

    format = staticmethod(formats.pair_analogies)


class Series(Induction):
    """The next word is the one nearest w_n + (w_n - w_1) / n."""

    step: str = option("published", "divide by n, or by n - 1", choices=("published", "mean-step"))

    def parse(self, file: QuestionFile) -> Iterable[Question]:
        return formats.given_and_answer(file, self.form == "choice")

    def weights(self, given: np.ndarray) -> np.ndarray:
        length = (given != NONE).sum(axis=1)
        step = 1 / (length if self.step == "published" else length - 1)
        weights = np.zeros(given.shape)
        weights[:, 0] = -step
        weights[np.arange(len(given)), length - 1] = 1 + step
        return weights


class Classification(Induction):
    """Another member of the category is the word nearest the centroid of the given members."""

    def members(self, file: QuestionFile) -> Iterable[Question]:
        return formats.given_and_answer(file, self.form == "choice")

    def parse(self, file: QuestionFile) -> Iterable[Question]:
        questions = self.members(file)
        return formats.with_fellow_members(questions) if self.form == "open" else questions

    def weights(self, given: np.ndarray) -> np.ndarray:
        return (given != NONE) / (given != NONE).sum(axis=1, keepdims=True)


class Categories(Classification):
    """Classification questions drawn from lists of each category's members."""

    most_members: int | None = None

    def members(self, file: QuestionFile) -> Iterable[Question]:
        return formats.category_members(file, self.most_members)


class StemAnalogy(Task):
    """For the stem a:b, the choice c:d whose d is nearest its own ideal point b - a + c."""

    score = "accuracy"
    rule: str = option("cosine", "how nearness is measured", choices=("cosine", "l2"))

    def read(self, files: list[QuestionFile]) -> None:
        blocks = [block for file in files for block in formats.stems_and_choices(file)]
        # Each choice is an analogy of its own, and the right one comes first.
        self.choices = Questions(
            Question(str(number), (*stem, c), (d,))
            for number, ((stem, *pairs), right) in enumerate(blocks)
            for c, d in (pairs[right], *pairs[:right], *pairs[right + 1 :])
        )
        self.words = self.choices.words
        self.chance = float(np.mean([1 / (len(pairs) - 1) for pairs, _ in blocks]))

    def evaluate(self, vectors: Vectors) -> np.ndarray:
        posed = self.choices.pose(vectors.index, is_open=False)  # type: ignore[arg-type]
        scores = np.full(len(self.choices), np.nan)
        if posed.covered.any():
            table = unit_rows(vectors.matrix) if self.rule == "cosine" else standardised(vectors.matrix)
            (a, b, c), d = table[posed.given.T], table[posed.answers.word]
            ideal = unit_rows(b - a + c) if self.rule == "cosine" else b - a + c
            scores[posed.covered] = (ideal * d if self.rule == "cosine" else -np.square(ideal - d)).sum(
                axis=1
            )
        question = self.choices.group
        is_right = np.diff(question, prepend=NONE) > 0
        credit = choice_credit(scores[is_right], scores[~is_right], question[~is_right])
        return np.where(np.bincount(question, ~posed.covered) > 0, np.nan, credit)
