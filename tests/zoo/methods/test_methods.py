"""Each method against its published form."""

import json

import numpy as np
import pandas as pd
import pytest
import torch
from scipy.sparse import csr_array
from scipy.stats import nbinom

import embedzoo as ez
from embedzoo.compute.sparse import SparseRows
from embedzoo.training.embedder import METHODS

RELATE_TABLE = {
    "relation-swap": 1.0000,
    "temporal-mismatch": 0.9993,
    "equivalent": 0.9826,
    "negation": 0.9476,
    "partial-support": 0.9134,
    "contradiction": 0.8929,
    "paraphrase": 0.7951,
    "entailment": 0.7375,
    "topic-related": 0.7190,
    "entity-related": 0.6437,
    "unrelated": 0.2809,
}


@pytest.fixture
def dense():
    upper = np.random.default_rng(0).integers(5, 60, (12, 12)).astype(float)
    return upper + upper.T


def fitted_scores(method, dense, monkeypatch, **options):
    """The matrix of scores at the end of training, from both sides' vectors and biases."""
    engines, finished = [], ez.Objective._factors
    monkeypatch.setattr(
        ez.Objective, "_factors", lambda s, e, *rest: engines.append(e) or finished(s, e, *rest)
    )
    counts = ez.Cooccurrence(list(range(len(dense))), SparseRows.from_scipy(csr_array(dense)), symmetric=True)
    vectors = ez.train(method, counts, preset="paper", dim=len(dense), epochs=40, device="cpu", **options)
    rows, columns = engines[0].rows, engines[0].columns
    scores = rows.vectors @ columns.vectors.T + rows.biases[:, None] + columns.biases
    return vectors, rows, columns, scores.numpy()


def test_paper_sgns_at_full_rank_reaches_shifted_pmi(dense, monkeypatch):
    vectors, _, contexts, _ = fitted_scores("sgns", dense, monkeypatch, smoothing=1)
    pmi = np.log(dense * dense.sum() / np.outer(dense.sum(1), dense.sum(0)))
    np.testing.assert_allclose(vectors.matrix @ contexts.vectors.numpy().T, pmi - np.log(5), atol=0.01)


def test_paper_glove_at_full_rank_reaches_the_log_counts(dense, monkeypatch):
    vectors, words, contexts, scores = fitted_scores("glove", dense, monkeypatch)
    np.testing.assert_allclose(scores, np.log(dense), atol=0.02)
    np.testing.assert_allclose(vectors.matrix, words.vectors + contexts.vectors)


@pytest.mark.parametrize("theta", [0.5, 2, 50])
def test_metric_regression_is_the_negative_binomial_likelihood(theta):
    counts, scores = np.array([[0.0], [1], [4], [300]]), np.linspace(-6, 6, 13)[None]
    cells = ez.Cells(torch.tensor(scores), None, torch.tensor(counts), None, None, 1.0)
    ours = METHODS["metric-regression"](theta=theta).loss(cells).numpy()
    scipys = -nbinom.logpmf(counts, theta, theta / (theta + np.exp(scores)))
    np.testing.assert_allclose(ours - ours[:, :1], scipys - scipys[:, :1], atol=1e-6)


def test_the_relate_preset_reproduces_the_published_table(real_data):
    folder = real_data / "sentence-pairs" / "relate-0.1.0"
    items, pairs = (
        pd.DataFrame(map(json.loads, (folder / name).read_text("utf-8").splitlines()))
        for name in ("items.jsonl", "pairs.jsonl")
    )
    vectors = ez.train("ppmi-svd", list(items.text), preset="relate", dim=100)
    encoded = pd.DataFrame(vectors.encode(list(items.text)), index=items.id)
    pairs["cosine"] = (encoded.loc[pairs.a_id].to_numpy(float) * encoded.loc[pairs.b_id].to_numpy(float)).sum(
        1
    )
    assert len(vectors) == 1349
    assert pairs.groupby("relation").cosine.mean().round(4).to_dict() == RELATE_TABLE


def test_a_preset_counts_a_corpus_its_own_way_and_takes_counts_as_they_are():
    options = {"preset": "paper", "dim": 4, "epochs": 2}
    own = ez.train("glove", "demo", **options).record
    assert (own["counts"]["options"]["window"], own["options"]["x_max"], len(own["losses"])) == (10, 100, 2)
    assert ez.train("glove", ez.count("demo", window=3), **options).record["counts"]["options"]["window"] == 3


def test_counting_options_are_not_silently_ignored_on_counts():
    with pytest.raises(ez.EmbedzooError, match="window cannot apply"):
        ez.train("sgns", ez.count("demo"), window=9)


def test_training_can_start_from_an_earlier_model(topical_corpus):
    counts = ez.count(topical_corpus)
    first = ez.train("sgns", counts, dim=20, epochs=4)
    earlier = ez.Vectors(first.words[:1000][::-1], first.matrix[:1000][::-1])

    def agreement(**start):
        later = ez.train("sgns", counts, dim=20, epochs=4, seed=1, **start)
        return np.corrcoef(first.matrix[:500].ravel(), later.matrix[:500].ravel())[0, 1]

    assert agreement(start=earlier) > 0.8 and abs(agreement()) < 0.3
    with pytest.raises(ez.EmbedzooError, match="pass dim=20"):
        ez.train("sgns", counts, start=earlier)


def test_a_method_object_fits_with_its_own_options():
    counts = ez.count("demo")
    fitted = METHODS["sgns"](dim=4, epochs=1).fit(counts, device="cpu")
    np.testing.assert_array_equal(
        fitted.matrix, ez.train("sgns", counts, dim=4, epochs=1, device="cpu").matrix
    )
