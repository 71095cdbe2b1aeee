"""The derivative of a loss formula with respect to a cell's score, bias and squared lengths.

With zero cells, the total loss is split in two: loss(count 0) summed over every cell, which the engine
samples, and loss(count) - loss(count 0) summed over the observed cells.
"""

import logging
from collections.abc import Callable, Mapping
from functools import cached_property
from typing import TYPE_CHECKING, Literal

import torch
from torch import Tensor

if TYPE_CHECKING:
    from embedzoo.trainers.gradient.tape import Program, Recorder

log = logging.getLogger("embedzoo")

Part = Literal["observed", "zero", "excess"]
Inputs = Mapping[str, Tensor]
VARIABLES = ("score", "bias", "row_square", "column_square")
FIELDS = (*VARIABLES, "count", "row_total", "column_total")


class LossDerivative:
    """One part of a loss. `sample` is two batches of typical cells, of different shapes.

    `loss` takes the cells' fields and the learned `parameters`, which are read anew at each call.
    """

    def __init__(
        self,
        loss: Callable[[Inputs, Inputs], Tensor],
        parameters: Inputs,
        part: Part,
        sample: tuple[Inputs, Inputs],
    ) -> None:
        self._loss, self._parameters, self._part = loss, parameters, part
        self._zero = sample[0]["score"].new_zeros(())
        self.program = self._trace(*sample)
        self.needs = set(FIELDS) if self.program is None else self.program.inputs

    def __call__(self, inputs: Inputs) -> dict[str, Tensor]:
        """The derivative by the score, and by each other variable that the formula reads."""
        gradients = self._autograd(inputs) if self.program is None else self._replay(self.program, inputs)
        pairs = zip(VARIABLES, gradients, strict=True)
        return {
            name: gradient.expand(inputs["score"].shape) for name, gradient in pairs if gradient is not None
        }

    def precompute_from_totals(self, name: str, totals: Tensor) -> Inputs:
        """Inputs to give in place of these totals, so that what they alone decide is computed once a word."""
        if self.program is None:
            return {name: totals}
        inputs_by_node = self.program.precompute_from_inputs({name: totals})
        is_per_word = all(
            isinstance(each, Tensor) and each.shape == totals.shape for each in inputs_by_node.values()
        )
        return inputs_by_node if is_per_word else {name: totals}

    def value(self, inputs: Inputs, parameters: Inputs | None = None) -> Tensor:
        first, *second = (self._loss(case, parameters or self._parameters) for case in self._cases(inputs))
        return first - second[0] if second else first

    def _replay(self, program: "Program", inputs: Inputs) -> list:
        return program({**inputs, **self.parameter_inputs})

    @cached_property
    def parameter_inputs(self) -> Inputs:
        return {f"parameter {name}": value for name, value in self._parameters.items()}

    def _cases(self, inputs: Inputs) -> list[Inputs]:
        if self._part == "observed":
            return [inputs]
        as_zero = {**inputs, "count": self._zero}
        return [as_zero] if self._part == "zero" else [inputs, as_zero]

    def _autograd(self, inputs: Inputs, recorder: "Recorder | None" = None) -> list:
        shape = inputs["score"].shape
        leaves = {name: inputs[name].expand(shape).detach().requires_grad_() for name in VARIABLES}
        inputs = {**inputs, **leaves}
        if recorder:
            for name, tensor in {**inputs, **self.parameter_inputs}.items():
                recorder.bind_input(tensor, name)
        with torch.enable_grad():
            losses = [self._loss(case, self._parameters).sum() for case in self._cases(inputs)]
            first, *second = (
                torch.autograd.grad(loss, [*leaves.values()], allow_unused=True) for loss in losses
            )
        if not second:
            return list(first)
        return [a if b is None else -b if a is None else a - b for a, b in zip(first, second[0], strict=True)]

    def _trace(self, sample: Inputs, other: Inputs) -> "Program | None":
        """The recorded derivative, if it gives autograd's answer on cells that it was not recorded on."""
        expected_gradients = self._autograd(other)
        try:
            # The tape builds on torch's internals, which any release may move.
            from embedzoo.trainers.gradient.tape import Program, Recorder

            recorder = Recorder()
            with recorder, torch.autograd.set_multithreading_enabled(False):
                outputs = self._autograd(sample, recorder)
            program = Program([recorder.lookup_node(output) for output in outputs])
            for actual, expected in zip(self._replay(program, other), expected_gradients, strict=True):
                if expected is not None and not torch.allclose(
                    actual, expected, 1e-3, 1e-5 * float(expected.abs().max())
                ):
                    raise ValueError("the recording gives other numbers on new cells")
        except Exception as error:  # the formula has just run without the tape, so it is not at fault
            log.info("Tracing the loss on %s cells failed, so autograd is used (%r).", self._part, error)
            return None
        return program
