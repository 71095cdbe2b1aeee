"""The Triton kernels against the torch form: on a GPU if there is one, and otherwise under the interpreter.

Triton reads TRITON_INTERPRET when a kernel is defined, so the interpreted tests run in a subprocess.
"""

import os
import subprocess
import sys

import numpy as np
import pytest
import torch

import embedzoo as ez
from embedzoo.trainers.gradient import tiles
from embedzoo.trainers.gradient.block_update import Step
from embedzoo.trainers.gradient.engine import Engine

triton = pytest.importorskip("triton", reason="needs Triton, which comes with torch's builds for Linux GPUs")
from embedzoo.trainers.gradient.fused import gpu_kernels  # noqa: E402
from embedzoo.trainers.gradient.fused.gpu import TritonBackend  # noqa: E402

IS_INTERPRETED = os.environ.get("TRITON_INTERPRET") == "1"
DEVICE = "cuda" if torch.cuda.is_available() and not IS_INTERPRETED else "cpu"
CASES = {
    "sgns": ("sgns", {}),
    "sgns at 300 dimensions": ("sgns", {"dim": 300}),
    "two-table sgns": ("sgns", {"one_table": False, "dim": 100}),
    "glove": ("glove", {}),
    "glove without zero cells": ("glove", {"zero_cells": False}),
    "metric-regression": ("metric-regression", {}),
    "learned theta": ("metric-regression", {"learn_theta": True}),
    "softmax-skipgram": ("softmax-skipgram", {}),
    "student-t": ("student-t", {}),
}


@pytest.fixture(scope="module")
def counts():
    words = np.random.default_rng(0).zipf(1.3, (60, 20)) % 45
    return ez.count(words.tolist(), min_count=1)


@pytest.fixture(autouse=True)
def subsampled_tiles(small_tiles, monkeypatch):
    monkeypatch.setattr(tiles, "_TILE_CELLS", 200)


if IS_INTERPRETED or DEVICE == "cuda":

    @pytest.mark.parametrize("case", CASES)
    def test_kernels_match_torch_form(case, counts, check_backend):
        method, options = CASES[case]
        check_backend(TritonBackend, method, counts, **{"dim": 10, "sides": 0, "device": DEVICE} | options)

else:

    def test_kernels_match_torch_form_under_interpreter():
        command = [sys.executable, "-m", "pytest", "-q", "-p", "no:cacheprovider", __file__]
        result = subprocess.run(
            command, env=os.environ | {"TRITON_INTERPRET": "1"}, capture_output=True, text=True
        )
        assert result.returncode == 0 and f"{len(CASES)} passed" in result.stdout, result.stdout


@pytest.mark.skipif(IS_INTERPRETED, reason="the interpreter compiles nothing")
@pytest.mark.parametrize("architecture", [80, 90])
@pytest.mark.parametrize("dim", [100, 300])
def test_kernels_compile_for_architecture(architecture, dim, counts, monkeypatch):
    from triton.backends.compiler import GPUTarget
    from triton.compiler import ASTSource
    from triton.runtime.jit import mangle_type

    binaries = []

    class Compiler:
        """Stands in for a kernel, and compiles it for the arguments of its launch."""

        def __init__(self, kernel):
            self.kernel = kernel

        def __getitem__(self, grid):
            return self.compile

        def compile(self, *arguments, **keywords):
            options = {name: keywords.pop(name) for name in list(keywords) if name.startswith("num_")}
            types = [mangle_type(argument) for argument in arguments] + ["constexpr"] * len(keywords)
            source = ASTSource(self.kernel, dict(zip(self.kernel.arg_names, types, strict=True)), keywords)
            binaries.append(triton.compile(source, GPUTarget("cuda", architecture, 32), options))

    def compile_kernels(engine):
        runner = TritonBackend(engine.blocks[0]).create_runner(engine.blocks[0].axis.steps[-1])
        runner.create_jobs(Step(0, 1.0, None, None), engine.rows.allocate_like(len(engine.rows.packed)))[0]()
        raise StopIteration

    for name in ("sum_observed_cells", "add_zero_cells"):
        monkeypatch.setattr(gpu_kernels, name, Compiler(getattr(gpu_kernels, name)))
    monkeypatch.setattr(Engine, "run_step", compile_kernels)
    with pytest.raises(StopIteration):
        ez.train("sgns", counts, dim=dim, device="cpu")
    max_shared_bytes = 99 * 1024  # of the smallest GPU of these architectures
    assert len(binaries) == 2 and all(
        each.asm["cubin"] and each.metadata.shared <= max_shared_bytes for each in binaries
    )
