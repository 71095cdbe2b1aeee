import pytest
import torch

import embedzoo as ez
from embedzoo.trainers.gradient import sampling, tiles
from embedzoo.trainers.gradient.block_update import MinibatchRunner, Step
from embedzoo.trainers.gradient.engine import Engine
from embedzoo.trainers.gradient.fused import selection
from embedzoo.trainers.gradient.table import ProximalTerm


@pytest.fixture
def small_tiles(monkeypatch):
    for name, value in {"_MIN_STEP_CELLS": 200, "_ROW_CELLS": 10, "_TILE_CELLS": 60}.items():
        monkeypatch.setattr(tiles, name, value)
    monkeypatch.setattr(sampling, "_MIN_SAMPLE_SIZE", 6)


@pytest.fixture
def check_backend(monkeypatch):
    """Train in torch, and in mid-run compare a step of `create_backend(block)` with the torch form's."""

    def compare_step(block, backend, step_tiles):
        device, (row_count, dim) = block.machine.device, block.updated.vectors.shape
        generator = torch.Generator().manual_seed(0)
        means, preconditioner = (
            torch.randn(size, dim, generator=generator).to(device) for size in (row_count, dim)
        )
        full_step = Step(3, 0.7, preconditioner / dim**0.5, ProximalTerm(means, 0.01 * block.axis.totals))
        for step in (full_step, Step(5, 0.7, None, None)):
            before = block.updated.gather_rows(
                torch.cat([torch.tensor(t.rows) for t in step_tiles]).to(device)
            )
            changes = []
            for runner in (backend.create_runner(step_tiles), MinibatchRunner(block, step_tiles)):
                after = before.allocate_like(len(before.packed))
                for job in runner.create_jobs(step, after):
                    job()
                changes.append(
                    [after.packed - before.packed, after.biases - before.biases, *after.state.T[1:]]
                )
            for actual, expected in zip(*changes, strict=True):
                assert torch.linalg.norm(actual - expected) <= 1e-3 * torch.linalg.norm(expected)

    def compare_noise_terms(block, backend):
        if block.settings.penalty:
            expected = selection.TorchBackend(block).sum_noise_terms()
            tolerance = 1e-4 * float(expected.mean())
            torch.testing.assert_close(backend.sum_noise_terms(), expected, rtol=0.01, atol=tolerance)

    def check(create_backend, method, counts, **options):
        monkeypatch.setattr(selection, "_MIN_FUSED_CELLS", {"cpu": float("inf"), "cuda": float("inf")})
        backends, run_step = [], Engine.run_step

        class Checked(Exception):
            pass

        def run_and_compare(engine):
            # Made before training, so that they must follow the tables and parameters as these change.
            if not backends:
                backends.extend(map(create_backend, engine.blocks))
                for block, backend in zip(engine.blocks, backends, strict=True):
                    compare_noise_terms(block, backend)
            if engine.step_index < 12:
                return run_step(engine)
            for block, backend in zip(engine.blocks, backends, strict=True):
                compare_step(block, backend, block.axis.steps[-1])
            raise Checked

        with monkeypatch.context() as patch, pytest.raises(Checked):
            patch.setattr(Engine, "run_step", run_and_compare)
            ez.train(method, counts, **{"epochs": 2, "device": "cpu"} | options)

    return check
