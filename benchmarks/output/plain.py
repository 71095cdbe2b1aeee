"""The board as Markdown and CSV. Users' names stay text in both."""

import csv
import io
import re

from embedzoo.base.escaping import escape_formula
from embedzoo.benchmarks.output.results import COLUMNS, Results
from embedzoo.benchmarks.output.text_tables import Cell, TextTable, heading, legend, remarks, tables

_MARKUP = re.compile(r"[\\`*_\[\]|~$!]|^[-+#](?=[ #])|(?<=\w)[:@](?=\S)|(?<=www)\.")
_ENTITIES = str.maketrans({"&": "&amp;", "<": "&lt;", ">": "&gt;"})


def markdown(board: Results, details: bool) -> str:
    explained = " ".join(legend(board)).replace("* marks", "Bold marks")
    blocks = [_escaped(heading(board)), *map(_markdown_table, tables(board, details)), explained]
    return "\n\n".join(filter(None, [*blocks, *map(_escaped, remarks(board))])) + "\n"


def csv_text(board: Results) -> str:
    out = io.StringIO()
    writer = csv.writer(out)
    writer.writerow(COLUMNS)
    writer.writerows(map(escape_formula, record.values()) for record in board.records())
    return out.getvalue()


def _markdown_table(table: TextTable) -> str:
    header = [
        table.title if name == "task" and n == 0 else _escaped(name) for n, name in enumerate(table.header)
    ]
    rule = [":--" if name in ("method", "task") else "--:" for name in table.header]
    body = [list(map(_markdown_cell, line)) for line in table.body]
    return "\n".join(f"| {' | '.join(cells)} |" for cells in [header, rule, *body])


def _markdown_cell(cell: Cell) -> str:
    text = _escaped(cell.text)
    return f"**{text}**" if cell.is_top else text


def _escaped(text: str) -> str:
    return _MARKUP.sub(r"\\\g<0>", text).translate(_ENTITIES)
