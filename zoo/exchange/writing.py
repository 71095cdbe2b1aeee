"""Writes vectors as word2vec, GloVe and projector files. Nine digits give every float32 back exactly."""

import re
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from embedzoo.base.atomic import PathLike, check_output, is_stream
from embedzoo.base.errors import EmbedzooError, unknown_name
from embedzoo.base.progress import progress_bar
from embedzoo.exchange import FORMAT_OF_SUFFIX, FORMATS
from embedzoo.exchange.files import SPACE_SEPARATED, created, created_in, keys_for
from embedzoo.exchange.static_model import write_static_model
from embedzoo.files.reading import COMPRESSIONS

if TYPE_CHECKING:
    from embedzoo.vectors.vectors import Vectors

_TAB_SEPARATED = re.compile(r"[\t\n\r]|\A\s*\Z")  # the projector skips blank lines
_PROJECTOR_CONFIG = b'embeddings {\n  tensor_path: "vectors.tsv"\n  metadata_path: "metadata.tsv"\n}\n'


def export(vectors: "Vectors", path: PathLike, format: str | None, overwrite: bool) -> None:
    format = format or implied_format(path)
    if format is None:
        raise EmbedzooError(f"The name {path} implies no format. Give one (--format): {', '.join(FORMATS)}.")
    if format not in FORMATS:
        raise unknown_name("format", format, FORMATS)
    target = check_output(path, overwrite)
    if not np.isfinite(vectors.matrix).all():
        raise EmbedzooError("These vectors hold nan or infinity. Nothing was written.")
    writers: dict[str, Callable[[Vectors, Path], None]] = {
        "word2vec": partial(_write_text, format="word2vec"),
        "word2vec-binary": _write_binary,
        "glove": partial(_write_text, format="glove"),
        "fasttext": partial(_write_text, format="fasttext"),
        "projector": _write_projector,
        "model2vec": write_static_model,
        "sentence-transformers": write_static_model,
        "embedzoo": lambda vectors, folder: vectors.save(folder, overwrite=overwrite),
    }
    writers[format](vectors, target)


def implied_format(path: PathLike) -> str | None:
    path = Path(path)
    suffix = (path.with_suffix("") if path.suffix.lower() in COMPRESSIONS else path).suffix.lower()
    return FORMAT_OF_SUFFIX.get(suffix, "word2vec" if is_stream(path) else None)


def _write_text(vectors: "Vectors", path: Path, format: str) -> None:
    keys = keys_for(format, vectors.words, SPACE_SEPARATED)
    with created(path) as file:
        if format != "glove":
            file.write(b"%d %d\n" % vectors.matrix.shape)
        for key, numbers in zip(keys, _number_lines(vectors.matrix, b" "), strict=True):
            file.write(key.encode() + b" " + numbers)


def _write_binary(vectors: "Vectors", path: Path) -> None:
    keys = keys_for("word2vec-binary", vectors.words, SPACE_SEPARATED)
    with created(path) as file:
        file.write(b"%d %d\n" % vectors.matrix.shape)
        for key, row in zip(keys, np.asarray(vectors.matrix, "<f4"), strict=True):
            file.write(key.encode() + b" " + row.tobytes() + b"\n")


def _write_projector(vectors: "Vectors", folder: Path) -> None:
    labels = keys_for("projector", vectors.words, _TAB_SEPARATED)
    if vectors.frequencies is not None:  # a header is right only with two or more columns
        counted = zip(labels, vectors.frequencies.tolist(), strict=True)
        labels = ["word\tcount", *(f"{label}\t{count}" for label, count in counted)]
    names = "vectors.tsv", "metadata.tsv", "projector_config.pbtxt"
    with created_in(folder, *names) as (numbers, metadata, config):
        numbers.writelines(_number_lines(vectors.matrix, b"\t"))
        metadata.writelines(f"{label}\n".encode() for label in labels)
        config.write(_PROJECTOR_CONFIG)


def _number_lines(matrix: np.ndarray, separator: bytes) -> Iterator[bytes]:
    layout = separator.join([b"%#.9g"] * matrix.shape[1]) + b"\n"
    for row in progress_bar("Writing", iterable=np.asarray(matrix), unit=" words"):
        yield layout % tuple(row.tolist())
