"""Points from an array, a table or a file, with whatever else the table says about them."""

import os
import re
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import takewhile
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from embedzoo.base.errors import EmbedzooError
from embedzoo.base.resources import Resources
from embedzoo.files.cells import mostly_numbers, numbers_in
from embedzoo.files.columns import is_frame, read_frame
from embedzoo.files.rows import Rows
from embedzoo.files.table import Table
from embedzoo.graphs.graph_options import Points

_NOT_A_COORDINATE = re.compile(r"|unnamed: \d+|(.*[ _])?id|index|name|label|class|target|group|cluster", re.I)
_SUMMARY = re.compile(r"(grand )?totals?:?|sum|summe|gesamt|(?P<all>all)|(?P<mean>mean|average)", re.I)
_RANGE = re.compile(r"\s*(\d+)-(\d+)\s*")
_COPIES = 3  # the points, centred or in a tree, and a block of work


@dataclass(frozen=True)
class Cloud:
    points: np.ndarray  # float64, a row a point
    others: dict[str, list[Any]] = field(default_factory=dict)  # the table's other columns, by name or number
    groups: list[Any] | None = None

    @property
    def names(self) -> list[Any] | None:
        """The first of the other columns that tells all the points apart."""
        return next((column for column in self.others.values() if len(set(column)) == len(column)), None)


def as_cloud(source: Any, settings: Points, resources: Resources, group_by: str | None = None) -> Cloud:
    """`group_by` names a column that is no coordinate, whatever it holds."""
    if isinstance(source, str | os.PathLike):
        path = Path(source).expanduser()
        if path.suffix.lower() != ".npy":
            table = Table.read(
                path, settings.encoding, resources, partial(_open_point_rows, settings=settings)
            )
            return _from_table(table, settings, group_by)
        try:
            source = np.load(path, mmap_mode="r", allow_pickle=False)
        except (OSError, ValueError, EOFError) as error:
            raise EmbedzooError(f"{path} cannot be read as a NumPy array of numbers ({error}).") from error
    if is_frame(source):
        return _from_table(Table.from_batches("The table", read_frame(source)), settings, group_by)
    size = 8 * _COPIES * np.prod(getattr(source, "shape", 0), dtype=float)
    resources.check_input(size, "Comparing these points", "take a sample or reduce their dimensions")
    try:
        source = source.detach().cpu().numpy() if hasattr(source, "detach") else source
        points = np.asarray(source.toarray() if sparse.issparse(source) else source, np.float64)
    except (TypeError, ValueError) as error:
        raise EmbedzooError(
            f"Points must be a file or an array of numbers, with a row a point ({error})."
        ) from error
    if points.ndim == 2 and (settings.columns or group_by):
        return _from_table(Table.from_batches("The array", [pd.DataFrame(points)]), settings, group_by)
    return Cloud(_checked(points))


def _checked(points: np.ndarray) -> np.ndarray:
    if points.ndim != 2 or len(points) < 2 or not points.size:
        raise EmbedzooError(f"Points need the shape (2 or more points, coordinates), not {points.shape}.")
    if not (finite := np.isfinite(points).all(axis=1)).all():
        raise EmbedzooError(
            f"Point {finite.argmin()} has a missing or infinite coordinate. Drop it or fill it in."
        )
    if not np.ptp(points, axis=0).any():
        raise EmbedzooError("All the points are the same, so none is nearer than another.")
    return points


def _open_point_rows(text: str, name: str, settings: Points) -> Rows:
    rows = Rows([text], name, given=settings.table_format)
    rows.allow_row_names()
    return rows


def _count_footer_rows(table: Table, coordinates: list[int]) -> int:
    """Count the last rows that are labeled as totals or means, and hold those of every coordinate."""
    last = table.cells.iloc[2:].tail(3).to_numpy()[::-1]
    matches = (next(filter(None, map(_SUMMARY.fullmatch, map(str, row))), None) for row in last)
    if not (labels := [label for label in takewhile(bool, matches) if label][::-1]):
        return 0
    body, footer = np.split(numbers_in(table.cells[coordinates]), [-len(labels)])
    is_summary = np.isclose(
        footer, [body.mean(0) if label["mean"] else body.sum(0) for label in labels], 0.02
    )
    if not is_summary.any():
        return 0
    if not (is_summary | np.isnan(footer)).all() or any(label["all"] for label in labels):
        problem = f"{labels[0][0]!r} may be a point or a total. Pass footer=0 (--footer) to read it"
        raise table.error(-len(labels), f"{problem}, or footer={len(labels)} to skip it")
    return len(labels)


def _from_table(table: Table, settings: Points, group_by: str | None) -> Cloud:
    names = table.header or [f"column {index + 1}" for index in range(table.cells.shape[1])]
    group = None if group_by is None else table.find_column(group_by)
    if settings.columns:
        indices = [index for part in settings.columns.split(",") for index in _find_columns(table, part)]
    else:
        numeric = [n for n in range(len(names)) if mostly_numbers(table.cells[n].iloc[::-1])]
        indices = [n for n in numeric if n != group and not _NOT_A_COORDINATE.fullmatch(names[n])]
    if not indices:
        raise EmbedzooError(f"{table.name} has no column of coordinates.")
    footer = _count_footer_rows(table, indices) if settings.footer is None else settings.footer
    table = replace(table, cells=table.cells.iloc[: max(len(table.cells) - footer, 0)])
    coordinates = set(indices)
    others = {
        name or "index": table.cells[index].tolist()
        for index, name in enumerate(names)
        if index not in coordinates
    }
    return Cloud(
        _checked(table.parse_columns(indices)), others, None if group is None else table.cells[group].tolist()
    )


def _find_columns(table: Table, part: str) -> range:
    span = None if part.strip() in (table.header or ()) else _RANGE.fullmatch(part)
    first, last = map(table.find_column, span.groups() if span else (part, part))
    return range(first, last + 1)
