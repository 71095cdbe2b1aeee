"""The engine's gradient and loss against dense float64 autograd."""

from itertools import product

import numpy as np
import pytest
import torch
from scipy.sparse import csr_array
from torch.nn.functional import softplus

from embedzoo.base.resources import Resources
from embedzoo.compute.sparse import SparseRows
from embedzoo.trainers.gradient.cells import Cells
from embedzoo.trainers.gradient.engine import Engine
from embedzoo.trainers.gradient.minibatches import Minibatch
from embedzoo.trainers.gradient.settings import Settings
from embedzoo.trainers.machine import open_machine
from embedzoo.trainers.marginals import Marginals

DIM, PENALTY = 5, 0.3
SIGNS = np.array([1, -1, 1, 1, -1], np.float32)


def sgns(c):
    return c.count * softplus(-c.score) + 5 * c.row_total * c.column_total**0.75 / c.total * softplus(c.score)


def glove(c):
    return (c.count / 3).clamp(max=1) ** 0.75 * (c.score - c.count.clamp(min=1e-9).log()) ** 2


def binomial(c):
    return c.count * softplus(-c.score) + 2 * softplus(c.score)


def heavy_tailed(c):
    score = c.bias - c.squared_distance.log1p()
    return score.exp() - c.count * score


def branching(c):
    return torch.where(c.count > 0, (c.score - c.count.log1p()) ** 2, softplus(c.score))


def hyperbolic(c):
    log_mean = (
        c.bias - 2 * ((1 + c.row_square).sqrt() * (1 + c.column_square).sqrt() - c.dot).clamp(min=1).log()
    )
    return log_mean.exp() - c.count * log_mean


def cosine(c):
    log_mean = c.bias + c.parameters["log"].exp() * c.dot / (c.row_square * c.column_square**0.5).sqrt()
    return log_mean.exp() - c.count * log_mean


def dispersed(c):
    theta, log_odds = c.parameters["log"].exp(), c.score - c.parameters["log"]
    fit = c.count * softplus(-log_odds) + theta * softplus(log_odds)
    return fit + theta.lgamma() - (c.count + theta).lgamma()


LEARNED = {"parameters": {"log": torch.tensor(0.3)}}
CASES = {
    "hyperbolic": (hyperbolic, {"tied": True}),
    "hyperbolic, from the distance": (hyperbolic, {"distance": True}),
    "lopsided cosine": (cosine, LEARNED),
    "learned dispersion": (dispersed, LEARNED),
    "sgns": (sgns, {}),
    "tied sgns": (sgns, {"tied": True}),
    "one-table sgns": (sgns, {"one_table": True}),
    "one-table distance": (binomial, {"distance": True, "one_table": True}),
    "one-table lopsided cosine": (cosine, LEARNED | {"one_table": True}),
    "glove": (glove, {"zero_cells": False}),
    "negative binomial": (binomial, {"distance": True, "tied": True}),
    "separate distance": (binomial, {"distance": True}),
    "heavy tailed": (heavy_tailed, {"distance": True, "tied": True}),
    "not linear in the count": (branching, {}),
}


def random_counts(shape, symmetric):
    rng = np.random.default_rng(1)
    dense = rng.poisson(30 / np.outer(np.arange(2, shape[0] + 2), np.arange(2, shape[1] + 2)) ** 0.55).astype(
        float
    )
    dense[7], dense[:, 7] = 0, 0
    return np.triu(dense) + np.triu(dense, 1).T if symmetric else dense


def build(dense, symmetric, loss, changes, machine):
    defaults = {
        "distance": False,
        "tied": False,
        "one_table": False,
        "parameters": {},
        "zero_cells": True,
        "biases": "learned",
        "coordinates": False,
    }
    schedule = {"epochs": 1, "learning_rate": 1, "cell_subsampling": 1.0, "zero_samples": 1e9}
    settings = Settings(loss=loss, dim=DIM, seed=0, penalty=PENALTY, **defaults | schedule | changes)
    marginals = Marginals.of((SparseRows.from_scipy(csr_array(dense)),), symmetric, machine)
    rng = np.random.default_rng(2)
    start = tuple(rng.normal(0, 0.3, (size, DIM)) for size in dense.shape)
    return Engine(marginals, settings, machine, start, signs=SIGNS), settings


def noise(slopes, nudged, counts, axis):
    roots, variances = counts.sum(axis).sqrt(), (16 * (nudged - slopes)).square() / counts
    norms, by_chance = slopes.norm(dim=axis), variances.nansum(axis).sqrt()
    unit, chance_unit = ((each / roots)[each > 0].median() for each in (norms, by_chance))
    return torch.minimum(norms, roots * max(min(unit, 1.25 * chance_unit), 0.4 * unit))


def dense_truth(dense, engine, settings):
    """The loss, and its gradient for each table as rows of [vector, bias]."""
    tables = [engine.rows] if engine.rows is engine.columns else [engine.rows, engine.columns]
    leaves = [torch.cat([t.vectors, t.biases[:, None]], 1).double().requires_grad_() for t in tables]
    (w, a), (c, b) = ((leaf[:, :DIM], leaf[:, DIM]) for leaf in (leaves[0], leaves[-1]))
    has_signs = settings.one_table and (dense == dense.T).all()
    c = c * torch.tensor(SIGNS) if has_signs else c
    counts, bias = torch.tensor(dense), a[:, None] + b
    inner = -0.5 * (w[:, None] - c).square().sum(2) if settings.distance else w @ c.T
    rows, columns = counts.sum(1, keepdim=True), counts.sum(0, keepdim=True)
    fitted = rows * columns > 0 if settings.zero_cells else counts > 0
    learned = {name: value.double().requires_grad_() for name, value in settings.parameters.items()}
    shared = counts, rows, columns, dense.sum()
    squares = w.square().sum(1, keepdim=True), c.square().sum(1)
    cells = Cells(inner + bias, bias, *shared, *squares, settings.distance, learned)
    torch.testing.assert_close(cells.dot, w @ c.T)
    torch.testing.assert_close(cells.squared_distance, (w[:, None] - c).square().sum(2))
    loss = settings.loss(cells)[fitted].sum()
    row_start, column_start = (bias.double() for bias in engine.loss.independent_biases)
    start, short = (row_start[:, None] + column_start).requires_grad_(), torch.tensor(0.01).double()

    def slopes_at(values):
        cells = Cells(start, start.detach(), values, *shared[1:], short, short, settings.distance, learned)
        gradients = torch.autograd.grad(settings.loss(cells)[counts > 0].sum(), start)[0].nan_to_num()
        return (gradients + gradients.T) / 2 if has_signs else gradients

    slopes = slopes_at(counts), slopes_at(counts * 17 / 16)
    penalty = sum(
        (PENALTY / 2 * noise(*slopes, counts, axis) * vectors.square().sum(1)).sum()
        for axis, vectors in ((1, w), (0, c))
    )
    return loss.item(), torch.autograd.grad(loss + penalty, [*leaves, *learned.values()])


def estimate_gradients(engine, settings, passes):
    gradients = [
        torch.zeros(len(t.packed), DIM + 1, dtype=torch.float64) for t in (engine.rows, engine.columns)
    ]
    learned = {name: value.clone().requires_grad_() for name, value in settings.parameters.items()}
    loss = 0
    for index, block in enumerate(engine.blocks):
        minibatches = [Minibatch(block.axis, tiles) for tiles in block.axis.steps if tiles]
        for sample_index, minibatch in product(range(passes), minibatches):
            rows = block.updated.gather_rows(minibatch.rows)
            sums = block.sum_gradients(minibatch, sample_index, rows)
            by_vector, by_bias = block.compute_gradient(minibatch, rows, sums)
            gradients[index][minibatch.rows] += torch.cat([by_vector, by_bias[:, None]], 1) / passes
            if not index:
                term = block.estimate_loss(minibatch, sample_index, parameters=learned) / passes
                loss += term.item()
                if learned:
                    term.backward()
    by_parameter = [value.grad for value in learned.values()]
    if len(engine.blocks) == 1:  # the transposed half is the same
        return loss, [2 * gradients[0], *by_parameter]
    return loss, ([sum(gradients)] if settings.tied else gradients) + by_parameter


def errors(case, symmetric, passes, **changes):
    loss, options = CASES[case]
    dense = random_counts(
        (64, 64) if symmetric or {"tied", "one_table"} & options.keys() else (50, 64), symmetric
    )
    with open_machine(Resources(device="cpu", threads=1)) as machine:
        engine, settings = build(dense, symmetric, loss, options | changes, machine)
        true_loss, true_gradients = dense_truth(dense, engine, settings)
        found_loss, found_gradients = estimate_gradients(engine, settings, passes)
    pairs = zip(found_gradients, true_gradients, strict=True)
    by_gradient = np.max([float((a - b).norm() / b.norm()) for a, b in pairs])
    return np.array([abs(found_loss / true_loss - 1), by_gradient])  # Python's own max can pass over a NaN


@pytest.mark.parametrize("symmetric", [True, False])
@pytest.mark.parametrize("case", CASES)
def test_a_pass_without_sampling_sums_to_the_dense_gradient(case, symmetric, small_tiles):
    assert errors(case, symmetric, passes=1, cell_subsampling=0).max() < 1e-4


@pytest.mark.parametrize(
    "case", ["sgns", "one-table sgns", "glove", "heavy tailed", "not linear in the count"]
)
def test_with_sampling_it_does_so_in_expectation(case, small_tiles):
    assert errors(case, True, passes=1, zero_samples=0.1)[1] > 0.05
    assert errors(case, True, passes=400, zero_samples=0.1).max() < 0.015
