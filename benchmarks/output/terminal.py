"""The board for a terminal of a given width."""

import re
import textwrap
import unicodedata
from collections.abc import Iterator

from embedzoo.benchmarks.output.results import Results
from embedzoo.benchmarks.output.text_tables import TextTable, heading, legend, remarks, tables

_NAME_WIDTHS = {"method": 26, "task": 40}


def terminal_text(board: Results, details: bool, width: int) -> str:
    blocks = [textwrap.fill(heading(board), width)]
    for table in tables(board, details):
        blocks += _panels(table, width)
    blocks.append(textwrap.fill(" ".join(legend(board)), width, break_on_hyphens=False))
    blocks += (textwrap.fill(remark, width, break_on_hyphens=False) for remark in remarks(board))
    return "\n\n".join(filter(None, blocks))


class _Column:
    def __init__(self, header: str, texts: list[str], most: int | None) -> None:
        """A column of names is aligned left and wrapped at `most`; one of figures has no `most`."""
        self.is_name = most is not None
        self.cells = [textwrap.wrap(text, most) or [""] if most else [text] for text in texts]
        needed = max(text_width(line) for cell in self.cells for line in cell)
        # A long header wraps at its spaces and hyphens, and only then within a word.
        longest = max(map(len, re.split("[ -]", header)))
        self.header = textwrap.wrap(header, max(needed, 10, min(longest, 20))) or [""]
        self.width = max(needed, *map(text_width, self.header))

    def padded(self, text: str) -> str:
        gap = " " * (self.width - text_width(text))
        return text + gap if self.is_name else gap + text


def _panels(table: TextTable, width: int) -> Iterator[str]:
    """The table, cut into as many panels as the width demands."""
    columns = []
    for n, header in enumerate(table.header):
        cells = [line[n] for line in table.body]
        has_marks = any(cell.is_top for cell in cells)
        texts = [cell.text + ("*" if cell.is_top else " " * has_marks) for cell in cells]
        most = _NAME_WIDTHS.get(header) if n < table.labels else None
        columns.append(_Column(table.title if n == 0 and most else header, texts, most))
    labels, panel = columns[: table.labels], columns[: table.labels]
    for column in columns[table.labels :]:
        if len(panel) > len(labels) and sum(c.width + 1 for c in panel) + column.width > width:
            yield _drawn(panel, width)
            panel = list(labels)
        panel.append(column)
    yield _drawn(panel, width)


def _drawn(columns: list[_Column], width: int) -> str:
    needed = sum(column.width for column in columns)
    gap = " " * (2 if needed + 2 * (len(columns) - 1) <= width else 1)

    def lines(cells: list[list[str]], at_bottom: bool = False) -> Iterator[str]:
        height = max(map(len, cells))
        filled = [[""] * (height - len(c)) + c if at_bottom else c + [""] * (height - len(c)) for c in cells]
        for texts in zip(*filled, strict=True):
            yield gap.join(column.padded(text) for column, text in zip(columns, texts, strict=True)).rstrip()

    body = (
        line for cells in zip(*(column.cells for column in columns), strict=True) for line in lines([*cells])
    )
    rule = "-" * (needed + len(gap) * (len(columns) - 1))
    return "\n".join([*lines([column.header for column in columns], at_bottom=True), rule, *body])


def text_width(text: str) -> int:
    """Terminal cells: two for a Chinese character and none for a combining mark."""
    return sum(0 if unicodedata.combining(c) else 1 + (unicodedata.east_asian_width(c) in "WF") for c in text)
