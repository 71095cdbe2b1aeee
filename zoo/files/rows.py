"""The one reader of tables: the rows of a delimited text or of JSON Lines, however large."""

import csv
import io
import json
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import batched, chain, zip_longest
from typing import TYPE_CHECKING, Any

from embedzoo.base.errors import EmbedzooError
from embedzoo.files.cells import counts_up, number_in
from embedzoo.files.format_detection import INDEX_NAMES, SAMPLE_LINES, Schema, detect_format
from embedzoo.files.pieces import LONGEST, peek, recut, whole_lines
from embedzoo.files.table_format import WHITESPACE, TableFormat

if TYPE_CHECKING:
    from pandas import DataFrame

Row = tuple[int, list[str]]  # a line number and the cells
UNSPECIFIED = TableFormat()
_FRAME_ROWS = 1 << 14
_AS_STRINGS: dict[str, Any] = {"dtype": object, "na_filter": False, "skipinitialspace": True}


class Rows:
    """Iterates once over a table's rows, without comments, empty rows and trailing empty cells.

    `given` holds the parts of the format that the user specified. `is_header` and `schema` are the fields of
    `Schema`. `names` holds the cells of the header, or else of the first row.
    """

    def __init__(
        self,
        pieces: Iterable[str],
        name: str,
        is_header: Callable[[list[str]], bool] = lambda cells: False,
        given: TableFormat = UNSPECIFIED,
        **schema: Any,
    ) -> None:
        csv.field_size_limit(max(csv.field_size_limit(), LONGEST))  # a cell may hold a book
        self.name, self.schema = name, Schema(is_header, **schema)
        start, self._pieces = peek(recut((piece.replace("\ufeff", "") for piece in pieces), name=name), name)
        self.format = layout = detect_format(next(self._pieces), name, given, self.schema)
        *above, rest = start.split("\n", layout.skip_rows or 0)
        top = rest.split("\n", SAMPLE_LINES)[:SAMPLE_LINES]
        self.names, *self.sample = (layout.split_line(line)[layout.skip_columns :] for line in top)
        self.sample = [cells for cells in self.sample if any(cells)]
        self.has_index = bool(layout.header) and len(self.names) > 1 and self.names[0] in INDEX_NAMES
        self._line_number = len(above) + 1 + bool(layout.header)
        self._pieces = chain([rest.partition("\n")[2] if layout.header else rest], self._pieces)
        for number, line in enumerate([] if given.skip_rows or layout.header else above, 1):
            if line and layout.is_comment(line):
                self._is_comment(number, line, any_text=False)

    def allow_row_names(self) -> None:
        """R's `write.table` leaves its first column, of words or of row numbers, out of the header."""
        heads = [cells[0] for cells in self.sample]
        are_names = None in map(number_in, heads) or counts_up(heads, 1)
        if self.format.header and self.format.column_count == len(self.names) + 1 and are_names:
            self.names = ["", *self.names]

    def __iter__(self) -> Iterator[Row]:
        return self._parse_rows(self._pieces, self._line_number)

    def read_frames(self) -> Iterator["DataFrame"]:
        """Yield the rows as frames of strings, indexed by line number. A short row ends in "".

        pandas parses each block whose lines are all complete rows; `_parse_rows` parses the others.
        """
        import pandas as pd

        separator, width, number = self.format.separator or WHITESPACE, len(self.names), self._line_number
        delimiter = separator if len(separator.encode()) == 1 else "\x1e"
        word = rf'[^\s\0\ud800-\udfff"{re.escape(delimiter)}]++'
        words = word if delimiter == WHITESPACE else f"{word}(?: {word})*+"
        cell = rf'(?:{words}|"(?!\s)[^"\n\0\ud800-\udfff]++(?<!\s)")' if delimiter == separator else words
        comment = re.escape(self.format.comment) if self.format.comment else '"?[#%]|sep='
        optional = "" if delimiter == WHITESPACE or self.has_index else "?+"  # an index alone is an empty row
        row = rf"(?!{comment}){cell}(?:{re.escape(delimiter)} *+(?:{cell}){optional}){{{width - 1}}}\n"
        for block in filter(None, self._pieces):
            text = block.replace(separator, delimiter).replace(" \n", "\n").removesuffix("\n") + "\n"
            if is_regular := width > 1 and bool(re.fullmatch(f"(?:{row})*+", text)):
                frame = pd.read_csv(io.BytesIO(text.encode()), sep=delimiter, header=None, **_AS_STRINGS)
                is_regular = not (self.format.header and self.names[0] in frame[0].to_numpy())
            if is_regular:
                yield frame.set_axis(range(number, number + len(frame)))
            else:  # a quoted cell may continue in the next block
                rows = self._parse_rows(chain([block], self._pieces) if '"' in block else [block], number)
                for numbers, cells in (zip(*batch, strict=True) for batch in batched(rows, _FRAME_ROWS)):
                    if max(map(len, cells)) > 10 * max(width, self.format.column_count):
                        raise EmbedzooError(
                            f"{self.name} is ragged. For adjacency lists, pass adjacency=True."
                        )
                    columns = dict(enumerate(zip_longest(*cells, fillvalue="")))
                    yield pd.DataFrame(columns, list(numbers), dtype=object)
            number += block.count("\n")

    def _parse_rows(self, pieces: Iterable[str], first_number: int) -> Iterator[Row]:
        layout, margin, any_text = self.format, self.format.skip_columns, self.schema.any_text
        max_width = len(self.names) if layout.header else LONGEST
        # Concatenated files repeat their header, unless it consists of numbers or of values of the table.
        values = {cell for cells in self.sample if cells != self.names for cell in cells}
        is_distinct = any(name not in values and number_in(name) is None for name in self.names)
        header = self.names if layout.header and is_distinct else None
        # Without a header, an unquoted separator would silently truncate a text.
        has_text_columns = any_text and self.schema.min_width > 1 and not layout.header
        is_numbered = self.has_index and not any_text  # pandas numbers an empty row too
        prefixes = layout.comment or tuple('#%"s')  # spares most lines a call
        lines = enumerate(whole_lines(pieces, self.name), first_number)
        for number, line in lines:
            if (
                line.startswith(prefixes)
                and layout.is_comment(line)
                and self._is_comment(number, line, any_text)
            ):
                continue
            records = self._parse_quoted(number, line, lines) if '"' in line else [layout.split_line(line)]
            for cells in records:
                if margin and not any(cells[:margin]):
                    del cells[:margin]
                if cells == header:
                    continue
                if number == self._line_number and has_text_columns:
                    max_width = max(len(cells), layout.column_count)
                while cells and not cells[-1]:
                    cells.pop()
                if len(cells) > max_width:
                    raise self._build_error(number, f"{len(cells)} cells under {max_width} columns")
                if len(cells) > 1 or (cells and not (is_numbered and cells[0].isdecimal())):
                    yield number, cells

    def _is_comment(self, number: int, line: str, any_text: bool) -> bool:
        """Return whether a line with a comment's prefix is one. The default prefixes may also start a row."""
        cells = self.format.split_line(line)
        if self.format.comment is not None or len(cells) != len(self.names) + self.format.skip_columns:
            return not (any_text and self.format.comment is None and line.count('"') % 2)
        has_words, has_last_word = (
            any(number_in(row[n]) is None for row in self.sample[-9:]) for n in (0, -1)
        )
        # Between spaces, a comment above a numeric last column may have a row's width, but ends in a word.
        is_key = cells[0] in ("#", "%") and (has_last_word or self.format.separator != WHITESPACE)
        if not any_text and has_words and all(cells) and (is_key or number_in(cells[-1]) is not None):
            raise EmbedzooError(
                f"{self.name}, line {number:,} may be a comment or a row. Pass comment={cells[0][0]!r} "
                "(--comment) to skip such lines, or comment='' to read them."
            )
        return not any_text

    def _parse_quoted(self, number: int, line: str, rest: Iterator[tuple[int, str]]) -> list[list[str]]:
        """Parse the row that starts with `line` and continues while a quote is open.

        Most programs write tab-separated cells unquoted, with quotes that may never close. So there an open
        quote includes the next line only if the two are not each a complete row.
        """
        layout, consumed = self.format, [line]
        is_bare = layout.separator in ("\t", WHITESPACE)
        width = layout.skip_columns + (len(self.names) if layout.header else layout.column_count)

        def iter_lines() -> Iterator[str]:
            yield line
            tab_count = line.count("\t")
            for _, following in () if layout.separator == WHITESPACE else rest:
                consumed.append(following)
                if is_bare and min(tab_count, following.count("\t")) >= width - 1:
                    return
                tab_count += following.count("\t")
                yield following
            consumed.append("")

        try:
            return [list(map(str.strip, layout.parse_record(iter_lines())))]
        except csv.Error as error:
            if len(consumed) > 1 and not is_bare:
                raise self._build_error(number, f"a quote opens, and then: {error}") from error
            return list(map(layout.split_line, consumed))

    def _build_error(self, number: int, problem: str) -> EmbedzooError:
        return EmbedzooError(
            f"{self.name}, line {number:,}: {problem}. Each column needs a name, and a cell that holds the "
            "separator must be put in double quotes, with its own quotes doubled. If the separator is not "
            f"{self.format.separator!r}, pass separator= (--separator)."
        )


def json_records(pieces: Iterable[str], name: str) -> Iterator[tuple[int, dict[str, Any]]]:
    """Each object of JSON Lines, with its line number."""
    for number, line in enumerate(whole_lines(pieces, name), 1):
        if line.isspace():
            continue
        try:
            record = json.loads(line.removeprefix("\ufeff"), strict=False)
        except (ValueError, RecursionError):
            record = None
        if not isinstance(record, dict):
            raise EmbedzooError(
                f"{name}, line {number:,}: expected JSON Lines, with one whole object on each line. For an "
                "array of records, pass pandas.read_json(path), or convert it with: jq -c '.[]'"
            )
        yield number, record


def matches(names: Iterable[object], column: str) -> list[int]:
    """The indices of a column's name: as the user spelt it, or else in any case."""
    exact = [index for index, name in enumerate(names) if name == column]
    folded = column.strip().casefold()
    return exact or [index for index, name in enumerate(names) if str(name).strip().casefold() == folded]


def find_column(names: Sequence[object], column: str, table: str, advice: str = "") -> int:
    """The index of a column that is given by name, or by its number from 1."""
    indices = matches(names, column)
    if not indices and column.strip().isdecimal() and 1 <= int(column) <= len(names):
        return int(column) - 1
    if len(indices) != 1:
        listed = ", ".join(repr(str(name)[:40]) for name in names[:30]) or "none"
        raise EmbedzooError(
            f"{table} has {'more than one' if indices else 'no'} column called {column.strip()!r}. "
            f"Its columns are: {listed}.{advice}"
        )
    return indices[0]
