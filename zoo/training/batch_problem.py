"""Fits a batch of new counts against the whole model's totals.

Each row of the batch is scaled up to that row's total in the whole corpus. It then estimates the whole row,
and is fitted against every column, however narrow the batch. The engine weighs it against the row's `Prior`.
"""

from dataclasses import dataclass, replace

import numpy as np

from embedzoo.compute.passes import Reweighting, reweighted, row_totals
from embedzoo.compute.sparse import SparseRows
from embedzoo.trainers.gradient.prior import Prior, compute_batch_fractions
from embedzoo.trainers.machine import Machine
from embedzoo.trainers.marginals import Marginals, Side
from embedzoo.training.dominant_columns import DominantColumns
from embedzoo.vectors.factors import Factor, Factors

# Tuned on planted categories. An isotropic prior is too weak along the direction of a word's own topic.
_DOMINATED_CURVATURE_SCALE = 2.0


@dataclass(frozen=True)
class BatchProblem:
    """The engine's inputs for an update. `marginals` has one axis, which serves rows and columns alike."""

    marginals: Marginals
    priors: tuple[Prior, Prior]
    dominant_columns: DominantColumns | None
    deferred_cells: tuple[SparseRows, ...]  # fitted by `dominant_columns`, after the engine has run

    @classmethod
    def from_batch(cls, batch: Marginals, priors: tuple[Prior, Prior], machine: Machine) -> "BatchProblem":
        """`batch` is symmetric, and has a row for every row of the model."""

        def reweight_cells(parts: tuple[SparseRows, ...], reweight: Reweighting) -> tuple[SparseRows, ...]:
            return tuple(reweighted(part, reweight, machine.workers, machine.scratch) for part in parts)

        parts, earlier = batch.rows.parts, priors[0].totals
        totals, deferred_cells = batch.rows.totals + earlier, tuple[SparseRows, ...]()
        if dominant := DominantColumns.find(earlier, totals):
            deferred_cells = reweight_cells(parts, lambda i, j, counts: counts * dominant.is_dominant(i, j))
            parts = reweight_cells(parts, lambda i, j, counts: counts * ~dominant.is_dominant(i, j))
        fitted = Side.of(parts, machine)
        scales = totals / np.where(fitted.totals > 0, fitted.totals, 1)
        parts = reweight_cells(parts, lambda i, j, counts: counts * scales[i])
        axis = Side(parts, totals, np.maximum(fitted.lengths, totals > 0))

        # Initial offsets: each row scales its earlier cells by the square root of `fitted_growth`.
        fixed_totals = earlier + sum(map(row_totals, deferred_cells))
        is_old = earlier > 0
        growth, fitted_growth = (
            np.divide(totals, each, np.ones(len(totals)), where=is_old) for each in (earlier, fixed_totals)
        )
        shifts = is_old * (np.log(totals.sum() / earlier.sum() * fitted_growth) / 2 - np.log(growth))
        scale = _DOMINATED_CURVATURE_SCALE if dominant else 1.0
        rows, columns = (
            Prior(p.means, (p.offsets + shifts).astype(np.float32), fixed_totals, scale) for p in priors
        )
        return cls(Marginals(axis, axis), (rows, columns), dominant, deferred_cells)

    def correct_factors(self, factors: Factors) -> Factors:
        """Add the evidence that the engine lacks. `factors` has learned biases, and all the engine's rows."""
        words, contexts = (
            _weigh_biases(factor, prior, factors.distance)
            for factor, prior in zip((factors.words, factors.contexts), self.priors, strict=True)
        )
        if self.dominant_columns and not factors.own_geometry:
            words = self._fit_deferred_cells(words, contexts, factors.distance)
            if factors.signs is not None:
                contexts = replace(contexts, vectors=words.vectors[:] * factors.signs, biases=words.biases)
            elif factors.tied:
                contexts = replace(contexts, vectors=words.vectors, biases=words.biases)
            else:
                contexts = self._fit_deferred_cells(contexts, words, factors.distance)
        return replace(factors, words=words, contexts=contexts)

    def _fit_deferred_cells(self, updated: Factor, fixed: Factor, distance: bool) -> Factor:
        """Move the vectors of `updated`, at fixed offsets."""
        assert self.dominant_columns
        log_scales = np.log(np.maximum(updated.totals, 1e-30) / self.marginals.total**0.5)
        rows, columns = ((f.vectors[:], log_scales + compute_offsets(f, distance)) for f in (updated, fixed))
        moved = replace(updated, vectors=self.dominant_columns.fit_rows(rows, columns, self.deferred_cells))
        drift = compute_offsets(moved, distance) - compute_offsets(updated, distance)
        return replace(moved, biases=moved.biases - drift)


def compute_offsets(factor: Factor, distance: bool) -> np.ndarray:
    """What a row adds to a score beyond its baseline and w . c. Unlike a bias, it suits any corpus size."""
    offsets = factor.biases - factor.baselines
    return offsets - np.einsum("ij,ij->i", *[factor.vectors[:]] * 2) / 2 if distance else offsets


def _weigh_biases(factor: Factor, prior: Prior, distance: bool) -> Factor:
    """The engine fits a bias to the batch alone, so keep only the batch's fraction of its change."""
    earlier_fractions = 1 - compute_batch_fractions(prior.totals, factor.totals)
    biases = factor.biases + earlier_fractions * (prior.offsets - compute_offsets(factor, distance))
    return replace(factor, biases=biases.astype(np.float32))
