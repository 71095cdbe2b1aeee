"""What the gradient engine is asked to fit, and how."""

import math
from collections.abc import Mapping
from dataclasses import dataclass

from torch import Tensor

from embedzoo.trainers.gradient.cells import Loss


@dataclass(frozen=True)
class Settings:
    """`Objective` declares these, and documents each."""

    loss: Loss
    parameters: Mapping[str, Tensor]  # the initial values of the loss's learned parameters
    dim: int
    seed: int
    distance: bool  # the geometry: -|w - c|^2 / 2 rather than w . c
    tied: bool
    one_table: bool | None
    zero_cells: bool
    biases: str
    epochs: int
    learning_rate: float
    penalty: float
    cell_subsampling: float
    zero_samples: float
    coordinates: bool  # the vectors are positions in a space many times wider than the kernel

    @property
    def bias_rate(self) -> float:
        """The biases' learning rate, as a multiple of `learning_rate`."""
        return 0.1 if self.biases == "learned" else 0.0

    @property
    def max_step_norm(self) -> float:
        """While gradients grow, Adagrad takes full-length steps. Many rows then overshoot together."""
        return math.inf if self.coordinates else 1.0

    @property
    def holds_offset(self) -> bool:
        """Whether a vector moves at a fixed offset rather than a fixed bias.

        A word's contexts lie all around the origin, so moving outwards at a fixed bias lowers all of its
        scores, and the vector and the bias would oscillate. A point's neighbors lie around the point, and the
        reverse holds.
        """
        return self.distance and self.biases == "learned" and not self.coordinates
