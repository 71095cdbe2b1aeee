"""The one reader of files: from a path, compressed or zipped, to its bytes and text, a piece at a time."""

import bz2
import codecs
import gzip
import io
import lzma
import sys
import zipfile
import zlib
from collections.abc import Callable, Generator, Iterator
from contextlib import closing, contextmanager, nullcontext
from pathlib import Path, PurePath
from typing import IO, Any, NamedTuple

from embedzoo.base.errors import EmbedzooError, import_extra
from embedzoo.base.progress import progress_bar
from embedzoo.files.paths import is_clutter
from embedzoo.files.pieces import LONGEST, check_encoding, peek, too_long


def _open_zstandard(file: Any, mode: str) -> IO[bytes]:
    zstd = import_extra("compression.zstd", "the standard library's zstd module", "Python 3.14 or later")
    # Archives written with `zstd --long=31` exceed the decoder's default window.
    options = {zstd.DecompressionParameter.window_log_max: 31} if "r" in mode else None
    return zstd.open(file, mode, options=options)


COMPRESSIONS: dict[str, Any] = {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open, ".zst": _open_zstandard}
_PARQUET_START = b"PAR1\x15"
_PIECE_BYTES = 1 << 20
_NOT_PLAIN_TEXT = {
    *(".html", ".htm", ".xml", ".rtf", ".pdf", ".epub", ".doc", ".docx", ".odt", ".xls", ".xlsx", ".ods"),
    *(".tar", ".tgz", ".7z", ".rar", ".npy", ".pkl", ".bin", ".png", ".jpg"),
}


class Source(NamedTuple):
    stream: IO[bytes]
    name: str  # for messages
    path: PurePath  # of the file or the archive's member, without the suffix of any compression

    @property
    def suffix(self) -> str:
        return self.path.suffix.lower()

    def blocks(self, length: int = sys.maxsize) -> Iterator[bytes]:
        while block := self.stream.read(min(length, _PIECE_BYTES)):
            length -= len(block)
            yield block

    def text(self, encoding: str) -> Iterator[str]:
        refuse_other_formats(self.name, self.suffix)
        return peek(decoded(self.blocks(), self.name, encoding), self.name)[1]


def read_each[T](files: list[Path], read: Callable[[Source], Iterator[T]]) -> Iterator[T]:
    """What `read` yields for each file, or each member of an archive, under one progress bar."""
    sizes = [file.stat().st_size if file.is_file() else 0 for file in files]
    with progress_bar("reading", sum(sizes) or None, unit="B", unit_scale=True) as bar:
        for file, size in zip(files, sizes, strict=True):
            shown = 0
            with _sources(file, only_one=False) as (raw, sources):
                for source in sources:
                    for result in read(source):
                        yield result
                        done = raw.tell() if size else shown + _PIECE_BYTES
                        bar.update(done - shown)
                        shown = done


@contextmanager
def opened(path: Path) -> Iterator[Source]:
    """A file, or the only member of an archive."""
    with _sources(path, only_one=True) as (_, sources):
        yield next(sources)


def decoded(
    blocks: Iterator[bytes], name: str, encoding: str, errors: str = "strict", start: int = 0
) -> Iterator[str]:
    """The text, with every kind of line end as a newline. The blocks begin at byte `start` of the file."""
    check_encoding(encoding)
    decoder, newlines = (
        codecs.getincrementaldecoder(encoding)(errors),
        io.IncrementalNewlineDecoder(None, True),
    )
    line, offset, unbroken = 1, start, 0
    while True:
        data = next(blocks, b"")
        offset += len(data)
        try:
            text = decoder.decode(data, final=not data)
        except UnicodeDecodeError as error:
            line += error.object[: error.start].count(b"\n")
            byte = f"byte {offset - len(error.object) + error.start + 1:,}"
            place = byte if start else f"line {line:,}, {byte}"
            raise wrong_encoding(name, encoding, place) from error
        except UnicodeError as error:
            raise wrong_encoding(name, encoding, str(error)) from error
        if "\r" in text or newlines.getstate()[1] & 1:  # or one is held back; the search costs far less
            text = newlines.decode(text, final=not data)
        unbroken = 0 if " " in text or "\n" in text or "\t" in text else unbroken + len(text)
        if unbroken > LONGEST:
            raise too_long(name, "word")
        yield text
        if not data:
            return
        line += len(data) - len(data.replace(b"\n", b""))  # six times as fast as count


def wrong_encoding(name: str, encoding: str, place: str) -> EmbedzooError:
    return EmbedzooError(
        f"{name} is not {encoding} text ({place}). Name its encoding with encoding= (--encoding): "
        "older files are often latin-1, and those from Windows cp1252 or utf-16."
    )


def refuse_other_formats(name: str, suffix: str) -> None:
    if suffix in _NOT_PLAIN_TEXT:
        raise EmbedzooError(
            f"{name} is a {suffix} file, not plain text. Unpack it or save it as text, CSV, JSON Lines or "
            "Parquet; in a folder, pick the files with a glob such as 'folder/**/*.txt'."
        )


@contextmanager
def _sources(path: Path, only_one: bool) -> Iterator[tuple[IO[bytes], Iterator[Source]]]:
    """The file as stored, and what it holds. Damage found while reading becomes a clear error."""
    name = "Standard input" if (is_input := str(path) == "-") else str(path)
    try:
        with (
            nullcontext(sys.stdin.buffer) if is_input else path.open("rb") as raw,
            closing(_unpacked(Source(raw, name, path), only_one)) as sources,
        ):
            yield raw, sources
    except (
        EOFError,
        OSError,
        zlib.error,
        lzma.LZMAError,
        zipfile.BadZipFile,
        _get_zstandard_error(),
    ) as error:
        reason = getattr(error, "strerror", None) or f"it may be cut off or damaged ({error})"
        raise EmbedzooError(f"Cannot read {name}: {reason}.") from error


def _get_zstandard_error() -> type[Exception]:
    return getattr(sys.modules.get("compression.zstd"), "ZstdError", EOFError)


def _unpacked(source: Source, only_one: bool) -> Generator[Source, None, None]:
    # Parquet is identified by content: Hive writes no suffix, and .parquet.gzip is compressed internally.
    if isinstance(source.stream, io.BufferedReader) and source.stream.peek().startswith(_PARQUET_START):
        yield source._replace(path=source.path.with_suffix(".parquet"))
    elif source.suffix in COMPRESSIONS:
        with COMPRESSIONS[source.suffix](source.stream, "rb") as inner:
            yield from _unpacked(
                Source(inner, source.name, source.path.with_name(source.path.stem)), only_one
            )
    elif source.suffix != ".zip":
        yield source
    else:
        try:
            with zipfile.ZipFile(source.stream) as archive:
                members = {PurePath(name): name for name in archive.namelist() if not name.endswith("/")}
                paths = sorted(path for path in members if not any(map(is_clutter, path.parts)))
                if only_one and len(paths) != 1:
                    listed = ", ".join(map(str, paths[:8]))
                    raise EmbedzooError(f"{source.name} holds {len(paths)} files ({listed}). Unzip one.")
                for path in paths:
                    with archive.open(members[path]) as inner:
                        yield from _unpacked(Source(inner, f"{path} in {source.name}", path), only_one)
        except (RuntimeError, UnicodeError) as error:
            raise EmbedzooError(
                f"{source.name} is encrypted with a password, damaged, or packed in an unusual way. Unzip it."
            ) from error
