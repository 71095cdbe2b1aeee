"""The best setting of a sweep, chosen on one half of the questions and scored on the other."""

from typing import Any

from embedzoo.benchmarks.columns import Answers, Column
from embedzoo.benchmarks.output.results import SIGNIFICANCE
from embedzoo.benchmarks.rows import Row
from embedzoo.benchmarks.significance import estimates, paired_p


def choose(
    rows: list[Row], answers: list[Answers], whole: dict[str, Column]
) -> tuple[Column | None, list[dict[str, Any]]]:
    """The second half's mean score of the chosen rows and the unswept ones, and what was chosen.

    `whole` holds the tasks' columns on all their questions.
    """
    if not any(row.setting for row in rows):
        return None, []
    halves = {one.task.label: one.halves() for one in answers}
    halves = {label: both for label, both in halves.items() if all(half.draws for half in both)}
    if not halves:
        return None, []
    choosing, reported = (Column.mean_of({label: both[n] for label, both in halves.items()}) for n in (0, 1))
    means = {name: draws[:, 0].mean() for name, draws in choosing.draws.items() if name in reported.draws}
    best: dict[int, dict[str, Any]] = {}
    for row in sorted((row for row in rows if row.name in means), key=lambda row: -means[row.name]):
        if (setting := row.setting) and setting.family not in best:
            family = {
                r.name: r.setting.values for r in rows if r.setting and r.setting.family == setting.family
            }
            overall = Column.mean_of({label: whole[label] for label in halves})
            best[setting.family] = {
                "row": row.name,
                "method": setting.method,
                "values": setting.values,
                "edges": setting.edges,
                "rising": [name for name in setting.edges if _is_rising(row.name, name, family, overall)],
            }
    shown = {row.name for row in rows if not row.setting} | {chosen["row"] for chosen in best.values()}
    reported.draws = {name: draws for name, draws in reported.draws.items() if name in shown}
    return reported, list(best.values())


def _is_rising(chosen: str, option: str, family: dict[str, dict[str, Any]], overall: Column) -> bool:
    """Whether the `chosen` row is significantly ahead of the next one along this option."""
    values, means = family[chosen], estimates(overall.draws, family)
    steps = {
        name: abs(other[option] - values[option])
        for name, other in family.items()
        if name in means and other != values == other | {option: values[option]} and other[option] is not None
    }
    if not steps or chosen not in means:
        return False
    return (
        paired_p(means[min(steps, key=steps.__getitem__)], means[chosen], overall.clusters, 2) < SIGNIFICANCE
    )
