"""From what the user asks for, such as "quality", "google/l2" or "similarity:mine.csv", to ready tasks."""

import copy
import os
from collections import defaultdict
from collections.abc import Iterable
from itertools import product
from typing import Any

from embedzoo.base.errors import EmbedzooError, unknown_name
from embedzoo.benchmarks.tasks import (
    OWN,
    TASKS,
    induction,
    is_public,
    labels,
    sentences,
    similarity,
    user_tasks,
)
from embedzoo.benchmarks.tasks.base import Task
from embedzoo.benchmarks.tasks.every_question import ALL, EveryQuestion
from embedzoo.benchmarks.tasks.own import OwnTask
from embedzoo.files.datasets import HOW_TO_GET, DataStore, DataUnavailable
from embedzoo.files.table_format import TableOptions

TaskChoice = str | Task | type[Task]

QUALITY = ("google", "ws353", "simlex", "men", "rareword")
SUITES = ("default", "all", "quality", "demo", "own")
KINDS: dict[str, type[Task]] = {
    "analogy": induction.Analogy,
    "pair-analogy": induction.PairAnalogy,
    "sat": induction.StemAnalogy,
    "series": induction.Series,
    "classification": induction.Classification,
    "categories": induction.Categories,
    "similarity": similarity.Similarity,
    "labels": labels.Labels,
    "sentence-pairs": sentences.SentencePairs,
    "sentence-similarity": sentences.SentenceSimilarity,
    "sentence-choice": sentences.SentenceChoice,
}
_LISTS_WORDS = induction.Induction, induction.StemAnalogy, similarity.Similarity


class Suite:
    """Tasks with their questions read. A task of a large suite is left out if its data cannot be had."""

    def __init__(
        self,
        asked: TaskChoice | Iterable[TaskChoice],
        store: DataStore,
        candidates: int,
        encoding: str = "utf-8",
        table_options: dict[str, Any] | None = None,
    ) -> None:
        asked = list(asked) if isinstance(asked, Iterable) and not isinstance(asked, str) else [asked]
        table = TableOptions(**{"encoding": encoding} | (table_options or {}))
        chosen = [(task, choice) for choice in asked for task in _tasks_for(choice)]
        self.tasks: dict[str, Task] = {}
        self.named = {task.label for task, choice in chosen if choice not in SUITES}
        self._missing: dict[str, dict[str, None]] = defaultdict(dict)
        self.wants_own = "own" in asked  # `add_own` follows, once the kind of data is known
        for task, choice in chosen:
            if "candidates" in task.options and candidates != induction.CANDIDATES:
                task = task.with_options({"candidates": candidates})
            if isinstance(choice, str) and ":" in choice:
                task.encoding, task.table_format = table.encoding, table.table_format
            self._add(task, store, is_optional=choice in ("default", "all"))
        if not self.tasks and not self.wants_own:
            raise EmbedzooError(f"Give at least one task: {', '.join([*SUITES, *TASKS])}.")

    @property
    def own_tasks(self) -> list[OwnTask]:
        return [task for task in self.tasks.values() if isinstance(task, OwnTask)]

    @property
    def may_switch(self) -> bool:
        """Whether the user named no word task that could rank rows in the public ones' place."""
        return all(is_public(self.tasks[label]) for label in self.named if self.tasks[label].level == "word")

    def switch_to_own(self) -> None:
        """Public tasks that were asked for by name stay."""
        self.tasks = {label: t for label, t in self.tasks.items() if label in self.named or not is_public(t)}
        self._missing.clear()
        self.wants_own = True

    def add_own(self, name: str) -> None:
        self.tasks = {task.label: task for task in _variants(TASKS[name], None)} | self.tasks

    @property
    def notes(self) -> list[str]:
        missing = [f"Left out ({why}): {', '.join(names)}." for why, names in self._missing.items()]
        read = dict.fromkeys(note for task in self.tasks.values() for note in task.notes)
        return [*missing, *([HOW_TO_GET] if missing else []), *read]

    def _add(self, task: Task, store: DataStore, is_optional: bool) -> None:
        if twin := self.tasks.get(task.label):
            if (type(twin), twin.file, twin.options) != (type(task), task.file, task.options):
                raise EmbedzooError(f"Two different tasks are called {task.label}. Rename one, or its file.")
            return
        if any(task.name in names for names in self._missing.values()) and is_optional:
            return
        store.is_hasty = is_optional
        try:
            task.prepare(store)
            self.tasks[task.label] = task
        except DataUnavailable as error:
            if not is_optional:
                raise
            self._missing[error.reason][task.name] = None


def _tasks_for(choice: object) -> list[Task]:
    if isinstance(choice, Task):
        return [copy.copy(choice)]
    if isinstance(choice, type) and issubclass(choice, Task):
        return [choice()]
    if not isinstance(choice, str) and not isinstance(choice, os.PathLike):
        raise EmbedzooError(f"A task is a name, KIND:FILE or an ez.Task, not {choice!r}.")
    if choice == "quality":
        return [TASKS[name]() for name in QUALITY]
    if choice == "own":
        return []
    if choice in SUITES:
        listed = (name for name in TASKS if name not in OWN)
        names = [n for n in listed if n in user_tasks() or n.startswith("demo-") == (choice == "demo")]
        varied = None if choice == "all" else ("rule", "pooling")
        tasks = [task for name in names for task in _variants(TASKS[name], varied)]
        complete = {"default": ["rareword"], "all": names}.get(choice, [])
        return tasks + [EveryQuestion(TASKS[n]()) for n in complete if issubclass(TASKS[n], _LISTS_WORDS)]
    return [_parse(str(choice))]


def _variants(kind: type[Task], varied: tuple[str, ...] | None) -> list[Task]:
    """The task as published, then with every other choice of the `varied` options (None for all)."""
    axes = {
        name: dict.fromkeys([option.default, *option.choices])
        for name, option in kind.declared.items()
        if option.choices and (varied is None or name in varied)
    }
    return [kind(**dict(zip(axes, values, strict=True))) for values in product(*axes.values())]


def _parse(text: str) -> Task:
    head, has_file, file = text.partition(":")
    name, *variant = head.split("/")
    if not has_file and name not in TASKS and (name in KINDS or os.path.exists(text)):
        raise EmbedzooError(f"Give your own questions as KIND:FILE, not {text}. Kinds: {', '.join(KINDS)}.")
    if has_file and name not in KINDS:
        raise unknown_name("kind of question file", name, KINDS)
    if not has_file and name not in TASKS:
        raise unknown_name("task", name, [*SUITES, *TASKS])
    kind = KINDS[name] if has_file else TASKS[name]
    owners = {value: key for key, option in kind.declared.items() for value in option.choices}
    valid = [*owners, ALL] if issubclass(kind, _LISTS_WORDS) else list(owners)
    for value in variant:
        if value not in valid:
            raise unknown_name(f"variant of {name}", value, valid)
    options = {owners[value]: value for value in variant if value in owners}
    task = kind(file, **options) if has_file else kind(**options)
    return EveryQuestion(task) if ALL in variant and ALL not in owners else task
