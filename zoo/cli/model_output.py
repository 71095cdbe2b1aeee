"""Where a command's trained model goes: a folder, a vector file or a stream."""

import argparse
import tempfile
import time
from functools import partial
from pathlib import Path

from embedzoo.base.atomic import check_output, is_stream
from embedzoo.base.errors import EmbedzooError
from embedzoo.base.storage import check_folder_output
from embedzoo.cli.outputs import announce, protect_inputs, refuse_file_name
from embedzoo.exchange import FORMAT_OF_SUFFIX
from embedzoo.exchange.files import check_file_name
from embedzoo.exchange.writing import implied_format
from embedzoo.files.reading import COMPRESSIONS
from embedzoo.vectors.vectors import Vectors

_FILE_SUFFIXES = {*FORMAT_OF_SUFFIX, *COMPRESSIONS, ".zip"}


class ModelOutput:
    """Checks `-o` when it is made, before any long work."""

    def __init__(self, args: argparse.Namespace) -> None:
        self._started, self._overwrite = time.perf_counter(), args.overwrite
        self.path = path = Path(args.output).expanduser()
        self.is_file = is_stream(path) or (path.suffix.lower() in _FILE_SUFFIXES and not path.is_dir())
        self._include_rare_words = args.include_rare_words
        protect_inputs(path, args, [*args.corpus, getattr(args, "start", None)])
        if self.is_file:
            if self._include_rare_words:
                raise EmbedzooError(f"--include-rare-words needs an output directory, and {path} is a file.")
            check_file_name(path)
            if implied_format(path) is None:
                raise EmbedzooError(
                    f"The name {path} implies no format. Put .txt, .vec or .bin before {path.suffix}."
                )
            check_output(path, args.overwrite)
        else:
            refuse_file_name(path)
            check_folder_output(path, "vectors", args.overwrite)

    @property
    def checkpoint(self) -> str | None:
        return None if is_stream(self.path) else f"{self.path.resolve()}.checkpoint"

    def save(self, vectors: Vectors) -> None:
        save = partial(vectors.save, include_rare_words=self._include_rare_words)
        try:
            (vectors.export if self.is_file else save)(self.path, overwrite=self._overwrite)
        except EmbedzooError as error:  # the name was taken meanwhile, or the format cannot hold a word
            beside = None if is_stream(self.path) else self.path.resolve().parent
            rescued = tempfile.mkdtemp(prefix=f"{self.path.stem}-", dir=beside)
            save(rescued)
            raise EmbedzooError(f"{error} The model is saved in {rescued} instead.") from error
        seconds = time.perf_counter() - self._started
        announce(self.path, f"Saved {len(vectors):,} words x {vectors.dim} to {self.path} in {seconds:.1f} s")
