"""Which of a vector file's rows are kept. Big public files have a few that cannot be."""

import re
import warnings

import numpy as np

from embedzoo.base.errors import EmbedzooError
from embedzoo.files.reading import wrong_encoding

# Keys are decoded with "surrogateescape", which gives each byte that does not fit a code of its own.
_BAD = "\udc80-\udcff"
BAD_BYTE = re.compile(f"[{_BAD}]")
# A writer cut the key inside its last character. Latin-1's "café" ends the same way, but is short and plain.
CUT_KEY = re.compile(
    f"(?:[^{_BAD}]{{40,}}|[^{_BAD}]*[^\0-\x7f{_BAD}]|[^{_BAD}]*(?=[\udce0-\udcf4].)|[^{_BAD}]*[a-z](?=[\udcc2-\udcde]))"
    "[\udcc2-\udcf4][\udc80-\udcbf]{0,2}"
)
_BLOCK_ROWS = 1 << 12


def usable(keys: list[str], matrix: np.ndarray, name: str, encoding: str) -> tuple[list[str], np.ndarray]:
    """Without blank keys, broken ones and repeats, of which the first stays. `matrix` is changed in place."""
    foreign = [key for key in keys if not key.isascii()]
    broken = [key for key in foreign if BAD_BYTE.search(key)]
    unexplained = [key for key in broken if not CUT_KEY.fullmatch(key)]
    if len(unexplained) > len(foreign) - len(broken):
        raise wrong_encoding(name, encoding, f"entry {keys.index(unexplained[0]) + 1:,}")
    unfit = {"", *broken}
    if len(distinct := set(keys)) == len(keys) and distinct.isdisjoint(unfit):
        return keys, matrix
    row_of: dict[str, int] = {}
    repeats = [key for row, key in enumerate(keys) if key not in unfit and row_of.setdefault(key, row) != row]
    if not row_of:
        raise EmbedzooError(f"{name} holds numbers but no words.")
    found = {
        f"{len(repeats):,} later row(s) of a repeated key, such as {''.join(repeats[:1])[:30]!r}": repeats,
        f"{keys.count(''):,} blank key(s)": "" in distinct,
        f"{len(broken):,} key(s) with a cut or broken character": broken,
    }
    warnings.warn(f"Left out of {name}: {'; '.join(what for what in found if found[what])}.", stacklevel=2)
    rows = list(row_of.values())
    for start in range(0, len(rows), _BLOCK_ROWS):  # a copy of the whole would double the memory
        block = matrix[rows[start : start + _BLOCK_ROWS]]
        matrix[start : start + len(block)] = block
    return list(row_of), matrix[: len(rows)]
