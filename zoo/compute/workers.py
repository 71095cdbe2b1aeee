"""Threads for work that releases the GIL. Results come back in order, whatever the number of threads."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor


class Workers:
    def __init__(self, threads: int, on_start: Callable[[], None] | None = None) -> None:
        self.threads = threads
        self._pool = ThreadPoolExecutor(threads, initializer=on_start)

    def __enter__(self) -> "Workers":
        return self

    def __exit__(self, *error: object) -> None:
        self._pool.shutdown(cancel_futures=True)

    def submit[Result](self, work: Callable[[], Result]) -> Callable[[], Result]:
        """Start `work` on a spare thread, and return a function that waits for its result."""
        return work if self.threads == 1 else self._pool.submit(work).result

    def map[Job, Result](self, work: Callable[[Job], Result], jobs: Iterable[Job]) -> Iterator[Result]:
        """Like `map`, a few jobs ahead of the consumer so that waiting results stay small."""
        pending: deque[Future[Result]] = deque()
        for job in jobs:
            pending.append(self._pool.submit(work, job))
            if len(pending) > 2 * self.threads:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()

    def each[Job, Result](self, work: Callable[[Job], Result], jobs: Iterable[Job]) -> list[Result]:
        """All results at once. Cheaper than `map` for many short jobs: each thread takes the next one."""
        queue = list(enumerate(jobs))
        if self.threads == 1 or len(queue) == 1:
            return [work(job) for _, job in queue]
        results: dict[int, Result] = {}
        waiting = iter(queue)

        def drain() -> None:
            for place, job in waiting:
                results[place] = work(job)

        helpers = [self._pool.submit(drain) for _ in range(min(self.threads, len(queue)) - 1)]
        try:
            drain()
        finally:
            deque(waiting, maxlen=0)  # after an error or Ctrl-C, leave the helpers nothing to start
        for helper in helpers:
            helper.result()
        return [results[place] for place in range(len(results))]
