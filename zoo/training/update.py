"""`update`: a model that has also learned from new text, without the text that it was trained on."""

import os
from typing import Any

import numpy as np
import torch

from embedzoo.base.atomic import PathLike
from embedzoo.base.errors import EmbedzooError, refuse_unknown
from embedzoo.base.resources import Resources
from embedzoo.counts import rare_words
from embedzoo.exchange.loading import load_vectors
from embedzoo.text.corpus import Corpus
from embedzoo.trainers.gradient.learned import parameter
from embedzoo.trainers.machine import open_machine
from embedzoo.training.continued_counting import ContinuedCounter
from embedzoo.training.corpus_form import reading_options
from embedzoo.training.direction import update_transitions
from embedzoo.training.embedder import METHODS
from embedzoo.training.evidence import Evidence
from embedzoo.training.job import Job
from embedzoo.training.objective import Objective
from embedzoo.training.plan import Method, plan
from embedzoo.training.update_options import UPDATE_OPTIONS, Updating
from embedzoo.vectors.factors import Factors, factors_for
from embedzoo.vectors.spelling import share_spelling
from embedzoo.vectors.vectors import Vectors

_MANY_CELLS = 2_400_000  # below this, the engine passes over the counts several times an epoch


def update(
    vectors: Vectors | PathLike, corpus: Corpus, *, method: Method | None = None, **options: Any
) -> Vectors:
    """Continue training `vectors` on `corpus` and return a new model in the same space.

    A word moves as far as its new counts outweigh its old ones. The tokenizer, the windows and the objective
    are the model's. `vectors` is not modified.

    Args:
        vectors: A model trained by an `Objective`, or its directory.
        corpus: The new documents, in the form that the model was trained on.
        method: The model's `Objective`, if it is not registered.
        **options: `old_weight`, `min_count`, `max_vocab`, `epochs`, `seed`, reading options and resources.

    Raises:
        EmbedzooError: If `vectors.factors` is None, or no word of `corpus` is in the model or joins it.
    """
    refuse_unknown("option of update", options, UPDATE_OPTIONS)
    settings, resources = Updating(**Updating.own(options)), Resources(**Resources.own(options))
    resources.check_can_train()
    old = load_vectors(vectors) if isinstance(vectors, str | os.PathLike) else vectors
    factors = _updatable(old)
    objective = _objective(old, method)
    counter = ContinuedCounter(old, reading_options(old, corpus, options), settings)

    def check_size(words: int) -> None:
        resources.check_fits(objective.memory_needed((words, words)), words)

    counts = counter.with_totals(counter.count(corpus, resources, check_size=check_size))
    epochs = settings.epochs or (4 if counts.cells > _MANY_CELLS else 2)
    objective = objective.with_options(
        {"epochs": epochs, "seed": settings.seed} | ({} if factors.sides else {"sides": 0})
    )
    rows = np.array([old.index.get(word, -1) for word in counts.words])
    evidence = Evidence(factors, counts, rows, settings)
    parameters = old.record.get("parameters", {})
    with open_machine(resources) as machine:
        job = Job(machine, priors=evidence.priors, signs=evidence.signs, parameters=parameters)
        returned = objective.embed(counts, job)
        fitted = _repeatable(objective, returned, job.factors)
    batch_fraction = 1 - settings.old_weight * factors.words.totals.sum() / fitted.words.totals.sum()
    factors = evidence.restore_sides(fitted)
    new_words = [counts.words[index] for index in np.flatnonzero(rows < 0)]
    record = dict(old.record)
    if parameters:
        record["parameters"] = _blended(parameters, job.record.pop("parameters"), batch_fraction)
        vars(objective).update({name: parameter(value) for name, value in record["parameters"].items()})
    step = {
        "source": counts.source,
        "tokens": counts.fingerprint["tokens"],
        "subsample": counts.options["subsample"],
        "new_words": len(new_words),
    }
    record["updates"] = [
        *record.get("updates", []),
        step | settings.options | {"epochs": epochs} | job.record,
    ]

    assert counts.frequencies is not None and counts.rare_words is not None
    order = np.lexsort((np.where(rows < 0, len(old), rows), -counts.frequencies))
    words = [counts.words[index] for index in order.tolist()]
    frequencies, factors = counts.frequencies[order], factors.selected(order)
    matrix = objective.word_vectors(factors).numpy()
    matrix = share_spelling(words, matrix, frequencies, old.spelling, resources.thread_count)[0]
    if objective.center:
        _restore_origin(matrix, rows[order], old.matrix)
    return Vectors(
        words,
        matrix,
        frequencies,
        record,
        tokenizer=old.tokenizer,
        context_map=None if old.context_map is None else np.array(old.context_map),
        factors=factors,
        transitions=update_transitions(old, counts, words, settings.old_weight),
        rare_words=rare_words.merged(rare_words.without(counter.rare_words, new_words), counts.rare_words),
    )


def _restore_origin(matrix: np.ndarray, old_rows: np.ndarray, old_matrix: np.ndarray) -> None:
    """Translate `matrix` in place so that the old words keep their mean, which new words would shift.

    `old_rows` gives each word's row in `old_matrix`, or -1. Zero rows stay zero.
    """
    is_nonzero = matrix.any(axis=1)
    indices = np.flatnonzero(is_nonzero & np.append(old_matrix.any(axis=1), False)[old_rows])
    if len(indices):
        shift = (old_matrix[old_rows[indices]] - matrix[indices]).mean(axis=0, dtype=float)
        np.add(matrix, shift.astype(np.float32), out=matrix, where=is_nonzero[:, None])


def _blended(old: dict[str, Any], new: dict[str, Any], share: float) -> dict[str, Any]:
    """An objective's learned parameters have no prior in the engine, so one sentence could upset them."""
    return {name: ((1 - share) * np.array(old[name]) + share * np.array(new[name])).tolist() for name in old}


def _updatable(model: Vectors) -> Factors:
    if not isinstance(model, Vectors):
        raise EmbedzooError(
            f"update takes a model or its path and then a corpus, not a {type(model).__name__}."
        )
    factors = factors_for(model, "update")
    if not model.counted_with or model.frequencies is None or "values" in model.record["counts"]:
        raise EmbedzooError(
            "update needs a model of text or items that embedzoo counted, not one of a graph, points, PPMI "
            "or another tool's counts. To start from it, use train(..., start=model)."
        )
    return factors


def _objective(model: Vectors, method: Method | None) -> Objective:
    name = model.record["method"]
    if method is None and name not in METHODS:
        raise EmbedzooError(f"{name} is not registered. Pass it as method=, or its file as --plugin.")
    objective = plan(name if method is None else method).embedder
    if objective.name != name:
        raise EmbedzooError(f"This model was trained by {name}, so {objective.name} cannot update it.")
    if not isinstance(objective, Objective):
        raise EmbedzooError(f"{name} is no longer an Objective, so it cannot update this model.")
    recorded = objective.own(model.record["options"]).items()
    # A saved record holds only the name of an object, such as a function.
    return objective.with_options({k: v for k, v in recorded if objective.declared[k].kind is not object})


def _repeatable(objective: Objective, returned: Any, factors: Factors | None) -> Factors:
    """`embed` sees only the new text's words, so what it does to their vectors would miss the others."""
    if factors is None or not torch.equal(torch.as_tensor(returned), objective.word_vectors(factors)):
        raise EmbedzooError(
            f"{objective.name} changes its vectors in embed, which update cannot repeat. "
            "Override finish(self, vectors) instead."
        )
    return factors
