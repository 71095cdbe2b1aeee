"""Which files a path, a folder or a glob stands for."""

import glob
import os
import re
from collections.abc import Iterator
from pathlib import Path, PurePath

from embedzoo.base.atomic import PathLike
from embedzoo.base.errors import EmbedzooError

_LONGEST_PATH = 4096
_CLUTTER = {"__macosx", "__pycache__", "thumbs.db", "desktop.ini"}
# What Spark, Hive and Dask write beside the parts of a table.
_JOB_METADATA = re.compile(r"_(SUCCESS|temporary|(common_|spark_)?metadata|(started|committed)_\w+)")


def corpus_files(path: PathLike) -> list[Path]:
    """The files in a fixed order. "-" stands for standard input, and is returned as it is."""
    name = os.path.expanduser(path)
    if name == "-":
        return [Path(name)]
    matches = [name] if os.path.exists(name) else _matching(name)
    if not matches:
        hint = " To count a text itself, put it in a list: [text]." if len(name.split()) > 3 else ""
        raise EmbedzooError(f"No file or folder matches {name[:200]!r}.{hint}")
    files = sorted({file for match in matches for file in _walk(Path(match))})
    if not files:
        raise EmbedzooError(f"The folder {name} holds no files.")
    return files


def is_pipe(corpus: object) -> bool:
    """Whether this names a stream, which can be read only once."""
    return isinstance(corpus, str | os.PathLike) and (
        os.fspath(corpus) == "-" or (os.path.exists(corpus) and Path(corpus).is_fifo())
    )


def is_clutter(name: str) -> bool:
    """Hidden files and folders, and those that systems and editors leave behind."""
    is_hidden = name.startswith((".", "~$")) or name.endswith("~")
    return is_hidden or name.lower() in _CLUTTER or bool(_JOB_METADATA.fullmatch(name))


def _matching(pattern: str) -> list[str]:
    matches = glob.glob(pattern, recursive=True) if len(pattern) < _LONGEST_PATH else []
    return [match for match in matches if not is_clutter(PurePath(match).name)]


def _walk(path: Path, above: tuple[Path, ...] = ()) -> Iterator[Path]:
    if not path.is_dir():
        yield path
    elif (place := path.resolve()) not in above:  # a link may lead back to a folder above it
        for child in path.iterdir():
            is_empty_part = child.name.startswith("part-") and child.is_file() and not child.stat().st_size
            if not is_clutter(child.name) and not is_empty_part:
                yield from _walk(child, (*above, place))
