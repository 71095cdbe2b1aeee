__lazy_modules__ = [
    "torch",
    "embedzoo.graphs.layout",
    "embedzoo.trainers.gradient.cells",
    "embedzoo.training.job",
]

import numpy as np
from torch import Tensor

from embedzoo.counts.cooccurrence import Cooccurrence
from embedzoo.graphs.layout import rough_layout
from embedzoo.trainers.gradient.cells import Cells
from embedzoo.training.job import Job
from embedzoo.training.objective import Objective


class SoftmaxSkipgram(Objective):
    """Skip-gram with a full softmax; on graphs and points, stochastic neighbour embedding.

    Mikolov, Chen, Corrado and Dean, "Efficient Estimation of Word Representations in Vector Space", 2013;
    Hinton and Roweis, "Stochastic Neighbor Embedding", 2002. -count * log softmax(score) has the same
    optimum as the Poisson loss exp(score) - count * score with a free row bias, which needs no sum over the
    row.
    """

    name = "softmax-skipgram"
    presets = Objective.presets | {
        "paper": {"window": 5, "weighting": "taper", "subsample": 0, "penalty": 0, "center": False}
    }
    graph_defaults = Objective.graph_defaults | {
        **{"geometry": "distance", "tied": True},
        **{"window": 3, "learning_rate": 10, "epochs": 24},
    }
    learning_rate = 3.0
    one_table = False  # the softmax is over rows

    def loss(self, cells: Cells) -> Tensor:
        # At the optimum no cell exceeds its row's total. Above that, exp goes on as a line and stays finite.
        capped = cells.score.minimum(cells.row_total.clamp(min=1e-30).log()).detach()
        return capped.exp() * (1 + cells.score - capped) - cells.count * cells.score

    def start(self, counts: Cooccurrence, job: Job) -> np.ndarray | None:
        return rough_layout(counts, self.dim, self.seed)
