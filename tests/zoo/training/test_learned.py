"""Objectives with learned parameters and geometries of their own, against planted truth."""

import runpy
from pathlib import Path

import networkx as nx
import numpy as np
import pytest
from scipy.spatial.distance import cdist
from scipy.stats import spearmanr

import embedzoo as ez
from embedzoo.trainers.gradient.engine import Engine

OWN = runpy.run_path(Path(__file__).parents[3] / "scripts" / "own_objectives.py")
NegativeBinomial, Poincare = OWN["NegativeBinomial"], OWN["Poincare"]


def dispersed_counts(theta):
    random = np.random.default_rng(0)
    rows, columns = random.normal(0, 0.6, (2, 250, 4))
    return ez.count_matrix(random.negative_binomial(theta, theta / (theta + np.exp(2.5 + rows @ columns.T))))


@pytest.mark.parametrize("theta", [3, 20])
@pytest.mark.parametrize("method", [NegativeBinomial(), "metric-regression"])
def test_a_planted_dispersion_is_recovered(method, theta):
    options = {"learn_theta": True} if isinstance(method, str) else {}
    learned = ez.train(method, dispersed_counts(theta), dim=4, **options).record["parameters"]
    assert np.exp(learned["log_theta"]) == pytest.approx(theta, rel=0.25)
    assert NegativeBinomial.log_theta == 0  # the class keeps its start


def test_parameters_resume_to_the_same_bits_at_another_thread_count(tmp_path, monkeypatch, caplog):
    options = {"dim": 4, "epochs": 2, "device": "cpu", "checkpoint": tmp_path, "checkpoint_every": 0}
    unbroken, run_step = ez.train(NegativeBinomial, "demo", threads=2, **options), Engine.run_step
    with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):
        patch.setattr(Engine, "run_step", lambda engine: 1 / (20 - engine.step_index) and run_step(engine))
        ez.train(NegativeBinomial, "demo", **options)
    caplog.set_level("INFO", "embedzoo")
    resumed = ez.train(NegativeBinomial, "demo", threads=1, **options)
    assert "at step 20" in caplog.text and "autograd" not in caplog.text
    assert resumed.matrix.tobytes() == unbroken.matrix.tobytes() and resumed.record == unbroken.record


def test_an_update_goes_on_from_the_learned_values():
    old = ez.train(NegativeBinomial, "demo", dim=4, epochs=2)
    old.record["parameters"] = {"log_theta": 30.0}  # too far for a few steps to undo
    assert ez.update(old, "demo", method=NegativeBinomial, epochs=1).record["parameters"]["log_theta"] > 25


def test_the_poincare_ball_holds_a_tree_better_than_euclidean_space():
    tree = nx.balanced_tree(3, 5)
    hops, counts = nx.floyd_warshall_numpy(tree), ez.count_graph(tree)
    ball, flat = (ez.train(method, counts, dim=5).matrix for method in (Poincare, "metric-regression"))
    gaps = 1 - np.square(ball).sum(1)
    hyperbolic = np.arccosh(1 + 2 * cdist(ball, ball, "sqeuclidean") / np.outer(gaps, gaps))
    agreement = [spearmanr(found.ravel(), hops.ravel())[0] for found in (hyperbolic, cdist(flat, flat))]
    assert agreement[0] > agreement[1] + 0.02, agreement
