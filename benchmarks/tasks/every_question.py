"""The variant `all`: no question is skipped, so knowing more words earns a higher score."""

from typing import Any

import numpy as np

from embedzoo.benchmarks.tasks.base import Measure, Task
from embedzoo.benchmarks.vocabulary import SharedVocabulary
from embedzoo.files.datasets import DataStore
from embedzoo.vectors.vectors import Vectors

ALL = "all"


class EveryQuestion(Task):
    """A row brings its own words, and infers the others if it has spelling. The rest are misses."""

    def __init__(self, task: Any) -> None:
        super().__init__(name=task.name)
        self.task, self.file, self.score = task, task.file, task.score
        self.credit, self.licence = task.credit, task.licence

    @property
    def variant(self) -> list[str]:
        return [*self.task.variant, ALL]

    @property
    def options(self) -> dict[str, Any]:
        return self.task.options

    def with_options(self, options: dict[str, Any]) -> "EveryQuestion":
        return EveryQuestion(self.task.with_options(options))

    def prepare(self, store: DataStore) -> None:
        self.task.encoding = self.encoding
        self.task.prepare(store)
        self.notes = self.task.notes

    def view(self, vectors: Vectors, shared: SharedVocabulary) -> Vectors:
        rows, words = shared.rows(vectors), self._words(shared.words)
        known, missing = [word for word in words if word in rows], [w for w in words if w not in rows]
        matrix = vectors.matrix[np.array([rows[word] for word in known], int)]
        if missing and vectors.spelling:
            inferred = vectors.infer(missing)
            known += [word for word, row in zip(missing, inferred, strict=True) if row.any()]
            matrix = np.vstack([matrix, inferred[inferred.any(axis=1)]])
        return Vectors(known, matrix)

    def evaluate(self, vectors: Vectors) -> np.ndarray:
        # No credit, or a cosine of 0. Under L2, similarities run from -1 to 0.
        miss = -1 if self.options["rule"] == "l2" and self.score != "accuracy" else 0
        return np.nan_to_num(self._unlimited(len(vectors)).evaluate(vectors), nan=miss)

    def measures(self, words: list[Any]) -> list[Measure]:
        everything = self._words(words)
        return self._unlimited(len(everything)).measures(everything)

    def clusters(self) -> Any:
        return self.task.clusters()

    def _words(self, shared: list[Any]) -> list[str]:
        """The task's words, after the usual candidates of an open question."""
        rivals = shared[: self.options["candidates"]] if self.options.get("form") == "open" else []
        return list(dict.fromkeys([*map(str, rivals), *self.task.words]))

    def _unlimited(self, size: int) -> Any:
        return (
            self.task.with_options({"candidates": max(size, 4)})
            if "candidates" in self.options
            else self.task
        )
