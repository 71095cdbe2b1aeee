"""Placing the files that we write for other tools."""

import re
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import IO, TYPE_CHECKING

from embedzoo.base.atomic import drafted, is_stream, naming_failures, staged
from embedzoo.base.errors import EmbedzooError
from embedzoo.base.escaping import SURROGATE
from embedzoo.base.locks import locked
from embedzoo.files.reading import COMPRESSIONS

if TYPE_CHECKING:
    from embedzoo.text.tokenizer import Word

SPACE_SEPARATED = re.compile(r"[ \t\n\r\v\f\0]|\A\Z")


@contextmanager
def created(path: Path) -> Iterator[IO[bytes]]:
    """A new file, compressed as its suffix says, that appears only when it is complete."""
    check_file_name(path)
    mode = "ab" if is_stream(path) else "wb"  # "wb" would empty a file that the shell is appending to
    with staged(path) as draft, COMPRESSIONS.get(path.suffix.lower(), open)(draft, mode) as file:
        yield file


def check_file_name(path: Path) -> None:
    if path.is_dir() or path.suffix.lower() == ".zip":
        raise EmbedzooError(f"{path} is a folder or a zip archive. Name a file, which may end in .gz.")


@contextmanager
def created_in(folder: Path, *names: str) -> Iterator[list[IO[bytes]]]:
    """New files in a folder. Whatever else the folder holds is left alone."""
    if folder.is_file() or is_stream(folder):
        raise EmbedzooError(f"{folder} is a file, and this format needs a folder.")
    with naming_failures(folder), ExitStack() as stack:
        if not folder.exists():
            stack.enter_context(locked(folder))
        target = folder if folder.exists() else stack.enter_context(drafted(folder))
        yield [stack.enter_context(created(target / name)) for name in names]


def keys_for(format: str, words: "Sequence[Word]", forbidden: re.Pattern[str] | None) -> list[str]:
    """The words as text, refused if the format would not give them back whole and distinct."""
    keys = [str(word) for word in words]
    if forbidden and (unfit := next(filter(forbidden.search, keys), None)) is not None:
        raise EmbedzooError(
            f"The {format} format cannot hold the word {unfit!r}. Nothing was written. "
            "Replace its white space, as in new_york, or use save, which holds any word."
        )
    if (invalid := next(filter(SURROGATE.search, keys), None)) is not None:
        raise EmbedzooError(
            f"The {format} format is UTF-8, which cannot encode the lone surrogate in {invalid!r}. "
            "Nothing was written. Leave the word out with subset, or use save, which holds any word."
        )
    if len(set(keys)) < len(keys):
        raise EmbedzooError(f"The {format} format holds only text, so it cannot tell 1 from '1'.")
    return keys
