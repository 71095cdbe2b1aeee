from torch import Tensor

from embedzoo.base.options import option
from embedzoo.compute.passes import Reweighting
from embedzoo.counts.cooccurrence import Cooccurrence
from embedzoo.counts.ppmi import Ppmi
from embedzoo.trainers.marginals import Marginals
from embedzoo.training.factorization import Factorization
from embedzoo.training.job import Job


class PpmiSvd(Factorization):
    """Truncated SVD of positive pointwise mutual information.

    Levy and Goldberg, "Neural Word Embedding as Implicit Matrix Factorization", 2014.
    """

    name = "ppmi-svd"
    presets = {
        "fast": {},
        "paper": {"window": 5, "weighting": "flat", "subsample": 0, "smoothing": 1, "skip": 0},
        # The recipe published with the RELATE benchmark.
        "relate": {
            "pattern": "[a-z]{3,}",
            "min_count": 1,
            "context": "item",
            "basket_limit": 0,
            "smoothing": 1,
            "power": 1,
        },
    }
    graph_defaults = {"window": 10}

    smoothing: float = Ppmi.declared["smoothing"]  # type: ignore[assignment]
    shift: float = Ppmi.declared["shift"]  # type: ignore[assignment]
    power: float = option(0.5, "vectors are U times the singular values to this power", at_least=0)
    skip: int | None = option(
        None,
        "leading singular vectors to leave out; by default 1 in a picture of a graph",
        kind=int,
        at_least=0,
    )

    def reweighting(self, marginals: Marginals) -> Reweighting:
        return Ppmi(**Ppmi.own(self.options)).formula(marginals.rows.totals, marginals.columns.totals)

    def embed(self, counts: Cooccurrence, job: Job) -> Tensor:
        if self.skip is None:
            # The first has one sign: it says how well connected a node is, and not where it lies.
            self.skip = int(counts.coordinates and self.dim <= 3)
        rank = min(self.dim + self.skip, *counts.shape)
        vectors, values = self.svd(self.products(counts, job), counts, job, rank)
        return (vectors * values**self.power)[:, -self.dim :]
