"""Stanford GloVe's counts: `vocab.txt`, and `cooccurrence.bin` with ids counted from 1 down its lines."""

import re
from pathlib import Path

import numpy as np

from embedzoo.base.atomic import PathLike, check_output
from embedzoo.base.errors import EmbedzooError
from embedzoo.compute.sparse import SparseRows, spans
from embedzoo.counts.cooccurrence import Cooccurrence
from embedzoo.exchange.files import SPACE_SEPARATED, created_in, keys_for
from embedzoo.files.pieces import whole_lines
from embedzoo.files.reading import opened

RECORD = np.dtype([("word", "<i4"), ("context", "<i4"), ("count", "<f8")])
_ENTRY = re.compile(r"(.*?[^ \t])[ \t]+([0-9]{1,18})")
_BLOCK_CELLS = 1 << 20


def read_vocabulary(path: Path, encoding: str) -> dict[str, int]:
    """Each word's count, in file order. gensim's `fvocab` files have the same layout."""
    if not path.is_file():
        raise EmbedzooError(f"There is no vocabulary at {path}. Give its path as vocab= (--vocab).")
    counts: dict[str, int] = {}
    with opened(path) as source:
        for number, line in enumerate(whole_lines(source.text(encoding), source.name), 1):
            if line.isspace():
                continue
            if not (entry := _ENTRY.fullmatch(line.strip(" \t\n"))):
                raise EmbedzooError(f"{path}: line {number} ({line[:40]!r}) is not a word and its count.")
            if entry[1] in counts:
                raise EmbedzooError(f"{path}: line {number} repeats the word {entry[1]!r}.")
            counts[entry[1]] = int(entry[2])
    return counts


def read_counts(path: Path, vocab: Path, encoding: str) -> Cooccurrence:
    """Records may come in any order, as after `shuffle`. Repeated cells add up."""
    from scipy.sparse import csr_array

    frequencies = read_vocabulary(vocab, encoding)
    size, records = len(frequencies), _records(path, len(frequencies))
    rows, columns, values = records["word"] - 1, records["context"] - 1, records["count"]
    for bad in np.flatnonzero((np.minimum(rows, columns) < 0) | (np.maximum(rows, columns) >= size)):
        raise EmbedzooError(
            f"{path}: record {bad + 1} pairs the words {rows[bad] + 1} and {columns[bad] + 1}, but {vocab} "
            f"has {size:,}. The two files do not belong together."
        )
    for bad in np.flatnonzero(~np.isfinite(values) | (values < 0)):
        raise EmbedzooError(f"{path}: record {bad + 1} has the count {values[bad]}.")
    matrix = csr_array((values, (rows, columns)), shape=(size, size))
    del records, rows, columns, values
    matrix.eliminate_zeros()
    mirror = matrix.T.tocsr()
    # Stanford's counter adds up the two halves in different orders, so they may differ by rounding.
    symmetric = np.array_equal(matrix.indices, mirror.indices) and np.allclose(
        matrix.data, mirror.data, 1e-9, 0
    )
    return Cooccurrence(
        list(frequencies),
        SparseRows.from_scipy(matrix),
        symmetric=symmetric,
        frequencies=np.array(list(frequencies.values())),
        source=path.name,
    )


def write_counts(counts: Cooccurrence, path: PathLike, overwrite: bool) -> None:
    folder = check_output(path, overwrite)
    if counts.contexts is not None:
        raise EmbedzooError("Stanford's format holds word-by-word counts, and these have other contexts.")
    keys = keys_for("stanford", counts.words, SPACE_SEPARATED)
    if "<unk>" in keys:
        raise EmbedzooError(
            "Stanford's glove reserves the word '<unk>' and fails on a vocabulary that has it. Nothing "
            "was written. Rename it in the corpus, or count with stop_words=['<unk>']."
        )
    # Stanford's trainer needs a number after each word, and ignores it.
    frequencies = [0] * len(keys) if counts.frequencies is None else counts.frequencies.tolist()
    with created_in(folder, "vocab.txt", "cooccurrence.bin") as (vocab, cells):
        vocab.writelines(f"{key} {round(n)}\n".encode() for key, n in zip(keys, frequencies, strict=True))
        for start, stop in spans(counts.sparse.offsets, _BLOCK_CELLS):
            block = counts.sparse.rows(start, stop)
            records = np.empty(block.cells, RECORD)
            records["word"] = np.repeat(np.arange(start, stop) + 1, np.diff(block.offsets))
            records["context"], records["count"] = block.columns + 1, block.values
            cells.write(records.data)


def _records(path: Path, size: int) -> np.ndarray:
    """Reading stops at a record that is no pair of `size` words, for the caller to report."""
    content = bytearray()
    with opened(path) as source:
        for block in source.blocks():
            content += block
            if not 0 < int.from_bytes(block[:4], "little") <= size:
                break
    if not content or len(content) % RECORD.itemsize:
        raise EmbedzooError(
            f"{path} is empty or cut off: {len(content):,} bytes are no whole 16-byte records."
        )
    return np.frombuffer(content, RECORD)
