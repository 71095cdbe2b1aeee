"""Process-wide settings that jobs change for a while. Jobs in several threads may overlap in any order."""

import threading
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager
from functools import wraps

_blas_lock = threading.RLock()


def share_between_threads[T](
    change_setting: Callable[[], AbstractContextManager[T]],
) -> Callable[[], AbstractContextManager[T]]:
    """Decorate a context manager so that the first thread in enters it, and the last one out exits it."""
    lock, stack, values = threading.Lock(), ExitStack(), list[T]()

    @wraps(change_setting)
    @contextmanager
    def hold_setting() -> Iterator[T]:
        with lock:
            value = values[0] if values else stack.enter_context(change_setting())
            values.append(value)
        try:
            yield value
        finally:
            with lock:
                values.pop()
                if not values:
                    stack.close()

    return hold_setting


@contextmanager
def limit_blas_threads() -> Iterator[None]:
    """Run each BLAS call on its calling thread only, so that the order of its sums is fixed.

    Threads take turns, since threadpoolctl obeys one at a time, which must also restore the limit.
    """
    from threadpoolctl import OpenBLASController, threadpool_limits

    with _blas_lock:
        if hasattr(OpenBLASController, "clear_controlling_thread"):  # GPU images may have an older release
            OpenBLASController.clear_controlling_thread(force=True)
        with threadpool_limits(1, "blas"):
            yield
