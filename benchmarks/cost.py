"""Seconds and peak memory of a piece of work."""

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

import psutil

_SAMPLE_SECONDS = 0.02


@contextmanager
def measured() -> Iterator[dict[str, float]]:
    """On exit the dict holds `seconds`, and `peak_mb`: the most memory that the whole process held."""
    process, done = psutil.Process(), threading.Event()
    cost = {"seconds": 0.0, "peak_mb": 0.0}

    def sample() -> None:
        cost["peak_mb"] = max(cost["peak_mb"], process.memory_info().rss / 1e6)

    # Sampled, because the system's own high-water mark cannot be reset between rows.
    def watch() -> None:
        while not done.wait(_SAMPLE_SECONDS):
            sample()

    watcher = threading.Thread(target=watch, daemon=True)
    watcher.start()
    start = time.perf_counter()
    try:
        yield cost
    finally:
        cost["seconds"] = time.perf_counter() - start
        done.set()
        watcher.join()
        sample()
