"""One-table models: each context vector is its word vector times a sign for each dimension."""

import numpy as np
import pytest

import embedzoo as ez
from embedzoo.vectors.factors import Factor, Factors

WORDS = [f"w{row}" for row in range(30)]
SIGNS = np.float32([1, -1, 1, 1, -1, -1])


@pytest.fixture
def model():
    rng = np.random.default_rng(0)
    row_count = len(WORDS) + 2 * 5  # 5 words have a left and a right positional context
    table = rng.normal(0, 0.4, (row_count, len(SIGNS))).astype(np.float32)
    statistics = rng.uniform(1, 2, (3, row_count)).astype(np.float32)
    factors = Factors(Factor(table, *statistics), Factor(table * SIGNS, *statistics), signs=SIGNS)
    return ez.Vectors(WORDS, table[: len(WORDS)], factors=factors.split(WORDS))


@pytest.mark.parametrize(("dtype", "tolerance"), [("float32", 0), ("float16", 1e-3), ("int8", 1e-2)])
def test_save_stores_signs_instead_of_context_table(model, dtype, tolerance, tmp_path):
    model.save(tmp_path, dtype=dtype)
    assert not list(tmp_path.glob("*contexts.npy"))
    loaded = ez.load(tmp_path)
    for actual, expected in (loaded.factors, model.factors), (loaded.factors.sides, model.factors.sides):
        np.testing.assert_array_equal(actual.signs, SIGNS)
        np.testing.assert_array_equal(actual.contexts.vectors[:], actual.words.vectors[:] * SIGNS)
        np.testing.assert_allclose(actual.contexts.vectors[:], expected.contexts.vectors, atol=tolerance)
        np.testing.assert_array_equal(actual.contexts.biases, expected.contexts.biases)
    np.testing.assert_allclose(loaded.context_vectors.matrix, model.matrix * SIGNS, atol=tolerance)
    expected_scores = pytest.approx(dict(model.predict("w3", 30)), rel=3 * tolerance + 1e-6)
    assert dict(loaded.predict("w3", 30)) == expected_scores


def test_subset_keeps_signs(model):
    np.testing.assert_array_equal(model.subset(10).factors.signs, SIGNS)


def test_rotated_factors_keep_their_scores_after_saving(model, tmp_path):
    rotation = np.linalg.qr(np.random.default_rng(1).normal(size=(6, 6)))[0].astype(np.float32)
    rotated = model.factors.rotated(rotation)
    assert rotated.signs is None and rotated.sides.signs is None
    ez.Vectors(WORDS, model.matrix, factors=rotated).save(tmp_path)
    assert dict(ez.load(tmp_path).predict("w3")) == pytest.approx(dict(model.predict("w3")), rel=1e-4)
