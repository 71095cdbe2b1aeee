"""Chooses between the torch form and a generated kernel, which must first reproduce the torch form."""

import logging
from collections.abc import Sequence
from typing import Protocol

import torch
from torch import Tensor

from embedzoo.trainers.gradient.block_update import BlockUpdate, MinibatchRunner, Step, StepRunner
from embedzoo.trainers.gradient.penalty import sum_noise_terms
from embedzoo.trainers.gradient.tiles import STEPS_PER_EPOCH, Tile

log = logging.getLogger("embedzoo")

# Cells in a whole run, below which torch finishes before a kernel is ready.
_MIN_FUSED_CELLS = {"cpu": 2e5, "cuda": 2e7}
_TOLERANCE = 0.01


class Backend(Protocol):
    name: str

    def create_runner(self, tiles: Sequence[Tile]) -> StepRunner: ...

    def sum_noise_terms(self) -> Tensor: ...


class TorchBackend:
    name = "torch"

    def __init__(self, block: BlockUpdate) -> None:
        self._block = block

    def create_runner(self, tiles: Sequence[Tile]) -> StepRunner:
        return MinibatchRunner(self._block, tiles)

    def sum_noise_terms(self) -> Tensor:
        return sum_noise_terms(self._block)


class KernelMismatchError(Exception):
    """A generated kernel's result differs from the torch form's."""


def select_backend(block: BlockUpdate) -> Backend:
    """The choice depends on the problem alone, never on a cache, so a seed always gives the same bits."""
    axis, reference = block.axis, TorchBackend(block)
    pass_count = block.settings.epochs * STEPS_PER_EPOCH / len(axis.steps)
    if axis.matrix.cells * pass_count <= _MIN_FUSED_CELLS[block.machine.device.type]:
        return reference
    try:
        backend = create_fused_backend(block)
        _verify_backend(backend, reference, block)
    except Exception as error:  # the torch form needs nothing that can have failed here
        log.info("Training without a fused kernel, which is slower (%s: %s).", type(error).__name__, error)
        return reference
    return backend


def create_fused_backend(block: BlockUpdate) -> Backend:
    if block.machine.device.type == "cpu":
        from embedzoo.trainers.gradient.fused.cpu import NumbaBackend

        return NumbaBackend(block)
    from embedzoo.trainers.gradient.fused.gpu import TritonBackend

    return TritonBackend(block)


def _verify_backend(backend: Backend, reference: Backend, block: BlockUpdate) -> None:
    """Compare the updates of the first step's most and least frequent rows. The tables are not changed."""
    tiles = next(filter(None, block.axis.steps))
    for tile in {tiles[0], tiles[-1]}:
        before = block.updated.gather_rows(block.machine.upload(tile.rows))
        results = []
        for each in (backend, reference):
            after = before.allocate_like(len(tile.rows))
            for job in each.create_runner([tile]).create_jobs(Step(0, 1.0, None, None), after):
                job()
            # The accumulators hold the gradients' norms, which a first step of Adagrad divides out.
            results.append((after.vectors - before.vectors, after.state[:, 2:].sqrt()))
        for actual, expected in zip(*results, strict=True):
            error = float(torch.linalg.norm(actual - expected) / torch.linalg.norm(expected).clamp(min=1e-30))
            if not error <= _TOLERANCE:
                raise KernelMismatchError(f"its relative error is {error:.2g}, expected at most {_TOLERANCE}")
