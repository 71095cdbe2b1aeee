"""A scored board, and the forms in which it is shown and saved."""

import json
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Any

from embedzoo.base.atomic import PathLike, check_output, staged
from embedzoo.base.errors import EmbedzooError, unknown_name
from embedzoo.benchmarks.output.plain import csv_text, markdown
from embedzoo.benchmarks.output.results import COLUMNS, NUMBERS, OVERALL, SIGNIFICANCE, Results
from embedzoo.benchmarks.output.terminal import terminal_text

if TYPE_CHECKING:
    import pandas as pd

FORMAT = 2
_WRITERS = {".html": "to_html", ".md": "to_markdown", ".json": "to_json", ".csv": "to_csv", ".txt": "to_text"}


class Leaderboard(Results):
    """Scores to read, show and save."""

    def score(self, task: str = OVERALL, method: str | None = None) -> float:
        """One figure of `method`, by default of the first row; NaN if it was not scored."""
        methods = [row["method"] for row in self.rows]
        if task not in self.scores:
            raise unknown_name("task on this board", task, self.scores)
        if method is not None and method not in methods:
            raise unknown_name("row", method, methods)
        return self.scores[task].get(method or methods[0], {}).get("score", float("nan"))

    def to_frame(self) -> "pd.DataFrame":
        from embedzoo.base.frames import build_frame

        records = self.records()
        kinds = dict.fromkeys(NUMBERS, "float64") | {"questions": "int64", "rank": "Int64"}
        return build_frame({name: [record.get(name) for record in records] for name in COLUMNS}).astype(kinds)

    def to_json(self) -> str:
        return (
            json.dumps({"kind": "leaderboard", "format": FORMAT, **asdict(self)}, indent=1, default=repr)
            + "\n"
        )

    def to_csv(self) -> str:
        return csv_text(self)

    def to_markdown(self, details: bool = False) -> str:
        return markdown(self, details)

    def to_text(self, details: bool = False, width: int = 80) -> str:
        """With `details`, every variant and part is shown too."""
        return terminal_text(self, details, width)

    def to_html(self) -> str:
        from embedzoo.benchmarks.output.report import report

        return report(self)

    def __repr__(self) -> str:
        return self.to_text()

    def save(self, path: PathLike, *, overwrite: bool = False) -> None:
        """Write the form that the suffix names: .html, .md, .json, .csv or .txt."""
        path = check_board_output(path, overwrite)
        text = getattr(self, _WRITERS[path.suffix.lower()])()
        with staged(path) as draft:
            draft.write_text(text, encoding="utf-8", errors="backslashreplace", newline="")

    @classmethod
    def load(cls, path: PathLike) -> "Leaderboard":
        """Read a board that was saved as .json."""
        try:
            saved = json.loads(Path(path).expanduser().read_bytes())
            is_newer = saved["format"] > FORMAT
            if saved["format"] == 1:
                _upgrade_from_1(saved)
            if not is_newer:
                return cls(**{name: saved[name] for name in cls.__dataclass_fields__})
        except (ValueError, KeyError, TypeError, AttributeError) as error:
            raise EmbedzooError(f"{path} is not a leaderboard saved as JSON ({error!r}).") from error
        raise EmbedzooError(
            f"{path} is in format {saved['format']}, from a newer embedzoo. Upgrade embedzoo."
        )


def _upgrade_from_1(saved: dict[str, Any]) -> None:
    for row in saved["rows"]:
        row |= {"is_baseline": False, "spelling": None, "sides": None}
    for scores in saved["scores"].values():
        for score in scores.values():
            score["is_top"] = score["leads"] or (score["p"] or 0) >= SIGNIFICANCE
    saved["sweeps"] = []


def check_board_output(path: PathLike, overwrite: bool) -> Path:
    if Path(path).suffix.lower() not in _WRITERS or Path(path).expanduser().is_dir():
        raise EmbedzooError(f"Cannot save a board as {path}: name a file that ends in {', '.join(_WRITERS)}.")
    return check_output(path, overwrite)
