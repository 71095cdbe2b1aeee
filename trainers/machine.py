"""Everything that a trainer runs on."""

import logging
import os
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import dataclass
from functools import cache

import numpy as np
import torch

from embedzoo.base.errors import EmbedzooError, unknown_name
from embedzoo.base.resources import Resources
from embedzoo.compute.scratch import Scratch
from embedzoo.compute.workers import Workers
from embedzoo.trainers.devices import torch_workers, upload
from embedzoo.trainers.ranks import Ranks

log = logging.getLogger("embedzoo")


@dataclass(frozen=True)
class Machine:
    device: torch.device
    workers: Workers  # for work on the host
    scratch: Scratch
    ranks: Ranks

    @property
    def device_workers(self) -> Workers:
        """A GPU takes its work from one thread, in large pieces."""
        return self.workers if self.device.type == "cpu" else Workers(1, _entered(self.device).__enter__)

    def upload(self, array: np.ndarray) -> torch.Tensor:
        with _entered(self.device):
            return upload(array, self.device)


@contextmanager
def open_machine(resources: Resources) -> Iterator[Machine]:
    device = choose_device(resources.device)
    # The caller's modes would stop autograd, or change the precision or device of some threads only.
    with (
        _entered(device),
        nullcontext() if torch.get_default_device().type == "cpu" else torch.device("cpu"),
        torch.inference_mode(False),
        torch.autocast(device.type, enabled=False),
        torch_workers(resources.thread_count) as workers,
    ):
        try:
            yield Machine(device, workers, Scratch.of(resources), Ranks.join(device))
        except torch.OutOfMemoryError as error:
            raise EmbedzooError(
                f"{device} is out of memory. Lower `dim` or `max_vocab`, or pass device='cpu'. ({error})"
            ) from error


def _entered(device: torch.device) -> AbstractContextManager[None]:
    """Each thread starts on GPU 0, where pinning memory or making an event would open a second context."""
    return torch.cuda.device(device) if device.type == "cuda" else nullcontext()


def choose_device(name: str) -> torch.device:
    gpus = torch.cuda.device_count() if name != "cpu" and torch.cuda.is_available() else 0
    if name == "cpu" or (name == "auto" and not gpus):
        return torch.device("cpu")
    is_automatic = name == "auto"
    if name in ("auto", "cuda"):
        name = f"cuda:{os.environ.get('LOCAL_RANK', 0)}"
        if 0 < gpus < (ranks := int(os.environ.get("LOCAL_WORLD_SIZE", 1))):
            raise EmbedzooError(
                f"{ranks} ranks run on this machine, which has {gpus} GPU(s). Use fewer ranks "
                f"(--nproc-per-node {gpus}), or the CPU (--device cpu)."
            )
    if name.startswith("cuda") and not gpus:
        raise EmbedzooError("device cuda needs a GPU, and torch finds none. Choose from: auto, cpu.")
    present = [f"cuda:{index}" for index in range(gpus)]
    if name not in present:
        raise unknown_name("device", name, ["auto", "cpu", *(["cuda"] if gpus else []), *present])
    if reason := _find_launch_error(torch.device(name)):
        if not is_automatic:
            raise EmbedzooError(f"This build of torch cannot run on {name} ({reason}). Pass device='cpu'.")
        return torch.device("cpu")
    return torch.device(name)


@cache
def _find_launch_error(device: torch.device) -> str | None:
    """Why no kernel runs on a GPU that torch lists, as when its build has no code for that architecture."""
    try:
        with _entered(device):
            torch.ones(1, device=device).item()
    except torch.OutOfMemoryError:
        return None  # training reports it
    except RuntimeError as error:
        reason = str(error).partition("\n")[0]
        log.warning("Torch cannot run on %s (%s), so device='auto' uses the CPU.", device, reason)
        return reason
    return None
