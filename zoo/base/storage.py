"""The saved-folder format that models, counts and checkpoints share.

A folder holds `embedzoo.json` and the `.npy` and `.json` files that it lists. The manifest is replaced
last and in one step, so a folder is always the old result or the new one. Writers take turns. Readers take
no lock, so they need no right to write.
"""

import itertools
import json
import mmap
import os
import shutil
import sys
import zlib
from collections.abc import Collection, Mapping
from contextlib import ExitStack, suppress
from pathlib import Path
from types import SimpleNamespace
from typing import IO, Any

import numpy as np

from embedzoo import __version__
from embedzoo.base.atomic import (
    PathLike,
    check_output,
    drafted,
    is_stream,
    is_vacant,
    naming_failures,
    remove_drafts,
)
from embedzoo.base.errors import EmbedzooError
from embedzoo.base.locks import locked

MANIFEST = "embedzoo.json"
# Lists the files that an unfinished save added or replaced, so that the next save can remove them.
_JOURNAL = ".embedzoo-journal.partial"
# Without it, each mapping holds a file descriptor. `scripts/check_gpu` also runs on Python 3.12.
_MMAP_OPTIONS: dict[str, Any] = {"trackfd": False} if sys.version_info >= (3, 13) else {}
FORMAT_VERSIONS = {"vectors": 3, "counts": 2, "checkpoint": 3}


def saved_kind(path: PathLike) -> str | None:
    """What a saved folder holds: vectors, counts or checkpoint. None for anything else."""
    folder = Path(path).expanduser()
    return _manifest(folder)["kind"] if (folder / MANIFEST).is_file() else None


def check_folder_output(path: PathLike, kind: str, overwrite: bool = False) -> Path:
    """`check_output`, and `overwrite` replaces only a saved result of the same kind."""
    folder = check_output(path, overwrite)
    if is_stream(folder):
        raise EmbedzooError(f"{folder} is a pipe or a device, and saved {kind} need a folder.")
    if folder.exists() and not is_vacant(folder) and saved_kind(folder) != kind:
        raise EmbedzooError(f"{folder} exists and does not hold saved {kind}, so it is not overwritten.")
    return folder


def write_folder(
    path: PathLike, kind: str, record: Mapping[str, Any], parts: Mapping[str, Any], overwrite: bool = False
) -> None:
    """Save `parts` (arrays as .npy, anything else as JSON) with `record` in the manifest."""
    folder = check_output(path, overwrite)
    with naming_failures(folder), ExitStack() as stack:
        if not folder.exists():
            stack.enter_context(locked(folder))
        # An existing folder is locked and filled in place: it may be the working directory or a mount point.
        if folder.is_dir():
            stack.enter_context(locked(folder / MANIFEST))
        check_folder_output(folder, kind, overwrite)
        target = folder if folder.exists() else stack.enter_context(drafted(folder))
        target.mkdir(exist_ok=True)
        _fill(target, kind, record, {name: part for name, part in parts.items() if part is not None})
        if target == folder:
            remove_drafts(folder.resolve())


def read_folder(path: PathLike, kind: str) -> tuple[dict[str, Any], dict[str, Any]]:
    """The record and the parts of a saved folder. Arrays are memory-mapped, copy on write."""
    folder = Path(path).expanduser()
    found = saved_kind(folder)
    if found != kind:
        holds = f"holds {found}" if found else f"has no {MANIFEST}" if folder.exists() else "does not exist"
        raise EmbedzooError(f"Expected saved {kind}, but {folder} {holds}.")
    while True:
        edition = _edition(folder)
        manifest = _manifest(folder)
        try:
            return manifest["record"], _read_parts(folder, manifest["parts"])
        except EmbedzooError:
            if _edition(folder) == edition:  # otherwise a save overtook this read
                raise


def remove_folder(folder: Path) -> None:
    """Delete a saved folder of our own that nobody is writing. A failure leaves it and raises nothing."""
    remove_drafts(folder)
    with suppress(OSError):  # Windows refuses while a file in it is mapped
        # Renamed first, so that a kill leaves no half of it under its own name.
        shutil.rmtree(folder.rename(folder.with_name(f".{folder.name}.obsolete.partial")))


def _fill(folder: Path, kind: str, record: Mapping[str, Any], parts: Mapping[str, Any]) -> None:
    before = _manifest(folder)["parts"] if saved_kind(folder) else {}
    old = {Path(entry["file"]).name for entry in before.values()}
    undeleted = _remove_unlisted(folder, _read_journal(folder), old)
    listing: dict[str, dict[str, Any]] = {}
    with drafted(folder / MANIFEST) as manifest_draft:
        for name, part in parts.items():
            file = _free_name(folder, name, "npy" if isinstance(part, np.ndarray) else "json", old)
            listing[name] = {"file": file, "crc32": _write_part(manifest_draft.with_name(file), part)}
        stamp = {"kind": kind, "format": FORMAT_VERSIONS[kind], "embedzoo": __version__}
        manifest = {**stamp, "record": record, "parts": listing}
        manifest_draft.write_text(json.dumps(manifest, indent=2, default=repr) + "\n", encoding="utf-8")
        obsolete = [*undeleted, *before.values()]
        journal_draft = manifest_draft.with_name(_JOURNAL)
        _write_part(journal_draft, [*obsolete, *listing.values()])
        journal_draft.replace(folder / _JOURNAL)
        for entry in listing.values():  # the manifest follows last
            manifest_draft.with_name(entry["file"]).replace(folder / entry["file"])
    if not _remove_unlisted(folder, obsolete, {entry["file"] for entry in listing.values()}):
        (folder / _JOURNAL).unlink()


def _free_name(folder: Path, name: str, suffix: str, old: Collection[str]) -> str:
    marks = itertools.chain(["", ".alt"], (f".alt{number}" for number in itertools.count(2)))
    files = (f"{name}{mark}.{suffix}" for mark in marks)
    return next(file for file in files if file not in old and not (folder / file).exists())


def _read_journal(folder: Path) -> list[dict[str, Any]]:
    """Return the journal's entries whose checksum still matches. A file that differs is the user's."""
    entries = []
    journal = folder / _JOURNAL
    for entry in json.loads(journal.read_bytes()) if journal.exists() else []:
        with suppress(OSError), (folder / Path(entry["file"]).name).open("rb") as handle:
            if _checksum(handle) == entry["crc32"]:
                entries.append(entry)
    return entries


def _remove_unlisted(
    folder: Path, entries: list[dict[str, Any]], listed_files: Collection[str]
) -> list[dict[str, Any]]:
    """Delete the files of `entries` except `listed_files`. Return the entries that could not be deleted."""
    undeleted = []
    for entry in entries:
        if (name := Path(entry["file"]).name) not in listed_files:
            try:
                (folder / name).unlink(missing_ok=True)
            except OSError:  # Windows cannot delete a file that a reader has mapped
                undeleted.append(entry)
    return undeleted


def _edition(folder: Path) -> tuple[int, int]:
    """Differs after each save."""
    status = (folder / MANIFEST).stat()
    return status.st_ino, status.st_mtime_ns


def _read_parts(folder: Path, listing: Mapping[str, Any]) -> dict[str, Any]:
    parts = {}
    with ExitStack() as stack:
        # All are opened first, and only once: a save can remove or reuse a name, but not alter an open file.
        files = {name: folder / Path(entry["file"]).name for name, entry in listing.items()}
        handles = {name: stack.enter_context(_opened(file)) for name, file in files.items()}
        for name, handle in handles.items():
            if _checksum(handle) != listing[name]["crc32"]:
                raise _damaged(files[name])
            handle.seek(0)
            parts[name] = _mapped(handle) if files[name].suffix == ".npy" else json.load(handle)
    return parts


def _opened(file: Path) -> IO[bytes]:
    try:
        return file.open("rb")
    except (FileNotFoundError, IsADirectoryError):
        raise _damaged(file) from None


def _damaged(file: Path) -> EmbedzooError:
    return EmbedzooError(f"{file.parent} is damaged: {file.name} is missing, cut off or changed.")


def _mapped(handle: IO[bytes]) -> np.ndarray:
    """`np.load` maps only by name."""
    np.lib.format.read_magic(handle)
    shape, is_fortran, dtype = np.lib.format.read_array_header_1_0(handle)
    if dtype.hasobject:
        raise _damaged(Path(handle.name))
    buffer = mmap.mmap(handle.fileno(), 0, access=mmap.ACCESS_COPY, **_MMAP_OPTIONS)
    return np.ndarray(shape, dtype, buffer, handle.tell(), order="F" if is_fortran else "C").view(np.memmap)


def _manifest(folder: Path) -> dict[str, Any]:
    try:
        manifest = json.loads((folder / MANIFEST).read_bytes())
        kind, version = manifest["kind"], manifest["format"]
        if version <= FORMAT_VERSIONS.get(kind, 0):
            return {key: manifest[key] for key in ("kind", "record", "parts")}
    except (ValueError, KeyError, TypeError) as error:
        raise EmbedzooError(f"{folder} is damaged: {MANIFEST} cannot be read ({error}).") from error
    raise EmbedzooError(f"{folder} is in {kind} format {version}, from a newer embedzoo. Upgrade to open it.")


def _write_part(file: Path, part: Any) -> int:
    """Returns the checksum, once the file is on the disk."""
    with file.open("wb+") as handle:
        if isinstance(part, np.ndarray):
            # Given a real file, NumPy writes some columns of a wider table one number at a time.
            np.save(SimpleNamespace(write=handle.write), part, allow_pickle=False)
        else:
            handle.write(json.dumps(part, separators=(",", ":")).encode())
        handle.flush()
        os.fsync(handle.fileno())
        handle.seek(0)
        return _checksum(handle)


def _checksum(handle: IO[bytes]) -> int:
    checksum = 0
    while block := handle.read(1 << 20):
        checksum = zlib.crc32(block, checksum)
    return checksum
