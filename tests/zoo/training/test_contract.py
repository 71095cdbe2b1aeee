"""What every registered method must do, on every device."""

import os
import subprocess
import sys

import numpy as np
import pytest
import torch

import embedzoo as ez
from embedzoo.training.embedder import METHODS

NO_GPU = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")
DEVICES = ["cpu", pytest.param("cuda", marks=NO_GPU)]
MAIN_METHODS = ["ppmi-svd", "glove", "sgns", "metric-regression"]
every_method = pytest.mark.parametrize("method", list(METHODS))


def brief(method, epochs):
    return {"epochs": epochs} if issubclass(METHODS[method], ez.Objective) else {}


@pytest.fixture(scope="module")
def counts(topical_corpus):
    return ez.count(topical_corpus)


@every_method
@pytest.mark.parametrize("device", DEVICES)
def test_the_contract(method, device):
    report = ez.check(method, device=device)
    assert report.passed, report


@pytest.mark.parametrize("method", MAIN_METHODS)
@pytest.mark.parametrize("device", DEVICES)
def test_sampled_training_finds_planted_topics(method, device, counts, topic_purity):
    assert topic_purity(ez.train(method, counts, dim=24, device=device, **brief(method, 4))) > 0.9


@every_method
@pytest.mark.parametrize("device", DEVICES)
def test_1300_words_at_500_dimensions(method, device):
    documents = np.random.default_rng(0).integers(1300, size=(1500, 6)).tolist()
    vectors = ez.train(method, documents, dim=500, min_count=1, device=device)
    assert vectors.matrix.shape == (len(vectors), 500) and len(vectors) > 1290
    assert np.isfinite(vectors.matrix).all() and vectors.matrix.any(1).all()


@every_method
def test_the_same_seed_gives_the_same_bits_at_any_thread_count(method, counts, monkeypatch):
    monkeypatch.setattr("embedzoo.trainers.svd._EFFORT", 0)
    monkeypatch.setattr("embedzoo.trainers.svd._BLOCK_ROWS", 500)
    options = {"dim": 16, "device": "cpu", **brief(method, 1)}
    one, two, four = (ez.train(method, counts, threads=threads, **options).matrix for threads in (1, 2, 4))
    assert one.tobytes() == two.tobytes() == four.tobytes()
    assert one.tobytes() != ez.train(method, counts, seed=1, **options).matrix.tobytes()


def test_another_process_and_hash_seed_give_the_same_bits(topical_corpus, tmp_path):
    command = [
        "train",
        "sgns",
        topical_corpus,
        "-o",
        tmp_path / "model",
        "--dim=8",
        "--epochs=1",
        "--device=cpu",
    ]
    subprocess.run(
        [sys.executable, "-m", "embedzoo", *command], env=os.environ | {"PYTHONHASHSEED": "7"}, check=True
    )
    here, there = ez.train("sgns", topical_corpus, dim=8, epochs=1, device="cpu"), ez.load(tmp_path / "model")
    assert here.words == there.words and here.matrix.tobytes() == there.matrix.tobytes()


def test_training_leaves_torch_as_it_was():
    threads, state = torch.get_num_threads(), torch.random.get_rng_state()
    with torch.no_grad():
        ez.train("sgns", "demo", dim=4, epochs=2, threads=1)
    assert torch.get_num_threads() == threads and torch.random.get_rng_state().equal(state)


@pytest.mark.parametrize(
    ("loss", "message"),
    [
        (lambda c: (c.score - c.count.log()) ** 2, "not finite on zero cells"),
        (lambda c: (c.score**2).mean(), "one value for each cell"),
        (lambda c: c.count + 0 * c.score.detach(), "does not depend on cells.score"),
        (lambda c: (12 - c.score).sqrt() * c.count, r"stopped being finite in epoch \d+"),
        (lambda c: -(c.score**2) * c.count, r"blew up.* in epoch \d+"),
        (lambda c: -c.score * c.count, r"blew up.* in epoch \d+"),
    ],
)
def test_a_bad_loss_stops_with_its_name(loss, message):
    class Faulty(ez.Objective):
        def loss(self, cells):
            return loss(cells)

    with pytest.raises(ez.EmbedzooError, match=f"Faulty.*{message}"):
        ez.train(Faulty, "demo", dim=8)


@pytest.mark.parametrize(
    ("method", "options", "message"),
    [
        ("sngs", {}, "Did you mean 'sgns'.*glove"),
        ("sgns", {"dimm": 3}, "Did you mean 'dim'.*negatives"),
        ("sgns", {"x_max": 3}, "Unknown option of sgns"),
        ("sgns", {"preset": "relate"}, "fast, paper"),
        ("sgns", {"dim": 0}, "dim must be at least 1"),
        ("sgns", {"dim": 2.5}, "whole number"),
        ("sgns", {"learning_rate": float("nan")}, "finite"),
        ("sgns", {"weighting": "linear"}, "flat, harmonic, taper"),
        ("sgns", {"device": "gpu"}, "auto, cpu"),
        ("sgns", {"memory": "lots"}, "such as 700MB"),
        *([] if torch.cuda.is_available() else [("sgns", {"device": "cuda"}, "needs a GPU.*auto, cpu")]),
    ],
)
def test_a_mistake_is_named_before_the_corpus_is_read(method, options, message):
    corpus = iter(["a b"])
    with pytest.raises(ez.EmbedzooError, match=message):
        ez.train(method, corpus, **options)
    assert next(corpus) == "a b"


def test_a_users_objective_has_options_and_a_start_and_its_model_needs_no_class(tmp_path):
    @ez.register("still")
    class Still(ez.Objective):
        scale: float = 1
        learning_rate = 1e-9
        center = False

        def start(self, counts, job):
            return torch.full((len(counts.words), self.dim), self.scale)

        def loss(self, cells):
            return cells.score.exp() - cells.count * cells.score

    try:
        ez.train("still", "demo", dim=2, epochs=2, scale=0.25).save(tmp_path / "model")
    finally:
        METHODS.remove("still")
    model = ez.load(tmp_path / "model")
    assert model.matrix == pytest.approx(0.25, abs=1e-6)
    assert (model.record["method"], model.record["options"]["scale"], model.record["seed"]) == (
        "still",
        0.25,
        0,
    )


def test_a_word_that_meets_no_other_gets_the_zero_vector():
    vectors = ez.train("sgns", ["a b c", "c b d", "alone"], min_count=1, dim=3)
    assert not vectors["alone"].any() and vectors["a"].any()
