"""Which columns of a table are the edges, and which tables only look like edge lists."""

import re
from dataclasses import replace

import numpy as np
import pandas as pd

from embedzoo.base.errors import EmbedzooError
from embedzoo.files.cells import number_in
from embedzoo.files.rows import Rows
from embedzoo.files.table import Table
from embedzoo.graphs.graph_options import Edges

_ID = r"([ _]?(node)?[ _]?(id)?)"
_SOURCE = re.compile(rf"(source|src|from|start|head|cue|subject){_ID}|(node|id|vertex)[ _]?[1a]", re.I)
_TARGET = re.compile(
    rf"(target|dst|dest|destination|to|end|tail|object){_ID}|(node|id|vertex)[ _]?[2b]", re.I
)
_WEIGHT = re.compile(r"weights?|w|value|count|strength", re.I)
_NEIGHBORS = re.compile(r"neighbou?rs?[ _]?\d*", re.I)
_NUMBER_LIST = re.compile(r"\[.*]|\d+:|\d+:?([, ]+\d+)+")
_NUMBERED_ROW = re.compile(r"\d++:?[\d\s,[\]]*")
_NETWORKX_DATA = re.compile(r"^([^{\n]* )\{(?=.*\}$)(?:.*'weight': ([^,}\n]+))?.*", re.MULTILINE)
_NETWORKX_PREAMBLE = re.compile(r"\A#.*\n# GMT .*\n#.*\n")  # the command, the time and the graph's name
_TIMES = ((1800, 2100), (18000101, 21001231), (3e8, 4e9), (3e11, 4e12))  # years, dates, and Unix times


def open_edge_rows(text: str, name: str, settings: Edges) -> Rows:
    if "}" in text:
        text = _NETWORKX_DATA.sub(lambda data: data[1] + (data[2] or "1"), text)
    return Rows([text], name, lambda cells: bool(_named_ends(cells)), settings.table_format, has_keys=True)


def read_adjacency(text: str, name: str, settings: Edges) -> list[list[str]]:
    """Each node and then its neighbours. Between numbers, any marks of a list may stand."""

    def is_header(cells: list[str]) -> bool:
        return bool(_NEIGHBORS.fullmatch("".join(cells[1:2])))

    given = settings.table_format
    if _NETWORKX_PREAMBLE.match(text) and given.skip_rows is None:
        given = replace(given, header=bool(given.header), skip_rows=3)
    rows = [cells for _, cells in Rows([text], name, is_header, given, min_width=1, has_keys=True)]
    rows = [
        re.findall(r"\d+", line)
        if _NUMBERED_ROW.fullmatch(line := " ".join(row))
        else [c.rstrip(",:") for c in row if c]
        for row in rows
    ]
    linked = [row for row in rows if len(row) > 1]
    has_lists = all(len(row) == 2 for row in linked) and any(
        "," in row[1] or "['" in row[1] for row in linked
    )
    if has_lists or (linked and all(": " in row[0] for row in linked)):
        raise EmbedzooError(
            f"{name} has several names in one cell. Put the same separator between all names."
        )
    return rows


def edge_columns(table: Table, settings: Edges) -> tuple[list[int], np.ndarray]:
    """The indices of the two columns of nodes, and the weights."""
    header, width = table.header or [], table.cells.shape[1]
    if width < 2 or table.cells.empty:
        raise EmbedzooError(f"{table.name} needs two nodes on each line, and then a weight if there is one.")
    first = int(len(header) > 2 and header[0] in ("", "Unnamed: 0"))  # past the index of pandas or R
    named = (
        [table.find_column(column) for column in settings.nodes.split(",")]
        if settings.nodes
        else _named_ends(header)
    )
    ends = named or [first, first + 1]
    if header and header[ends[1]].casefold() == "weight":
        raise EmbedzooError(f"{table.name} needs two columns of nodes before its weights; it has {header}.")
    is_blank = (table.cells.isna() | (table.cells == "")).to_numpy(bool)
    if not named:
        _refuse_other_layouts(table, first, is_blank, settings)
    for row in np.flatnonzero(is_blank[:, ends[0]] | is_blank[:, ends[1]])[:1]:
        raise table.error(
            row, "an edge needs two nodes" + ". An adjacency list needs adjacency=True" * (not header)
        )
    return ends, _weights(table, [index for index in range(first, width) if index not in ends], settings)


def _named_ends(names: list[str]) -> list[int] | None:
    ends = [[index for index, name in enumerate(names) if end.fullmatch(name)] for end in (_SOURCE, _TARGET)]
    return [ends[0][0], ends[1][0]] if all(ends) else None


def _refuse_other_layouts(table: Table, first: int, is_blank: np.ndarray, settings: Edges) -> None:
    """Adjacency lists and triples, which would otherwise give a graph, but not the user's."""
    columns = [table.cells[index] for index in range(first, table.cells.shape[1])]
    is_chosen = settings.weight not in (None, "none")
    if settings.adjacency is None and not is_chosen:
        blanks = is_blank.sum(axis=1) if len(columns) > 2 and not table.header else np.zeros(1)
        uneven = np.flatnonzero(blanks != blanks[0])
        has_lists = any(_NUMBER_LIST.fullmatch(str(cell)) for column in columns[:2] for cell in column[:50])
        # Where every node has as many neighbours, each heads one row and the other cells are nodes too.
        is_regular = len(columns) > 2 and len(table.cells) > 3 and columns[0].is_unique
        is_regular = is_regular and all(
            c.isin(columns[0]).all() and 3 * c.nunique() > len(c) for c in columns[1:]
        )
        if len(uneven) or has_lists or is_regular:
            raise table.error(
                uneven[0] if len(uneven) else 0,
                "this looks like an adjacency list, with a node and all its neighbours on each line. If "
                "it is, pass adjacency=True (--adjacency). If each line is one edge, pass adjacency=False",
            )
    if len(columns) == 3 and not is_chosen and not (table.header and _WEIGHT.fullmatch(table.header[-1])):
        heads, middles, lasts = (set(column.unique()) for column in columns)
        is_text = not _has_numbers(columns[2])
        joins_ends = len(lasts) > len(middles) and len(heads & lasts) > len(heads & middles)
        if joins_ends or (is_text and (len(lasts) > len(middles) or not (table.header or settings.weight))):
            raise EmbedzooError(
                f"{table.name} may hold knowledge-graph triples. Name the two columns of nodes, such as "
                "nodes='1,3' (--nodes 1,3) for head, relation and tail, and pass weight='none' or its column."
            )


def _has_numbers(column: pd.Series) -> bool:
    return any(number_in(cell) is not None or isinstance(cell, bool) for cell in column.head(50))


def _weights(table: Table, others: list[int], settings: Edges) -> np.ndarray:
    header, column = table.header, settings.weight
    named = [index for index in others if header and _WEIGHT.fullmatch(header[index])]
    numeric = [index for index in others if _has_numbers(table.cells[index])]
    indices = (
        (named or numeric) if column is None else [] if column == "none" else [table.find_column(column)]
    )
    if column is None and (len(indices) > 1 or (indices and not named and (header or settings.nodes))):
        listed = ", ".join(repr(header[index]) if header else str(index + 1) for index in indices[:10])
        raise EmbedzooError(
            f"{table.name} has more columns: {listed}. Name the weights, or none, with weight= (--weight)."
        )
    if not indices:
        return np.ones(len(table.cells))
    weights = table.parse_columns(indices)[:, 0]
    if weights.min() < 0:
        raise table.error(int(weights.argmin()), f"a weight cannot be negative, as {weights.min():g} is")
    low, high = np.quantile(weights, [0.02, 1])
    if column is None and not named and any(start <= low and high <= end for start, end in _TIMES):
        raise EmbedzooError(
            f"The third column of {table.name} looks like times ({weights[0]:.0f}), not weights. "
            "Pass weight='none' (--weight none) to leave it out, or weight='3' to use it."
        )
    return weights
