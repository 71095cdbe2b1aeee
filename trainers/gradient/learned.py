"""Numbers in a loss formula that are learned beside the vectors, such as a dispersion or a temperature."""

from functools import cache

import torch
from numpy.typing import ArrayLike
from torch import Tensor

from embedzoo.base.errors import EmbedzooError
from embedzoo.trainers.gradient.block_update import BlockUpdate
from embedzoo.trainers.gradient.minibatches import Minibatch
from embedzoo.trainers.gradient.tiled_axis import TiledAxis
from embedzoo.trainers.gradient.tiles import STEPS_PER_EPOCH, Tile

_MAX_STEP = 0.5
_DECAY = 0.9
_SAMPLED_TILE_COUNT = 3
_PHASE_STRIDE = 2**0.5 - 1


class Learned(torch.nn.Parameter):
    """Marks an attribute of an objective."""


def parameter(start: ArrayLike) -> Tensor:
    """Declare a number, or an array of them, that is trained with the vectors. In `loss` it is a tensor.

    Steps are a few tenths long, so learn the log of anything that is positive or large.
    """
    value = torch.as_tensor(start, dtype=torch.float32, device="cpu").detach().clone()
    if not value.isfinite().all():
        raise EmbedzooError(f"A parameter must start at finite numbers, not {start!r}.")
    return Learned(value, requires_grad=False)


class ParameterOptimizer:
    """RMSprop. Adagrad would never forget the large gradients of the first steps."""

    def __init__(self, block: BlockUpdate, step_count: int) -> None:
        self._block, self._values = block, block.loss.parameters
        self.mean_squares = {name: torch.zeros_like(value).double() for name, value in self._values.items()}
        self._gradients: tuple[Tensor, ...] = ()
        # Every other step, with the parity changing each epoch so that all tiles are used. The minibatches
        # are built now, so that a step uploads nothing.
        build_minibatch = cache(lambda tile: Minibatch(block.axis, [tile]))
        self._samples = {
            step_index: [
                (build_minibatch(tile), weight) for tile, weight in _select_tiles(block.axis, step_index)
            ]
            for step_index in range(step_count)
            if self._values and (step_index + step_index // STEPS_PER_EPOCH) % 2
        }

    def is_due(self, step_index: int) -> bool:
        return step_index in self._samples

    def estimate_gradients(self, step_index: int) -> None:
        sample_index = step_index // len(self._block.axis.steps)
        leaves = {name: value.detach().requires_grad_() for name, value in self._values.items()}
        with torch.enable_grad():
            loss = 0 * torch.stack([leaf.sum() for leaf in leaves.values()]).sum()  # a rank may have no tile
            for minibatch, weight in self._samples[step_index]:
                loss = loss + weight * self._block.estimate_loss(minibatch, sample_index, parameters=leaves)
            self._gradients = torch.autograd.grad(loss, list(leaves.values()))

    def apply_gradients(self, lr_scale: float) -> None:
        for (name, value), gradient in zip(self._values.items(), self._gradients, strict=True):
            gradient = self._block.machine.ranks.sum(gradient.double().contiguous())
            scale = self.mean_squares[name].lerp_(gradient.square(), 1 - _DECAY).sqrt() + 1e-300
            value -= (_MAX_STEP * lr_scale * gradient / scale).clamp(-_MAX_STEP, _MAX_STEP).float()


def _select_tiles(axis: TiledAxis, step_index: int) -> list[tuple[Tile, float]]:
    """A systematic sample of a step's tiles, with their weights. Every cell informs the few parameters."""
    tiles = axis.steps[step_index % len(axis.steps)]
    size, phase = min(len(tiles), _SAMPLED_TILE_COUNT), step_index * _PHASE_STRIDE % 1
    return [(tiles[int((index + phase) * len(tiles) / size)], len(tiles) / size) for index in range(size)]
