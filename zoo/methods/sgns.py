__lazy_modules__ = ["torch", "torch.nn.functional", "embedzoo.trainers.gradient.cells"]

import numpy as np
from torch import Tensor
from torch.nn.functional import softplus

from embedzoo.base.options import option
from embedzoo.trainers.gradient.cells import Cells
from embedzoo.training.objective import Objective


class Sgns(Objective):
    """Skip-gram with negative sampling (word2vec), as its expected loss over the counts.

    Mikolov, Sutskever, Chen, Corrado and Dean, "Distributed Representations of Words and Phrases and their
    Compositionality", 2013. Without smoothing, the best score is PMI - log(negatives).
    """

    name = "sgns"
    presets = Objective.presets | {
        "paper": {
            **{"window": 5, "weighting": "taper", "subsample": 1e-4},
            **{"negatives": 5, "biases": "none", "penalty": 0, "center": False, "add_contexts": False},
        }
    }
    graph_defaults = Objective.graph_defaults | {"negatives": 5, "learning_rate": 10, "epochs": 24}
    feature_defaults = {"window": 0, "penalty": 0.9, "epochs": 8, "add_contexts": True}
    one_table = True

    negatives: float = option(15.0, "noise words for each pair", above=0)
    smoothing: float = option(
        0.75, "power of the totals from which noise words are drawn", at_least=0, at_most=1
    )

    def prepare(self, row_totals: np.ndarray, column_totals: np.ndarray) -> None:
        self._noise_total = float((column_totals**self.smoothing).sum())

    def loss(self, cells: Cells) -> Tensor:
        noise = self.negatives / self._noise_total * cells.row_total * cells.column_total**self.smoothing
        return cells.count * softplus(-cells.score) + noise * softplus(cells.score)
