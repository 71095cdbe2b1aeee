import numpy as np
import torch
from torch import Tensor

from embedzoo.base.errors import EmbedzooError
from embedzoo.base.options import option
from embedzoo.compute.passes import Reweighting
from embedzoo.counts.cooccurrence import Cooccurrence
from embedzoo.trainers.marginals import Marginals
from embedzoo.trainers.svd import fix_signs
from embedzoo.training.factorization import Factorization, Products
from embedzoo.training.job import Job


class Mds(Factorization):
    """Classical multidimensional scaling, with minus the log of a count as squared distance.

    Torgerson, "Multidimensional Scaling: I. Theory and Method", 1952. Centring the rows and columns of
    log(1 + count / floor) removes the per-word terms and leaves inner products.
    """

    name = "mds"
    presets = {"fast": {}, "paper": {"window": 5, "weighting": "flat", "subsample": 0}}

    is_first_order = True

    sides: float = option(0.0, "always 0: classical scaling takes only words by words", at_least=0, at_most=0)
    floor: float = option(1.0, "added to every count, so that a zero has a log", above=0)

    def reweighting(self, marginals: Marginals) -> Reweighting:
        return lambda rows, columns, counts: np.log1p(counts / self.floor)

    def embed(self, counts: Cooccurrence, job: Job) -> Tensor:
        if counts.contexts is not None:
            raise EmbedzooError(
                "mds needs counts whose columns are their words. Use lsa or ppmi-svd on these."
            )
        times, transposed_times, _ = self.products(counts, job)

        def centred(block: Tensor) -> Tensor:
            block = block - block.mean(0)
            product = times(block) if counts.symmetric else (times(block) + transposed_times(block)) / 2
            return product - product.mean(0)

        # Only positive eigenvalues give coordinates, and an SVD ranks by size: widen it until it has enough.
        rank, size = self.dim, counts.shape[0]
        while True:
            rank = min(2 * rank, size)
            basis = self.svd(Products(centred, centred, counts.shape), counts, job, rank)[0]
            values, rotation = torch.linalg.eigh((basis.T @ centred(basis)).double())
            if values[-self.dim] > 0 or rank == size or not basis[:, -1].any():
                break
        vectors = basis @ (rotation * values.clamp(min=0).sqrt()).flip(1)[:, : self.dim].float()
        return fix_signs(vectors)
