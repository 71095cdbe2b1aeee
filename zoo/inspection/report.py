"""The result of `inspect`, as data and as text."""

import textwrap
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from embedzoo.base.escaping import printable
from embedzoo.inspection.fit import Fit
from embedzoo.inspection.neighbors import Statistics
from embedzoo.inspection.ratings import Correlation

_SHARES = ("resting_on_rare_words", "near_duplicates")
_GUIDE = (
    "Euclidean data has centrality 1 to 3 and reciprocity above 0.5; hierarchies have centrality above 10."
)


@dataclass
class Inspection:
    fingerprint: dict[str, Any]
    preprocessing: dict[str, Any]
    notes: str | None
    neighbors: dict[str, Statistics] = field(default_factory=dict)  # from "counts" and from "vectors"
    men: Correlation | None = None
    fits: dict[int | None, Fit] = field(default_factory=dict)  # by window; None where the counts have none
    remarks: list[str] = field(default_factory=list)

    def to_dict(self) -> dict[str, Any]:
        """Plain data, ready for JSON."""
        return vars(self) | {
            "neighbors": {source: found._asdict() for source, found in self.neighbors.items()},
            "men": self.men and self.men._asdict(),
            "fits": [{"window": window, **fit._asdict()} for window, fit in self.fits.items()],
        }

    def __repr__(self) -> str:
        sections = {
            "Fingerprint": _listed(self.fingerprint | {"notes": self.notes}),
            "Preprocessing": _listed(self.preprocessing),
            "Nearest neighbours": self._neighbor_lines(),
            "PMI against the MEN ratings": self._men_lines(),
            "Fit of -log count to squared distance, after per-word terms": (
                f"{f'window {window}' if window else 'these counts'}: explains {fit.explained:.2f} of the "
                f"variance, with slope {fit.slope:.3g}, over {fit.pairs:,} pairs"
                for window, fit in self.fits.items()
            ),
            "Remarks": iter(self.remarks),
        }
        bodies = {title: "\n".join(map(_wrapped, lines)) for title, lines in sections.items()}
        return "\n\n".join(f"{title}\n{body}" for title, body in bodies.items() if body)

    def _neighbor_lines(self) -> Iterator[str]:
        for source, found in self.neighbors.items():
            yield (
                f"from the {source} of {found.words:,} words: centrality {found.centrality:.2f}, reciprocity "
                f"{found.reciprocity:.2f}, {found.reading}"
            )
        if self.neighbors:
            yield _GUIDE

    def _men_lines(self) -> Iterator[str]:
        if self.men:
            score = "not scored" if self.men.pearson is None else f"Pearson {self.men.pearson:.2f}"
            yield f"{score}, on the {self.men.pairs:,} of {self.men.of:,} pairs that occur together"


def _listed(facts: dict[str, Any]) -> Iterator[str]:
    for name, value in facts.items():
        if value is not None:
            yield f"{name.replace('_', ' ')}: {_shown(name, value)}"


def _shown(name: str, value: Any) -> str:
    if name in _SHARES:
        return f"{value:.1%} of items"
    if name == "dominant":
        return ", ".join(f"{word} {share:.1%}" for word, share in value)
    if isinstance(value, float):
        return f"{value:.3g}"
    if isinstance(value, dict):
        return ", ".join(f"{key} {each:,}" for key, each in value.items())
    if isinstance(value, list | tuple):
        return (
            ", ".join(map(str, value[:20])) + f" and {len(value) - 20:,} more" * (len(value) > 20) or "none"
        )
    return (
        ("no", "yes")[value]
        if isinstance(value, bool)
        else f"{value:,}"
        if isinstance(value, int)
        else str(value)
    )


def _wrapped(line: str) -> str:
    return textwrap.fill(printable(line), 100, initial_indent="  ", subsequent_indent="    ")
