"""Imports torch and starts CUDA on a second thread while a corpus is counted, which needs neither."""

import sys
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from importlib import import_module

# An import holds the GIL, for which counting's threads would otherwise wait 5 ms after every kernel.
_SWITCH_INTERVAL_SECONDS = 2e-4


@contextmanager
def open_startup_thread(device_name: str) -> Iterator[Callable[[], object]]:
    """Yield a function that starts the thread, and wait for the thread on exit.

    Call it once the corpus is read: reading competes with an import for the GIL, and counting does not. The
    thread's errors are dropped, since training repeats its work and raises them.
    """
    with ThreadPoolExecutor(1) as executor:
        yield lambda: executor.submit(_start_device, device_name)


def _start_device(device_name: str) -> None:
    switch_interval = sys.getswitchinterval()
    try:
        if "torch" not in sys.modules:
            sys.setswitchinterval(_SWITCH_INTERVAL_SECONDS)
        import_module("embedzoo.trainers.gradient.engine")
    finally:
        sys.setswitchinterval(switch_interval)
    import torch

    from embedzoo.trainers.machine import choose_device

    if (device := choose_device(device_name)).type == "cuda":
        identity = torch.eye(2, device=device)
        torch.mm(identity, identity)  # loads cuBLAS
        import_module("embedzoo.trainers.gradient.fused.gpu")
