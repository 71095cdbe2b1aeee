"""Truncated SVD of a sparse matrix, by subspace iteration."""

from collections.abc import Callable, Sequence

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import embedding_bag

from embedzoo.compute.sparse import SparseRows, spans
from embedzoo.trainers.devices import fits_on
from embedzoo.trainers.machine import Machine

Product = Callable[[Tensor], Tensor]

_FEWEST_PASSES, MOST_PASSES = 6, 300
_EFFORT = 3e7  # cell visits that take about a second; a small matrix spends them on converging fully
_BLOCK_ROWS = 4096
_ROW_CELLS = 256  # what a row counts for in a block, so that many short rows make no large result
_CPU_BLOCK_CELLS, _GPU_BLOCK_CELLS = 1 << 20, 1 << 27


def sparse_product(parts: Sequence[SparseRows], machine: Machine) -> Product:
    """The function X -> (the sum of `parts`) @ X. Each rank fills only its own rows of them."""
    adders = [_product_adder(part, machine) for part in parts]

    def product(dense: Tensor) -> Tensor:
        result = dense.new_zeros(parts[0].shape[0], dense.shape[1])
        for add_product in adders:
            add_product(dense, result)
        return machine.ranks.sum(result)

    return product


def _product_adder(matrix: SparseRows, machine: Machine) -> Callable[[Tensor, Tensor], None]:
    """The function (X, Y) -> Y += matrix @ X."""
    block_cells = _CPU_BLOCK_CELLS if machine.device.type == "cpu" else _GPU_BLOCK_CELLS
    blocks = list(spans(matrix.offsets + _ROW_CELLS * np.arange(len(matrix.offsets)), block_cells))

    def load(span: tuple[int, int]) -> tuple[Tensor, ...]:
        block = matrix.rows(*span)
        return tuple(map(machine.upload, (block.columns, block.offsets.astype(np.int32), block.values)))

    resident = {span: load(span) for span in blocks} if fits_on(machine.device, 12 * matrix.cells) else {}

    def add_product(dense: Tensor, result: Tensor) -> None:
        def add_block(span: tuple[int, int]) -> None:
            columns, offsets, values = resident.get(span) or load(span)
            result[slice(*span)].add_(
                embedding_bag(
                    columns,
                    dense,
                    offsets,
                    mode="sum",
                    per_sample_weights=values.to(dense.dtype),
                    include_last_offset=True,
                )
            )

        machine.device_workers.each(add_block, blocks)

    return add_product


def subspace_width(rank: int, shape: tuple[int, int]) -> int:
    return min(*shape, -(-(rank + max(16, rank // 4)) // 16) * 16)


def truncated_svd(
    times: Product,
    transposed_times: Product,
    shape: tuple[int, int],
    cells: int,
    rank: int,
    seed: int,
    machine: Machine,
    on_pass: Callable[[], object] = lambda: None,
    most_passes: int = MOST_PASSES,
) -> tuple[Tensor, Tensor]:
    """The leading left singular vectors and singular values of the matrix that `times` applies."""
    width = subspace_width(rank, shape)
    passes = int(
        np.clip(
            _EFFORT / (cells + sum(shape) * width / 4) * 128 / max(width, 32), _FEWEST_PASSES, most_passes
        )
    )
    if width == min(shape):
        passes = 2  # the subspace is the whole space
    dtype = np.float64 if passes > 50 or width == min(shape) else np.float32
    right = machine.upload(np.random.default_rng(seed).standard_normal((shape[1], width), dtype))
    values = right.new_zeros(width, dtype=torch.float64)
    for _ in range(passes):
        left = right.new_empty(0)  # frees the last one, so that only two tall matrices are held at once
        left = principal_axes(times(right), machine)[0]
        del right
        previous = values
        right, values, rotation = principal_axes(transposed_times(left), machine)
        on_pass()
        if dtype is np.float64 and (values - previous)[:rank].abs().max() <= 1e-13 * values[0]:
            break
    vectors = _rotated(left, rotation[:, :rank], machine)
    return fix_signs(vectors).float(), values[:rank].float()


def fix_signs(vectors: Tensor) -> Tensor:
    """In place. The sign of a singular vector is arbitrary; fixing it makes seeds and devices agree."""
    return vectors.mul_(torch.where(vectors.amax(0) >= -vectors.amin(0), 1, -1))


def principal_axes(tall: Tensor, machine: Machine) -> tuple[Tensor, Tensor, Tensor]:
    """The SVD of a tall matrix, in place, from its Gram matrix. Directions lost to rounding become zero."""
    grams = machine.device_workers.each(lambda block: block.T @ block, _blocks(tall, machine))
    squares, rotation = torch.linalg.eigh(torch.stack(grams).sum(0, dtype=torch.float64))
    squares, rotation = squares.flip(0), rotation.flip(1)
    alive = squares > squares[0] * torch.finfo(tall.dtype).eps * (1 if tall.dtype == torch.float32 else 100)
    values = squares.where(alive, 0).sqrt()
    return _rotated(tall, rotation * values.reciprocal().where(alive, 0), machine), values, rotation


def _rotated(tall: Tensor, rotation: Tensor, machine: Machine) -> Tensor:
    """tall @ rotation, over the leading columns of `tall`."""
    rotation, width = rotation.to(tall.dtype), rotation.shape[1]
    machine.device_workers.each(
        lambda block: block[:, :width].copy_(block @ rotation), _blocks(tall, machine)
    )
    return tall[:, :width]


def _blocks(tall: Tensor, machine: Machine) -> tuple[Tensor, ...]:
    return tall.split(max(_BLOCK_ROWS, len(tall) // 32) if machine.device.type == "cpu" else len(tall))
