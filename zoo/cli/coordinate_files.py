"""Coordinates as a table and as a picture."""

import csv
from pathlib import Path
from typing import Any

import numpy as np

from embedzoo.base.atomic import check_output, refuse_inputs, staged
from embedzoo.base.errors import EmbedzooError, import_extra
from embedzoo.base.escaping import escape_formula
from embedzoo.base.storage import check_folder_output
from embedzoo.cli.outputs import input_files
from embedzoo.files.cells import numbers_in
from embedzoo.graphs.points import Cloud
from embedzoo.plotting import scatter
from embedzoo.vectors.vectors import Vectors

_TABLES = {".csv": ",", ".tsv": "\t"}
_PICTURES = (".png", ".svg", ".pdf")
_OTHER_FORMATS = (".txt", ".vec", ".bin", ".emb", ".npz", ".gz", ".json", ".parquet", ".xlsx")


def check_coordinates(path: str, overwrite: bool, source: str) -> Path:
    refuse_inputs(path, input_files([source]))
    if Path(path).suffix.lower() in (*_PICTURES, *_OTHER_FORMATS):
        raise EmbedzooError(
            f"-o takes a .csv, .tsv or .npy file or a folder, not {path}. Use --plot for a picture, and "
            "`embedzoo export` on the folder for other formats."
        )
    is_file = Path(path).suffix.lower() in (*_TABLES, ".npy")
    return _check_file(path, overwrite) if is_file else check_folder_output(path, "vectors", overwrite)


def check_picture(path: str, overwrite: bool) -> Path:
    if Path(path).suffix.lower() not in _PICTURES:
        raise EmbedzooError(f"The name of a picture ends in {', '.join(_PICTURES)}, unlike {path}.")
    import_extra("matplotlib", "matplotlib")
    return _check_file(path, overwrite)


def write_coordinates(vectors: Vectors, path: Path, labels: dict[str, list[Any]], overwrite: bool) -> None:
    """A table has the columns of `labels` before the coordinates."""
    suffix = path.suffix.lower()
    if suffix == ".npy":
        with staged(path) as draft, draft.open("wb") as array:
            np.save(array, vectors.matrix)
    elif suffix in _TABLES:
        with staged(path) as draft, draft.open("w", encoding="utf-8", newline="") as file:
            writer = csv.writer(file, delimiter=_TABLES[suffix])
            writer.writerow(
                [*map(escape_formula, labels), *(f"dim{axis + 1}" for axis in range(vectors.dim))]
            )
            columns = (
                c if np.isfinite(numbers_in(c)).all() else map(escape_formula, c) for c in labels.values()
            )
            writer.writerows([*cells, *row] for row, *cells in zip(vectors.matrix, *columns, strict=True))
    else:
        vectors.save(path, overwrite=overwrite)


def write_picture(vectors: Vectors, path: Path, cloud: Cloud | None) -> None:
    from matplotlib.figure import Figure

    figure = Figure(figsize=(7, 7), layout="constrained")
    groups = cloud.groups if cloud else None
    scatter(
        vectors.matrix,
        cloud.names if cloud else vectors.words,
        groups=groups,
        title=vectors.record["method"],
        ax=figure.subplots(),
    )
    with staged(path) as draft:
        figure.savefig(draft, dpi=150)


def _check_file(path: str, overwrite: bool) -> Path:
    if (file := check_output(path, overwrite)).is_dir():
        raise EmbedzooError(f"{file} is a folder. Name a file.")
    return file
