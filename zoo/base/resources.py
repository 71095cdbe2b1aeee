"""What a job may use. None of it changes the result on a CPU."""

import os
import re
import sys
from functools import cached_property
from importlib import import_module
from pathlib import Path
from typing import Any

from embedzoo.base.cgroups import read_cpu_limits, read_memory_limits
from embedzoo.base.errors import EmbedzooError
from embedzoo.base.options import Configurable, option

_BASE_BYTES = 400e6  # Python, torch, Numba and one thread's buffers
_CUDA_BYTES = 150e6  # what torch's CUDA build takes beyond its CPU build, with or without a GPU
_LEAST_CUDA_BUDGET = 600e6  # below this, the arrays' share is too small to make up for that
_AMPLE_BUDGET = 4e9  # from here on, the headroom of the other shares covers _CUDA_BYTES
_THREAD_BYTES = 50e6
_MODEL_SHARE = 0.6  # of what is left; tokens, counts and tiles get the rest
_INPUT_SHARE = 0.6  # of the whole budget, for an input that is held whole
_DEFAULT_SHARE = 0.7
_UNITS = {"": 1, "k": 1e3, "m": 1e6, "g": 1e9, "t": 1e12}


class Resources(Configurable):
    device: str = option("auto", "cpu, cuda, cuda:N, or auto for a GPU if there is one")
    threads: int | None = option(None, "CPU threads; all cores if not given", kind=int, at_least=1)
    memory: str | None = option(None, "memory budget, such as 2GB; by default 70% of the machine's", kind=str)
    scratch: str | None = option(None, "folder for large working arrays; by default the cache", kind=str)
    checkpoint_every: float | None = option(
        None,
        "seconds between checkpoints; by default 15, or more if they are slow to write",
        kind=float,
        at_least=0,
    )

    def __init__(self, **options: Any) -> None:
        # A torch.device, a number of bytes and a Path each mean what their text means.
        as_text = {
            name: str(options[name])
            for name in ("device", "memory", "scratch")
            if options.get(name) is not None
        }
        super().__init__(**options | as_text)
        self.budget = _default_budget() if self.memory is None else _parse_size(self.memory)
        if self.budget <= _BASE_BYTES:
            raise EmbedzooError(
                f"memory must be above {_BASE_BYTES / 1e6:.0f}MB, which the libraries and buffers take, "
                f"and is {self.budget / 1e6:,.0f}MB."
            )

    @cached_property
    def thread_count(self) -> int:
        # Each thread has buffers, which may take up to a third of what the libraries leave.
        affordable = max(1, int((self.budget - _BASE_BYTES) / 3 // _THREAD_BYTES))
        return min(self.threads or usable_cores(), affordable)

    @property
    def array_bytes(self) -> float:
        """What tokens, counts and tiles may take before they go to disk."""
        share = self._free * (1 - _MODEL_SHARE)
        return max(share - _CUDA_BYTES, share / 4) if _has_cuda_build() else share

    @property
    def scratch_folder(self) -> Path:
        # Not the system's temporary folder, which is often memory itself.
        return Path(self.scratch).expanduser() if self.scratch else cache_folder()

    def check_input(self, size: float, what: str, advice: str) -> None:
        """Refuse to build `size` bytes that cannot go to disk."""
        if size > _INPUT_SHARE * self.budget:
            raise EmbedzooError(
                f"{what} needs a memory budget of at least {size / _INPUT_SHARE / 1e6:,.0f}MB, and has "
                f"{self.budget / 1e6:,.0f}MB. Raise `memory`, or {advice}."
            )

    def check_can_train(self) -> None:
        if self.budget < _AMPLE_BUDGET:  # its shares then depend on torch's build, so that must be known now
            import_module("torch")
        if _has_cuda_build() and self.budget < _LEAST_CUDA_BUDGET:
            raise EmbedzooError(
                f"Training with torch's CUDA build needs a memory budget of at least "
                f"{_LEAST_CUDA_BUDGET / 1e6:.0f}MB, and has {self.budget / 1e6:,.0f}MB. Raise `memory`, or "
                "install torch's CPU build."
            )

    def check_fits(self, size: float, words: int) -> None:
        """Refuse a model whose `size` bytes of dense arrays do not fit the budget."""
        if size > self._free * _MODEL_SHARE:
            needed = self.budget - self._free + size / _MODEL_SHARE
            raise EmbedzooError(
                f"Training {words:,} words needs a memory budget of about {needed / 1e6:,.0f}MB, and has "
                f"{self.budget / 1e6:,.0f}MB. Raise `memory` or `min_count`, or lower `dim` or `max_vocab`."
            )

    @property
    def _free(self) -> float:
        return self.budget - _BASE_BYTES - (self.thread_count - 1) * _THREAD_BYTES


def _has_cuda_build() -> bool:
    return bool(getattr(sys.modules.get("torch.version"), "cuda", None))  # counting does not import torch


def usable_cores() -> int:
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    return max(1, min([cores, *read_cpu_limits()]) // int(os.environ.get("LOCAL_WORLD_SIZE", 1)))


def cache_folder() -> Path:
    if directory := os.environ.get("EMBEDZOO_CACHE"):
        return Path(directory).expanduser()
    from platformdirs import user_cache_path

    return user_cache_path("embedzoo")


def _parse_size(text: str) -> float:
    match = re.fullmatch(r"(\d+\.?\d*|\.\d+)\s*([kmgt]?)(i?)b?", text.strip().lower())
    if not match or (not match[2] and float(match[1]) < 1e6):  # a small bare number has lost its unit
        raise EmbedzooError(f"memory must be a size such as 700MB or 2GB, not {text!r}.")
    number, unit, binary = match.groups()
    return float(number) * (1024 ** list(_UNITS).index(unit) if binary else _UNITS[unit])


def _default_budget() -> float:
    import psutil

    total = min([psutil.virtual_memory().total, *read_memory_limits()])
    return _DEFAULT_SHARE * total / int(os.environ.get("LOCAL_WORLD_SIZE", 1))
