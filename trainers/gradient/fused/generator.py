"""Generates, from the traced derivative of a loss, the functions that a kernel calls for each cell.

The generated code holds no number from the corpus or the options. Those reach it in three arrays: what a
row's total alone decides, what a column's does, and scalar constants. So one compiled kernel serves every
corpus.
"""

from collections.abc import Iterable
from functools import partial
from typing import Any

import numpy as np
import torch
from torch import Tensor

from embedzoo.trainers.gradient.block_update import BlockUpdate
from embedzoo.trainers.gradient.derivative import VARIABLES, Inputs, LossDerivative
from embedzoo.trainers.gradient.fields import join_inputs
from embedzoo.trainers.gradient.fused.expressions import (
    Expression,
    Function,
    linearize_expressions,
    to_expression,
)
from embedzoo.trainers.gradient.fused.lowering import UnsupportedLossError, lower_operation
from embedzoo.trainers.gradient.penalty import build_initial_inputs, compute_noise_terms
from embedzoo.trainers.gradient.sampling import compute_correction
from embedzoo.trainers.gradient.subsampling import compute_cell_weight

# The arguments of a generated function. For a zero cell, `count` holds the weight of its sampled column.
CELL_ARGUMENTS = ("score", "count", "interval_start", "probability")
ROW_ARGUMENTS = ("threshold", "phase")
_SCORE, _COUNT, _INTERVAL_START, _PROBABILITY, _THRESHOLD, _PHASE = (
    Expression("argument", value=name) for name in CELL_ARGUMENTS + ROW_ARGUMENTS
)


class _FeatureTable:
    """Packs per-word inputs as the columns of `values`, storing equal ones once."""

    def __init__(self, operator: str, inputs: Inputs, totals: Tensor) -> None:
        self.expressions: dict[str, Expression] = {}
        self._variables: dict[int, Tensor] = {}
        columns: list[Tensor] = []
        for name, column in inputs.items():
            matches = (
                k for k, other in enumerate(columns) if k not in self._variables and column.equal(other)
            )
            index = len(columns) if name in VARIABLES else next(matches, len(columns))
            if index == len(columns):
                columns.append(column.float())
            if name in VARIABLES:
                self._variables[index] = column
            self.expressions[name] = Expression(operator, value=index)
        self.values = torch.stack(columns, 1) if columns else totals.new_empty(len(totals), 0)

    def refresh_variables(self) -> None:
        for index, column in self._variables.items():
            self.values[:, index] = column


class _Generator:
    def __init__(self, block: BlockUpdate, row_inputs: Inputs, column_inputs: Inputs) -> None:
        self._upload = block.machine.upload
        self.rows = _FeatureTable("row_feature", row_inputs, block.axis.totals)
        self.columns = _FeatureTable("column_feature", column_inputs, block.axis.other_totals)
        self.inputs = join_inputs(self.rows.expressions, self.columns.expressions)
        self._constants: list[float] = []
        self._index_of_number: dict[float, int] = {}
        self._index_of_learned: dict[tuple[LossDerivative, str], int] = {}

    def differentiate(
        self, derivative: LossDerivative, score: Expression, count: Expression
    ) -> dict[str, Expression]:
        """The gradient by each variable that the loss reads."""
        if derivative.program is None:
            raise UnsupportedLossError("it cannot be traced")
        inputs = self.inputs | {"score": score, "count": count}
        for name, value in _evaluate_learned(derivative).items():
            if not isinstance(value, Tensor) or value.numel() != 1:
                raise UnsupportedLossError("it reads a parameter array other than by a fixed index")
            inputs[name] = self._add_constant(self._index_of_learned, (derivative, name), float(value))
        gradients = derivative.program(inputs, partial(lower_operation, self._to_operand))
        return {
            name: self._to_operand(gradient)
            for name, gradient in zip(VARIABLES, gradients, strict=True)
            if gradient is not None
        }

    def upload_constants(self) -> Tensor:
        return self._upload(np.array([*self._constants, 0], np.float32))  # never empty, so it has an address

    def refresh_inputs(self, constants: Tensor) -> None:
        self.rows.refresh_variables()
        self.columns.refresh_variables()
        derivatives = {derivative for derivative, _ in self._index_of_learned}
        values = {derivative: _evaluate_learned(derivative) for derivative in derivatives}
        for (derivative, name), index in self._index_of_learned.items():
            constants[index] = values[derivative][name].reshape(())

    def _to_operand(self, value: Any) -> Any:
        if isinstance(value, Tensor) and value.numel() != 1:
            raise UnsupportedLossError("it combines cells with a constant array")
        if not isinstance(value, Tensor | int | float):
            return value
        if (number := float(value)) in (-1, 0, 1):
            return to_expression(number)
        return self._add_constant(self._index_of_number, number, number)

    def _add_constant[Key](self, indices: dict[Key, int], key: Key, value: float) -> Expression:
        if key not in indices:
            indices[key] = len(self._constants)
            self._constants.append(value)
        return Expression("constant", value=indices[key])


class GradientFunctions:
    """`observed` and `zero` give a cell's weighted gradients by each of `block.variables`."""

    def __init__(self, block: BlockUpdate) -> None:
        fields, loss = block.gradient_fields, block.loss
        self._generator = generator = _Generator(
            block,
            fields.get_row_inputs(block.updated.biases, block.updated.squares),
            fields.get_column_inputs(block.fixed.biases, block.fixed.squares),
        )
        terms = [
            (generator.differentiate(loss.observed, _SCORE, _COUNT), compute_cell_weight(_COUNT, _THRESHOLD))
        ]
        self.zero = None
        if loss.zero:
            zero_gradients = generator.differentiate(loss.zero, _SCORE, _COUNT)
            terms.append((zero_gradients, compute_correction(_PHASE, _INTERVAL_START, _PROBABILITY)))
            self.zero = _build_weighted_sum([(zero_gradients, _COUNT)], block.variables)
        self.observed = _build_weighted_sum(terms, block.variables)
        self.row_features, self.column_features = generator.rows.values, generator.columns.values
        self.constants = generator.upload_constants()

    def refresh_inputs(self) -> None:
        """Copy in the biases, squared norms and learned parameters that the loss reads, as they are now."""
        self._generator.refresh_inputs(self.constants)


class NoiseFunction:
    """The second and third outputs of `function` are those of `compute_noise_terms`."""

    def __init__(self, block: BlockUpdate) -> None:
        generator = _Generator(block, *build_initial_inputs(block))
        terms = compute_noise_terms(
            lambda count: generator.differentiate(block.loss.whole, generator.inputs["bias"], count)["score"],
            _COUNT,
            compute_cell_weight(_COUNT, _THRESHOLD),
        )
        self.function = linearize_expressions([None, *terms])
        self.row_features, self.column_features = generator.rows.values, generator.columns.values
        self.constants = generator.upload_constants()


def _evaluate_learned(derivative: LossDerivative) -> dict[str, Tensor]:
    """The values in a derivative that depend on the learned parameters alone."""
    assert derivative.program is not None
    return derivative.program.precompute_from_inputs(derivative.parameter_inputs)


def _build_weighted_sum(
    terms: list[tuple[dict[str, Expression], Expression]], variables: Iterable[str]
) -> Function:
    products = (
        [gradients[name] * weight for gradients, weight in terms if name in gradients] for name in variables
    )
    return linearize_expressions([sum(each[1:], each[0]) if each else None for each in products])
