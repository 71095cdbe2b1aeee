from dataclasses import replace

import numpy as np
import pytest
from torch.nn.functional import softplus

import embedzoo as ez
from embedzoo.training import contract


def objective(loss):
    return type("Mine", (ez.Objective,), {"loss": lambda self, cells: loss(cells), "rounds": 48})


def embedder(embed):
    return type("Mine", (ez.Embedder,), {"embed": lambda self, counts, job: embed(counts, self.dim)})


def logistic(cells):
    chance = cells.row_total * cells.column_total / cells.total
    return cells.count * softplus(-cells.score) + chance * softplus(cells.score)


def doubling(counts, dim):
    counts.sparse.values[:] *= 2
    return np.ones((len(counts.words), dim))


def test_a_sound_objective_passes():
    report = ez.check(objective(logistic)(), device="cpu")
    assert report.passed is True and str(report).count("  ok  ") == 8, report


@pytest.mark.parametrize(
    ("method", "explanation"),
    [
        (objective(lambda cells: (cells.score - cells.count.log()) ** 2), "zero cells"),
        (objective(lambda cells: logistic(cells).sum()), "one value for each cell"),
        (objective(lambda cells: cells.cuont), "'cuont' (test_check.py, line"),
        (objective(lambda cells: (cells.score - 1) ** 2), "share their word's class"),
        (objective(lambda cells: logistic(cells) * (1 + cells.count.max() / 1e4)), "cells beside it"),
        (embedder(lambda counts, dim: np.random.rand(len(counts.words), dim)), "self.seed"),
        (embedder(lambda counts, dim: np.ones((len(counts.words), 3))), "it gave 3"),
        (embedder(doubling), "Copy them"),
    ],
)
def test_each_failure_is_explained(method, explanation):
    report = ez.check(method)
    assert report.passed is False and not report and explanation in str(report)


def spherical(cells):
    """The logistic loss on cosines, at a temperature too high for some shapes."""
    cosine = cells.dot / (cells.row_square * cells.column_square + 1e-6).sqrt()
    return logistic(replace(cells, score=cosine / 20 + cells.bias))


@pytest.mark.parametrize(
    ("loss", "is_sign_wrong"),
    [(spherical, False), (lambda cells: logistic(replace(cells, score=-cells.score)), True)],
)
def test_check_blames_the_sign_only_if_it_is_wrong(loss, is_sign_wrong, monkeypatch):
    monkeypatch.setattr(contract, "SHAPES", dict(list(contract.SHAPES.items())[:3]))
    monkeypatch.setattr(contract, "LEAST_FOUND", 1.01)  # every shape is weak
    report = str(ez.check(objective(loss), device="cpu"))
    assert "Weak on 3 of 3 shapes" in report and all(name in report for name in contract.SHAPES)
    assert ("sign is wrong" in report) == is_sign_wrong
    assert ("right direction" in report) != is_sign_wrong
