__lazy_modules__ = [
    "torch",
    "torch.nn.functional",
    "embedzoo.graphs.layout",
    "embedzoo.trainers.gradient.cells",
    "embedzoo.training.job",
]

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import softplus

from embedzoo.base.options import option
from embedzoo.counts.cooccurrence import Cooccurrence
from embedzoo.graphs.layout import rough_layout
from embedzoo.trainers.gradient.cells import Cells
from embedzoo.training.job import Job
from embedzoo.training.objective import Objective

_MAX_BATCH_MEDIAN = 5.0


class Glove(Objective):
    """GloVe: weighted least squares on the logs of the observed counts.

    Pennington, Socher and Manning, "GloVe: Global Vectors for Word Representation", 2014. The paper leaves
    out the empty cells. But a rare word's observed counts are all about 1, and its meaning lies in which
    cells are empty. With `zero_cells`, an empty cell's score pays for rising to that of the median count.
    """

    name = "glove"
    presets = Objective.presets | {
        "paper": {
            **{"window": 10, "weighting": "harmonic", "subsample": 0},
            **{"x_max": 100, "alpha": 0.75, "penalty": 0, "zero_cells": False, "learning_rate": 1.5},
            **{"geometry": "dot", "tied": False, "rotate_contexts": False},
        }
    }
    graph_defaults = Objective.graph_defaults | {
        **{"geometry": "distance", "tied": True, "window": 3},
        **{"x_max": 1000, "alpha": 1, "learning_rate": 4},
    }
    add_contexts = True
    center = False
    learning_rate = 3.0

    x_max: float = option(30.0, "the count at which a cell reaches full weight", above=0)
    alpha: float = option(0.75, "power of the weight below x_max", at_least=0)

    _median = 1.0

    def embed(self, counts: Cooccurrence, job: Job) -> Tensor:
        sample = counts.sparse.values[:: 1 + counts.cells // 10_000]
        self._median = float(np.median(np.concatenate(job.machine.ranks.gather(sample))))
        if job.priors:  # the cells of a large, narrow batch are far above the whole corpus's median
            self._median = min(self._median, _MAX_BATCH_MEDIAN)
        return super().embed(counts, job)

    def loss(self, cells: Cells) -> Tensor:
        seen = cells.count > 0
        count = torch.where(seen, cells.count, self._median) if self.zero_cells else cells.count
        weight, error = (count / self.x_max).clamp(max=1) ** self.alpha, cells.score - count.log()
        return weight * (torch.where(seen, error**2, softplus(error)) if self.zero_cells else error**2)

    def start(self, counts: Cooccurrence, job: Job) -> np.ndarray | None:
        return rough_layout(counts, self.dim, self.seed)
