"""What every command owes its outputs: they replace no input, and one failure does not cost the others."""

import argparse
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from pathlib import Path

from embedzoo.base.atomic import PathLike, is_stream, refuse_inputs
from embedzoo.base.errors import EmbedzooError
from embedzoo.cli.flags import WordList, given_options
from embedzoo.files.paths import corpus_files

OTHER_FILES = {".csv", ".tsv", ".npy", ".npz", ".emb", ".json", ".jsonl", ".parquet", ".xlsx", ".pkl", ".kv"}


def add_rare_words_flag(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--include-rare-words",
        action="store_true",
        help="also save the counts of out-of-vocabulary words, for update; a reader can recover the words",
    )


def refuse_file_name(output: PathLike) -> None:
    """A model is a folder, which must not pose as a file of some other format."""
    if (path := Path(output).expanduser()).suffix.lower() in OTHER_FILES and not path.is_dir():
        raise EmbedzooError(
            f"A model is not written as {path.suffix}. Name a folder, or a .txt, .vec or .bin file. For a "
            "table, use vectors.to_frame() in Python."
        )


def protect_inputs(output: PathLike, args: argparse.Namespace, paths: Iterable[PathLike | None]) -> None:
    """Refuse an output that is one of the files, folders and globs in `paths`, or a word list of `args`."""
    lists = [value.path for value in given_options(args).values() if isinstance(value, WordList)]
    refuse_inputs(output, input_files([*paths, *lists]))


def input_files(paths: Iterable[PathLike | None]) -> Iterator[Path]:
    for path in filter(None, paths):
        with suppress(EmbedzooError):  # a built-in corpus, or a mistake that its reader will report
            yield from corpus_files(path)


def write_each(writes: Iterable[Callable[[], object]]) -> None:
    """Try every write, then report all that failed."""
    failures = []
    for write in writes:
        try:
            write()
        except (EmbedzooError, OSError) as error:
            failures.append(str(error))
    if failures:
        raise EmbedzooError("\n".join(failures))


def announce(output: PathLike, message: str) -> None:
    """Standard output may be the very stream that took the result."""
    print(message, file=sys.stderr if is_stream(output) else sys.stdout)
