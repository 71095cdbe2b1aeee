"""`evaluate`: a board of vectors that are already trained."""

import os
from collections.abc import Iterable
from typing import Any

from embedzoo.base.atomic import PathLike
from embedzoo.base.errors import EmbedzooError
from embedzoo.benchmarks.leaderboard import Leaderboard
from embedzoo.benchmarks.rows import entries, outside_row
from embedzoo.benchmarks.scoring import score_rows
from embedzoo.benchmarks.tasks.induction import CANDIDATES
from embedzoo.benchmarks.tasks.suites import Suite, TaskChoice
from embedzoo.files.datasets import DataStore

DEMO_NOTE = (
    "The demo corpus and its questions are synthetic, so these scores say nothing about real text. "
    "For that, run `embedzoo compare text8` or `embedzoo compare YOUR_CORPUS.txt`."
)


def evaluate(
    vectors: Any,
    tasks: TaskChoice | Iterable[TaskChoice] | None = None,
    *,
    data: PathLike | None = None,
    candidates: int = CANDIDATES,
    task_encoding: str = "utf-8",
    task_format: dict[str, Any] | None = None,
    floor: bool = False,
) -> Leaderboard:
    """Score `Vectors`, a path or a sentence encoder, or a list or dict of them, on the same questions.

    `tasks` are names, suites such as "quality", "KIND:FILE" or `Task`s. `data` is a folder of the public data
    sets. Open questions are answered among the `candidates` most frequent words. `task_encoding` is that
    of your question files, and `task_format` holds their table options, such as `{"header": False}`.
    `floor` adds random vectors and the tasks' baselines.
    """
    given = entries(vectors)
    if not given:
        raise EmbedzooError("Give at least one set of vectors to evaluate.")
    rows = [outside_row(name, source) for name, source in given]
    sources = {model.corpus_name for row in rows for model in row.vectors}
    is_demo = sources == {"demo"}
    suite = choose_suite(
        tasks, is_demo, data, [source for _, source in given], candidates, task_encoding, task_format
    )
    if suite.wants_own or suite.own_tasks:
        raise EmbedzooError(
            "The suite own leaves data out before training, so it needs compare. Add these vectors there."
        )
    return score_rows(rows, suite, floor, {}, [DEMO_NOTE] if is_demo and tasks is None else [])


def choose_suite(
    tasks: Any,
    is_demo: bool,
    data: PathLike | None,
    inputs: list[Any],
    candidates: int,
    encoding: str,
    table_options: dict[str, Any] | None,
) -> Suite:
    """Public data is also looked for above those of `inputs` that are paths."""
    near = [source for source in inputs if isinstance(source, str | os.PathLike)]
    default = "demo" if is_demo else "default"
    return Suite(
        default if tasks is None else tasks, DataStore(data, near), candidates, encoding, table_options
    )
