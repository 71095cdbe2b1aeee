"""Positive pointwise mutual information."""

import numpy as np

from embedzoo.base.options import Configurable, option
from embedzoo.base.resources import Resources
from embedzoo.compute.passes import Reweighting, reweighted, row_totals, transposed
from embedzoo.compute.scratch import Scratch
from embedzoo.compute.sparse import SparseRows
from embedzoo.compute.workers import Workers


class Ppmi(Configurable):
    smoothing: float = option(0.75, "power of the context totals", at_least=0, at_most=1)
    shift: float = option(1.0, "subtract the log of this from PMI", above=0)

    def formula(self, row_totals: np.ndarray, column_totals: np.ndarray) -> Reweighting:
        totals, contexts = row_totals.astype(np.float32), column_totals**self.smoothing
        shares = (self.shift * contexts / contexts.sum()).astype(np.float32)
        return lambda rows, columns, counts: np.log(np.maximum(counts / (totals[rows] * shares[columns]), 1))


def ppmi(matrix: SparseRows, symmetric: bool, smoothing: float, shift: float) -> SparseRows:
    resources = Resources()
    scratch, by_row = Scratch.of(resources), row_totals(matrix)
    by_column = by_row if symmetric else row_totals(transposed(matrix, scratch))
    with Workers(resources.thread_count) as workers:
        return reweighted(
            matrix, Ppmi(smoothing=smoothing, shift=shift).formula(by_row, by_column), workers, scratch
        )
