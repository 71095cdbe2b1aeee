"""`check`: what every method must do, tried on small made-up corpora."""

import sysconfig
import tempfile
import traceback
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import torch

from embedzoo.base.errors import EmbedzooError
from embedzoo.compute.sparse import SparseRows
from embedzoo.counts.cooccurrence import Cooccurrence
from embedzoo.trainers.gradient.cells import Cells
from embedzoo.training.loss_direction import diagnose_loss_direction
from embedzoo.training.objective import Objective
from embedzoo.training.plan import Method, plan
from embedzoo.training.planted import Shape
from embedzoo.vectors.vectors import Vectors

LEAST_FOUND = 0.85
SHAPES = {
    "30 words": Shape(types=30, classes=5, tokens=24_000, length=8),
    "a log that cycles through states": Shape(types=96, classes=16, tokens=100_000, length=50, cycle=True),
    "baskets of two": Shape(types=200, classes=5, tokens=40_000, length=2),
    "long, Zipfian documents": Shape(types=100, classes=5, tokens=100_000, length=1000, zipf=1),
    "counts times a million": Shape(types=100, classes=5, tokens=20_000, length=20, scale=1e6),
    "counts times a thousandth": Shape(types=100, classes=5, tokens=20_000, length=20, zipf=1, scale=1e-3),
    "20,000 words, each seen seldom": Shape(types=20_000, classes=5, tokens=200_000, length=4),
}
_SMALL = SHAPES["30 words"]


class Finding(NamedTuple):
    requirement: str
    failure: str | None


@dataclass(frozen=True)
class Report:
    method: str
    findings: list[Finding]

    @property
    def passed(self) -> bool:
        return all(finding.failure is None for finding in self.findings)

    def __bool__(self) -> bool:
        return self.passed

    def __repr__(self) -> str:
        lines = [f"{self.method}: {'passed' if self.passed else 'FAILED'}"]
        for requirement, failure in self.findings:
            lines.append(
                f"  ok    {requirement}" if failure is None else f"  FAIL  {requirement}\n        {failure}"
            )
        return "\n".join(lines)


def check(method: Method, *, device: str = "auto", **options: Any) -> Report:
    """Try a method's name, class or instance against the contract, and explain each failure."""
    trial = _Trial(method, {"dim": 8, "device": device, **options})
    requirements = {
        "trains to finite vectors": trial.trains,
        "puts the words of a class together, in every shape of data": trial.learns,
        "gives the same vectors for the same seed": trial.repeats,
        "leaves the counts unchanged": trial.leaves_counts,
        "saves and loads": trial.saves,
        "trains 30 words at 2 dimensions": trial.trains_narrow,
        "trains when one pair holds 99% of the counts": trial.trains_skewed,
    }
    if isinstance(trial.plan.embedder, Objective):
        requirements["takes each cell's loss from that cell alone"] = trial.is_cellwise
    findings = []
    for requirement, attempt in requirements.items():
        try:
            attempt()
            findings.append(Finding(requirement, None))
        except Exception as error:
            findings.append(Finding(requirement, _explained(error)))
            if attempt == trial.trains:  # the rest would fail for the same reason
                break
    return Report(trial.plan.embedder.name, findings)


class _Trial:
    """Each requirement is a method that raises if it is not met."""

    def __init__(self, method: Method, options: dict[str, Any]) -> None:
        self._method, self._options = method, options
        self.plan = plan(method, **options)

    def trains(self) -> None:
        if self._vectors.dim != self.plan.embedder.dim:
            raise EmbedzooError(f"Asked for dim={self.plan.embedder.dim}, it gave {self._vectors.dim}.")

    def learns(self) -> None:
        # The words of a state never occur together. They are alike only in what stands near them.
        finds_cycles = not (self.plan.embedder.is_first_order or getattr(self.plan.embedder, "tied", False))
        shapes = {name: shape for name, shape in SHAPES.items() if finds_cycles or not shape.cycle}
        weak_shapes = []
        for name, shape in shapes.items():
            dim = max(self.plan.embedder.dim, shape.classes)
            purity = shape.found(self._fit(shape.counts(self.plan), dim=dim))
            if purity < LEAST_FOUND:
                weak_shapes.append(f"{name} ({purity:.0%}, chance {1 / shape.classes:.0%})")
        if weak_shapes:
            raise EmbedzooError(
                f"Weak on {len(weak_shapes)} of {len(shapes)} shapes, where under {LEAST_FOUND:.0%} of "
                f"neighbors share their word's class: {'; '.join(weak_shapes)}. {self._explain_weakness()}"
            )

    def _explain_weakness(self) -> str:
        method = self.plan.embedder
        if not isinstance(method, Objective):
            return "Compare it with other methods on data of your own shape."
        return diagnose_loss_direction(method, self._vectors.record["device"]) or (
            "The loss responds to counts in the right direction. A constant in it, such as a temperature, or "
            "learning_rate, penalty or epochs may not suit these shapes."
        )

    def repeats(self) -> None:
        # A GPU adds in no fixed order, so only a CPU owes the same bits.
        tolerance = (
            0 if self._vectors.record["device"] == "cpu" else 0.01 * np.abs(self._vectors.matrix).max()
        )
        for threads in (1, 2):
            if (
                np.abs(self._fit(self._counts, threads=threads).matrix - self._vectors.matrix).max()
                > tolerance
            ):
                raise EmbedzooError(
                    f"A second run, on {threads} thread(s), differs. Draw random numbers from a generator "
                    "made from self.seed, never inside loss, and keep no state between runs."
                )

    def leaves_counts(self) -> None:
        if (self._counts.sparse.to_scipy() != self._count().to_scipy()).nnz:
            raise EmbedzooError("Other methods train on the same counts. Copy them before changing them.")

    def saves(self) -> None:
        with tempfile.TemporaryDirectory() as folder:
            self._vectors.save(folder)
            if not np.array_equal(Vectors.load(folder).matrix, self._vectors.matrix):
                raise EmbedzooError("The loaded vectors differ from the saved ones.")

    def trains_narrow(self) -> None:
        self._fit(self._count(), dim=2)

    def trains_skewed(self) -> None:
        counts = self._count()
        table = counts.sparse.to_scipy().tolil()
        table[0, 1] = table[1, 0] = 50 * table.sum()
        self._fit(replace(counts, sparse=SparseRows.from_scipy(table.tocsr())))

    def is_cellwise(self) -> None:
        objective: Any = self.plan.embedder.with_options({})
        totals = np.linspace(50, 400, 8)
        objective.prepare(totals, totals)
        ramp = torch.linspace(1, 8, 8, device=self._vectors.record["device"])
        fields: dict[str, Any] = {"score": ramp.sin(), "bias": ramp.sin() + ramp, "count": ramp}
        fields |= {"row_total": 50 * ramp, "column_total": 50 * ramp.flip(0)}
        fields |= {"row_square": 9 + ramp / 8, "column_square": 10 - ramp / 8}
        shared: dict[str, Any] = {"total": float(totals.sum()), "distance": objective.geometry == "distance"}
        cells, part = (Cells(**{k: v[:size] for k, v in fields.items()}, **shared) for size in (8, 3))
        if not torch.allclose(objective.loss(cells)[:3], objective.loss(part), rtol=1e-4, atol=1e-6):
            raise EmbedzooError(
                "A cell's loss changes with the cells beside it, which the engine groups arbitrarily. "
                "Use no mean, max or softmax over cells; work such constants out in prepare."
            )

    @cached_property
    def _counts(self) -> Cooccurrence:
        return self._count()

    @cached_property
    def _vectors(self) -> Vectors:
        return self._fit(self._counts)

    def _count(self) -> Cooccurrence:
        return _SMALL.counts(self.plan)

    def _fit(self, counts: Cooccurrence, **changes: Any) -> Vectors:
        return plan(self._method, **self._options | changes).fit(counts)


def _explained(error: Exception) -> str:
    """Our own message, or else the exception and the last line of the user's code that led to it."""
    if isinstance(error, EmbedzooError):
        return str(error)
    libraries = (sysconfig.get_path("stdlib"), sysconfig.get_path("purelib"))
    frames = traceback.walk_tb(error.__traceback__)
    places = [
        f" ({Path(frame.f_code.co_filename).name}, line {line})"
        for frame, line in frames
        if not frame.f_code.co_filename.startswith(libraries)
        and not frame.f_globals.get("__name__", "").startswith("embedzoo.")
    ]
    return f"{type(error).__name__}: {error}{places[-1] if places else ''}"
