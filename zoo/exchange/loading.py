"""`load`: whatever a path holds."""

from pathlib import Path
from typing import Any

from embedzoo.base.atomic import PathLike
from embedzoo.base.errors import EmbedzooError
from embedzoo.base.storage import MANIFEST, saved_kind
from embedzoo.vectors.vectors import Vectors


def load(path: PathLike, *, encoding: str = "utf-8", vocab: PathLike | None = None) -> Any:
    """Open vectors as `Vectors`, or counts as `Cooccurrence`.

    `path` is a saved folder, a word2vec, GloVe or fastText .vec file, or Stanford's `cooccurrence.bin` or
    its folder. `vocab` names a `vocab.txt`: the words of Stanford's counts, or the counts of a file's words.
    """
    path, vocab = Path(path).expanduser(), vocab and Path(vocab).expanduser()
    if saved_kind(path) == "counts":
        from embedzoo.counts.cooccurrence import Cooccurrence

        return Cooccurrence.load(path)
    if cells := _stanford_cells(path):
        from embedzoo.exchange.stanford import read_counts

        return read_counts(cells, Path(vocab or cells.with_name("vocab.txt")), encoding)
    return load_vectors(path, encoding=encoding, vocab=vocab)


def load_vectors(path: PathLike, *, encoding: str = "utf-8", vocab: PathLike | None = None) -> Vectors:
    """`load`, for callers that need vectors: counts are refused."""
    path = Path(path).expanduser()
    if _stanford_cells(path):
        raise EmbedzooError(f"Expected vectors, but {path} holds counts.")
    if not path.exists():
        raise EmbedzooError(f"{path} does not exist.")
    if path.is_dir() or path.name == MANIFEST:
        return Vectors.load(path if path.is_dir() else path.parent)
    from embedzoo.exchange.reading import read_vector_file

    words, matrix = read_vector_file(path, encoding)
    frequencies = _frequencies(words, Path(vocab).expanduser(), encoding) if vocab else None
    return Vectors(words, matrix, frequencies, {"source": path.name})


def _stanford_cells(path: Path) -> Path | None:
    """Stanford's records have no signature, so they are known by their name."""
    cells = path / "cooccurrence.bin" if path.is_dir() and not saved_kind(path) else path
    is_named_so = cells.name.startswith("cooc") and ".bin" in cells.suffixes
    return cells if is_named_so and cells.is_file() else None


def _frequencies(words: list[str], vocab: Path, encoding: str) -> list[int]:
    from embedzoo.exchange.stanford import read_vocabulary

    counts = {"<unk>": 0} | read_vocabulary(vocab, encoding)  # GloVe adds <unk> to its vectors alone
    for word in words:
        if word not in counts:
            raise EmbedzooError(f"{vocab} lacks {word!r}, so it does not belong to these vectors.")
    return [counts[word] for word in words]
