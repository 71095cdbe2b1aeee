"""Writes that either finish or leave what was there untouched."""

import glob
import os
import re
import shutil
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from embedzoo.base.errors import EmbedzooError
from embedzoo.base.locks import check_writable, locked

PathLike = str | os.PathLike[str]

# These lead to a plain file when the shell redirects to one, and that file must not be swapped for another.
_DESCRIPTOR = re.compile(r"/dev/std(out|err)|(/dev|/proc/\w+)/fd/\d+")


class NotSaved(OSError):
    """The system failed a write, most often for want of space."""


def is_stream(path: PathLike) -> bool:
    """Whether this is a pipe, a device or an open descriptor, which is written through and never replaced."""
    path = Path(path).expanduser()
    return path.is_fifo() or path.is_char_device() or bool(_DESCRIPTOR.fullmatch(os.path.abspath(path)))


def check_output(path: PathLike, overwrite: bool = False) -> Path:
    """Refuse an output that exists or cannot be written. Call it before long work."""
    path = Path(path).expanduser()
    if is_stream(path):
        return path
    if path.exists() and not overwrite and not is_vacant(path):
        raise EmbedzooError(f"{path} exists. Choose another name, or pass overwrite=True (--overwrite).")
    nearest = next(folder for folder in (path, *path.absolute().parents) if folder.exists())
    folder = nearest.parent if nearest == path and not path.is_dir() else nearest
    try:
        check_writable(folder)
    except OSError as error:
        raise EmbedzooError(f"Cannot write {path}: {folder}: {error.strerror}.") from error
    return path


@contextmanager
def staged(path: Path) -> Iterator[Path]:
    """A place beside `path` at which to write a file or folder; it becomes `path` on success.

    Writers of one path take turns. For a stream, the place is the stream itself.
    """
    with naming_failures(path):
        if is_stream(path):
            yield path
        else:
            with locked(path), drafted(path) as draft:
                yield draft


@contextmanager
def drafted(path: Path) -> Iterator[Path]:
    """`staged`, for a caller whose lock already keeps other writers away from `path`."""
    path = path.resolve()
    remove_drafts(path)
    with tempfile.TemporaryDirectory(
        prefix=f".{path.name}.", suffix=".partial", dir=path.parent, ignore_cleanup_errors=True
    ) as holder:
        draft = Path(holder) / path.name
        yield draft
        for file in draft.rglob("*") if draft.is_dir() else [draft]:
            if file.is_file():
                with file.open("rb+") as handle:
                    os.fsync(handle.fileno())
        if path.is_file():
            shutil.copymode(path, draft)
        os.replace(draft, path)


@contextmanager
def naming_failures(path: Path) -> Iterator[None]:
    """Say which output a failed write was for; the system's and NumPy's messages do not."""
    try:
        yield
    except OSError as error:
        if type(error) not in (OSError, NotSaved):  # a closed pipe or a lost connection has its own handlers
            raise
        cause = error.__cause__ if isinstance(error, NotSaved) else error
        raise NotSaved(f"{path} was not saved; its disk may be full ({cause}).") from cause


def remove_drafts(path: Path) -> None:
    """Clear away what a killed process left while it wrote `path`. Only its lock's holder may do so."""
    for draft in path.parent.glob(f".{glob.escape(path.name)}.{'[!.]' * 8}.partial"):
        shutil.rmtree(draft, ignore_errors=True)


def is_vacant(folder: Path) -> bool:
    """Whether this is a folder with nothing in it but drafts and locks."""
    return folder.is_dir() and all(
        entry.match(".*.partial") or entry.match(".*.lock") for entry in folder.iterdir()
    )


def refuse_inputs(output: PathLike, inputs: Iterable[PathLike]) -> None:
    """Not even `overwrite` lets a result replace what it was made from."""
    target = Path(output).expanduser()
    if target.is_file() and any(os.path.isfile(path) and target.samefile(path) for path in inputs):
        raise EmbedzooError(f"{output} is also an input. Choose another name for the output.")
