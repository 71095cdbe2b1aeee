__lazy_modules__ = [
    "torch",
    "torch.nn.functional",
    "embedzoo.graphs.layout",
    "embedzoo.trainers.gradient.cells",
    "embedzoo.trainers.gradient.learned",
    "embedzoo.training.job",
]

import math

import numpy as np
from torch import Tensor
from torch.nn.functional import softplus

from embedzoo.base.options import option
from embedzoo.counts.cooccurrence import Cooccurrence
from embedzoo.counts.event_unit import estimate_event_unit
from embedzoo.graphs.layout import rough_layout
from embedzoo.trainers.gradient.cells import Cells
from embedzoo.trainers.gradient.learned import parameter
from embedzoo.training.job import Job
from embedzoo.training.objective import Objective


class MetricRegression(Objective):
    """Negative-binomial regression of every count on squared Euclidean distance.

    Hashimoto, Alvarez-Melis and Jaakkola, "Word Embeddings as Metric Recovery in Semantic Spaces", 2016. A
    count has mean m = exp(score) and variance m + m^2 / theta. The loss is its negative log-likelihood, less
    the terms that depend on nothing that is learned.
    """

    name = "metric-regression"
    presets = Objective.presets | {
        "paper": {
            **{"window": 5, "weighting": "flat", "subsample": 0},
            **{"theta": 50, "tied": True, "penalty": 0, "center": False, "rescale": False},
        }
    }
    graph_defaults = Objective.graph_defaults | {
        "window": 3,
        "tied": True,
        "theta": 100,
        "learning_rate": 16,
        "epochs": 24,
        "rescale": False,
    }
    geometry = "distance"

    theta: float = option(2.0, "dispersion; large values give Poisson counts", above=0)
    learn_theta: bool = option(False, "learn the dispersion by maximum likelihood, starting from theta")
    rescale: bool = option(True, "detect sparse counts that were scaled up, and scale them back to events")

    _unit = 1.0

    def embed(self, counts: Cooccurrence, job: Job) -> Tensor:
        self._unit = 1.0
        if self.rescale and not job.priors:  # the counts of an update are never scaled
            values, gather = counts.sparse.values, job.machine.ranks.gather
            if sum(gather(counts.cells)) < 0.9 * math.prod(counts.shape):
                sample = np.concatenate(gather(values[:: 1 + counts.cells // 100_000]))
                self._unit = estimate_event_unit(float(min(gather(values.min(initial=np.inf)))), sample)
        return super().embed(counts, job)

    def prepare(self, row_totals: np.ndarray, column_totals: np.ndarray) -> None:
        if self.learn_theta:
            self.log_theta = parameter(math.log(self.theta))

    def loss(self, cells: Cells) -> Tensor:
        log_theta = self.log_theta if self.learn_theta else math.log(self.theta)
        theta = self.log_theta.exp() if self.learn_theta else self.theta
        log_odds = cells.score - log_theta
        count = cells.count / self._unit if self._unit > 1 else cells.count
        loss = count * softplus(-log_odds) + theta * softplus(log_odds)
        if isinstance(theta, Tensor):
            return loss + theta.lgamma() - (count + theta).lgamma()
        return loss

    def start(self, counts: Cooccurrence, job: Job) -> np.ndarray | None:
        return rough_layout(counts, self.dim, self.seed)
