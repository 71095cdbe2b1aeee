"""A board as the plain data that is saved, and that every output draws."""

from dataclasses import dataclass, field
from statistics import stdev
from typing import Any

OVERALL = "overall"
TUNED = "tuned"
EXTRAS = ("spelling", "sides")  # what our defaults add to any method
SIGNIFICANCE = 0.05
NUMBERS = ("score", "low", "high", "coverage", "questions", "chance", "p", "seed_sd", "seconds", "peak_mb")
COLUMNS = ("method", "task", *NUMBERS, "seeds", "rank", "measure", "status")


@dataclass(repr=False)
class Results:
    """`rows` are in rank order. `scores[task][method]` is absent where the row was not scored."""

    about: dict[str, Any]
    rows: list[dict[str, Any]]
    tasks: list[dict[str, Any]]
    scores: dict[str, dict[str, dict[str, Any]]]
    notes: list[str]
    sweeps: list[dict[str, Any]] = field(default_factory=list)  # the setting chosen for each swept method

    def records(self) -> list[dict[str, Any]]:
        """A record with `COLUMNS` for each row and task."""
        records = []
        for row in self.rows:
            for task in self.tasks:
                score = self.scores[task["task"]].get(row["method"], {})
                status = f"failed: {row['error']}" if row["error"] else "scored" if score else "not scored"
                spread = stdev(score["by_seed"]) if len(score.get("by_seed", ())) > 1 else None
                known = row | task | score | {"seed_sd": spread, "status": status}
                records.append({column: known.get(column) for column in COLUMNS})
        return records
