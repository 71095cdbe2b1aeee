"""The interface of every task."""

import gc
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from embedzoo.base.atomic import PathLike
from embedzoo.base.errors import EmbedzooError, unknown_name
from embedzoo.base.options import Configurable
from embedzoo.benchmarks.statistics import Resamples
from embedzoo.benchmarks.tasks.tables import QuestionFile
from embedzoo.benchmarks.vocabulary import SharedVocabulary
from embedzoo.files.datasets import DATASETS, DataStore, files_of
from embedzoo.files.table_format import TableFormat
from embedzoo.vectors.vectors import Vectors

_FORMAT_FLAG = re.compile(r"\(--(no-)?(separator|header|decimal|comment|skip-rows)\)")
_LEVELS = ("word", "sentence")
# From the covered questions' values, the resamples, and the mask of covered questions, to bootstrap draws.
Statistic = Callable[[np.ndarray, Resamples, np.ndarray], np.ndarray]


@dataclass
class Measure:
    """One figure of a task: the mean value of the questions `among`, unless it has another `statistic`."""

    part: str = ""  # empty for the task's own score
    chance: float | None = None
    among: np.ndarray | None = None
    statistic: Statistic | None = None
    score: str | None = None  # what the figure is, where that differs from the task's `score`
    has_leader: bool = True  # False for a description, in which higher is not better


class Task(Configurable):
    """A test of vectors. A subclass defines `evaluate`; its docstring is its `description`.

    A "word" task sees each row's vectors cut down to the lower-cased words that all rows share. A "sentence"
    task sees each row whole, and that row may be any object with `encode(sentences)`.
    """

    name = ""
    description = ""
    level = "word"
    score = "mean score"
    chance: float | None = None
    credit = ""
    licence = ""
    dataset: str | None = None  # a public data set, which also gives the credit and the licence
    file: PathLike | None = None  # or a file or folder of questions
    encoding = "utf-8"
    table_format = TableFormat()  # of that file, where it is not to be detected
    notes: Sequence[str] = ()  # for the board to show
    folds_case = True  # False where the words are ids, which may differ by case alone

    def __init_subclass__(cls) -> None:
        super().__init_subclass__()
        own = vars(cls)
        cls.name = own.get("name", cls.__name__)
        cls.description = own.get("description") or (cls.__doc__ or "").strip()
        if dataset := own.get("dataset"):
            cls.credit, cls.licence = (DATASETS[dataset][key] for key in ("credit", "licence"))

    def __init__(self, file: PathLike | None = None, *, name: str | None = None, **options: Any) -> None:
        super().__init__(**options)
        if file is not None:
            self.file, self.dataset, self.credit, self.licence = file, None, "", ""
            self.name, self.description = Path(file).name, f"Your questions in {Path(file).name}."
        if self.level not in _LEVELS:
            raise unknown_name("level", self.level, _LEVELS)
        self.name = name or self.name

    def evaluate(self, vectors: Vectors) -> ArrayLike:
        """A value for each question, in the same order for every row; NaN where it is not covered."""
        raise EmbedzooError(f"The task {self.name} must define evaluate(self, vectors).")

    def read(self, files: list[QuestionFile]) -> None:
        """Take the questions from the task's data set or file. Called once, before any training."""

    def measures(self, words: list[Any]) -> list[Measure]:
        """The figures to report, the task's own score first. `words` is the shared vocabulary."""
        return [Measure(chance=self.chance)]

    def clusters(self) -> ArrayLike | None:
        """A label for each question, equal where questions are not independent and are resampled together."""
        return None

    def baselines(self, words: list[Any]) -> Mapping[str, ArrayLike]:
        """By name, what `evaluate` would give for simple methods that need no vectors."""
        return {}

    def view(self, vectors: Vectors, shared: SharedVocabulary) -> Vectors | None:
        """What a word task sees of a row; None if the task does not apply to it."""
        return shared.restricted(vectors)

    def files(self, store: DataStore) -> list[QuestionFile]:
        if self.file is not None:
            try:
                return QuestionFile.all_in(self.file, self.encoding, self.table_format)
            except EmbedzooError as error:  # in `compare`, plain `encoding` is the corpus's
                advice = str(error).replace("encoding= (--encoding)", "task_encoding= (--task-encoding)")
                raise EmbedzooError(advice) from error
        paths = files_of(self.dataset) if self.dataset else []
        return [QuestionFile.open(store.fetch(path)) for path in paths]

    def prepare(self, store: DataStore) -> None:
        files = self.files(store)
        try:
            with _collector_paused():
                self.read(files)
        except EmbedzooError as error:  # in `compare`, the plain options are the corpus's
            advice, count = _FORMAT_FLAG.subn(r"(--\1task-\2)", str(error))
            if not count:
                raise
            raise EmbedzooError(f"{advice} In Python, these are keys of task_format=.") from error
        if self.file is not None:
            self.notes = [note for file in files for note in file.notes]

    @property
    def variant(self) -> list[str]:
        """The choices in which this task differs from its published form."""
        changed = (name for name, value in self.options.items() if value != self.declared[name].default)
        return [getattr(self, name) for name in changed if self.declared[name].choices]

    @property
    def label(self) -> str:
        return "/".join([self.name, *self.variant])


@contextmanager
def _collector_paused() -> Iterator[None]:
    """Reading makes many lists and no cycles. With torch loaded, the collector doubles a suite's time."""
    was_on = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_on:
            gc.enable()
