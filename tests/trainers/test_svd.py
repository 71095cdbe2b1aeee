import weakref

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.sparse import csr_array
from scipy.sparse.linalg import svds

import embedzoo as ez
from embedzoo.base.resources import Resources
from embedzoo.compute.sparse import SparseRows
from embedzoo.trainers import svd
from embedzoo.trainers.machine import open_machine


def our_svd(matrix, rank):
    with open_machine(Resources(device="cpu")) as machine:
        products = (
            svd.sparse_product([SparseRows.from_scipy(csr_array(m))], machine) for m in (matrix, matrix.T)
        )
        return [t.numpy() for t in svd.truncated_svd(*products, matrix.shape, matrix.nnz, rank, 0, machine)]


@given(st.integers(2, 60), st.integers(2, 60), st.integers(1, 60), st.integers(0, 99))
def test_any_small_matrix_agrees_with_lapack(height, width, rank, seed):
    rng = np.random.default_rng(seed)
    dense = rng.random((height, width)) * (rng.random((height, width)) < 0.2)
    dense[0, 0], rank = 1, min(rank, height, width)
    vectors, values = our_svd(csr_array(dense), rank)
    np.testing.assert_allclose(values, np.linalg.svd(dense, compute_uv=False)[:rank], atol=1e-5)
    np.testing.assert_allclose(dense @ dense.T @ vectors, vectors * values**2, atol=1e-4)


def test_a_product_finds_no_earlier_one_alive_but_its_own_input():
    matrix, made, alive = np.random.default_rng(0).random((200, 200)), [], []
    with open_machine(Resources(device="cpu")) as machine:
        multiply = svd.sparse_product([SparseRows.from_scipy(csr_array(matrix + matrix.T))], machine)

        def times(dense):
            alive.append(sum(storage() is not None for storage in made))
            result = multiply(dense)
            made.append(weakref.ref(result.untyped_storage()))
            return result

        svd.truncated_svd(times, times, matrix.shape, matrix.size, 4, 0, machine, most_passes=6)
    assert alive == [0] + [1] * 11


def test_ppmi_svd_agrees_with_the_dense_formula_and_scipy():
    counts = ez.count("demo")
    dense = counts.to_scipy().toarray().astype(float)
    shares = dense.sum(0) ** 0.75 / (dense.sum(0) ** 0.75).sum()
    with np.errstate(divide="ignore"):
        expected = np.maximum(0, np.log(dense / dense.sum(1, keepdims=True) / shares))
    np.testing.assert_allclose(counts.ppmi(smoothing=0.75).to_scipy().toarray(), expected, atol=1e-5)
    left, values, _ = svds(csr_array(expected), 20, v0=np.ones(len(dense)))
    vectors = ez.train("ppmi-svd", counts, sides=0, spelling=0, dim=20).matrix
    np.testing.assert_allclose(vectors @ vectors.T, left * values @ left.T, atol=1e-3)


def test_the_fewest_passes_capture_nearly_all_the_energy(topical_corpus, monkeypatch):
    monkeypatch.setattr(svd, "_EFFORT", 0)
    matrix = ez.count(topical_corpus).ppmi().to_scipy()
    vectors, _ = our_svd(matrix, 20)
    exact = svds(matrix, 20, v0=np.ones(matrix.shape[0]), return_singular_vectors=False)
    assert vectors.T @ vectors == pytest.approx(np.eye(20), abs=1e-4)
    assert np.square(matrix.T @ vectors).sum() > 0.995 * np.square(exact).sum()
