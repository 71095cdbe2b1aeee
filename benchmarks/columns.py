"""From every row's answers to a task, to the figures of the board."""

from collections.abc import Collection
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from embedzoo.benchmarks import significance, statistics
from embedzoo.benchmarks.output.results import SIGNIFICANCE
from embedzoo.benchmarks.tasks.base import Measure, Task

_MAIN_VARIANTS = ("all", "predict", "fuzzy", "ordered")  # shown without --details


@dataclass
class Column:
    """One figure for every row that could be scored: each row's draws are (seeds, 1 + resamples)."""

    facts: dict[str, Any]
    draws: dict[str, np.ndarray] = field(default_factory=dict)
    clusters: float = 0  # the effective number of independent questions
    has_leader: bool = True

    def scores(self, trained: Collection[str], floor: Collection[str]) -> dict[str, dict[str, Any]]:
        """`trained` names the rows that depend on a seed. The `floor` is no contender."""
        means = significance.estimates(self.draws, trained)
        for name in means.keys() & set(floor):  # a yardstick, whose few draws must not blunt the test
            means[name].noise = means[name].noise._replace(freedom=np.inf)
        leader = max(means, key=lambda name: means[name].score, default="")
        contenders = max(2, sum(name not in floor for name in means))
        ps = {
            name: significance.paired_p(mean, means[leader], self.clusters, contenders)
            for name, mean in means.items()
            if self.has_leader and name != leader
        }
        tells_apart = any(p < SIGNIFICANCE for p in ps.values())
        scores = {}
        for name, mean in means.items():
            low, high = mean.interval() if self.clusters > 1 else (None, None)
            scores[name] = {
                "score": mean.score,
                "low": low,
                "high": high,
                "p": ps.get(name),
                "leads": tells_apart and name == leader,
                "is_top": tells_apart and ps.get(name, 1) >= SIGNIFICANCE,
                "by_seed": self.draws[name][:, 0].tolist(),
            }
        return scores

    @classmethod
    def mean_of(cls, columns: dict[str, "Column"]) -> "Column":
        parts = list(columns.values())
        chances = [column.facts["chance"] for column in parts]
        facts = {
            "level": "summary",
            "measure": f"mean of {', '.join(columns)}",
            "chance": None if None in chances else float(np.mean(chances)),
            "questions": sum(column.facts["questions"] for column in parts),
            "coverage": float(np.mean([column.facts["coverage"] for column in parts])),
            "is_ranked": False,
            "is_main": True,
        }
        names = [name for name in parts[0].draws if all(name in column.draws for column in parts)]
        draws = {name: np.mean([column.draws[name] for column in parts], axis=0) for name in names}
        # Each task weighs the same, so the small ones decide how much the mean rests on.
        clusters = len(parts) ** 2 / sum(1 / max(1, column.clusters) for column in parts)
        return cls(facts, draws, clusters, all(column.has_leader for column in parts))


class Answers:
    """Each row's `values` for a task's questions, as (seeds, questions)."""

    def __init__(self, task: Task, values: dict[str, np.ndarray], words: list[Any], is_named: bool) -> None:
        self.task, self.values, self.is_named = task, values, is_named
        self.measures = task.measures(words) if values else [Measure()]
        # The same questions for every row: one that any row misses counts for none.
        self.covered = ~np.isnan(np.concatenate([*values.values()] or [np.zeros((0, 0))])).any(axis=0)
        given = task.clusters() if values else None
        self.clusters = np.arange(len(self.covered)) if given is None else np.asarray(given)

    def columns(self) -> dict[str, Column]:
        resamples = statistics.Resamples(self.clusters[self.covered], self.task.name)
        return {
            "/".join(filter(None, [self.task.label, measure.part])): self._column(
                measure, self.covered, resamples
            )
            for measure in self.measures
        }

    def halves(self) -> list[Column]:
        """The task's own score on each half of its questions. A cluster stays on one side."""
        labels, cluster = np.unique(self.clusters[self.covered], return_inverse=True)
        side = np.full(len(self.covered), -1)
        side[self.covered] = (statistics.generator(self.task.name).permutation(len(labels)) % 2)[cluster]
        return [
            self._column(self.measures[0], half, statistics.Resamples(self.clusters[half], self.task.name))
            for half in (side == 0, side == 1)
        ]

    def _column(self, measure: Measure, asked: np.ndarray, resamples: statistics.Resamples) -> Column:
        among = np.ones(len(asked), bool) if measure.among is None else measure.among
        column = Column(self._facts(measure, among, asked), has_leader=measure.has_leader)
        column.clusters = statistics.effective_size(self.clusters[among & asked])
        for name, seeds in self.values.items() if column.clusters else ():
            if measure.statistic:
                draws = np.array([measure.statistic(seed[asked], resamples, asked) for seed in seeds])
            else:
                draws = np.array([resamples.mean(seed[asked], among[asked]) for seed in seeds])
            if not np.isnan(draws[:, 0]).any():
                column.draws[name] = draws
        return column

    def _facts(self, measure: Measure, among: np.ndarray, asked: np.ndarray) -> dict[str, Any]:
        task, questions = self.task, int((among & asked).sum())
        is_plain = not measure.part and not task.variant
        is_main_variant = bool(self.values) and "/".join(task.variant) in _MAIN_VARIANTS
        is_headline = not measure.part and (self.is_named or not task.variant or is_main_variant)
        return {
            "level": task.level,
            "of": task.label,
            "measure": measure.score or task.score,
            "chance": measure.chance,
            "questions": questions,
            "coverage": questions / max(1, int(among.sum())),
            "is_ranked": is_plain and task.level == "word",
            "is_main": is_headline or (self.is_named and task.level == "sentence"),
            "options": task.options,
            "credit": task.credit,
            "licence": task.licence,
        }
