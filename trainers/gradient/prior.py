"""What earlier counts, which are no longer available, say about the vectors of one axis.

Near its optimum, the loss of those counts is quadratic around each old vector. Adding that term to the loss
of a batch of new counts approximates training on both (a Laplace approximation).
"""

from dataclasses import dataclass

import numpy as np
from torch import Tensor

from embedzoo.trainers.gradient.block_update import BlockUpdate
from embedzoo.trainers.gradient.penalty import compute_noise_levels
from embedzoo.trainers.gradient.table import ProximalTerm

_MIN_FRACTION = 1e-9


@dataclass(frozen=True)
class Prior:
    means: np.ndarray  # (rows, dim): each vector's initial value, and the center of its penalty
    offsets: np.ndarray  # each initial bias minus the bias at which totals alone explain the counts
    totals: np.ndarray  # of the earlier counts; 0 for a new row
    curvature_scale: float = 1.0  # multiplies the estimated curvature of the earlier loss

    def build_proximal_term(
        self, block: BlockUpdate, whole_totals: np.ndarray, noise_sums: Tensor
    ) -> ProximalTerm:
        """Return the term for the earlier counts and for the L2 penalty of the whole corpus.

        Each row of `block` is the batch's row, scaled up to `whole_totals`. `noise_sums` is this rank's
        result of `sum_noise_terms`, and is overwritten.
        """
        machine, axis = block.machine, block.axis
        fractions = compute_batch_fractions(self.totals, whole_totals).clip(min=_MIN_FRACTION)
        new = machine.upload(fractions.astype(np.float32))
        noise_sums[:, 0] *= new  # scaling a row up inflates its squared gradients by the same factor
        penalties = block.settings.penalty * compute_noise_levels(block, noise_sums)
        # If the best score is the log count, the gradient varies with the score as with the log count.
        curvatures = (machine.ranks.sum(noise_sums[:, 1].contiguous()) * axis.totals).sqrt()
        squares, weights = block.fixed.vectors.square().mean(1), axis.other_totals
        strengths = penalties + self.curvature_scale * (
            squares * weights
        ).sum() / weights.sum() * curvatures * (1 - new)
        # A penalty grows as the square root of the total. Its increase pulls an old row toward 0.
        shrinkage = penalties * (1 - (1 - new).sqrt()) * (new < 1) / strengths.clamp(min=1e-30)
        return ProximalTerm(machine.upload(self.means) * (1 - shrinkage[:, None]), strengths / new)


def compute_batch_fractions(earlier_totals: np.ndarray, whole_totals: np.ndarray) -> np.ndarray:
    """The fraction of each row's total that comes from the batch."""
    return 1 - earlier_totals / np.where(whole_totals > 0, whole_totals, 1)
