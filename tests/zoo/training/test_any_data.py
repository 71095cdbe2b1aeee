"""The defaults find planted classes in any shape of data, at any scale of the loss."""

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

import embedzoo as ez
from embedzoo.benchmarks.lineup import MAIN_METHODS
from embedzoo.training.contract import LEAST_FOUND
from embedzoo.training.embedder import METHODS
from embedzoo.training.plan import plan
from embedzoo.training.planted import Shape


@st.composite
def shapes(draw):
    types, classes = draw(st.sampled_from([(30, 5), (64, 8), (256, 16), (1000, 10), (3000, 20)]))
    return Shape(
        types,
        classes,
        tokens=draw(st.sampled_from([60_000, 200_000])),
        length=draw(st.sampled_from([2, 5, 30, 1000])),
        zipf=draw(st.sampled_from([0, 0.5, 1])),
        cycle=draw(st.booleans()),
        scale=draw(st.sampled_from([1, 1e6, 1e-3])),
    )


@settings(max_examples=10)
@given(shapes())
def test_each_main_method_finds_the_classes_that_another_finds(shape):
    counts = shape.counts(plan("sgns"))
    found = {method: shape.found(ez.train(method, counts, dim=24)) for method in MAIN_METHODS}
    assert max(found.values()) < LEAST_FOUND or min(found.values()) >= LEAST_FOUND, found


def scaled(factor):
    return type(
        "Poisson",
        (ez.Objective,),
        {"learning_rate": 3.0, "loss": lambda self, c: factor * (c.score.exp() - c.count * c.score)},
    )


@pytest.fixture(scope="module")
def counts():
    return Shape(300, 10, 50_000, 20, zipf=1).counts(plan("sgns"))


def test_the_scale_of_a_loss_changes_the_vectors_only_by_rounding(counts):
    def trained(factor):
        return ez.train(scaled(factor), counts, dim=12, epochs=3, device="cpu")

    plain = trained(1)
    for exact in (2.0**10, 2.0**-10, 2.0**70, 2.0**-70):  # a power of two rounds nothing
        other = trained(exact)
        assert other.matrix.tobytes() == plain.matrix.tobytes()
        assert np.array(other.record["losses"]) / exact == pytest.approx(plain.record["losses"])
    gaps = [np.linalg.norm(trained(factor).matrix - plain.matrix) for factor in (1e3, 1e-3)]
    assert max(gaps) < 0.03 * np.linalg.norm(plain.matrix)


def test_vectors_that_collapse_are_an_error_that_names_the_penalty(counts):
    with pytest.raises(ez.EmbedzooError, match="sgns let every vector collapse.*penalty=50"):
        ez.train("sgns", counts, dim=12, penalty=50)


@pytest.mark.parametrize("mode", [torch.inference_mode, lambda: torch.autocast("cpu", torch.bfloat16)])
@pytest.mark.parametrize("method", ["glove", "ppmi-svd"])
def test_the_callers_torch_modes_change_no_bit(mode, method, counts):
    outside = ez.train(method, counts, dim=8, device="cpu")
    with mode():
        assert ez.train(method, counts, dim=8, device="cpu").matrix.tobytes() == outside.matrix.tobytes()


@pytest.mark.parametrize(
    "body",
    [
        {"geometry": "poincare"},
        {"geometry": ez.option("poincare")},
        {"epochs": 0},
        {"rate": ez.option(-1.0, above=0)},
        {"graph_defaults": {"epoch": 3}},
        {"prepare": lambda self, *totals: setattr(self, "biases", "learnt")},
    ],
)
def test_a_bad_value_in_a_class_body_is_refused(body, counts):
    with pytest.raises(ez.EmbedzooError, match="Unknown|must be"):
        ez.train(type("Mine", (scaled(1),), body), counts, dim=2, epochs=1)


def test_a_huge_dim_is_refused_by_the_limit_or_the_budget(counts):
    with pytest.raises(ez.EmbedzooError, match="dim must be at most 4096"):
        ez.train("sgns", counts, dim=20_000)
    with pytest.raises(ez.EmbedzooError, match="memory budget"):
        ez.train("glove", ["a b c"], min_count=1, dim=4000, memory="700MB")


def test_more_ranks_than_gpus_says_what_to_do(monkeypatch):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 1)
    monkeypatch.setenv("LOCAL_WORLD_SIZE", "2")
    with pytest.raises(ez.EmbedzooError, match="fewer ranks.*--device cpu"):
        ez.train("sgns", "demo")


@pytest.mark.parametrize("method", [name for name in METHODS if "paper" in METHODS[name].presets])
def test_a_paper_preset_adds_nothing_of_ours(method):
    options = plan(method, "paper").embedder.options
    assert not any(
        options.get(name) for name in ("sides", "spelling", "penalty", "center", "skip", "rescale")
    )


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ({"zero_cell": False}, "Did you mean zero_cells"),
        ({"learning_rte": 0.1}, "Did you mean learning_rate"),
        ({"scale": torch.nn.Parameter(torch.ones(()))}, "Declare it with ez.parameter"),
        ({"scale": ez.parameter(1.0), "loss": lambda self, c: c.score**2 * self.scale.item()}, "self.scale"),
    ],
)
def test_a_slip_that_would_train_something_else_is_named(body, message, counts):
    with pytest.raises(ez.EmbedzooError, match=message):
        ez.train(type("Mine", (scaled(1),), body), counts, dim=2, epochs=1)


@pytest.mark.parametrize("method", ["sgns", "glove"])
def test_the_penalty_spares_the_fine_structure_of_well_measured_words(method):
    assert ez.evaluate(ez.train(method, "demo", spelling=0), "demo-analogy").score() > 0.95


def test_metric_regression_takes_scaled_counts_back_to_events():
    shape = Shape(3000, 20, 60_000, 1000, zipf=1, cycle=True, scale=1e6)
    assert shape.found(ez.train("metric-regression", shape.counts(plan("sgns")), dim=24)) >= LEAST_FOUND
