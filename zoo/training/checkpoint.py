"""Work in progress, kept so that the same job resumes after a kill."""

__lazy_modules__ = ["torch"]

import hashlib
import json
import logging
import reprlib
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import torch

from embedzoo import __version__
from embedzoo.base.atomic import PathLike, check_output
from embedzoo.base.errors import EmbedzooError
from embedzoo.base.locks import locked
from embedzoo.base.storage import read_folder, remove_folder, write_folder
from embedzoo.counts.cooccurrence import Cooccurrence

if TYPE_CHECKING:
    from embedzoo.trainers.gradient.engine import Engine
    from embedzoo.trainers.ranks import Ranks

log = logging.getLogger("embedzoo")

type Description = dict[str, Any]  # a job's options, and the digests of its inputs

_DIGESTS = {"corpus": "the corpus", "counts": "the counts", "start": "the initial vectors"}
_DEFAULT_INTERVAL_SECONDS = 15.0
_MAX_TIME_FRACTION = 0.02  # of a run that is spent writing checkpoints, by default


def identify(*facts: Any) -> str:
    return hashlib.sha256(json.dumps(facts, sort_keys=True, default=repr).encode()).hexdigest()


def _is_same_problem(record: dict[str, Any], engine: "Engine", probe: list[float]) -> bool:
    """Whether the formula and the starting point are the same. Their last bits depend on the processor."""
    saved = np.array(record["probe"])
    is_same_start = abs(record["first_loss"] - engine.first_loss) <= 1e-4 * engine.loss_scale
    return is_same_start and np.allclose(probe, saved, 1e-6, 1e-7 * np.median(np.abs(saved)))


def _to_record(description: Description) -> Description:
    return json.loads(json.dumps({"release": __version__, **description}, default=repr))


def _list_differences(record: dict[str, Any], description: Description) -> list[str]:
    saved, current = record.get("job", {}), _to_record(description)
    if saved.get("release") != __version__:
        return ["the release of embedzoo"]
    names = [name for name in saved | current if saved.get(name) != current.get(name)]
    options = [
        f"{name} ({reprlib.repr(saved.get(name))} then, {reprlib.repr(current.get(name))} now)"
        for name in names
        if name not in _DIGESTS
    ]
    return options or [_DIGESTS[name] for name in names]  # an option may be why a digest differs


class Checkpoint:
    """A directory with the counts, if they were slow to make, and the engine's state.

    Each is stored with a description of all that it depends on. Under another description it is replaced if
    `overwrite` is set, and is otherwise an error.
    """

    def __init__(self, directory: PathLike, every: float | None = None, overwrite: bool = False) -> None:
        self.directory = Path(directory).expanduser()
        if self.directory.is_file():
            raise EmbedzooError(f"checkpoint must be a directory, and {self.directory} is a file.")
        check_output(self.directory, overwrite=True)
        self._counts, self._training = (
            self.directory / "counts.checkpoint",
            self.directory / "training.checkpoint",
        )
        self._every, self._overwrite = every, overwrite
        self._interval = _DEFAULT_INTERVAL_SECONDS if every is None else every
        self._saved_at = time.monotonic()

    def counts(self, describe: Callable[[], Description], count: Callable[[], Cooccurrence]) -> Cooccurrence:
        """`describe` reads the whole corpus, so it is called only if needed. A pipe's "corpus" is None."""
        if self._counts.exists():
            with self._reading():
                record, parts = read_folder(self._counts, "counts")
            if self._can_resume(_list_differences(record, describe())):
                log.info("Resuming with the counts in %s.", self.directory)
                return Cooccurrence._from_stored(record, parts)
        started = time.monotonic()
        counts = count()
        if time.monotonic() - started > 4 * self._interval and (description := describe())["corpus"]:
            with self._writing():
                record, parts = counts._stored()
                record |= {"job": _to_record(description)}
                write_folder(self._counts, "counts", record, parts, overwrite=True)
        return counts

    def restore(self, engine: "Engine", describe: Callable[[], Description], ranks: "Ranks") -> None:
        """Only rank 0 reads and writes, so machines need no shared disk."""
        self._probe = engine.loss.evaluate_probes()  # now, before any learned parameter has moved
        if ranks.rank == 0 and self._training.exists():
            with self._reading():
                record, parts = read_folder(self._training, "checkpoint")
            differences = _list_differences(record, describe())
            if not differences and not _is_same_problem(record, engine, self._probe):
                differences = ["the formula of the loss"]
            if self._can_resume(differences):
                engine.step_index, engine.losses = record["step"], record["losses"]
                for name, tensor in engine.get_state().items():
                    tensor.copy_(torch.from_numpy(parts[name]))
                log.info(
                    "Resuming from %s at step %d of %d.", self.directory, engine.step_index, engine.step_count
                )
        engine.step_index, engine.losses = ranks.gather((engine.step_index, engine.losses))[0]
        if engine.step_index:
            for tensor in engine.get_state().values():
                ranks.copy_first(tensor)
        self._saved_at = time.monotonic()

    def save_if_due(self, engine: "Engine", describe: Callable[[], Description]) -> None:
        started = time.monotonic()
        if started - self._saved_at < self._interval:
            return
        record = {"job": _to_record(describe()), "step": engine.step_index, "losses": engine.losses}
        record |= {"probe": self._probe, "first_loss": engine.first_loss}
        parts = {name: tensor.cpu().numpy() for name, tensor in engine.get_state().items()}
        with self._writing():
            write_folder(self._training, "checkpoint", record, parts, overwrite=True)
        self._saved_at = time.monotonic()
        if self._every is None:
            self._interval = max(self._interval, (self._saved_at - started) / _MAX_TIME_FRACTION)

    def _can_resume(self, differences: list[str]) -> bool:
        if differences and not self._overwrite:
            raise EmbedzooError(
                f"The checkpoint {self.directory} is of an unfinished job that differs in "
                f"{', '.join(differences)}. "
                "Repeat that job to resume it, or pass overwrite=True (--overwrite) to discard it."
            )
        if differences:
            log.info(
                "Discarding the checkpoint %s, which differs in %s.", self.directory, ", ".join(differences)
            )
        return not differences

    @contextmanager
    def held(self) -> Iterator[None]:
        """Keeps other runs out. A directory that is empty afterwards is removed."""
        try:
            with locked(self.directory / "run", wait=False):
                yield
        finally:
            with suppress(OSError):
                self.directory.rmdir()

    def remove(self) -> None:
        for saved in (self._counts, self._training):
            with suppress(OSError), locked(saved):  # which also clears a lock file that a kill left
                remove_folder(saved)

    @contextmanager
    def _reading(self) -> Iterator[None]:
        try:
            yield
        except EmbedzooError as error:
            raise EmbedzooError(
                f"{error} To start afresh, delete the checkpoint {self.directory}."
            ) from error

    @contextmanager
    def _writing(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            log.warning("No checkpoint could be written to %s (%s); the job goes on.", self.directory, error)
