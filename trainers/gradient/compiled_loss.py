"""A loss formula, checked and made ready for the engine."""

import math
from collections.abc import Callable
from functools import cached_property, partial

import numpy as np
import torch
from torch import Tensor

from embedzoo.trainers.gradient.cells import Cells
from embedzoo.trainers.gradient.derivative import VARIABLES, Inputs, LossDerivative
from embedzoo.trainers.gradient.settings import Settings
from embedzoo.trainers.machine import Machine
from embedzoo.trainers.marginals import Marginals, Side

_SCORE_LIMIT = 40.0
_PROBE_COUNT = 128
INIT_NORM = 0.1
_TRANSPOSED_FIELDS = {
    f"{one}_{field}": f"{other}_{field}"
    for one, other in (("row", "column"), ("column", "row"))
    for field in ("total", "square")
}


class InvalidLossError(Exception):
    """The loss cannot be trained. The message completes "The loss of X ..."."""


def get_axis_names(is_transposed: bool) -> tuple[str, str]:
    """What the fields of `Cells` call the updated axis, and the fixed one."""
    return ("column", "row") if is_transposed else ("row", "column")


class CompiledLoss:
    """`observed` is summed over the observed cells and `zero`, if there is one, over every cell."""

    def __init__(self, settings: Settings, marginals: Marginals, machine: Machine) -> None:
        self._settings, self._marginals, self._machine = settings, marginals, machine
        self.parameters = {
            name: start.detach().to(machine.device, copy=True) for name, start in settings.parameters.items()
        }
        self.unit, self._is_symmetrized = 1.0, False
        rng = np.random.default_rng(0)
        self._flat, block = (
            self._draw_typical_cells(rng, (257,), (257,)),
            self._draw_typical_cells(rng, (2, 19, 1), (2, 1, 23)),
        )
        gradients = self._check_gradients(self._flat, "observed cells", "")
        if settings.zero_cells:
            advice = " Guard it with torch.where or clamp, or set zero_cells = False."
            self._check_gradients({**block, "count": block["count"].new_zeros(())}, "zero cells", advice)
        self._check_parameters_are_read()
        self._check_is_cellwise()
        self.unit = _choose_unit(gradients)
        # Whether cells (i, j) and (j, i) have equal losses, so that one update serves rows and columns.
        self.is_symmetric = marginals.symmetric and self._has_symmetric_gradients()
        if marginals.symmetric and settings.one_table and not (self.is_symmetric or settings.tied):
            self.is_symmetric = self._is_symmetrized = True
        derivative = partial(LossDerivative, self._loss, self.parameters, sample=(self._flat, block))
        self.whole = derivative("observed")
        self.observed = derivative("excess") if settings.zero_cells else self.whole
        self.zero = derivative("zero") if settings.zero_cells else None

    def _get_initial_variables(self, biases: Tensor) -> dict[str, Tensor]:
        """The variables of cells whose vectors are still short and unrelated."""
        square = biases.new_full((), INIT_NORM**2)
        return {"score": biases, "bias": biases, "row_square": square, "column_square": square}

    def _loss(self, inputs: Inputs, parameters: Inputs) -> Tensor:
        settings, total = self._settings, self._marginals.total
        cells: Callable[..., Cells] = partial(
            Cells, total=total, distance=settings.distance, parameters=parameters
        )
        loss = settings.loss(cells(**inputs))
        if self._is_symmetrized:
            loss = (loss + settings.loss(cells(**_transpose(inputs)))) / 2
        return loss if self.unit == 1 else loss / self.unit

    def evaluate_probes(self) -> list[float]:
        """The loss at some typical cells, in double precision so that processors agree on it."""
        cells = {name: values[:_PROBE_COUNT].double() for name, values in self._flat.items()}
        cases = [cells, cells | {"count": 0 * cells["count"]}][: 1 + self._settings.zero_cells]
        return torch.cat([self.whole.value(case) for case in cases]).nan_to_num().tolist()

    @property
    def reads_only_score(self) -> bool:
        """Whether the vectors and biases reach the loss through `score` alone."""
        return set(self.whole(self._flat)) == {"score"}

    @cached_property
    def independent_biases(self) -> tuple[Tensor, Tensor]:
        """The biases that minimize this loss when totals alone explain the counts."""
        rows, columns = self._marginals.rows, self._marginals.columns
        row, column = (
            np.argsort(side.totals)[-1 - np.count_nonzero(side.totals) // 2] for side in (rows, columns)
        )
        by_row = self._find_best_scores(np.where(rows.totals > 0, np.arange(len(rows.totals)), row), column)
        by_column = self._find_best_scores(
            row, np.where(columns.totals > 0, np.arange(len(columns.totals)), column)
        )
        shared = by_row[row] / 2
        return by_row - shared, by_column - shared

    def _find_best_scores(self, rows: np.ndarray, columns: np.ndarray) -> Tensor:
        marginals = self._marginals
        totals = np.broadcast_arrays(marginals.rows.totals[rows], marginals.columns.totals[columns])
        counts = totals[0] * totals[1] / marginals.total
        if not self._settings.zero_cells:  # the mean of the cells that are observed
            counts = (
                counts * marginals.cells / marginals.rows.lengths[rows] / marginals.columns.lengths[columns]
            )
        cells = self._upload_arrays(count=counts, row_total=totals[0], column_total=totals[1])
        scores, step = torch.zeros_like(cells["count"]), _SCORE_LIMIT / 2
        while step > 0.002:
            gradients = self.whole(cells | self._get_initial_variables(scores))
            gradient = gradients["score"] + gradients.get("bias", 0)
            scores, step = scores - step * gradient.nan_to_num().sign(), step / 2
        return scores.where(scores.abs() < _SCORE_LIMIT - 1, 0)

    def _draw_typical_cells(
        self, rng: np.random.Generator, rows: tuple[int, ...], columns: tuple[int, ...]
    ) -> Inputs:
        def totals(side: Side, shape: tuple[int, ...]) -> np.ndarray:
            return rng.choice(side.totals[side.totals > 0], shape)

        shape = np.broadcast_shapes(rows, columns)
        row_total, column_total = totals(self._marginals.rows, rows), totals(self._marginals.columns, columns)
        count = np.minimum(row_total, column_total) * rng.uniform(0.1, 0.9, shape) ** 3
        score = rng.normal(0, 2, shape)
        bias = score + rng.exponential(1, shape)
        # Long enough for any of the dot products that the scores imply.
        row_square, column_square = (
            (bias - score).max() + rng.uniform(1, 2, each) for each in (rows, columns)
        )
        by_side = {"row_total": row_total, "column_total": column_total}
        by_side |= {"row_square": row_square, "column_square": column_square}
        return self._upload_arrays(score=score, bias=bias, count=count, **by_side)

    def _upload_arrays(self, **arrays: np.ndarray) -> dict[str, Tensor]:
        return {name: self._machine.upload(array.astype(np.float32)) for name, array in arrays.items()}

    def _has_symmetric_gradients(self) -> bool:
        leaves = {name: self._flat[name].clone().requires_grad_() for name in VARIABLES}
        with torch.enable_grad():
            gradients, transposed_gradients = (
                torch.autograd.grad(
                    self._loss(cells, self.parameters).sum(), [*leaves.values()], materialize_grads=True
                )
                for cells in ({**self._flat, **leaves}, _transpose({**self._flat, **leaves}))
            )
        tolerance = 1e-6 * float(gradients[0].abs().median())
        return torch.allclose(torch.stack(gradients), torch.stack(transposed_gradients), 1e-4, tolerance)

    def _check_is_cellwise(self) -> None:
        subset = {name: values[:_PROBE_COUNT] for name, values in self._flat.items()}
        expected, actual = (
            self._loss(cells, self.parameters)[:_PROBE_COUNT] for cells in (self._flat, subset)
        )
        if not torch.allclose(actual, expected, 1e-3, 1e-3 * float(expected.abs().median())):
            raise InvalidLossError(
                "changes with the cells beside it, which the engine groups arbitrarily. Use no mean, max or "
                "softmax over cells, and no random numbers. Compute such constants in prepare."
            )

    def _check_parameters_are_read(self) -> None:
        for name, value in self.parameters.items():
            with torch.enable_grad():
                loss = self._loss(self._flat, self.parameters | {name: value.detach().requires_grad_()})
            if not loss.requires_grad:
                raise InvalidLossError(
                    f"does not depend on self.{name} through torch operations, so it cannot be learned."
                )

    def _check_gradients(self, cells: Inputs, where: str, advice: str) -> Tensor:
        score = cells["score"].clone().requires_grad_()
        with torch.enable_grad():
            loss = self._loss({**cells, "score": score}, self.parameters)
        if not isinstance(loss, Tensor) or loss.shape != score.shape:
            raise InvalidLossError("must be a tensor with one value for each cell. Do not sum or average it.")
        if not loss.requires_grad:
            raise InvalidLossError(
                "does not depend on cells.score through torch operations, so nothing can be learned."
            )
        with torch.enable_grad():
            (gradient,) = torch.autograd.grad(loss.sum(), score)
        if not (loss.isfinite().all() and gradient.isfinite().all()):
            raise InvalidLossError(f"or its gradient is not finite on {where}, before epoch 1.{advice}")
        return gradient


def _transpose(inputs: Inputs) -> dict[str, Tensor]:
    return {_TRANSPOSED_FIELDS.get(name, name): values for name, values in inputs.items()}


def _choose_unit(gradients: Tensor) -> float:
    """What to divide the loss by, so that squared gradients stay far inside single precision's range.

    A power of two changes no other bit, and 1 costs no operation.
    """
    power = math.frexp(float(gradients.abs().mean()))[1]
    return 2.0**power if abs(power) > 16 else 1.0
