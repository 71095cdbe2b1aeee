"""How near each candidate is to what a question asks for, and whether a right answer comes first."""

from collections.abc import Iterator
from functools import cache
from typing import Any

import numpy as np
from scipy.sparse import csr_array
from threadpoolctl import ThreadpoolController

from embedzoo.benchmarks.tasks.questions import NONE, Listed
from embedzoo.vectors.search import unit_rows

TIE = 1e-6  # float32 scores of order one that are this close are equal
_CANDIDATES = 512  # with _QUESTIONS, a block of scores that stays in the processor's cache
_QUESTIONS = 2048
_PAIRS = 512
_COSMUL_FLOOR = 1e-6


class Rule:
    """A candidate's score is a weighted sum of its nearness to each given word.

    The weights of a question add up to one, so with cosines, or with minus half the squared distances, that
    sum orders candidates as nearness to the ideal point does. With the log of the cosine shifted to [0, 1] it
    is 3CosMul (Levy and Goldberg 2014). Questions share few words, so this is far cheaper than a product of
    every ideal point with every candidate.
    """

    def __init__(self, name: str, matrix: np.ndarray, given: np.ndarray, weights: np.ndarray) -> None:
        """`given` (rows of `matrix`, padded with NONE) and `weights` are (questions, most given words)."""
        self.name, self.matrix, self.given = name, matrix, given
        self.weights = np.broadcast_to(weights, given.shape).astype(matrix.dtype, order="C")
        self.table = standardised(matrix) if name == "l2" else unit_rows(matrix)
        self._half_squares = np.einsum("ij,ij->i", self.table, self.table) / 2 if name == "l2" else None
        # As far as two ways of adding up one dot product can differ.
        self._rounding = max(np.finfo(matrix.dtype).eps * (matrix.shape[1] + 16), 1e-12)

    def scores(self, listed: Listed) -> np.ndarray:
        """The score of each listed word for its question."""
        scores = np.empty(len(listed.word), self.table.dtype)
        for start in range(0, len(scores), _PAIRS):
            question, word = (part[start : start + _PAIRS] for part in listed)
            dots = np.einsum("kij,ij->ki", self.table[self.given[question].T], self.table[word])
            scores[start : start + _PAIRS] = (self.weights[question].T * self._nearness(dots, word)).sum(
                axis=0
            )
        return scores

    def open_credit(self, answers: Listed) -> np.ndarray:
        """`choice_credit` against every word but the given ones. Close calls are settled in float64."""
        # The products are small, and BLAS's threads would stall on each one whenever a core is busy.
        with _blas().limit(limits=1):
            credit, is_close = self._search(answers)
            unsure = (credit > 0) & (credit < 1)
            if unsure.any():
                credit[unsure] = self._exact_credit(unsure, answers, is_close)
        return credit

    def _exact_credit(self, unsure: np.ndarray, answers: Listed, is_close: np.ndarray) -> np.ndarray:
        """The `unsure` questions again, in float64, among only their own words and the close rivals."""
        given, answers = self.given[unsure], answers.where(unsure[answers.question])
        is_close[given[given != NONE]] = is_close[answers.word] = True
        new_row, new_question = is_close.cumsum() - 1, unsure.cumsum() - 1
        given = np.where(given == NONE, NONE, new_row[given])
        exact = Rule(self.name, self.matrix[is_close].astype(float), given, self.weights[unsure])
        return exact._search(Listed(new_question[answers.question], new_row[answers.word]))[0]

    def _search(self, answers: Listed) -> tuple[np.ndarray, np.ndarray]:
        """Each question's credit, and which candidates tie with some answer.

        Only whether an answer is beaten matters, so a question leaves the search as soon as it is, and
        skips each block of candidates in which none can reach it.
        """
        floor, ceiling, right = self._best_answers(answers)
        words, places = np.unique(self.given, return_inverse=True)
        asking, places = self.table[words], places.reshape(self.given.shape).astype(np.int32)
        bound = _Bound(places, self.weights)
        # `right` counts a question's tied answers, and `level` the rivals that tie with them.
        unbeaten, level, is_close = right > 0, np.zeros(len(right)), np.zeros(len(self.table), bool)
        for block, barred in self._blocks(answers):
            near = self._nearness(asking @ self.table[block].T, block)  # (given words, candidates)
            left = np.flatnonzero(unbeaten)
            for batch in _batches(left[bound(near, left) >= floor[left]]):
                scores = _weighted_sums(near, places[batch], self.weights[batch])  # (batch, candidates)
                own = barred.where(np.isin(barred.question, batch, kind="table"))
                scores[np.searchsorted(batch, own.question), own.word - block.start] = -np.inf
                top = scores.max(axis=1)
                unbeaten[batch] = top <= ceiling[batch]
                tied = np.flatnonzero(unbeaten[batch] & (top >= floor[batch]))
                ties = scores[tied] >= floor[batch[tied], None]
                level[batch[tied]] += ties.sum(axis=1)
                is_close[block] |= ties.any(axis=0)
        return unbeaten * right / (right + level).clip(1), is_close

    def _blocks(self, answers: Listed) -> Iterator[tuple[slice, Listed]]:
        """Each block of candidates, with those in it that are no rivals: given words and answers."""
        question, place = np.nonzero(self.given != NONE)
        barred = Listed(np.r_[question, answers.question], np.r_[self.given[question, place], answers.word])
        blocks = barred.word // _CANDIDATES
        for number, start in enumerate(range(0, len(self.table), _CANDIDATES)):
            yield slice(start, start + _CANDIDATES), barred.where(blocks == number)

    def _nearness(self, dots: np.ndarray, candidates: np.ndarray | slice) -> np.ndarray:
        if self._half_squares is not None:
            return dots - self._half_squares[candidates]
        return np.log((0.5 + 0.5 * dots).clip(0) + _COSMUL_FLOOR) if self.name == "3cosmul" else dots

    def _best_answers(self, answers: Listed) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """For each question, the range of scores that tie with its best answer, and how many answers do."""
        answers = answers.where((self.given[answers.question] != answers.word[:, None]).all(axis=1))
        scores = self.scores(answers)
        best = np.full(len(self.given), -1e30, scores.dtype)
        np.maximum.at(best, answers.question, scores)
        margin = self._rounding * np.abs(best).clip(1)
        floor = best - margin
        return (
            floor,
            best + margin,
            np.bincount(answers.question, scores >= floor[answers.question], len(best)),
        )


class _Bound:
    """No score in a block exceeds the best for the last given word plus the best for the others together.

    That is cheap because those others, such as an analogy's a and b, recur in many questions.
    """

    def __init__(self, places: np.ndarray, weights: np.ndarray) -> None:
        self.places, self.weights = places, weights
        others = np.column_stack([places[:, :-1], weights[:, :-1]])
        as_bytes = others.view(f"V{others[0].nbytes}").ravel()
        _, self.example, self.stem = np.unique(as_bytes, return_index=True, return_inverse=True)

    def __call__(self, near: np.ndarray, questions: np.ndarray) -> np.ndarray:
        best = np.zeros(len(self.example), near.dtype)
        for stems in _batches(np.flatnonzero(np.bincount(self.stem[questions]))):
            rows = self.example[stems]
            best[stems] = _weighted_sums(near, self.places[rows, :-1], self.weights[rows, :-1]).max(axis=1)
        # The last weight is never negative.
        last = self.weights[questions, -1] * near.max(axis=1)[self.places[questions, -1]]
        return best[self.stem[questions]] + last


@cache
def _blas() -> Any:
    return ThreadpoolController().select(user_api="blas")


def _batches(questions: np.ndarray) -> Iterator[np.ndarray]:
    return (questions[start : start + _QUESTIONS] for start in range(0, len(questions), _QUESTIONS))


def _weighted_sums(near: np.ndarray, places: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """For each question, a weighted sum of rows of `near`. SciPy does it in one pass, with no copies."""
    offsets = np.arange(0, places.size + 1, places.shape[1], dtype=np.int32)
    return csr_array((weights.ravel(), places.ravel(), offsets), (len(places), len(near))) @ near


def standardised(matrix: np.ndarray) -> np.ndarray:
    """Centred, with a mean squared length of one. This keeps the order of distances and gives TIE a scale."""
    centred = matrix - matrix.mean(axis=0, dtype=np.float64)
    return (centred / (np.linalg.norm(centred) / len(matrix) ** 0.5 or 1)).astype(matrix.dtype)


def choice_credit(right: np.ndarray, wrong: np.ndarray, question: np.ndarray) -> np.ndarray:
    """For each question, 1 if its `right` score beats its `wrong` ones, and a guess's worth if it ties."""
    ahead, level = (
        np.bincount(question, wrong > right[question] + margin, len(right)) for margin in (TIE, -TIE)
    )
    return (ahead == 0) / (1 + level)
