"""Positions for the report's three charts. The template draws them as SVG."""

import math
from dataclasses import dataclass
from typing import Any

from embedzoo.base.label_layout import place_labels
from embedzoo.benchmarks.output.results import OVERALL, Results
from embedzoo.benchmarks.output.terminal import text_width

# Charts are 360 wide, so that a phone shows their text at its own size.
_LETTER_WIDTH, _LABEL_HEIGHT, _LONGEST_LABEL = 6.4, 13, 32


@dataclass
class Axis:
    """A linear scale from round numbers that enclose `values` to the pixels from `start` to `end`."""

    values: list[float]
    start: float
    end: float

    def __post_init__(self) -> None:
        low, high = (float(f"{value:.6g}") for value in (min(self.values), max(self.values)))
        rough = ((high - low) or abs(high) or 1) / 6
        power = 10.0 ** math.floor(math.log10(rough))
        step = next(power * factor for factor in (1, 2, 5, 10) if power * factor >= rough)
        first = math.floor(low / step)
        self._ticks = [step * n for n in range(first, max(math.ceil(high / step), first + 1) + 1)]

    def __call__(self, value: float) -> float:
        share = (value - self._ticks[0]) / (self._ticks[-1] - self._ticks[0])
        return round(self.start + share * (self.end - self.start), 1)

    @property
    def ticks(self) -> list[tuple[float, str]]:
        return [(self(tick), f"{tick:z.6g}") for tick in self._ticks]


class LogAxis(Axis):
    def __post_init__(self) -> None:
        low, high = math.log10(min(self.values)), math.log10(max(self.values))
        self._ticks = [float(power) for power in range(math.floor(low), math.floor(high) + 2)]

    def __call__(self, value: float) -> float:
        return super().__call__(math.log10(value))

    @property
    def ticks(self) -> list[tuple[float, str]]:
        return [(self(10**power), f"{10**power:,g}") for power in self._ticks]


def score_against_time(board: Results) -> dict[str, Any] | None:
    overall = board.scores.get(OVERALL, {})
    timed = {
        row["method"]: row["seconds"] for row in board.rows if row["seconds"] and row["method"] in overall
    }
    if not timed:
        return None
    spans = {
        name: [100 * (overall[name][key] or overall[name]["score"]) for key in ("low", "score", "high")]
        for name in timed
    }
    x = LogAxis(list(timed.values()), 42, 350)
    y = Axis([value for span in spans.values() for value in span], 250, 12)
    at = [(x(seconds), y(spans[name][1])) for name, seconds in timed.items()]
    labels = [
        name if len(name) <= _LONGEST_LABEL else f"{name[:12]}…{name[13 - _LONGEST_LABEL :]}"
        for name in timed
    ]
    sizes = [(_LETTER_WIDTH * text_width(label) + 4, _LABEL_HEIGHT) for label in labels]
    points = [
        {
            "name": name,
            "at": point,
            "low": y(spans[name][0]),
            "high": y(spans[name][2]),
            "label": label,
            "place": place,
        }
        for name, point, label, place in zip(
            timed, at, labels, place_labels(at, sizes, (42, 0), (360, 250)), strict=True
        )
    ]
    return {"x": x, "y": y, "points": points}


def relation_profiles(board: Results) -> list[dict[str, Any]]:
    """For each main task of typed sentence pairs, every row's mean cosine in each relation."""
    profiles = []
    for main in (task["task"] for task in board.tasks if task["is_main"]):
        parts = [t["task"] for t in board.tasks if t.get("of") == main and t["measure"] == "mean cosine"]
        cosines = {part.rpartition("/")[2]: board.scores[part] for part in parts if board.scores[part]}
        if cosines:
            x = Axis([score["score"] for scores in cosines.values() for score in scores.values()], 116, 350)
            step = 238 / len(cosines)
            places = {relation: round(12 + step * (n + 0.5), 1) for n, relation in enumerate(cosines)}
            lines: dict[str, list[tuple[float, float]]] = {}
            for relation, scores in cosines.items():
                for name, score in scores.items():
                    lines.setdefault(name, []).append((x(score["score"]), places[relation]))
            profiles.append({"task": main, "x": x, "relations": places, "lines": lines})
    return profiles


def loss_curves(board: Results) -> list[dict[str, Any]]:
    """One small chart for each row, since losses of different methods are not on one scale."""
    curves = []
    for row in board.rows:
        losses = [loss for loss in row["losses"] if math.isfinite(loss)]
        if len(losses) > 1:
            x, y = Axis([0, len(losses)], 56, 250), Axis(losses, 130, 10)
            points = [(x(epoch), y(loss)) for epoch, loss in enumerate(losses, 1)]
            curves.append({"name": row["method"], "x": x, "y": y, "points": points})
    return curves
