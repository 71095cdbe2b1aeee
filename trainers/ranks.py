"""The processes of one job under `torchrun`. Rank k of n holds the cells of every nth row from k."""

import os
import pickle
import socket
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from datetime import timedelta
from functools import cache
from typing import Any

import numpy as np
import torch
import torch.distributed as dist
from torch import Tensor

from embedzoo.compute.sparse import SparseRows

# A host that has answered nothing for 30 s is lost. macOS calls the first option TCP_KEEPALIVE.
_PROBES = {
    "TCP_KEEPIDLE": 10,
    "TCP_KEEPALIVE": 10,
    "TCP_KEEPINTVL": 5,
    "TCP_KEEPCNT": 4,
    "TCP_USER_TIMEOUT": 30_000,
}
_LONGEST_WAIT = timedelta(days=7)  # for a rank whose host does answer
# A transfer that every rank has begun may take this long, and as long as its bytes take at the slowest rate.
_TRANSFER_SECONDS, _SLOWEST_LINK = 30, 1e6


@dataclass(frozen=True)
class _Communicator:
    """A process group of our own, so that a script's default group and its timeout are never touched."""

    backend: Any
    is_probed: bool  # the system tells a lost host from a slow rank


@dataclass(frozen=True)
class Ranks:
    device: torch.device
    rank: int = 0
    size: int = 1

    @classmethod
    def join(cls, device: torch.device) -> "Ranks":
        """The group that torchrun started, or this process alone."""
        if int(os.environ.get("WORLD_SIZE", 1)) == 1 or "RANK" not in os.environ:
            return cls(device)
        backend = _connect(device).backend
        return cls(device, backend.rank(), backend.size())

    def owned(self, rows: int) -> np.ndarray:
        return np.arange(rows) % self.size == self.rank

    def sum(self, tensor: Tensor) -> Tensor:
        """The sum over all ranks, in place."""
        if self.size > 1:
            with self._transfer(2 * tensor.nbytes) as backend:
                backend.allreduce([tensor]).wait()
        return tensor

    def sum_array(self, array: np.ndarray) -> np.ndarray:
        return self.sum(torch.from_numpy(array).to(self.device)).cpu().numpy() if self.size > 1 else array

    def gather[T](self, value: T) -> list[T]:
        """Each rank's small Python value."""
        if self.size == 1:
            return [value]
        encoded = torch.frombuffer(bytearray(pickle.dumps(value)), dtype=torch.uint8).to(self.device)
        lengths = self.sum_array(len(encoded) * self.owned(self.size)).tolist()
        chunks = self.gather_rows(encoded, lengths).cpu().split(lengths)
        return [pickle.loads(chunk.numpy().tobytes()) for chunk in chunks]

    def gather_rows(self, rows: Tensor, lengths: list[int]) -> Tensor:
        """Every rank's rows, one after another. `lengths` says how many each rank has."""
        whole = rows.new_empty((sum(lengths), *rows.shape[1:]))
        parts = whole.split(lengths)
        parts[self.rank].copy_(rows)
        self.fill_in(parts)
        return whole

    def fill_in(self, parts: Sequence[Tensor]) -> None:
        """Overwrite each contiguous `parts[k]` with rank k's, with no copy between."""
        with self._transfer(sum(part.nbytes for part in parts)) as backend:
            for send in [backend.broadcast(part, rank) for rank, part in enumerate(parts) if part.numel()]:
                send.wait()

    def joined(self, own: SparseRows) -> SparseRows:
        """The whole matrix, from each rank's own rows. Its other rows must be empty."""
        offsets = self.sum_array(own.offsets.copy())
        is_own = np.repeat(self.owned(own.shape[0]), np.diff(offsets))
        columns, values = (np.zeros(len(is_own), part.dtype) for part in (own.columns, own.values))
        columns[is_own], values[is_own] = own.columns, own.values
        return SparseRows(offsets, self.sum_array(columns), self.sum_array(values), own.width)

    def copy_first(self, tensor: Tensor) -> None:
        """Overwrite `tensor` with rank 0's."""
        if self.size > 1:
            self.fill_in([tensor])

    @contextmanager
    def _transfer(self, byte_count: int) -> Iterator[Any]:
        """Yield the backend for a collective operation that moves `byte_count` bytes."""
        communicator = _connect(self.device)
        try:
            if communicator.is_probed:
                # Gloo tells a waiting rank of a broken connection, but not one in mid-transfer. So the ranks
                # synchronize first, and only the transfer has a deadline.
                communicator.backend.set_timeout(_LONGEST_WAIT)
                communicator.backend.barrier().wait()
                seconds = _TRANSFER_SECONDS + byte_count / _SLOWEST_LINK
                communicator.backend.set_timeout(timedelta(seconds=seconds))
            yield communicator.backend
        except RuntimeError as error:
            raise ConnectionError(
                f"Another rank has stopped or cannot be reached. Start the job again to resume. ({error})"
            ) from error


@cache
def _connect(device: torch.device) -> _Communicator:
    earlier_connections = _connections()
    store, rank, size = next(dist.rendezvous("env://"))
    store = dist.PrefixStore(f"embedzoo/{device.type}/{os.environ.get('TORCHELASTIC_RESTART_COUNT')}", store)
    if device.type == "cuda":
        return _Communicator(
            dist.ProcessGroupNCCL(store, rank, size, dist.ProcessGroupNCCL.Options()), is_probed=False
        )
    backend = dist.ProcessGroupGloo(store, rank, size)
    # A timeout cannot tell a lost host from a slow rank. The system can: a live host answers its probes.
    descriptors = _connections() - earlier_connections
    for descriptor in descriptors:
        _probe(descriptor)
    return _Communicator(backend, is_probed=bool(descriptors))


def _connections() -> set[int]:
    """The descriptors of this process's TCP sockets, where the system tells them. Windows does not."""
    import psutil

    with suppress(psutil.Error, OSError):
        return {connection.fd for connection in psutil.Process().net_connections("tcp")} - {-1}
    return set()


def _probe(descriptor: int) -> None:
    with suppress(OSError):
        blocking = os.get_blocking(descriptor)  # which a default timeout for Python's sockets would change
        with socket.socket(fileno=os.dup(descriptor)) as connection:
            connection.setblocking(blocking)
            connection.setsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE, 1)
            for name, value in _PROBES.items():
                if hasattr(socket, name):
                    connection.setsockopt(socket.IPPROTO_TCP, getattr(socket, name), value)
