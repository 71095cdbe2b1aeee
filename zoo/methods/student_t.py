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


class StudentT(Objective):
    """Softmax skip-gram with the heavy-tailed kernel of t-SNE, for pictures.

    Van der Maaten and Hinton, "Visualizing Data using t-SNE", 2008. A count's mean is exp(bias) / (1 + d^2),
    under the Poisson loss. Far pairs pull only weakly, so clusters part; the distances between them mean
    little.
    """

    name = "student-t"
    # One step already spreads a picture's neighbourhoods far enough; more would blur them.
    graph_defaults = Objective.graph_defaults | {"window": 1, "learning_rate": 25, "epochs": 30}
    geometry = "distance"
    tied = True
    penalty = 0.0
    sides = 0.0

    def loss(self, cells: Cells) -> Tensor:
        log_mean = cells.bias - cells.squared_distance.log1p()
        return log_mean.exp() - cells.count * log_mean

    def start(self, counts: Cooccurrence, job: Job) -> np.ndarray | None:
        return rough_layout(counts, self.dim, self.seed, spread=0.1)
