"""`train`: from a method and a corpus to `Vectors`."""

__lazy_modules__ = [
    "torch",
    "embedzoo.trainers.machine",
    "embedzoo.trainers.ranks",
    "embedzoo.training.direction",
    "embedzoo.training.job",
]

import os
from collections.abc import Callable
from contextlib import nullcontext
from dataclasses import dataclass
from typing import Any, TypeGuard

import numpy as np
import torch

from embedzoo import __version__
from embedzoo.base.atomic import PathLike
from embedzoo.base.errors import EmbedzooError, plain_interrupts, refuse_unknown, unknown_name
from embedzoo.base.resources import Resources
from embedzoo.base.storage import saved_kind
from embedzoo.compute.heap import release_freed
from embedzoo.counts.cooccurrence import Cooccurrence
from embedzoo.counts.corpus_options import CORPUS_OPTIONS
from embedzoo.counts.counting import Counter
from embedzoo.exchange.loading import load
from embedzoo.graphs.graph_options import Walks
from embedzoo.text.corpus import Corpus, Reader
from embedzoo.text.sharing import ALONE, Peers
from embedzoo.text.stream import TokenStream
from embedzoo.text.tokenizer import Tokenizer
from embedzoo.trainers.machine import choose_device, open_machine
from embedzoo.trainers.ranks import Ranks
from embedzoo.training.checkpoint import Checkpoint, identify
from embedzoo.training.direction import fit_transitions
from embedzoo.training.embedder import METHODS, Embedder
from embedzoo.training.job import Job
from embedzoo.training.startup import open_startup_thread
from embedzoo.vectors.a_la_carte import fit_context_map
from embedzoo.vectors.spelling import share_spelling
from embedzoo.vectors.vectors import Vectors

_AS_PUBLISHED = {"spelling": 0, "sides": 0}

Method = str | Embedder | type[Embedder]


def train(
    method: Method,
    corpus: Corpus | Cooccurrence,
    *,
    preset: str | None = None,
    start: Vectors | PathLike | None = None,
    checkpoint: PathLike | None = None,
    overwrite: bool = False,
    **options: Any,
) -> Vectors:
    """Train a method on a corpus, or on counts as they are.

    `options` are the method's, those of `count`, and `device`, `threads` and `memory`; they override the
    preset's. `start` is an earlier model to start from. With a `checkpoint` folder, the same call resumes
    after a kill. Another job's checkpoint there is an error, unless `overwrite` is set.
    """
    return plan(method, preset, **options).run(corpus, start, checkpoint, overwrite=overwrite)


def plan(method: Method, preset: str | None = None, **options: Any) -> "Plan":
    """Check a method and its options before any long work."""
    found = METHODS[method] if isinstance(method, str) else method
    embedder = found() if isinstance(found, type) and issubclass(found, Embedder) else found
    if not isinstance(embedder, Embedder):
        raise EmbedzooError(f"A method is an Embedder or one of {', '.join(METHODS)}, not {method!r}.")
    if preset is not None and preset not in embedder.presets:
        raise unknown_name(f"preset of {embedder.name}", preset, embedder.presets)
    valid = embedder.declared | CORPUS_OPTIONS | Resources.declared
    defaults = embedder.corpus_defaults | (_AS_PUBLISHED if preset in ("paper", "relate") else {})
    if preset == "paper" and "one_table" in embedder.declared:
        defaults |= {"one_table": False}
    defaults |= embedder.presets[preset] if preset else {}
    # A Tokenizer's options are the caller's, and override a preset's.
    if isinstance(options.get("tokenizer"), Tokenizer):
        defaults = {name: value for name, value in defaults.items() if name not in Tokenizer.declared}
    refuse_unknown(f"option of {embedder.name}", defaults | options, valid)
    on_graphs = embedder.graph_defaults | embedder.feature_defaults
    refuse_unknown(f"graph default of {embedder.name}", on_graphs, valid | Walks.declared)
    embedder = embedder.with_defaults(embedder.own(defaults)).with_options(embedder.own(options))
    for_corpus = CORPUS_OPTIONS.keys() - embedder.declared.keys()
    corpus_options = {name: value for name, value in (defaults | options).items() if name in for_corpus}
    resources = Resources(**Resources.own(options))
    if resources.device not in ("auto", "cpu"):  # otherwise torch is imported during counting
        choose_device(resources.device)
    resources.check_can_train()
    asked = sorted(options.keys() & for_corpus)
    return Plan(embedder, preset, corpus_options, resources, Counter(corpus_options), asked)


@dataclass(frozen=True)
class Plan:
    embedder: Embedder
    preset: str | None
    corpus_options: dict[str, Any]
    resources: Resources
    _counter: Counter
    _asked: list[str]  # the corpus options that the user gave, rather than the preset

    @property
    def reader(self) -> Reader:
        return self._counter.reader

    @property
    def ranks(self) -> Peers:
        return Ranks.join(choose_device(self.resources.device)) if "RANK" in os.environ else ALONE

    def run(
        self,
        corpus: Corpus | Cooccurrence,
        start: Vectors | PathLike | None,
        checkpoint_folder: PathLike | None,
        save: Callable[[Vectors], None] = lambda vectors: None,
        overwrite: bool = False,
    ) -> Vectors:
        """Count and fit. Rank 0 then calls `save`, and only after that gives up the checkpoint."""
        every = self.resources.checkpoint_every
        checkpoint = None if checkpoint_folder is None else Checkpoint(checkpoint_folder, every, overwrite)
        is_first = self.ranks.rank == 0
        with checkpoint.held() if checkpoint and is_first else nullcontext():
            earlier = self._earlier_model(start)
            vectors = self.fit(self._own_counts(corpus, checkpoint), earlier, checkpoint)
            if is_first:
                save(vectors)
                if checkpoint:
                    checkpoint.remove()
        return vectors

    def count(
        self,
        corpus: Corpus | Cooccurrence,
        peers: Peers = ALONE,
        leave_out: Callable[[TokenStream], TokenStream] | None = None,
    ) -> Cooccurrence:
        """Count a corpus. Counts, or the path of saved ones, are used as they are."""
        if _is_saved(corpus):
            corpus = Cooccurrence.load(corpus)
        if not isinstance(corpus, Cooccurrence):
            with open_startup_thread(self.resources.device) as start_device:

                def prepare_training(word_count: int) -> None:
                    self._check_fits(self.embedder, (word_count, word_count))
                    start_device()

                return self._counter.count(corpus, self.resources, peers, prepare_training, leave_out)
        made_with = corpus.preprocessing
        if unmet := [name for name in self._asked if made_with.get(name) != self.corpus_options[name]]:
            raise EmbedzooError(
                f"{', '.join(unmet)} cannot apply to counts that are already made. Leave out what is for "
                "counting, or pass the corpus."
            )
        return corpus

    @plain_interrupts()
    def fit(
        self, counts: Cooccurrence, start: Vectors | None = None, checkpoint: Checkpoint | None = None
    ) -> Vectors:
        defaults = self.embedder.own(self.embedder.defaults_on_graphs()) if counts.coordinates else {}
        if counts.contexts is not None:
            defaults = {
                name: value for name, value in defaults.items() if name not in ("tied", "add_contexts")
            }
        embedder = self.embedder.with_defaults(defaults)
        self._check_fits(embedder, counts.shape)
        with open_machine(self.resources) as machine:
            _check_shared(counts, embedder, machine.ranks)
            job = Job(machine, start, checkpoint)
            release_freed()
            result = embedder.embed(counts, job)
            transitions = fit_transitions(counts, machine.ranks) if job.factors else None
        release_freed()
        matrix = np.asarray(result.detach().cpu() if isinstance(result, torch.Tensor) else result)
        if not np.isfinite(matrix).all():
            raise EmbedzooError(f"{embedder.name} gave vectors that are not finite.")
        matrix, spelling = np.ascontiguousarray(matrix, np.float32), 0.0
        is_whole = matrix.ndim == 2 and len(matrix) == len(counts.words)  # or Vectors refuses it below
        if is_whole and counts.frequencies is not None and not counts.coordinates:
            matrix, spelling = share_spelling(
                counts.words, matrix, counts.frequencies, embedder.spelling, self.resources.thread_count
            )
        release_freed()
        record = {
            "method": embedder.name,
            "preset": self.preset,
            "options": embedder.options | {"spelling": spelling, "sides": job.sides},
            "seed": embedder.seed,
            "losses": [],
            "metric": "l2" if counts.coordinates else "cosine",
            "device": machine.device.type,
            "versions": {"embedzoo": __version__, "torch": str(torch.__version__)},
            "counts": counts.record,
            **({"start": start.record} if start is not None else {}),
            **job.record,
        }
        vectors = Vectors(counts.words, matrix, counts.frequencies, record, tokenizer=counts.tokenizer)
        vectors.context_map = fit_context_map(counts, matrix)
        vectors.rare_words, vectors.transitions = counts.rare_words, transitions
        if counts.options.get("context") != "document":  # a vector for each document would dwarf the model
            vectors.factors = job.factors
        return vectors

    def _check_fits(self, embedder: Embedder, shape: tuple[int, int]) -> None:
        self.resources.check_fits(embedder.memory_needed(shape), shape[0])

    def _own_counts(self, corpus: Corpus | Cooccurrence, checkpoint: Checkpoint | None) -> Cooccurrence:
        """This rank's share of the counts, from the checkpoint if it has them."""
        if (ranks := self.ranks).size > 1:
            return self.count(corpus, ranks)
        if checkpoint is None or isinstance(corpus, Cooccurrence) or _is_saved(corpus):
            return self.count(corpus)

        def describe_counts() -> dict[str, Any]:
            # No signature if tokenizer is a callable (not hashable by content) or corpus is an iterator.
            signature = None if self._counter.tokenizer.tokenizer else self._counter.reader.signature(corpus)
            return {"corpus": signature, **self._counter.options}

        return checkpoint.counts(describe_counts, lambda: self.count(corpus))

    def _earlier_model(self, start: Vectors | PathLike | None) -> Vectors | None:
        if start is None:
            return None
        if not self.embedder.takes_start:
            raise EmbedzooError(
                f"{self.embedder.name} does not depend on a starting point; leave out `start`."
            )
        earlier = load(start) if isinstance(start, str | os.PathLike) else start
        if not isinstance(earlier, Vectors):
            raise EmbedzooError(
                "start must be Vectors or their path. For gensim's, use ez.Vectors.from_gensim."
            )
        if earlier.dim != self.embedder.dim:
            raise EmbedzooError(
                f"The model to start from has {earlier.dim} dimensions; pass dim={earlier.dim}."
            )
        return earlier


def _is_saved(corpus: object) -> TypeGuard[PathLike]:
    return isinstance(corpus, str | os.PathLike) and saved_kind(corpus) is not None


def _check_shared(counts: Cooccurrence, embedder: Embedder, ranks: Ranks) -> None:
    if not any(ranks.gather(counts.cells)):
        raise EmbedzooError("The counts are all zero, so there is nothing to train on.")
    if ranks.size > 1 and len(set(ranks.gather(identify(counts.words, counts.record, embedder.options)))) > 1:
        raise EmbedzooError("Under torchrun, every rank must be given the same corpus and options.")
