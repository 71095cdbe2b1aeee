"""`count_matrix`: the user's own matrix as counts."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

import pandas as pd

from embedzoo.base.errors import EmbedzooError, unknown_name
from embedzoo.compute.sparse import SparseRows
from embedzoo.counts.cooccurrence import Cooccurrence
from embedzoo.files.cells import plain_names
from embedzoo.graphs.graph import checked_matrix, is_symmetric
from embedzoo.text.tokenizer import Word


def count_matrix(
    matrix: Any,
    words: Sequence[Word] | None = None,
    contexts: Sequence[Word] | None = None,
    *,
    metric: str = "cosine",
) -> Cooccurrence:
    """Your own counts, with a row a word: a SciPy sparse matrix, an array or a labelled DataFrame.

    The columns of a square matrix are its words, unless `contexts` names others. With `metric="l2"` the
    vectors are coordinates, as for a graph.
    """
    if metric not in ("cosine", "l2"):
        raise unknown_name("metric", metric, ("cosine", "l2"))
    if isinstance(matrix, pd.DataFrame):
        words = list(matrix.index) if words is None else words
        contexts = list(matrix.columns) if contexts is None else contexts
    table = checked_matrix(matrix, "counts")
    words = _distinct(range(table.shape[0]) if words is None else words)
    if contexts is not None or table.shape[0] != table.shape[1]:
        contexts = _distinct(range(table.shape[1]) if contexts is None else contexts)
    contexts = None if contexts == words else contexts
    return Cooccurrence(
        words,
        SparseRows.from_scipy(table),
        symmetric=contexts is None and is_symmetric(table),
        contexts=contexts,
        coordinates=metric == "l2",
    )


def _distinct(labels: Sequence[Word]) -> list[Word]:
    names = plain_names(labels)
    for name, times in Counter(names).most_common(1):
        if times > 1:
            raise EmbedzooError(f"The label {name!r} appears more than once.")
    return names
