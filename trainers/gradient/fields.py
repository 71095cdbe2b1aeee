"""What a loss reads of a cell's row and of its column, gathered only if it does."""

import operator
from collections.abc import Mapping, Sequence

from torch import Tensor

from embedzoo.trainers.gradient.compiled_loss import get_axis_names
from embedzoo.trainers.gradient.derivative import FIELDS, Inputs, LossDerivative
from embedzoo.trainers.gradient.minibatches import ObservedCells
from embedzoo.trainers.gradient.tiled_axis import TiledAxis


class Fields:
    """The inputs of `derivatives` or, if there are none, of the loss itself.

    "Row" and "column" refer to `axis`. If `is_transposed`, the loss knows them by the opposite names.
    """

    def __init__(
        self, axis: TiledAxis, is_transposed: bool, derivatives: Sequence[LossDerivative] = ()
    ) -> None:
        self._row_name, self._column_name = get_axis_names(is_transposed)
        self._required = set().union(*(each.needs for each in derivatives)) if derivatives else set(FIELDS)

        def precompute_inputs(name: str, totals: Tensor) -> Inputs:
            inputs = [each.precompute_from_totals(name, totals) for each in derivatives] or [{name: totals}]
            return {key: values for each in inputs for key, values in each.items()}

        self._row_constants = precompute_inputs(f"{self._row_name}_total", axis.totals)
        self._column_constants = precompute_inputs(f"{self._column_name}_total", axis.other_totals)

    def get_row_inputs(self, biases: Tensor, squares: Tensor, rows: Tensor | None = None) -> Inputs:
        """The inputs of every row, or of `rows`, to which `biases` and `squares` then belong."""
        constants = self._row_constants
        if rows is not None:
            constants = {name: values.index_select(0, rows) for name, values in constants.items()}
        return {**constants, **self._select_variables(self._row_name, biases, squares)}

    def get_column_inputs(self, biases: Tensor, squares: Tensor) -> Inputs:
        return {**self._column_constants, **self._select_variables(self._column_name, biases, squares)}

    def _select_variables(self, axis_name: str, biases: Tensor, squares: Tensor) -> dict[str, Tensor]:
        variables = {"bias": biases, f"{axis_name}_square": squares}
        return {name: values for name, values in variables.items() if name in self._required}


def gather_inputs(row_inputs: Inputs, column_inputs: Inputs, observed: ObservedCells) -> dict[str, Tensor]:
    """The inputs of each observed cell, except its score."""
    by_row = {name: values.index_select(0, observed.rows) for name, values in row_inputs.items()}
    by_column = {name: values.index_select(0, observed.columns) for name, values in column_inputs.items()}
    return join_inputs(by_row, by_column) | {"count": observed.counts}


def join_inputs[Value](
    row_inputs: Mapping[str, Value], column_inputs: Mapping[str, Value]
) -> dict[str, Value]:
    """Merge the inputs of a row and a column. The loss sees the sum of their biases."""
    inputs = {**row_inputs, **column_inputs}
    if "bias" in inputs:
        inputs["bias"] = operator.add(row_inputs["bias"], column_inputs["bias"])
    return inputs
