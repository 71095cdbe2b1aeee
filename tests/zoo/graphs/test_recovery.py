import numpy as np
import pytest
from scipy.spatial import KDTree
from scipy.spatial.distance import pdist
from scipy.special import softmax
from sklearn.datasets import load_digits, make_swiss_roll
from sklearn.decomposition import TruncatedSVD

import embedzoo as ez


def agreement(found, truth):
    return np.corrcoef(pdist(found), pdist(truth))[0, 1]


def assert_same_axes(found, expected):
    np.testing.assert_allclose(found * np.sign((found * expected).sum(axis=0)), expected, atol=2e-3)


def test_defaults_unroll_the_swiss_roll():
    points, turn = make_swiss_roll(1200, random_state=0)
    sheet = np.stack([(turn * np.hypot(1, turn) + np.arcsinh(turn)) / 2, points[:, 1]], axis=1)
    assert agreement(ez.embed_points(points), sheet) > 0.98


@pytest.mark.parametrize("dim", [2, 5])
def test_walks_with_gaussian_steps_give_back_uneven_points(dim):
    points = np.random.default_rng(0).normal(size=(500, dim))
    assert agreement(ez.embed_points(points, dim=dim, bandwidth=0.13 * dim + 0.1), points) > 0.98


def test_separate_parts_keep_their_shapes_and_stay_apart():
    points = np.random.default_rng(0).random((2, 200, 2)) + [[[0]], [[9]]]
    with pytest.warns(UserWarning, match="2 separate parts"):
        found = ez.embed_points(points.reshape(-1, 2), epochs=8)
    assert min(map(agreement, found.reshape(2, -1, 2), points)) > 0.97
    assert (KDTree(found).query(found, 2)[1][:, 1] // 200 == np.arange(400) // 200).all()


def test_student_t_separates_digits():
    pixels, labels = (part[:800] for part in load_digits(return_X_y=True))
    found = ez.embed_points(pixels, "student-t")
    assert np.mean(labels[KDTree(found).query(found, 6)[1][:, 1:]] == labels[:, None]) > 0.97


@pytest.mark.parametrize("tf_idf", [False, True])
def test_lsa_is_scikit_learns_truncated_svd(tf_idf):
    rng = np.random.default_rng(0)
    documents = (rng.integers(8, size=(200, 1)) * 9 + rng.geometric(0.08, (200, 30))).tolist()
    vectors = ez.train("lsa", documents, dim=6, min_count=1, tf_idf=tf_idf)
    table = np.array([[document.count(word) for document in documents] for word in vectors.words], float)
    if tf_idf:
        table = np.log1p(table) * np.log1p(200 / (table > 0).sum(axis=1, keepdims=True))
    assert_same_axes(vectors.matrix, TruncatedSVD(6, algorithm="arpack").fit_transform(table))


@pytest.mark.parametrize("shape", ["symmetric", "directed", "mostly negative eigenvalues"])
def test_mds_is_dense_classical_mds(shape):
    table = np.random.default_rng(0).poisson(2, (120, 120)).astype(float)
    if shape == "mostly negative eigenvalues":
        table += 50 * (np.arange(120)[:, None] % 12 != np.arange(120) % 12)
    table = table if shape == "directed" else table + table.T
    squares = -np.log(table + 0.5) - np.log(table.T + 0.5)
    centring = np.eye(120) - 1 / 120
    values, axes = np.linalg.eigh(-centring @ squares @ centring / 2)
    expected = (axes[:, -3:] * np.sqrt(values[-3:]))[:, ::-1]
    assert_same_axes(ez.train("mds", ez.count_matrix(table), dim=3, floor=0.5).matrix, expected)


def test_softmax_skipgram_recovers_the_points_behind_a_softmax():
    points = np.random.default_rng(0).normal(size=(60, 2))
    table = 1000 * softmax(-np.square(points[:, None] - points).sum(axis=2) / 2, axis=1)
    found = ez.train("softmax-skipgram", ez.count_matrix(table, metric="l2"), dim=2, tied=False).matrix
    assert agreement(found, points) > 0.99
