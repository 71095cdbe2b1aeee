"""What `compare` trains on: a corpus or a graph, each with its own options and way of counting."""

import os
import re
import warnings
from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

from scipy.sparse import issparse

from embedzoo.base.errors import EmbedzooError
from embedzoo.base.options import Option
from embedzoo.counts.cooccurrence import Cooccurrence
from embedzoo.counts.corpus_options import CORPUS_OPTIONS
from embedzoo.files.paths import is_pipe
from embedzoo.graphs.graph_options import Edges, Walks
from embedzoo.training.plan import Method, Plan, plan

# From the data, the options of counting and the kinds of document that were read, to the data that remains.
LeaveOut = Callable[[Any, dict[str, Any], set[str]], Any]

GRAPH_OPTIONS = Edges.declared | Walks.declared
_GRAPH_SUFFIXES = {".edg", ".edges", ".edgelist", ".mtx", ".npz"}
_NUMBERED_EDGES = re.compile(rb"([#%].*\n)*(\d+[ \t,]+\d+([ \t,]+\d*\.\d+)?\s*\n){20,}[\d \t,.\r]*")


class Source:
    """A corpus, or counts."""

    declared: dict[str, Option] = CORPUS_OPTIONS

    def __init__(self, data: Any) -> None:
        self.data = data

    def plan(
        self, method: Method, preset: str | None, options: dict[str, Any]
    ) -> tuple[Plan, dict[str, Any]]:
        """A checked plan, and the options of counting."""
        planned = plan(method, preset, **options)
        return planned, planned.corpus_options

    def count(self, planned: Plan, options: dict[str, Any], leave_out: LeaveOut) -> Cooccurrence:
        return planned.count(
            self.data, leave_out=lambda stream: leave_out(stream, options, planned.reader.kinds)
        )

    def make_readable_again(self) -> None:
        if is_pipe(self.data):
            raise EmbedzooError(
                "These rows need different counts, and a pipe can be read only once. Give a file."
            )
        self.data = list(self.data) if isinstance(self.data, Iterator) else self.data


class GraphSource(Source):
    declared = GRAPH_OPTIONS
    _was_counted = False

    def plan(
        self, method: Method, preset: str | None, options: dict[str, Any]
    ) -> tuple[Plan, dict[str, Any]]:
        from embedzoo.training.coordinates import WalkPlan

        dim = plan(method, preset).embedder.dim  # the method's own, not the two of a picture
        planned = WalkPlan.of(Edges, method, preset, {"dim": dim} | options)
        return planned.training, planned.counting

    def count(self, planned: Plan, options: dict[str, Any], leave_out: LeaveOut) -> Cooccurrence:
        from embedzoo.graphs.counting import count_graph
        from embedzoo.graphs.edges import as_graph

        with warnings.catch_warnings():
            if self._was_counted:  # the graph's flaws have been named
                warnings.simplefilter("ignore", UserWarning)
            graph = as_graph(self.data, Edges(**Edges.own(options)), planned.resources)
            counts = count_graph(leave_out(graph, options, set()), **options)
        self._was_counted = True
        return replace(
            counts, source=Path(self.data).name if isinstance(self.data, str | os.PathLike) else None
        )


def looks_like_graph(data: Any) -> bool:
    """A NetworkX graph, a sparse matrix, or a file with a graph's suffix or two numbers on each line."""
    if not isinstance(data, str | os.PathLike):
        return hasattr(data, "is_directed") or issparse(data)
    path = Path(data).expanduser()
    if not os.path.isfile(path):
        return False
    with path.open("rb") as file:
        return bool(_GRAPH_SUFFIXES & set(path.suffixes) or _NUMBERED_EDGES.fullmatch(file.read(4096)))
