"""The generated CPU kernels against the torch form, and the fallback to it."""

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from torch.nn import functional

import embedzoo as ez
from embedzoo.compute import simd
from embedzoo.compute.kernels import kernel
from embedzoo.compute.matmul import multiply_matrices
from embedzoo.trainers.gradient.fused import cpu, generator, llvm_functions, lowering
from embedzoo.trainers.gradient.fused.cpu import NumbaBackend
from embedzoo.trainers.gradient.fused.expressions import Expression, linearize_expressions
from embedzoo.trainers.gradient.fused.llvm_functions import call_function

FAST_OPTIONS = {"dim": 10, "epochs": 1, "device": "cpu"}


def compute_pmi(cells):
    return ((cells.count + 0.1) * cells.total / cells.row_total / cells.column_total).log()


LOSSES = {
    "logsigmoid": lambda c: -c.count * functional.logsigmoid(c.score) - functional.logsigmoid(-c.score),
    "focal": lambda c: (
        (1 - c.score.sigmoid()) ** 2 * c.count * -functional.logsigmoid(c.score) + c.score.exp()
    ),
    "hinge": lambda c: (1 - c.score * (2 * (c.count > 0).float() - 1)).relu() + 0.01 * c.score.square(),
    "huber": lambda c: functional.huber_loss(c.score, compute_pmi(c).expand_as(c.score), reduction="none"),
    "smooth l1": lambda c: functional.smooth_l1_loss(
        c.score, compute_pmi(c).expand_as(c.score), reduction="none", beta=0.5
    ),
    "absolute": lambda c: (c.score - compute_pmi(c)).abs() ** 1.5 + (c.score - 1).abs() ** 1.3,
    "tanh": lambda c: ((c.score / 4).tanh() - (compute_pmi(c) / 4).tanh()) ** 2,
    "log cosh": lambda c: (c.score - compute_pmi(c)).cosh().log(),
    "logaddexp": lambda c: torch.logaddexp(c.score, c.bias) * (1 + c.count) - c.count * c.score,
    "masks": lambda c: (
        torch.where((c.count >= 1) & ~(c.score > 2), 2.0, 0.5) * (c.score - c.count.log1p()) ** 2
    ),
    "softplus": lambda c: (functional.softplus(c.score, beta=2) - c.count.sqrt()) ** 2,
    "cosine": lambda c: (
        (3 * c.dot * (c.row_square * c.column_square + 0.1).rsqrt() + c.bias - c.count.log1p()) ** 2
    ),
    "hyperbolic": lambda c: (c.bias - (1.1 + c.squared_distance).acosh() - c.count.log1p()) ** 2,
}


def define_objective(loss, **attributes):
    return type("Custom", (ez.Objective,), {"loss": lambda self, cells: loss(cells), **attributes})


@pytest.fixture(scope="module")
def counts():
    words = np.random.default_rng(0).zipf(1.2, (300, 20)) % 150
    return ez.count(words.tolist(), min_count=1)


@pytest.mark.parametrize(
    ("method", "options"),
    [
        *((name, {}) for name in ("sgns", "glove", "metric-regression", "softmax-skipgram", "student-t")),
        *(("sgns", {"dim": dim}) for dim in (1, 14, 15, 100, 300)),
        *((name, {"preset": "paper"}) for name in ("sgns", "glove", "metric-regression")),
        ("sgns", {"tied": True, "biases": "fixed"}),
        ("metric-regression", {"learn_theta": True}),
    ],
)
def test_kernel_matches_torch_form_for_built_in_objective(
    method, options, counts, check_backend, small_tiles
):
    check_backend(NumbaBackend, method, counts, **{"dim": 10} | options)


def test_kernel_matches_torch_form_on_long_rows(topical_corpus, check_backend):
    check_backend(NumbaBackend, "sgns", ez.count(topical_corpus), dim=20)


@pytest.mark.parametrize("name", LOSSES)
def test_kernel_matches_torch_form_for_custom_objective(name, counts, check_backend):
    check_backend(NumbaBackend, define_objective(LOSSES[name]), counts, dim=10, learning_rate=1)


def test_kernel_reads_parameter_array_by_index(counts, check_backend):
    class Calibrated(ez.Objective):
        coefficients = ez.parameter([0.0, 0.2])

        def loss(self, cells):
            return (
                cells.score * self.coefficients[0].exp() + self.coefficients[1] - cells.count.log1p()
            ) ** 2

    check_backend(NumbaBackend, Calibrated, counts, dim=10)


@kernel
def apply_function(address, values):
    unused = np.zeros((1, 1), np.float32)
    call_function(address, values, unused, unused, unused, unused, 0, len(values))


@pytest.mark.parametrize("name", ["exp", "expm1", "log", "log1p", "tanh", "sigmoid", "sinh", "rsqrt"])
def test_elementary_function_has_single_precision(name):
    magnitudes = np.geomspace(1e-20, 80, 1021)
    arguments = np.array([*magnitudes, *-magnitudes, 0, -1, 1e30, -1e30, np.inf, np.nan], np.float32)
    expression = lowering.lower_operation(
        lambda x: x, getattr(torch.ops.aten, name), Expression("argument", value="score")
    )
    actual = arguments.copy()
    apply_function(llvm_functions.compile_function(linearize_expressions([expression])), actual)
    expected = getattr(torch, name)(torch.from_numpy(arguments).double()).float()
    np.testing.assert_allclose(actual, expected, rtol=4e-6, atol=1e-37)


@given(st.integers(0, 2**32), st.integers(1, 24), st.integers(1, 9), st.integers(0, 40), st.booleans())
def test_multiply_matrices_matches_float64(seed, row_count, vector_count, depth, accumulate):
    rng, column_count = np.random.default_rng(seed), vector_count * simd.LANES
    left, right, output = (
        rng.standard_normal(shape, np.float32) for shape in [(24, 41), (40, 160), (24, 176)]
    )
    expected = left[:row_count, :depth].astype(float) @ right[:depth, :column_count]
    expected += accumulate * output[:row_count, :column_count]
    margin = output[:, column_count:].copy()
    multiply_matrices(left, right, output, row_count, column_count, depth, accumulate)
    np.testing.assert_allclose(output[:row_count, :column_count], expected, atol=1e-4)
    np.testing.assert_array_equal(output[:, column_count:], margin)


def test_generated_code_is_independent_of_corpus_and_options(counts, topical_corpus, monkeypatch):
    compiled = []
    monkeypatch.setattr(
        cpu, "compile_function", lambda f: compiled.append(f) or llvm_functions.compile_function(f)
    )
    ez.train("sgns", counts, **FAST_OPTIONS | {"epochs": 4})
    ez.train("sgns", topical_corpus, negatives=3, smoothing=0.6, **FAST_OPTIONS | {"dim": 20})
    assert len(compiled) == 6 and compiled[:3] == compiled[3:]


def test_train_uses_torch_form_for_small_job_only(topical_corpus):
    assert ez.train("sgns", [["a", "b", "c"]] * 9, **FAST_OPTIONS).record["backend"] == "torch"
    assert ez.train("sgns", topical_corpus, **FAST_OPTIONS).record["backend"] == "numba"


@pytest.mark.parametrize(
    ("fault", "reason"),
    [
        ("wrong derivative", "relative error is"),
        ("compiler error", "no LLVM"),
        ("unknown operator", "operator erf"),
    ],
)
def test_train_falls_back_and_logs_reason(fault, reason, topical_corpus, topic_purity, monkeypatch, caplog):
    def raise_error(function):
        raise OSError("no LLVM")

    method = "sgns"
    if fault == "wrong derivative":
        monkeypatch.setattr(generator, "compute_cell_weight", lambda count, threshold: 1.1 * count / count)
    elif fault == "compiler error":
        monkeypatch.setattr(cpu, "compile_function", raise_error)
    else:
        method = define_objective(lambda c: c.score.exp() - c.count * c.score + 1e-3 * c.score.erf() ** 2)
    caplog.set_level("INFO", "embedzoo")
    vectors = ez.train(method, topical_corpus, dim=24, epochs=3, device="cpu")
    assert vectors.record["backend"] == "torch" and reason in caplog.text
    assert topic_purity(vectors) > 0.9
