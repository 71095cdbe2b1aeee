"""Tells vector files apart by their content, since their names say little."""

import re
from itertools import chain
from pathlib import Path

import numpy as np

from embedzoo.base.errors import EmbedzooError
from embedzoo.base.progress import progress_bar
from embedzoo.exchange import binary_rows, text_rows
from embedzoo.exchange.entries import usable
from embedzoo.files.pieces import check_encoding
from embedzoo.files.reading import decoded, opened

_SNIFFED_BYTES = 1 << 16
_CONTROL_BYTES = re.compile(rb"[\x00-\x08\x0e-\x1f]")
_OTHER_FILES = {
    rb"\x80[\x02-\x05]": "it is a pickle, which can run code and is never loaded. If it is your own gensim "
    "model, open it in gensim and call save_word2vec_format, or pass it to Vectors.from_gensim.",
    rb"\xba\x16\x4f\x2f": "it is a fastText model with subwords. Load the .vec file saved beside it.",
    rb"\x93NUMPY": "it is a NumPy array, with no words. Use ez.Vectors(words, numpy.load(path)).",
    rb"\x1f\x8b|PK\x03\x04|\xfd7zXZ|BZh\d1AY": "it is an archive. Unpack it, or give it its usual suffix.",
    rb"(?i)(\xef\xbb\xbf)?\s*<(!doctype|html\b.*>\s*(<|$)|\?xml)": "it is an HTML or XML page: the download "
    "probably failed.",
    rb"version https://git-lfs": "it is a Git LFS pointer. Run git lfs pull to get the file itself.",
}


def read_vector_file(path: Path, encoding: str) -> tuple[list[str], np.ndarray]:
    """The words and matrix of a word2vec (text or binary), GloVe or fastText .vec file, or of a table."""
    check_encoding(encoding)
    with opened(path) as source:
        name, start = source.name, source.stream.read(_SNIFFED_BYTES)
        for signature, cause in _OTHER_FILES.items():
            if re.match(signature, start):
                raise EmbedzooError(f"Cannot load {name}: {cause}")
        with progress_bar(f"Reading {path.name}", iterable=source.blocks(), unit=" MB") as blocks:
            if _is_binary(start):
                keys, matrix = binary_rows.read_rows(start, iter(blocks), name, encoding)
            else:
                text = decoded(chain([start], blocks), name, encoding, "surrogateescape")
                keys, matrix = text_rows.read_rows(text, name)
    return usable(keys, matrix, name, encoding)


def _is_binary(start: bytes) -> bool:
    first, _, rest = start.partition(b"\n")
    header = text_rows.HEADER.fullmatch(first.decode("latin-1"))
    if not header or not int(header[2]):
        return False
    lines = rest.decode("latin-1").split("\n", 3)[:3]
    if any(text_rows.trailing_numbers(line) >= max(int(header[2]), 2) for line in lines):
        return False
    numbers = b"".join(line.partition(b" ")[2] for line in rest.split(b"\n"))
    return bool(_CONTROL_BYTES.search(rest)) or "\ufffd" in numbers.decode(errors="replace")
