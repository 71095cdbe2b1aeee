"""`detect_format`: the only place where a table's separator, titles and header are inferred."""

import re
from collections.abc import Callable, Iterable
from dataclasses import replace
from itertools import chain, islice, pairwise
from statistics import mode
from typing import NamedTuple

from embedzoo.base.errors import EmbedzooError
from embedzoo.files.cells import MISSING, counts_up, mostly_numbers, number_in
from embedzoo.files.table_format import WHITESPACE, TableFormat

INDEX_NAMES = ("", "Unnamed: 0", "#")  # of the index column, as pandas and R write it
SAMPLE_LINES, _MAX_TITLE_LINES = 200, 30
_SEPARATORS = ("\t", "\x01", "::", ";", ",", "|")  # by priority; Hive writes U+0001
_YEARS = frozenset(range(1800, 2101))
_SINGLE_COLUMN = "\x1f"  # occurs in no text
# Quoted cells, and the decimal commas of a line that white space divides.
_NO_SEPARATORS = re.compile(r'"[^"\t]*"|(?<= )-?\d+,\d+(?= |$)|^-?\d+,\d+(?= )')


class Schema(NamedTuple):
    """What a reader expects of its table."""

    is_header: Callable[[list[str]], bool] = lambda cells: False  # whether a row names the required columns
    min_width: int = 2  # cells in a row; above 2, all rows have the same width
    any_text: bool = False  # a cell may hold any text, even a comment's prefix
    has_keys: bool = False  # cells are keys that recur, like nodes, and the first row may consist of names
    needs_names: bool = False  # no header but one that `is_header` accepts is of use
    default_separator: str = WHITESPACE


def detect_format(text: str, name: str, given: TableFormat, schema: Schema) -> TableFormat:
    """Complete `given` from `text`, the start of a table. Raises if two formats are plausible."""
    all_lines = islice(enumerate(re.finditer(r".*\n|.+", text)), given.skip_rows, None)
    lines = ((index, match[0]) for index, match in all_lines if not given.is_comment(match[0]))
    sample = list(islice((line for line in lines if not line[1].isspace()), SAMPLE_LINES))
    if not given.separator:
        texts = [line for _, line in sample if line.strip(' \t\n,;|"') and not line.startswith(":")]
        given = replace(given, separator=_detect_separator(texts, name, given, schema))
    rows = {index: cells for index, line in sample if any(cells := given.split_line(line))}
    wide = [cells for cells in rows.values() if _count_filled(cells) > 1]
    margin = min((list(map(bool, cells)).index(True) for cells in wide), default=0)
    rows = {index: cells if any(cells[:margin]) else cells[margin:] for index, cells in rows.items()}
    if not rows:
        return replace(given, header=False, skip_rows=given.skip_rows or 0)
    structure = _Structure(rows, name, schema)
    start, has_header = structure.find_first_row(given, (given.split_line(line) for _, line in lines))
    return replace(
        given, header=has_header, skip_rows=start, skip_columns=margin, column_count=structure.width
    )


def _detect_separator(lines: list[str], name: str, given: TableFormat, schema: Schema) -> str:
    """Return the separator that reveals the header, or else the one that divides most lines."""
    unquoted = [_NO_SEPARATORS.sub("", line.strip(" \n")) for line in lines]
    min_count = max(schema.min_width - 1, 1)
    body = unquoted[len(unquoted) // 2 :]  # has no titles
    found = [
        s for s in _SEPARATORS if 2 * sum(line.count(s) >= min_count for line in unquoted) >= len(unquoted)
    ]
    found.sort(key=lambda s: -sum(s == "\t" or s in line for line in body))
    for separators in [] if given.header is False else [_SEPARATORS, () if found else (WHITESPACE,)]:
        top = enumerate(lines[:_MAX_TITLE_LINES])
        readings = ((index, s, TableFormat(s).split_line(line)) for index, line in top for s in separators)
        if headers := [(index, s, len(cells)) for index, s, cells in readings if schema.is_header(cells)]:
            # A title may equal a column's name, with the header on the next line.
            _, separator, width = max((h for h in headers if h[0] <= headers[0][0] + 1), key=lambda h: h[2])
            return separator if width > 1 else _SINGLE_COLUMN
    if not found or not lines:
        return schema.default_separator
    unquoted = [line if found[0] == "," else re.sub(r"(?<=\d),(?=\d)", "", line) for line in unquoted]
    for other in () if found[0] == "\t" else found[1:] + [WHITESPACE] * (found[0] == "::"):
        if all(other in line for line in unquoted) and len({line.count(other) for line in unquoted}) == 1:
            raise EmbedzooError(
                f"{name}: both {found[0]!r} and {other!r} divide every line. Pass separator= (--separator)."
            )
    return found[0]


class _Structure:
    """The first rows of a table by line index, classified by the types of the columns below them."""

    def __init__(self, rows: dict[int, list[str]], name: str, schema: Schema) -> None:
        self.rows, self.name, self.schema = rows, name, schema
        body = [cells for cells in rows.values() if _count_filled(cells) > 1] or list(rows.values())
        self.width = mode(map(len, reversed(body)))
        self.body = [dict(enumerate(cells)) for cells in body[len(body) // 2 :][:_MAX_TITLE_LINES]]
        self.numeric = [n for n in range(self.width) if mostly_numbers(row.get(n) for row in self.body)]

    def find_first_row(self, given: TableFormat, later_rows: Iterable[list[str]]) -> tuple[int, bool]:
        """Return the line index of the header or the first data row, and whether it is the header."""
        schema, indices = self.schema, list(self.rows)[: _MAX_TITLE_LINES if given.skip_rows is None else 1]
        if given.header is not False and (named := self._find_named_header(indices, given)) is not None:
            return named, True
        indices = [index for index in indices if not self._is_title(index)] or indices[:1]
        first, cells = indices[0], self.rows[indices[0]]
        if given.header is False or schema.needs_names:
            return first, False
        start = next((n for n, index in enumerate(indices) if not self._is_text_above_numbers(index)), 0)
        if start or given.header:
            header = indices[max(start - 1, 0)]
            # Unlike a coordinate or a rating, an id may be a word in a column of numbers.
            may_be_id = (schema.has_keys or schema.any_text) and not given.header
            if may_be_id and (self._find_rows_like(header) or self._recurs(header)):
                raise self._build_error(first)
            return header, True
        has_index_name = cells[0] in INDEX_NAMES and (0 in self.numeric or not (schema.has_keys or cells[0]))
        if has_index_name and len(cells) > 1:
            if counts_up([cell for cell in cells if number_in(cell) is not None]):
                return first, True
        elif schema.has_keys:
            is_unlike = self._has_names(cells) or (not self.numeric and len(self.rows) > 2)
            if not is_unlike or self._recurs(first, later_rows):
                return first, False
        elif schema.any_text or not (self._has_names(cells) or self._may_number_columns(cells)):
            return first, False
        years = self._parse_numbers(cells)
        is_range = len(years) > 2 and {b - a for a, b in pairwise(years)} in ({1}, {-1})
        if is_range and self._are_years(cells) and number_in(cells[0]) is None:
            return first, True
        raise self._build_error(first)

    def _find_named_header(self, indices: list[int], given: TableFormat) -> int | None:
        """Return the index of the row that names the required columns, unless it may be a data row."""
        matches = [index for index in indices if self.schema.is_header(self.rows[index])]
        if not matches:
            return None
        index = max((n for n in matches if n <= matches[0] + 1), key=lambda n: _count_filled(self.rows[n]))
        cells, above = self.rows[index], self._find_rows_like(index)
        if self.schema.has_keys and self._parse_numbers(cells) and not self._has_names(cells):
            return None
        if above or given.header:
            if len(above) == 1 and not given.header:
                raise self._build_error(index)
            return None if above else index
        if self.schema.has_keys and not self.numeric and self._recurs(index):
            raise self._build_error(index)
        if counts_up(cells) and len(self.numeric) == len(cells) == self.width:
            raise self._build_error(index)
        return index

    def _find_rows_like(self, header_index: int) -> list[int]:
        """Return the rows above a candidate header that could be data. A blank line ends a title."""
        width = _count_filled(self.rows[header_index])
        above = [n for n, cells in self.rows.items() if n < header_index and _count_filled(cells) == width]
        if self.numeric and self.schema.is_header(self.rows[header_index]):
            return [n for n in above if len(self._parse_numbers(self.rows[n])) == len(self.numeric)]
        return [n for n in above if header_index - 1 in self.rows or self._recurs(n)]

    def _is_title(self, index: int) -> bool:
        cells, min_width = self.rows[index], min(self.schema.min_width, self.width)
        has_other_width = _count_filled(cells) < min_width or (min_width > 2 and len(cells) != self.width)
        return has_other_width and not (
            self._is_data(index) or (len(cells) > 1 and self._parse_numbers(cells))
        )

    def _is_text_above_numbers(self, index: int) -> bool:
        cells = self.rows[index]
        return self._has_names(cells) and not self._parse_numbers(cells) and not self._is_data(index)

    def _is_data(self, index: int) -> bool:
        """Return whether a row names a section of questions, or has a key of another row."""
        return self.rows[index][0].startswith(":") or (self.schema.has_keys and self._recurs(index))

    def _may_number_columns(self, cells: list[str]) -> bool:
        numbers = self._parse_numbers(cells)
        has_fractions = any(x % 1 for row in self.body for x in self._parse_numbers(list(row.values())))
        is_range = len(numbers) > 2 and has_fractions and all(b - a == 1 for a, b in pairwise(numbers))
        return is_range or self._are_years(cells) or (len(cells) > 1 and counts_up(cells))

    def _are_years(self, cells: list[str]) -> bool:
        """Return whether `cells` is the only row whose numbers are all years."""
        numbers = ((row, self._parse_numbers(row)) for row in self.rows.values())
        return [row for row, xs in numbers if len(xs) > 1 and all(x in _YEARS for x in xs)] == [cells]

    def _parse_numbers(self, cells: list[str]) -> list[float]:
        """Return the numbers that a row has in the numeric columns."""
        return [x for n in self.numeric if n < len(cells) and (x := number_in(cells[n])) is not None]

    def _has_names(self, cells: list[str]) -> bool:
        """Return whether a row has a word in a numeric column."""
        texts = (cells[n] for n in self.numeric if n < len(cells) and cells[n] not in MISSING)
        return any(number_in(text) is None and any(map(str.isalpha, text)) for text in texts)

    def _recurs(self, index: int, later_rows: Iterable[list[str]] = ()) -> bool:
        """Return whether a cell of a row occurs in another row. The names of columns do not."""
        cells = self.rows[index]
        keys = set(cells) - {""}
        return any(not keys.isdisjoint(row) and row != cells for row in chain(self.rows.values(), later_rows))

    def _build_error(self, index: int) -> EmbedzooError:
        kind = "names" if number_in(self.rows[index][-1]) is None else "numbers"
        return EmbedzooError(
            f"{self.name}, line {index + 1:,}: {self.rows[index]!r:.100} may be a row or column {kind}. Pass "
            "header=True (--header) or header=False (--no-header), and for titles skip_rows= (--skip-rows)."
        )


def _count_filled(cells: list[str]) -> int:
    return sum(map(bool, cells))
