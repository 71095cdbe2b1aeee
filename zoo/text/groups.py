"""A long table, with a row for each item of each user or basket, as a document for each group."""

import warnings
from collections.abc import Iterable, Iterator, Sized
from itertools import pairwise
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from embedzoo.base.errors import EmbedzooError
from embedzoo.base.resources import Resources
from embedzoo.files.cells import MISSING, number_in, parse_numbers, plain_names
from embedzoo.files.columns import Batch, to_pandas
from embedzoo.files.table import concatenate
from embedzoo.text.times import rank_times

if TYPE_CHECKING:
    from embedzoo.text.corpus import Reader

_TEXT_CELL_BYTES, _CELL_BYTES = 200, 80  # at the peak, from a text file and from columns that have types
_TOKEN_BYTES = 40  # at the peak, for each repeat of a weighted row


def group_items(batches: Iterable[Batch], reader: "Reader") -> Iterator[list[Any] | None]:
    """Yield None for each row with a missing cell, and then each group's items.

    A batch holds the items, their groups, and the columns for `reader.order` and `reader.weight` if those are
    set. Rows with equal times keep their order.
    """
    if not (buffered := list(_within_budget(batches, reader.resources))):
        return
    if min(map(len, buffered)) < 2:
        raise EmbedzooError("group names a column, so it needs a DataFrame or a file of a table.")
    is_text = any(isinstance(batch[0], tuple | np.ndarray) for batch in buffered)
    columns, has_text_keys = [], []
    for parts in ([_to_series(part) for part in column] for column in zip(*buffered, strict=True)):
        columns.append(concatenate(parts))
        has_text_keys.append(is_text or len({part.dtype.kind for part in parts}) > 1)
    del buffered, parts
    try:
        encoded = [pd.factorize(columns.pop(0)) for _ in has_text_keys]
        is_complete = ~np.logical_or.reduce(
            [_find_missing(c, v, is_text, not n) for n, (c, v) in enumerate(encoded)]
        )
        yield from [None] * int((~is_complete).sum())
        items, groups, *others = (_select_rows(codes, values, is_complete) for codes, values in encoded)
        words = np.array(plain_names(items[1].tolist(), has_text_keys[0]), object)[items[0]]
        group_keys = np.array(plain_names(groups[1].tolist(), has_text_keys[1]), object)
        group_codes = pd.factorize(group_keys)[0][groups[0]]
        ranks = (
            [rank_times(others[0][1], reader.decimal, reader.time_format)[others[0][0]]]
            if reader.order
            else []
        )
        rows = np.lexsort([*ranks, group_codes])
        if reader.weight:
            rows = rows.repeat(_parse_weights(*others[-1], reader)[rows])
    except (TypeError, NotImplementedError) as error:
        raise EmbedzooError(f"Each cell of a long table holds one item, group or time ({error}).") from error
    for start, stop in pairwise([0, *np.bincount(group_codes[rows]).cumsum().tolist()]):
        yield words[rows[start:stop]].tolist()


def _within_budget(batches: Iterable[Batch], resources: Resources | None) -> Iterator[Batch]:
    """The estimate is rough, so it is held only against a budget that the user set."""
    rows = 0
    for batch in batches:
        if resources and resources.memory and isinstance(batch[0], Sized):
            rows += len(batch[0])
            cell_bytes = _TEXT_CELL_BYTES if isinstance(batch[0], tuple | np.ndarray) else _CELL_BYTES
            advice = "write each group's items on a line of a text file"
            resources.check_input(cell_bytes * rows * len(batch), f"Grouping {rows:,} rows or more", advice)
        yield batch


def _find_missing(codes: np.ndarray, values: pd.Index, is_text: bool, are_items: bool) -> np.ndarray:
    """Return a mask of empty cells and, in text, of NA and the like. Among named items, NA is a name."""
    is_marker = values.isin(MISSING) if is_text else np.zeros(len(values), bool)
    if is_marker.any() and not all(not name or number_in(name) is not None for name in values[~is_marker]):
        if are_items:
            is_marker[:] = False
        else:
            warnings.warn(
                f"{np.append(is_marker, False)[codes].sum():,} row(s) with {values[is_marker][0]!r} as "
                "group, time or weight are skipped. If that is a name, pass a DataFrame, read with "
                "keep_default_na=False.",
                stacklevel=2,
            )
    return np.append(is_marker | (values == ""), True)[codes]  # a null has the code -1


def _parse_weights(codes: np.ndarray, values: pd.Index, reader: "Reader") -> np.ndarray:
    """Return how many times each row counts."""

    def build_error(_: int, problem: str) -> EmbedzooError:
        return EmbedzooError(f"In the column for weight= (--weight), {problem}.")

    weights = parse_numbers(values.to_numpy(object), reader.decimal, build_error)
    for weight in weights[weights < 0][:1]:
        raise build_error(0, f"{weight:g} is negative")
    for weight in weights[weights % 1 != 0][:1]:
        raise build_error(0, f"{weight} is not an integer. Scale the column, such as by 2 for half stars")
    repeats = weights[codes]
    (reader.resources or Resources()).check_input(
        _TOKEN_BYTES * repeats.sum(),
        f"A total weight of {repeats.sum():,.0f}",
        "divide the weights by a constant and round them",
    )
    return repeats.astype(np.int64)


def _select_rows(codes: np.ndarray, values: pd.Index, mask: np.ndarray) -> tuple[np.ndarray, pd.Index]:
    """Return a factorized column's rows under `mask`, without the values that only other rows have."""
    if mask.all():
        return codes, values
    codes, used = pd.factorize(codes[mask])
    return codes, values[used]


def _to_series(part: Any) -> pd.Series:
    return pd.Series(part, dtype=object) if isinstance(part, tuple | np.ndarray) else to_pandas(part)
