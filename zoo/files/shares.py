"""A list of files, cut into a share of about equal bytes for each of several processes."""

import hashlib
import mmap
import re
from collections.abc import Iterator
from itertools import accumulate
from pathlib import Path
from typing import IO, NamedTuple

from embedzoo.files.pieces import peek
from embedzoo.files.reading import Source, decoded


class Part(NamedTuple):
    """Some of a file's bytes."""

    start: int
    stop: int
    size: int  # of the file

    @property
    def has_middle(self) -> bool:
        """A file that cannot be cut goes to the part for which this holds."""
        return self.start <= self.size // 2 < self.stop

    def text(self, source: Source, separator: re.Pattern[bytes]) -> Iterator[str] | None:
        """The UTF-8 text from the first separator after `start` to the first after `stop`, if any."""
        first, last = (_next(separator, source.stream, place, self.size) for place in (self.start, self.stop))
        if first == last:
            return None
        source.stream.seek(start := first[1])
        pieces = decoded(source.blocks(last[0] - start), source.name, "utf-8", start=start)
        return pieces if start else peek(pieces, source.name)[1]


def share(files: list[Path], index: int, count: int) -> Iterator[tuple[Path, Part | None]]:
    """The files of one share in `count`, each with its part or None for all of it."""
    sizes = [file.stat().st_size for file in files]
    starts = [0, *accumulate(size + 1 for size in sizes)]  # so that an empty file has a place too
    low, high = (starts[-1] * cut // count for cut in (index, index + 1))
    for file, size, start in zip(files, sizes, starts, strict=False):
        part = Part(max(low - start, 0), min(high - start, size + 1), size)
        if part.start < part.stop:
            yield file, None if part.stop - part.start > size else part


def compute_digest(files: list[Path]) -> str:
    """A digest of every byte. Hashing costs a small fraction of what tokenizing does."""
    digest = hashlib.sha256()
    for file in files:
        with file.open("rb") as stream:
            digest.update(hashlib.file_digest(stream, "sha256").digest())
    return digest.hexdigest()


def _next(separator: re.Pattern[bytes], stream: IO[bytes], place: int, size: int) -> tuple[int, int]:
    """Where the next separator starts and stops. The two ends of the file count as separators."""
    if not place:
        return 0, 0
    with mmap.mmap(stream.fileno(), 0, access=mmap.ACCESS_READ) as data:
        found = separator.search(data, place)
        return found.span() if found else (size, size)
