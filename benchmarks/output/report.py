"""The board as one HTML page that loads nothing else."""

from importlib.resources import files
from itertools import cycle

from jinja2 import Environment, StrictUndefined

from embedzoo.base.escaping import printable
from embedzoo.benchmarks.output import charts, text_tables
from embedzoo.benchmarks.output.results import Results

_COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#7b4fbf", "#8c564b", "#9a9a00")
_FLOOR_COLOUR = "#8a8f98"


def report(board: Results) -> str:
    source = files(__package__).joinpath("report.html").read_text(encoding="utf-8")
    environment = Environment(
        finalize=_escape_controls,
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    palette = cycle(_COLOURS)
    return environment.from_string(source).render(
        board=board,
        heading=text_tables.heading(board),
        main=_with_tasks(board, text_tables.ranking(board), "word"),
        sentences=_sentence_table(board),
        details=[table for table in text_tables.tables(board, details=True) if table.header[0] == "task"],
        legend=" ".join(text_tables.legend(board)).replace("* marks", "Bold marks"),
        remarks=text_tables.remarks(board),
        colours={row["method"]: _FLOOR_COLOUR if row["is_floor"] else next(palette) for row in board.rows},
        timing=charts.score_against_time(board),
        profiles=charts.relation_profiles(board),
        curves=charts.loss_curves(board),
    )


def _escape_controls(value: object) -> object:
    """Apply `printable` to each string in the template. A macro's output is `Markup`, and keeps its lines."""
    return printable(value) if type(value) is str else value


def _sentence_table(board: Results) -> text_tables.TextTable | None:
    tasks = [board.scores[task["task"]] for task in board.tasks if task["level"] == "sentence"]
    names = [row["method"] for row in board.rows if any(row["method"] in scores for scores in tasks)]
    body = [[text_tables.Cell(printable(name))] for name in names]
    table = text_tables.TextTable("Sentence tasks", ["method"], body, labels=1, methods=names)
    return _with_tasks(board, table, "sentence") if names else None


def _with_tasks(board: Results, table: text_tables.TextTable, level: str) -> text_tables.TextTable:
    """Adds a column for each main task: a page is wide enough, and rows can then be sorted."""
    tasks = [task["task"] for task in board.tasks if task["is_main"] and task["level"] == level]
    table.header += tasks
    for cells, name in zip(table.body, table.methods, strict=True):
        cells += (text_tables.score_cell(board.scores[task].get(name, {}), spread=False) for task in tasks)
    return table
