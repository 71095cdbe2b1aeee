"""The format of a delimited text, as the user's options give it. Light to import, for the CLI's help."""

import csv
import re
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from embedzoo.base.errors import EmbedzooError
from embedzoo.base.options import Configurable, option
from embedzoo.files.pieces import check_encoding

WHITESPACE = " "  # as a separator, any run of white space
_DEFAULT_COMMENT = re.compile(r'"?[#%]+(?:\s|[,;|"]*$)|sep=.$')


@dataclass(frozen=True)
class TableFormat:
    """The layout of a delimited text. `detect_format` completes the fields that are None."""

    separator: str | None = None
    header: bool | None = None
    decimal: str | None = None  # stays None where the numbers of each column determine it
    comment: str | None = None  # stays None for the default: `#` or `%`, then white space
    skip_rows: int | None = None  # lines above the header, or above the first row
    skip_columns: int = 0  # empty columns to the left of a spreadsheet's table
    column_count: int = 0  # of most rows

    def is_comment(self, line: str) -> bool:
        if self.comment is None:
            return bool(_DEFAULT_COMMENT.match(line))
        return bool(self.comment) and line.startswith(self.comment)

    def split_line(self, line: str) -> list[str]:
        """Return the cells of one line. Quotes that do not enclose a cell belong to its text."""
        if '"' in line:
            with suppress(csv.Error):
                record = line.rstrip() if self.separator == WHITESPACE else line  # no empty last cell
                return list(map(str.strip, self.parse_record([record])))
        return (
            line.split() if self.separator == WHITESPACE else list(map(str.strip, line.split(self.separator)))
        )

    def parse_record(self, lines: Any) -> list[str]:
        """Parse the first CSV record of an iterable of lines."""
        separator = self.separator or WHITESPACE
        if len(separator) == 1:
            return next(csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True))
        cells = TableFormat("\x1e").parse_record(line.replace(separator, "\x1e") for line in lines)
        return [cell.replace("\x1e", separator) for cell in cells]


class TableOptions(Configurable):
    encoding: str = option("utf-8", "text encoding of the files")
    separator: str | None = option(None, r"between a table's cells, such as ';', '::', '\t' or ' '", kind=str)
    header: bool | None = option(None, "whether a table's first row names its columns", kind=bool)
    decimal: str | None = option(None, "a table's decimal mark", kind=str, choices=(".", ","))
    comment: str | None = option(None, "the prefix of a table's comment lines; '' for none", kind=str)
    skip_rows: int | None = option(None, "the number of lines above a table", kind=int, at_least=0)

    def __init__(self, **options: Any) -> None:
        for name in options.keys() & {"column", "columns", "group", "order", "weight"}:
            options[name] = str(options[name]) if type(options[name]) is int else options[name]
        super().__init__(**options)
        check_encoding(self.encoding)
        if self.separator is not None and not re.fullmatch(r'[^"\r\n]+', self.separator):
            raise EmbedzooError(f"separator={self.separator!r} is empty, or contains a quote or a newline.")

    @property
    def table_format(self) -> TableFormat:
        separator = self.separator and self.separator.replace(r"\t", "\t")
        return TableFormat(separator, self.header, self.decimal, self.comment, self.skip_rows)
