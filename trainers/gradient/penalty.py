"""The strength of the L2 penalty on each vector.

A row's gradient sums its cells' score gradients times their column vectors. A penalty as strong as that sum's
noise removes the directions that chance alone would give. The noise grows as the square root of the row's
total, in a unit that the score gradients supply, so the penalty follows any rescaling of the loss or counts.
"""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor

from embedzoo.trainers.gradient.block_update import BlockUpdate
from embedzoo.trainers.gradient.compiled_loss import INIT_NORM
from embedzoo.trainers.gradient.derivative import Inputs
from embedzoo.trainers.gradient.fields import Fields, gather_inputs
from embedzoo.trainers.gradient.minibatches import Minibatch, group_tiles

_COUNT_INCREMENT = 1 / 16  # relative; for the finite difference of a score gradient by the count
_OVERDISPERSION = 1.25
_MIN_NOISE = 0.4  # fraction of the gradients; counts that were scaled up are far noisier than Poisson counts


def compute_noise_levels(block: BlockUpdate, noise_sums: Tensor) -> Tensor:
    """Return each row's level from this rank's `sum_noise_terms`.

    None exceeds the norm of the row's score gradients, or a loss with bounded gradients would lose to it.
    """
    norms, poisson_norms = block.machine.ranks.sum(noise_sums).sqrt().unbind(1)
    roots = block.axis.totals.sqrt()
    unit, poisson_unit = (
        (each / roots).where(each > 0, torch.nan).nanmedian() for each in (norms, poisson_norms)
    )
    # Where even a typical word is well measured, most of its gradient is signal. That needs a count of 1 to
    # be one event, which it is not in the expected counts of walks.
    if not block.settings.coordinates:
        unit = unit.fmin(_OVERDISPERSION * poisson_unit).fmax(_MIN_NOISE * unit)
    return torch.minimum(unit.nan_to_num() * roots, norms)


def compute_noise_terms(differentiate: Callable[[Any], Any], count: Any, weight: Any) -> tuple[Any, Any]:
    """A cell's squared score gradient, and the variance that Poisson noise in its count gives that gradient.

    `differentiate` maps a count to the gradient. Takes tensors or kernel expressions.
    """
    gradient = differentiate(count)
    sensitivity = (differentiate(count * (1 + _COUNT_INCREMENT)) - gradient) / _COUNT_INCREMENT
    return gradient * gradient * weight, sensitivity * sensitivity / count * weight


def build_initial_inputs(block: BlockUpdate) -> tuple[Inputs, Inputs]:
    """The inputs of every row and of every column where totals alone give the scores. Both have "bias"."""
    fields = Fields(block.axis, block.is_transposed, [block.loss.whole])
    row_biases, column_biases = block.loss.independent_biases[:: -1 if block.is_transposed else 1]
    row_inputs = fields.get_row_inputs(row_biases, torch.full_like(row_biases, INIT_NORM**2))
    column_inputs = fields.get_column_inputs(column_biases, torch.full_like(column_biases, INIT_NORM**2))
    return {**row_inputs, "bias": row_biases}, {**column_inputs, "bias": column_biases}


def sum_noise_terms(block: BlockUpdate) -> Tensor:
    """(rows, 2): the sums of `compute_noise_terms` over each row's observed cells, in torch."""
    axis, (row_inputs, column_inputs) = block.axis, build_initial_inputs(block)

    def sum_minibatch(minibatch: Minibatch) -> tuple[Tensor, Tensor]:
        observed = minibatch.read_observed(0)
        local_inputs = {name: values.index_select(0, minibatch.rows) for name, values in row_inputs.items()}
        cells = gather_inputs(local_inputs, column_inputs, observed)
        terms = compute_noise_terms(
            lambda count: block.loss.whole(cells | {"score": cells["bias"], "count": count})["score"],
            observed.counts,
            observed.weights,
        )
        return minibatch.rows, torch.stack([observed.sum_rows(term) for term in terms], 1)

    groups = [group for tiles in axis.steps for group in group_tiles(axis, tiles, block.settings.dim)]
    sums = axis.totals.new_zeros(len(axis.totals), 2)
    for rows, row_sums in block.machine.device_workers.each(
        lambda g: sum_minibatch(Minibatch(axis, g)), groups
    ):
        sums.index_add_(0, rows, row_sums)
    return sums
