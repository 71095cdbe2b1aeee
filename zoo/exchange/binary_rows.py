"""Reads word2vec's binary format: a header line, then each word, a space and its float32 numbers."""

import re
from collections.abc import Iterator
from itertools import chain

import numpy as np

from embedzoo.base.errors import EmbedzooError
from embedzoo.exchange.entries import BAD_BYTE, CUT_KEY
from embedzoo.files.pieces import LONGEST
from embedzoo.vectors.quantized import row_blocks

_REST_OF_KEY = re.compile(rb"[^\x00-\x20]{0,100} ")
_TINY, _HUGE = 1e-12, 1e12
_CONTROL_CHARACTER = re.compile(r"[\x00-\x1f]")


def read_rows(
    start: bytes, blocks: Iterator[bytes], name: str, encoding: str
) -> tuple[list[str], np.ndarray]:
    """The keys and their matrix. Memory follows the file's real size, whatever its header claims."""
    header, _, start = start.partition(b"\n")
    promised, dim = map(int, header.split())
    keys: list[str] = []
    numbers, waiting, doubtful = bytearray(), b"", []
    for block in chain([start], blocks):
        waiting += block
        place = 0
        while (space := waiting.find(b" ", place)) >= 0 and (end := space + 1 + 4 * dim) <= len(waiting):
            if _REST_OF_KEY.match(waiting, space + 1):
                doubtful.append(len(keys))
            keys.append(waiting[place:space].decode(encoding, "surrogateescape"))
            numbers += waiting[space + 1 : end]
            place = end
        if len(waiting := waiting[place:]) > LONGEST or len(keys) > promised:
            break
    matrix = np.frombuffer(numbers, "<f4").reshape(len(keys), dim)
    # The C tool ends each vector with a line break; gensim does not.
    has_breaks = 2 * sum(key.startswith("\n") for key in keys) + (waiting[:1] == b"\n") >= max(len(keys), 1)
    is_tiny_common = bool(doubtful) and not has_breaks and _has_tiny_values(matrix, doubtful)
    for row in doubtful:
        following = keys[row + 1] if row + 1 < len(keys) else waiting.decode("latin-1")
        if _is_shifted(matrix[row], following, has_breaks, is_tiny_common):
            raise EmbedzooError(
                f"{name}: the word of entry {row + 1:,} ({keys[row].strip()[:30]!r}) seems to go on after a "
                "space, which this format cannot hold. Save the vectors as text, or with underscores."
            )
    if len(keys) != promised or waiting.strip():
        raise EmbedzooError(
            f"{name}: the header promises {promised:,} words, but after {len(keys):,} come {len(waiting):,} "
            f"bytes more: it is cut off or damaged. A row may hold {LONGEST:,} bytes."
        )
    for row in np.flatnonzero(~np.isfinite(matrix.sum(axis=1, dtype=np.float64))).tolist():
        raise EmbedzooError(f"{name}: entry {row + 1:,} ({keys[row].strip()[:30]!r}) holds nan or infinity.")
    return [key.lstrip("\n") for key in keys], matrix


def _is_shifted(vector: np.ndarray, following: str, has_breaks: bool, is_tiny_common: bool) -> bool:
    """For a vector whose first bytes may be more of its key. Its last would then start the next key."""
    if has_breaks:
        return following.rfind("\n") != 0 and bool(following)
    sizes = np.abs(vector[vector != 0])
    is_garbled = bool(BAD_BYTE.search(following)) and not CUT_KEY.fullmatch(following)
    if not (sizes < _HUGE).all() or (is_garbled and len(vector) < 8):
        return True
    # A space in a float's last byte makes it tiny, but so does weight decay, which affects many values.
    tiny_count = int(np.count_nonzero(sizes < _TINY))
    is_isolated = not is_tiny_common and tiny_count < len(sizes)
    return tiny_count > 0 and (is_isolated or is_garbled or bool(_CONTROL_CHARACTER.search(following)))


def _has_tiny_values(matrix: np.ndarray, excluded_rows: list[int]) -> bool:
    """Whether a row outside `excluded_rows` has a nonzero value under `_TINY` in magnitude."""
    has_tiny = [((block != 0) & (np.abs(block) < _TINY)).any(axis=1) for block in row_blocks(matrix)]
    return bool(np.delete(np.concatenate(has_tiny), excluded_rows).any())
