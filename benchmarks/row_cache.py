"""Trained rows, kept in the cache so that a rerun trains only what is missing."""

import hashlib
import json
import os
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

import embedzoo
from embedzoo import trainers
from embedzoo.base.errors import EmbedzooError
from embedzoo.base.locks import locked
from embedzoo.base.resources import cache_folder
from embedzoo.base.storage import remove_folder
from embedzoo.vectors.vectors import Vectors

if TYPE_CHECKING:
    from embedzoo.counts.cooccurrence import Cooccurrence
    from embedzoo.training.plan import Plan

MAX_BYTES = 2_000_000_000


def kept_folder() -> Path:
    return cache_folder() / "rows"


def counts_digest(counts: "Cooccurrence") -> str:
    """From the cells themselves: a file's name and date do not show that it is the same corpus."""
    labels = [counts.words, counts.contexts, counts.symmetric, counts.record]
    digest = hashlib.sha256(json.dumps(labels, default=repr).encode())
    arrays = [counts.frequencies]
    for matrix in filter(None, (counts.sparse, counts.bigrams)):
        arrays += [matrix.offsets, matrix.columns, matrix.values]
    for array in arrays:
        digest.update(b"" if array is None else np.ascontiguousarray(array).data)
    return digest.hexdigest()


def row_key(plan: "Plan", counts_digest: str) -> str | None:
    """None for a user's method, whose code and inputs may have changed in ways that cannot be seen."""
    import torch

    if not plan.embedder.is_built_in():
        return None
    machine = plan.resources.options, torch.__version__, torch.cuda.is_available()  # they set the seconds
    facts = _source_digest(), counts_digest, plan.embedder.name, vars(plan.embedder), plan.preset, machine
    return hashlib.sha256(repr(facts).encode()).hexdigest()


@cache
def _source_digest() -> str:
    """The version number alone would miss an edit in a checkout."""
    folders = (folder for package in (embedzoo, trainers) for folder in package.__path__)
    sources = sorted(file for folder in folders for file in Path(folder).rglob("*.py"))
    return hashlib.sha256(b"\0".join(file.read_bytes() for file in sources)).hexdigest()


def recall(key: str, counts: "Cooccurrence") -> Vectors | None:
    """Load the entry that was trained on `counts`, or return None if it is missing or damaged."""
    try:
        os.utime(kept_folder() / key)
        # Saving omits a tokenizer function and redacts the record, so both are restored from `counts`.
        vectors = Vectors.load(kept_folder() / key, tokenizer=counts.tokenizer)
        vectors.record["counts"] = counts.record
        return vectors
    except (EmbedzooError, OSError):
        return None


def keep(key: str, vectors: Vectors) -> None:
    """A cache that is full or cannot be written costs the next run some time, and this one nothing."""
    with suppress(EmbedzooError, OSError):
        # The vocabulary of a private corpus is private too.
        kept_folder().mkdir(mode=0o700, parents=True, exist_ok=True)
        _remove(kept_folder() / key)  # if it is there, it is damaged or another run has just made the same
        vectors.save(kept_folder() / key, keep="predict")
        trim(MAX_BYTES)


def trim(limit: int) -> None:
    """Delete the least recently used rows until the rest fit in `limit` bytes."""
    held = 0
    for row, size in kept_sizes().items():
        held += size
        if held > limit:
            _remove(row)


def kept_sizes() -> dict[Path, int]:
    """Most recently used first."""
    found = []
    for row in kept_folder().glob("[0-9a-f]" * 64):
        with suppress(FileNotFoundError):  # another run has removed it
            found.append((row.stat().st_mtime, row, sum(file.stat().st_size for file in row.iterdir())))
    return {row: size for _, row, size in sorted(found, reverse=True)}


def _remove(row: Path) -> None:
    with locked(row):
        remove_folder(row)
