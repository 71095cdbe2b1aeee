"""One training run's surroundings."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
import torch

from embedzoo.trainers.gradient.prior import Prior
from embedzoo.trainers.machine import Machine
from embedzoo.training.checkpoint import Checkpoint
from embedzoo.vectors.factors import Factors
from embedzoo.vectors.vectors import Vectors


@dataclass
class Job:
    """What `Embedder.embed` works with. Whatever it puts in `record` is saved with the vectors."""

    machine: Machine
    start: Vectors | None = None
    checkpoint: Checkpoint | None = None
    sides: float = 0  # their weight, if the method has used them
    record: dict[str, Any] = field(default_factory=dict)
    priors: tuple[Prior, Prior] | None = None  # of the rows and the columns, in an update
    signs: np.ndarray | None = None  # of a one-table model, in an update
    parameters: dict[str, Any] = field(default_factory=dict)  # the learned ones so far, in an update
    factors: Factors | None = None  # the fitted tables, which an `Objective` leaves here

    @property
    def device(self) -> torch.device:
        return self.machine.device
