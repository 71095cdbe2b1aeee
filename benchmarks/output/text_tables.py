"""What a board shows, as tables of text that each form of output draws in its own way."""

from dataclasses import dataclass, field
from typing import Any, NamedTuple

from embedzoo.base.escaping import printable
from embedzoo.benchmarks.output.results import EXTRAS, OVERALL, SIGNIFICANCE, TUNED, Results

_SUMMARIES = {f"{OVERALL}/l2": "L2", "quality": "quality", "held-out": "held-out", TUNED: TUNED}
_TITLES = {"word": "Word tasks", "sentence": "Sentence tasks"}


class Cell(NamedTuple):
    text: str
    value: float | None = None  # what the report sorts by
    is_top: bool = False  # the best, or not significantly behind it
    hint: str = ""


@dataclass
class TextTable:
    title: str
    header: list[str]
    body: list[list[Cell]]
    labels: int  # the leading columns, which are repeated when a wide table is cut up
    methods: list[str] = field(default_factory=list)  # whose each line is, where lines are rows of the board


def heading(board: Results) -> str:
    about = board.about
    seeds = max(row["seeds"] for row in board.rows if not row["is_floor"])
    facts = [
        about.get("tokens") and f"{about['tokens']:,} tokens",
        about.get("edges") and f"{about['edges']:,} edges",
        about["shared_words"] and f"{about['shared_words']:,} {'nodes' if about.get('edges') else 'words'}",
        seeds > 1 and f"{seeds} seeds",
        about.get("counts"),
        about.get("counting_seconds") and f"counted in {about['counting_seconds']:.1f} s",
    ]
    return printable(": ".join(filter(None, [about.get("corpus"), ", ".join(filter(None, facts))])))


def ranking(board: Results) -> TextTable:
    # A baseline of the sentence tasks alone has no place in it.
    tasks = [board.scores[task["task"]] for task in board.tasks if task["level"] == "word"]
    rows = [row for row in board.rows if not row["is_baseline"] or any(row["method"] in t for t in tasks)]
    summaries = [name for name in _SUMMARIES if name in board.scores]
    body = []
    for row in rows:
        overall = board.scores.get(OVERALL, {}).get(row["method"], {})
        p = overall.get("p")
        body.append(
            [
                Cell(str(row["rank"] or "-"), row["rank"]),
                Cell(printable(row["method"])),
                Cell("failed") if row["error"] else score_cell(overall),
                Cell("-" if p is None else f"{p:.3f}", p),
                *(score_cell(board.scores[name].get(row["method"], {}), spread=False) for name in summaries),
                _number(row["seconds"], ",.1f"),
                _number(row["peak_mb"], ",.0f"),
            ]
        )
    header = ["#", "method", OVERALL, "p", *(_SUMMARIES[name] for name in summaries), "sec", "MB"]
    return TextTable("Ranking", header, body, labels=2, methods=[row["method"] for row in rows])


def task_table(board: Results, level: str, details: bool) -> TextTable:
    """A line for each task and a column for each row."""
    tasks = [task for task in board.tasks if task["level"] == level and (details or task["is_main"])]
    scored = {name for task in tasks for name in board.scores[task["task"]]}
    rows = [row for row in board.rows if row["dim"] or row["method"] in scored]
    if level == "word" and not details:  # there, chance is the floor
        rows = [row for row in rows if not row["is_floor"]]
    body = []
    for task in tasks:
        scores = board.scores[task["task"]]
        # Rounded down, so that 100% means every question.
        coverage = Cell(
            f"{int(100 * task['coverage'] + 1e-9)}%",
            task["coverage"],
            hint=f"{task['questions']:,} questions",
        )
        chance = _number(None if task["chance"] is None else 100 * task["chance"], ".0f")
        name = Cell(printable(task["task"]), hint=task["measure"])
        cells = [score_cell(scores.get(row["method"], {}), spread=not row["is_floor"]) for row in rows]
        cells = cells if scores else [Cell("not scored")] * len(rows)
        body.append([name, coverage, chance, *cells])
    header = ["task", "cover", "chance", *(printable(row["method"]) for row in rows)]
    return TextTable(_TITLES[level], header, body, labels=3)


def tables(board: Results, details: bool) -> list[TextTable]:
    by_task = [table for level in _TITLES if (table := task_table(board, level, details)).body]
    return [ranking(board), *by_task] if OVERALL in board.scores or not by_task else by_task


def legend(board: Results) -> list[str]:
    lines = ["Scores are × 100, ± half the 95% interval."]
    if len(board.rows) > 1:
        lines.append(
            f"* marks the best and rows not significantly behind it (p >= {SIGNIFICANCE}), "
            "where a task tells any rows apart."
        )
    if OVERALL in board.scores:
        lines.append("Overall is the mean of the word tasks under cosine.")
    if "quality" in board.scores:
        lines.append(
            "Quality is the mean of google, ws353, simlex, men and rareword, "
            "on which embedzoo's defaults were tuned."
        )
    if "held-out" in board.scores:
        lines.append("Held-out is the mean of the other word tasks.")
    if board.sweeps:
        lines.append("A sweep's setting is chosen on half of the questions; tuned scores the other half.")
    return lines


def remarks(board: Results) -> list[str]:
    failures = [f"{row['method']} failed: {row['error']}" for row in board.rows if row["error"]]
    return [printable(text) for text in failures + board.notes + _choices(board) + _extras(board)]


def _choices(board: Results) -> list[str]:
    lines = []
    for sweep in board.sweeps:
        score = score_cell(board.scores[TUNED][sweep["row"]]).text
        line = f"Chosen: {sweep['row']}, which scores {score} on the other half."
        if rising := " and ".join(f"{name}={sweep['values'][name]}" for name in sweep["rising"]):
            line += f" It lies at the edge of the grid, where the score still rises: try beyond {rising}."
        elif sweep["edges"]:
            line += " It lies at the edge of the grid, but is not significantly ahead of the next setting."
        lines.append(line)
    return lines


def _extras(board: Results) -> list[str]:
    groups: dict[str, list[str]] = {}
    for row in board.rows:
        groups.setdefault(" and ".join(name for name in EXTRAS if row[name]), []).append(row["method"])
    said = [f"With {extras}: {', '.join(rows)}." for extras, rows in groups.items() if extras]
    return [" ".join(said)] if said else []


def score_cell(score: dict[str, Any], spread: bool = True) -> Cell:
    if not score:
        return Cell("-")
    text, hint = f"{100 * score['score']:z.1f}", ""
    if score["low"] is not None:
        half = 50 * (score["high"] - score["low"])
        text += f"±{half:.{1 if half < 9.95 else 0}f}" if spread else ""
        hint = f"95% interval {100 * score['low']:z.1f} to {100 * score['high']:z.1f}"
    if score["p"] is not None:
        hint += f"; p = {score['p']:.3f} against the leader"
    return Cell(text, score["score"], score["is_top"], hint)


def _number(value: float | None, style: str) -> Cell:
    return Cell("-" if value is None else format(value, style), value)
