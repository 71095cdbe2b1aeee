"""Symmetric problems train one table under signs that are chosen from the counts."""

import numpy as np
import pytest
from torch.nn.functional import softplus

import embedzoo as ez
from embedzoo.training.plan import plan
from embedzoo.training.planted import Shape

FAST_OPTIONS = {"dim": 10, "epochs": 1, "device": "cpu"}


class Poisson(ez.Objective):
    def loss(self, cells):
        return cells.score.exp() - cells.count * cells.score


class RowWeighted(ez.Objective):
    def loss(self, cells):
        return cells.count * softplus(-cells.score) + cells.row_total / 100 * softplus(cells.score)


@pytest.fixture(scope="module")
def counts():
    return ez.count("demo")


@pytest.mark.parametrize(
    ("method", "options", "has_one_table"),
    [
        *((name, {}, True) for name in ("sgns", "glove", "metric-regression", Poisson)),
        *((name, {"preset": "paper"}, False) for name in ("sgns", "glove", "metric-regression")),
        (RowWeighted, {}, False),
        (RowWeighted, {"one_table": True}, True),
        ("softmax-skipgram", {}, False),
        ("sgns", {"dim": 9}, False),
        ("sgns", {"one_table": False}, False),
        ("glove", {"rotate_contexts": False}, False),
    ],
)
def test_train_uses_one_table_only_for_symmetric_problem(method, options, has_one_table, counts):
    factors = ez.train(method, counts, **FAST_OPTIONS | options).factors
    assert (factors.signs is not None) == has_one_table
    if has_one_table:
        np.testing.assert_array_equal(factors.contexts.vectors, factors.words.vectors * factors.signs)


def test_train_uses_two_tables_for_asymmetric_counts():
    counts = ez.count_matrix(np.random.default_rng(0).poisson(3, (20, 20)), list(range(20)))
    assert ez.train("sgns", counts, **FAST_OPTIONS).factors.signs is None


@pytest.mark.parametrize("negative_count", [0, 2, 5])
def test_signs_and_scores_recover_planted_signature(negative_count):
    rng, signs = np.random.default_rng(0), np.where(np.arange(6) < 6 - negative_count, 1, -1)
    points = rng.normal(0, 0.45, (300, 6))
    scores = points * signs @ points.T
    upper = np.triu(rng.poisson(20 * np.exp(scores)))
    counts = ez.count_matrix(upper + np.triu(upper, 1).T, list(range(300)))
    factors = ez.train(
        Poisson, counts, dim=6, one_table=True, penalty=0, learning_rate=2, device="cpu"
    ).factors
    np.testing.assert_array_equal(factors.signs, signs)
    fitted = factors.words.vectors @ factors.contexts.vectors.T
    fitted += factors.words.biases[:, None] + factors.contexts.biases
    assert np.corrcoef(fitted.ravel(), scores.ravel())[0, 1] > 0.98


@pytest.mark.parametrize("method", ["sgns", "glove", "metric-regression"])
def test_train_finds_states_of_sparse_cycle(method):
    shape = Shape(types=3000, classes=20, tokens=60_000, length=30, cycle=True)
    assert shape.found(ez.train(method, shape.counts(plan(method)), dim=20, device="cpu")) >= 0.85
