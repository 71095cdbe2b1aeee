"""A table's cells as numbers and as names."""

import math
import re
from collections.abc import Callable, Iterable
from itertools import islice, takewhile
from typing import Any

import numpy as np

_INTEGER = re.compile(r"(0|-?[1-9][0-9]{0,19})(?:[.,]0)?")  # pandas writes 7.0 in a column with a gap
_GROUPED = re.compile(r"[-+\u2212]?[1-9]\d{0,2}(,\d{3})+(\.\d*)?")
_EITHER = re.compile(r"[-+\u2212]?[1-9]\d{0,2}([,.])\d{3}")
_GROUP_MARK = re.compile(r"(?<=\d)(?:[\xa0\u202f'](?=\d{3}\b)|\.(?=\d{3}(?:\.\d{3}){0,9},\d+$))")
_SAMPLE = 50
_AMBIGUOUS_MARK = "its mark may be for thousands or for decimals. Pass decimal= (--decimal)"
# As R, pandas, spreadsheets and databases write a missing value.
MISSING = frozenset(["NA", "N/A", "n/a", "#N/A", "<NA>", "NaN", "nan", "None", "NULL", "null", "\\N"])


def number_in(cell: object) -> float | None:
    """A finite number, with a decimal point or comma, and with marks for thousands where they are clear."""
    text = str(cell)
    is_grouped = _GROUPED.fullmatch(text) and not _EITHER.fullmatch(text)
    try:
        value = float(
            _GROUP_MARK.sub("", text).replace(",", "" if is_grouped else ".").replace("\u2212", "-")
        )
    except ValueError:
        return None
    return value if math.isfinite(value) and "_" not in text else None  # Python reads the id 1_2 as 12


def mostly_numbers(column: Iterable[object]) -> bool:
    """Judged by the first cells that are filled."""
    filled = (cell for cell in column if str(cell) not in ("", "nan", "None", "<NA>"))
    found = [number_in(cell) is not None or isinstance(cell, bool) for cell in islice(filled, _SAMPLE)]
    return 2 * sum(found) >= max(len(found), 1)


def numbers_in(cells: Any) -> np.ndarray:
    """`number_in` for a list or a table, with NaN for what is no number."""
    table = np.asarray(cells, object)
    try:
        return table.astype(np.float64)
    except (TypeError, ValueError, OverflowError):
        return np.array(list(map(number_in, table.flat)), np.float64).reshape(table.shape)


def parse_numbers(
    cells: Any, decimal: str | None, build_error: Callable[[int, str], Exception], location: str = ""
) -> np.ndarray:
    """Return a sequence of cells as finite floats, or raise `build_error(index, problem)` for an invalid one.

    Without `decimal`, 1,200 is ambiguous, unless a cell such as 7,35 shows decimal commas; then 1.200 is.
    """
    values = numbers_in(cells)
    for index in np.flatnonzero(~np.isfinite(values))[:1]:
        raise build_error(index, f"{cells[index]!r:.60}{location} is not a finite number")
    commas = [cell for cell in set(cells) if type(cell) is str and "," in cell]
    group_mark = "," if decimal == "." or (not decimal and all(map(_GROUPED.fullmatch, commas))) else "."
    for index, cell in enumerate(cells if commas or decimal == "," else ()):
        if type(cell) is str and (match := _EITHER.fullmatch(cell)) and match[1] == group_mark:
            if not decimal:
                raise build_error(index, f"{cell}: {_AMBIGUOUS_MARK}")
            values[index] = number_in(cell.replace(group_mark, ""))
    return values


def counts_up(cells: list[str], start: int = 0) -> bool:
    """As pandas numbers columns and rows from 0, and R from 1."""
    return all(cell == str(number) for number, cell in enumerate(cells, start))


def plain_names(names: Iterable[Any], are_text: bool = False) -> list[Any]:
    """Names that can be saved: integers, and text for anything else. A file's are integers if all can be."""
    found = [name if type(name) is str else int(name) if _is_whole(name) else str(name) for name in names]
    integers = list(takewhile(bool, map(_INTEGER.fullmatch, map(str, found)))) if are_text else []
    if len(integers) == len(found):
        return [int(each[1]) for each in integers if each]
    return list(map(str, found)) if are_text else found


def _is_whole(name: Any) -> bool:
    return isinstance(name, int | np.integer) or (isinstance(name, float) and name.is_integer())
