"""The limits that Linux's control groups put on this process, as in a container or a Slurm job.

The process sees all of its host's cores and memory, and is throttled or killed if it uses more than these.
"""

import math
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path, PurePosixPath

_MOUNT, _MEMBERSHIPS = Path("/sys/fs/cgroup"), Path("/proc/self/cgroup")


def read_memory_limits() -> list[int]:
    """In bytes."""
    return [limit for (limit,) in _read_limits("memory", ["memory.max"], ["memory.limit_in_bytes"])]


def read_cpu_limits() -> list[int]:
    """In cores, rounded up."""
    limits = _read_limits("cpu", ["cpu.max"], ["cpu.cfs_quota_us", "cpu.cfs_period_us"])
    return [math.ceil(quota / period) for quota, period in limits if quota > 0]


def _read_limits(
    controller: str, version_2_files: list[str], version_1_files: list[str]
) -> Iterator[list[int]]:
    """The numbers in a controller's files, for the process's own group and for each group above it."""
    for line in _MEMBERSHIPS.read_text().splitlines() if _MEMBERSHIPS.exists() else []:
        _, controllers, group = line.split(":", 2)
        if controllers and controller not in controllers.split(","):
            continue
        root, files = (_MOUNT / controller, version_1_files) if controllers else (_MOUNT, version_2_files)
        path = PurePosixPath(group.lstrip("/"))
        for directory in (path, *path.parents):
            with suppress(OSError, ValueError):  # no such file, or the limit is "max"
                yield [int(word) for file in files for word in (root / directory / file).read_text().split()]
