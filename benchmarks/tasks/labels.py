"""Can a user's classes be read off the vectors? The protocol of Tang and Liu (2009) and of DeepWalk."""

import unicodedata
from collections import Counter
from dataclasses import replace
from typing import Any

import numpy as np

from embedzoo.base.errors import EmbedzooError
from embedzoo.benchmarks.statistics import Resamples, generator
from embedzoo.benchmarks.tasks.base import Measure, Task
from embedzoo.benchmarks.tasks.logistic import one_against_rest
from embedzoo.benchmarks.tasks.rules import standardised
from embedzoo.benchmarks.tasks.tables import QuestionFile
from embedzoo.benchmarks.vocabulary import fold
from embedzoo.files.cells import MISSING, mostly_numbers, plain_names
from embedzoo.vectors.vectors import Vectors

MAX_CELLS = 50_000_000  # keys times labels
_LEAST_KEYS = 4


class Labels(Task):
    """Logistic regression learns the labels of half the keys and predicts the rest; then the halves swap.

    A question is one label of one key, and its value is the number of the label predicted in its place.
    """

    score = "micro-F1"

    def read(self, files: list[QuestionFile]) -> None:
        pairs = sorted({pair for file in files for pair in _labelled_keys(file)})
        # Keys that differ only by case are ids. Other keys match in any case, as words do.
        self.folds_case = len({fold(key) for key, _ in pairs}) == len({key for key, _ in pairs})
        if self.folds_case:
            pairs = sorted((fold(key), label) for key, label in pairs)
        keys, labels = sorted({key for key, _ in pairs}), sorted({label for _, label in pairs})
        if len(labels) < 2 or len(labels) == len(pairs):
            raise EmbedzooError(
                f"{files[0].path} needs two or more labels, and keys that share one. Each line holds a key "
                "and then its label."
            )
        if len(keys) * len(labels) > MAX_CELLS:
            raise EmbedzooError(
                f"{files[0].path} has {len(keys):,} keys and {len(labels):,} labels, and their product may "
                f"be {MAX_CELLS:,}. Keep the commonest labels, or a sample of the keys."
            )
        self._keys = keys
        self._key, self._label = (
            np.searchsorted(np.array(names, object), np.array(side, object))
            for names, side in zip((keys, labels), zip(*pairs, strict=True), strict=True)
        )
        self._truth = np.zeros((len(keys), len(labels)), bool)
        self._truth[self._key, self._label] = True

    def evaluate(self, vectors: Vectors) -> np.ndarray:
        rows = np.array([vectors.index.get(key, -1) for key in self._keys])
        return self._predictions(rows >= 0, vectors.matrix[rows[rows >= 0]])

    def measures(self, words: list[Any]) -> list[Measure]:
        def micro(values: np.ndarray, draws: Resamples, kept: np.ndarray) -> np.ndarray:
            # Each key gets as many labels as it has, so precision, recall and F1 are equal.
            return draws.mean(values == self._label[kept], np.ones(len(values), bool))

        def macro(values: np.ndarray, draws: Resamples, kept: np.ndarray) -> np.ndarray:
            return draws.macro_f1(values.astype(int), self._label[kept])

        shared = set(map(str, words))
        known = np.array([key in shared for key in self._keys])
        guesses = self._predictions(known, np.zeros((known.sum(), 1), np.float32))  # the commonest labels
        asked = ~np.isnan(guesses)
        chance = float(np.mean((guesses == self._label)[asked])) if asked.any() else None
        return [Measure("", chance, statistic=micro), Measure("macro", statistic=macro, score="macro-F1")]

    def clusters(self) -> np.ndarray:
        return self._key

    def _predictions(self, known: np.ndarray, features: np.ndarray) -> np.ndarray:
        """`features` has a row for each `known` key."""
        values = np.full(len(self._key), np.nan)
        if len(features) < _LEAST_KEYS:
            return values
        truth, features = self._truth[known], standardised(features)
        halves = np.array_split(generator("labels").permutation(len(truth)), 2)
        scores = np.empty(truth.shape, np.float32)
        for learned, asked in (halves, halves[::-1]):
            scores[asked] = one_against_rest(features[learned], truth[learned], features[asked])
        places = np.argsort(-scores, axis=1, kind="stable").argsort(axis=1)
        predicted = places < truth.sum(axis=1, keepdims=True)
        # A key's wrong predictions take the places of the labels that it missed.
        answers = np.nonzero(truth)[1]
        answers[~predicted[truth]] = np.nonzero(predicted & ~truth)[1]
        values[known[self._key]] = answers
        return values


def _labelled_keys(file: QuestionFile) -> list[tuple[str, str]]:
    file = replace(file, text=unicodedata.normalize("NFC", file.text))
    named = file.named("node|word|key|item", "labels?|class|category", has_keys=True)
    lines = file.body(
        named or file.lines(2, has_keys=True), lambda cells: bool(cells[0]), "a key and its labels"
    )
    keys = map(str, plain_names((line.cells[0] for line in lines), are_text=True))
    pairs = [(key, label) for key, line in zip(keys, lines, strict=True) for label in line.cells[1:] if label]
    labels = {label for _, label in pairs}
    # Among named classes, such as Mild and Severe, None is a class too.
    missing = MISSING if mostly_numbers(sorted(labels - MISSING)) else MISSING - {"None"}
    if missing_count := sum(label in missing for _, label in pairs):
        file.notes.append(f"{file.path.name}: {missing_count:,} missing label(s), such as NA, were skipped.")
    for separator in ";|,":
        # A cell is a list if each of its parts also occurs in another cell.
        parts = {label: set(map(str.strip, label.split(separator))) for label in labels}
        uses = Counter(part for each in parts.values() for part in each)
        if any(len(each) > 1 and all(uses[part] > 1 for part in each) for each in parts.values()):
            file.notes.append(f"{file.path.name}: {separator!r} was read as a separator between labels.")
            pairs = [(key, part) for key, label in pairs for part in sorted(parts[label]) if part]
            break
    return [(key, label) for key, label in pairs if label not in missing]
