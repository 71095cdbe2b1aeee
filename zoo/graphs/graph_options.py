"""The options of graphs, points and walks. Light to import, for the CLI's help."""

from typing import Any

from embedzoo.base.errors import EmbedzooError
from embedzoo.base.options import Configurable, option
from embedzoo.counts.corpus_options import Counting
from embedzoo.files.table_format import TableOptions

METHOD, DIM = "metric-regression", 2
# In more dimensions nodes get features rather than places, and a layout's creases come out by themselves.
MOST_PICTURED = 16


class Walks(Configurable):
    walks: int = option(10, "walks from each node", at_least=1)
    steps: int | None = option(
        None,
        "steps of a walk; by default 200, or as few as 10 on a large graph",
        kind=int,
        at_least=1,
        at_most=1_000_000,
    )
    window: int = option(
        5, "nodes on each side; 0 for 10 on a sparse graph and 5 on a dense one", at_least=0, at_most=10_000
    )
    weighting: str = Counting.declared["weighting"]  # type: ignore[assignment]
    counting: str = option(
        "auto",
        "count sampled walks, work out their expected counts, or do whichever is cheaper",
        choices=("auto", "sampled", "expected"),
    )
    seed: int = option(0, "random seed", at_least=0)
    notes: str | None = option(None, "your notes on the data, saved with the result", kind=str)


class Edges(TableOptions):
    directed: bool | None = option(
        None, "follow edges one way only; by default a matrix is, and an edge list is not", kind=bool
    )
    weight: str | None = option(None, "the column of weights, by name or number from 1, or none", kind=str)
    nodes: str | None = option(None, "the two columns of nodes, by name or number, such as 1,3", kind=str)
    adjacency: bool | None = option(None, "each line holds a node and then all its neighbours", kind=bool)
    bipartite: bool | None = option(
        None, "the two ends are two kinds of node, as users and items are", kind=bool
    )

    def __init__(self, **options: Any) -> None:
        super().__init__(**options)
        if self.nodes is not None and self.nodes.count(",") != 1:
            raise EmbedzooError(f"nodes names two columns, such as 'user,item' or '1,3', not {self.nodes!r}.")


class Points(TableOptions):
    neighbors: int | None = option(None, "join each point to this many; by default 20", kind=int, at_least=1)
    radius: float | None = option(None, "join the points within this distance instead", kind=float, above=0)
    bandwidth: float | None = option(
        None, "weigh pairs by a Gaussian of this width; the radius is then 4 times it", kind=float, above=0
    )
    columns: str | None = option(
        None, "the coordinates, by name or number from 1, such as x,y,z or 1-784", kind=str
    )
    footer: int | None = option(None, "the number of last rows that hold totals", kind=int, at_least=0)

    def __init__(self, **options: Any) -> None:
        super().__init__(**options)
        if self.neighbors is not None and (self.radius or self.bandwidth):
            raise EmbedzooError("neighbors cannot go with radius or bandwidth: they make different graphs.")
