"""Where tensors live, and how CPU work is kept independent of the number of threads."""

import threading
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache

import numpy as np
import torch

from embedzoo.compute.shared_settings import share_between_threads
from embedzoo.compute.workers import Workers

PINNED_BYTES = 1 << 25  # part of what the memory budget sets aside for buffers


def csr_tensor(
    offsets: torch.Tensor, columns: torch.Tensor, values: torch.Tensor, shape: tuple[int, int]
) -> torch.Tensor:
    return torch.sparse_csr_tensor(offsets, columns, values, shape, check_invariants=False)


@contextmanager
def torch_workers(threads: int) -> Iterator[Workers]:
    """Threads that each run torch single-threaded. Torch's own threads would change the order of sums."""
    with _override_torch_settings() as callers_thread_count:
        _use_one_thread()
        try:
            with Workers(threads, on_start=_use_one_thread) as workers:
                yield workers
        finally:
            torch.set_num_threads(callers_thread_count)


def _use_one_thread() -> None:
    torch.get_num_threads()  # initializes this thread's count, which would later copy another thread's
    torch.set_num_threads(1)


@share_between_threads
@contextmanager
def _override_torch_settings() -> Iterator[int]:
    """Turn off reduced-precision matrix products, such as TF32, and yield the caller's thread count."""
    backends = (torch.backends.cuda.matmul, torch.backends.mkldnn.matmul)  # type: ignore[attr-defined]
    reduced = [
        (each, each.fp32_precision) for each in backends if each.fp32_precision not in ("none", "ieee")
    ]
    for backend, _ in reduced:
        backend.fp32_precision = "ieee"
    try:
        yield torch.get_num_threads()
    finally:
        for backend, precision in reduced:
            backend.fp32_precision = precision


def upload(array: np.ndarray, device: torch.device) -> torch.Tensor:
    """`array` on the device, without waiting for the latest work there. On the CPU it is not copied."""
    tensor = torch.from_numpy(array)
    if device.type == "cpu":
        return tensor
    uploaded = torch.empty(array.shape, dtype=tensor.dtype, device=device)
    source, target = array.ravel().view(np.uint8), uploaded.flatten().view(torch.uint8)
    for start in range(0, len(source), PINNED_BYTES // 2):
        piece = slice(start, start + PINNED_BYTES // 2)
        _staging(device).send(source[piece], target[piece])
    return uploaded


class _Staging:
    """The pinned memory that uploads go through: one half is filled while the GPU drains the other.

    Pinning each array instead would hold as much memory as the host is ahead of the GPU, and never free it.
    """

    def __init__(self, device: torch.device) -> None:
        self._device, self._lock, self._filled = device, threading.Lock(), 0
        self._filling, self._draining = torch.empty(PINNED_BYTES, dtype=torch.uint8).pin_memory().chunk(2)
        self._drained = torch.cuda.current_stream(device).record_event()

    def send(self, source: np.ndarray, target: torch.Tensor) -> None:
        with self._lock:
            if self._filled + len(source) > len(self._filling):
                self._drained.synchronize()
                self._drained = torch.cuda.current_stream(self._device).record_event()
                self._filling, self._draining, self._filled = self._draining, self._filling, 0
            pinned = self._filling[self._filled : self._filled + len(source)]
            pinned.numpy()[:] = source
            target.copy_(pinned, non_blocking=True)
            self._filled += len(source)


_staging = cache(_Staging)


def fits_on(device: torch.device, size: int) -> bool:
    """Whether a GPU can keep `size` bytes and still have room to work."""
    return device.type == "cuda" and size < torch.cuda.mem_get_info(device)[0] / 3


# Torch warns once, at the first CSR tensor, that they are in beta, and some releases that their invariants
# are not checked. Users can do nothing about either.
with warnings.catch_warnings(action="ignore"):
    csr_tensor(
        torch.arange(2, device="cpu"), torch.arange(1, device="cpu"), torch.ones(1, device="cpu"), (1, 1)
    )
