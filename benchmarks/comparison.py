"""`compare`: count a corpus, train several methods on it, and score them together."""

import logging
import os
from collections.abc import Iterable, Mapping
from typing import Any

from tqdm import tqdm

from embedzoo.base.atomic import PathLike
from embedzoo.base.errors import EmbedzooError
from embedzoo.base.options import option
from embedzoo.base.progress import progress_bar
from embedzoo.base.storage import saved_kind
from embedzoo.benchmarks import row_cache
from embedzoo.benchmarks.cost import measured
from embedzoo.benchmarks.evaluation import DEMO_NOTE, choose_suite
from embedzoo.benchmarks.leaderboard import Leaderboard
from embedzoo.benchmarks.leaving_out import LeavingOut, uncovered
from embedzoo.benchmarks.lineup import Entrant, Lineup, default_methods
from embedzoo.benchmarks.rows import entries
from embedzoo.benchmarks.scoring import score_rows
from embedzoo.benchmarks.sources import GRAPH_OPTIONS, GraphSource, Source, looks_like_graph
from embedzoo.benchmarks.tasks.induction import CANDIDATES
from embedzoo.benchmarks.tasks.suites import Suite, TaskChoice
from embedzoo.counts.cooccurrence import Cooccurrence
from embedzoo.counts.corpus_options import CORPUS_OPTIONS
from embedzoo.files.datasets import fetch
from embedzoo.training.plan import Plan
from embedzoo.vectors.vectors import Vectors

log = logging.getLogger("embedzoo")


def compare(
    methods: Any = None,
    corpus: Any = "demo",
    tasks: TaskChoice | Iterable[TaskChoice] | None = None,
    *,
    seeds: int = 1,
    sweep: Mapping[str, Iterable[Any]] | None = None,
    preset: str | None = None,
    published_counts: bool = False,
    plain: bool = False,
    graph: bool | None = None,
    keep: bool = True,
    data: PathLike | None = None,
    candidates: int = CANDIDATES,
    task_encoding: str = "utf-8",
    task_format: dict[str, Any] | None = None,
    **options: Any,
) -> Leaderboard:
    """Train `methods` on a corpus, counts or a graph, and rank them.

    `methods` is a list, or a dict by row name, of methods and of whatever `evaluate` takes. By default it is
    the four main methods and any that you registered. `sweep={"dim": [10, 50]}` makes a row for each value.
    `published_counts` counts the corpus for each method as its paper did, and `plain` turns off spelling and
    sides for all. `graph` says that `corpus` is one, where that is unclear. With `keep`, built-in methods'
    rows are cached and reused. Where the public tasks cover too little, the suite "own" takes their place.
    `options` are those of `train` or `embed_graph`; the other arguments those of `evaluate`.
    """
    seeds = option(1, at_least=1).checked("seeds", seeds)
    given, corpus = corpus, _opened(corpus, data)
    tasks = (
        tasks if tasks is None or isinstance(tasks, str) or not isinstance(tasks, Iterable) else list(tasks)
    )
    is_graph = _is_graph(corpus, tasks, [*options, *(sweep or ())]) if graph is None else graph
    source = GraphSource(corpus) if is_graph and not isinstance(corpus, Cooccurrence) else Source(corpus)
    lineup = Lineup(source, options, sweep or {}, seeds, preset, published_counts, plain)
    entrants = lineup.entrants(entries(default_methods() if methods is None else methods))
    name = corpus.source if isinstance(corpus, Cooccurrence) else corpus
    is_demo = isinstance(name, str) and name == "demo"
    suite = choose_suite(
        "own" if tasks is None and is_graph else tasks,
        is_demo,
        data,
        [given],
        candidates,
        task_encoding,
        task_format,
    )
    if isinstance(corpus, Cooccurrence):
        _check_counts(corpus, suite, published_counts)
    training = _Training(source, LeavingOut(suite), keep)
    training.run(_by_counts(entrants))
    if published_counts:
        training.about["counts"] = "published counts"
    notes = [DEMO_NOTE] * is_demo + training.leaving_out.notes
    if suite.own_tasks and (outside := [e.row.name for e in entrants if e.row.vectors and not e.plans]):
        notes.append(f"Trained elsewhere, perhaps on the left-out data too: {', '.join(outside)}.")
    if training.reused:
        notes.append(
            f"Kept from an earlier run: {', '.join(training.reused)}. To train afresh, pass --no-keep."
        )
    return score_rows([entrant.row for entrant in entrants], suite, True, training.about, notes)


def _is_graph(corpus: Any, tasks: Any, options: list[str]) -> bool:
    if isinstance(corpus, Cooccurrence):
        return False
    named = {str(task).partition("/")[0] for task in (tasks if isinstance(tasks, list) else [tasks])}
    is_corpus = named & {"cloze", "next-item"} or set(options) & (
        CORPUS_OPTIONS.keys() - GRAPH_OPTIONS.keys()
    )
    return "link" in named or (not is_corpus and looks_like_graph(corpus))


def _check_counts(counts: Cooccurrence, suite: Suite, published: bool) -> None:
    if published:
        raise EmbedzooError("Published counts differ from method to method, so give the corpus, not counts.")
    if suite.wants_own or suite.own_tasks:
        raise EmbedzooError("The suite own leaves data out before counting, so give the data, not counts.")
    if suite.may_switch and (finding := uncovered(suite, counts.words)):
        log.warning("%s. To rank the rows on the suite own, give the data and not its counts.", finding)


def _opened(corpus: Any, data: PathLike | None) -> Any:
    if isinstance(corpus, str | os.PathLike) and saved_kind(corpus):
        return Cooccurrence.load(corpus)
    is_text8 = isinstance(corpus, str) and corpus == "text8"
    return fetch("text8.zip", data) if is_text8 and data else corpus


def _by_counts(entrants: list[Entrant]) -> list[list[Entrant]]:
    """Entrants that count the corpus in the same way, together."""
    groups: list[list[Entrant]] = []
    for entrant in (entrant for entrant in entrants if entrant.plans):
        alike = (group for group in groups if group[0].counting == entrant.counting)
        if group := next(alike, None):
            group.append(entrant)
        else:
            groups.append([entrant])
    return groups


class _Training:
    def __init__(self, source: Source, leaving_out: LeavingOut, keep: bool) -> None:
        self.source, self.leaving_out, self.keep = source, leaving_out, keep
        self.reused: dict[str, None] = {}
        self.about: dict[str, Any] = {}

    def run(self, groups: list[list[Entrant]]) -> None:
        if len(groups) > 1:
            self.source.make_readable_again()
        with progress_bar("rows", sum(map(len, groups))) as bar:
            for group in groups:
                self._train_group(group, bar, is_first=group is groups[0])
        is_shared = len(groups) == 1 or isinstance(self.source.data, Cooccurrence)
        self.about["counts"] = "shared counts" if is_shared else f"{len(groups)} sets of counts"

    def _train_group(self, group: list[Entrant], bar: tqdm, is_first: bool) -> None:
        try:
            counts = self._count(group[0])
        except EmbedzooError as error:
            if is_first:  # the corpus itself is at fault
                raise
            for entrant in group:
                entrant.row.fail(error)
            return
        identity = row_cache.counts_digest(counts) if self.keep else None
        for entrant in group:
            try:
                entrant.row.models = [
                    self._vectors(entrant.row.name, plan, counts, identity) for plan in entrant.plans
                ]
            except Exception as error:  # a user's method may raise anything
                entrant.row.fail(error)
            bar.update()

    def _count(self, entrant: Entrant) -> Cooccurrence:
        with measured() as cost:
            counts = self.source.count(entrant.plans[0], entrant.counting, self.leaving_out)
        self.about["corpus"] = counts.source
        self.about |= {key: counts.fingerprint.get(key) for key in ("tokens", "edges")}
        if counts is not self.source.data:
            self.about["counting_seconds"] = self.about.get("counting_seconds", 0) + cost["seconds"]
        return counts

    def _vectors(self, name: str, plan: Plan, counts: Cooccurrence, identity: str | None) -> Vectors:
        key = identity and row_cache.row_key(plan, identity)
        if key and (vectors := row_cache.recall(key, counts)):
            self.reused[name] = None
        else:
            with measured() as cost:
                vectors = plan.fit(counts)
            vectors.record |= cost
            if key:
                row_cache.keep(key, vectors)
        return vectors
