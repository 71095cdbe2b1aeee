"""Telling a corpus from counts and vectors, and counting it at several windows."""

import os
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from embedzoo.base.errors import EmbedzooError
from embedzoo.base.storage import saved_kind
from embedzoo.counts.cooccurrence import Cooccurrence
from embedzoo.files.paths import is_pipe
from embedzoo.files.reading import opened

WINDOWS = (2, 5, 10)


def is_finished(source: Any) -> bool:
    """Whether this is the path of vectors or counts. A .txt is, if its second line is a word and numbers."""
    if not isinstance(source, str | os.PathLike) or not os.path.exists(path := os.path.expanduser(source)):
        return False
    file = Path(path)
    if file.is_dir():
        return bool(saved_kind(file)) or (file / "cooccurrence.bin").is_file()
    if {".bin", ".vec"} & set(file.suffixes):
        return True
    if ".txt" not in file.suffixes or file.suffix == ".zip" or not file.is_file():
        return False
    with opened(file) as opening:
        fields = [opening.stream.readline(1 << 20) for _ in range(2)][1].split()[1:]
    return len(fields) > 1 and b"." in b"".join(fields) and not b"".join(fields).strip(b"0123456789.eE+-")


def counted(corpus: Any, windows: Sequence[int] | None, options: dict[str, Any]) -> Iterator[Cooccurrence]:
    """With the user's options, and then at each other window."""
    from embedzoo.counts.counting import Counter, count

    for window in windows or ():
        Counter({"window": window})
    is_piped = is_pipe(corpus)
    if windows and (is_piped or options.get("context", "window") != "window"):
        raise EmbedzooError(
            "windows needs context='window' and a corpus that can be read again, unlike a pipe."
        )
    corpus = list(corpus) if isinstance(corpus, Iterator) else corpus
    counts = count(corpus, **options)
    own = window_of(counts)
    yield counts
    del counts
    for window in (
        sorted(set(WINDOWS if windows is None else windows) - {own}) if own and not is_piped else ()
    ):
        yield count(corpus, **options | {"window": window})


def window_of(counts: Cooccurrence) -> int | None:
    options = counts.options
    return options.get("window") if options.get("context", "window") == "window" else None
