"""Subword smoothing: the step after training in which words with similar spelling share information.

A word's direction moves toward the words that share its stem, and toward the mean direction of its suffix, by
a step that falls with its count. `stem_pairs.py` admits a pair only as far as its trained vectors agree.
Smoothing concentrates the variance on a few axes, so the vectors are then partly whitened.
"""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from embedzoo.compute.kernels import kernel
from embedzoo.compute.shared_settings import limit_blas_threads
from embedzoo.compute.workers import Workers
from embedzoo.vectors.affix_tree import MAX_AFFIX_LENGTH, AffixFit, AffixTree
from embedzoo.vectors.characters import Characters
from embedzoo.vectors.directions import Directions
from embedzoo.vectors.search import inverse_norms, unit_rows
from embedzoo.vectors.stem_pairs import BLOCK_ROWS, WINDOW, StemPairs, sort_words

if TYPE_CHECKING:
    from embedzoo.text.tokenizer import Word

# Tuned on wiki17.
_STEP, _STEP_POWER = 3.0, -0.3  # at strength 1, a word's step is _STEP * count**_STEP_POWER
_STEM_PSEUDO_WEIGHT = 1.3  # added to the sum of a word's pair weights, so that weak pairs move it little
_MIN_PAIR_WEIGHT = 0.05
_TYPICAL_COUNT, _PRECISION_POWER = (
    55,
    0.2,
)  # a word weighs (count / _TYPICAL_COUNT)**_PRECISION_POWER as a source
_SUFFIX_GAIN = 1.3
_SUFFIX_VARIANCE, _RESIDUAL_VARIANCE = 0.1, 0.5
_WHITENING = 0.35  # 0.5 would give every axis the same variance
# The mean cosines between a word and the prediction from its spelling that give strengths 0 and 1.
_CHANCE_COSINE, _FULL_STRENGTH_COSINE = 0.05, 0.15
# That cosine in the rarest third over that in the most frequent third, at full and at minimum strength.
_RARE_TO_FREQUENT_RATIOS, _MIN_STRENGTH_FACTOR = (1.0, 1.4), 0.1
_STRENGTH_SAMPLE_SIZE, _MOMENT_SAMPLE_SIZE = 2048, 16_384  # words, at least


def share_spelling(
    words: "Sequence[Word]",
    matrix: np.ndarray,
    frequencies: np.ndarray,
    strength: float | None = None,
    threads: int = 1,
) -> tuple[np.ndarray, float]:
    """Return the smoothed matrix, whose rows keep their norms, and the strength used. None fits the strength.

    Integers, zero rows and words with a frequency of 0 are not smoothed. The result does not depend on
    `threads`.
    """
    if strength == 0:
        return matrix, 0.0
    source = np.ascontiguousarray(matrix, np.float32)
    norms = np.sqrt(np.einsum("ij,ij->i", source, source))
    spellings = [word if isinstance(word, str) else "" for word in words]
    for index in np.flatnonzero((norms == 0) | (frequencies <= 0)).tolist():
        spellings[index] = ""
    characters = Characters.from_words(spellings)
    is_smoothed = characters.lengths > 0
    if is_smoothed.sum() < 2:
        return matrix, 0.0
    steps = _STEP * np.where(is_smoothed, frequencies, np.inf) ** _STEP_POWER

    # One BLAS thread, so that the last bits do not depend on the thread count.
    with limit_blas_threads(), Workers(threads) as workers:
        scales = 1 / np.where(norms > 0, norms, np.inf)
        directions = Directions(source, scales, (scales * is_smoothed) @ source / int(is_smoothed.sum()))

        def fit_suffixes() -> AffixFit:
            tree = AffixTree(characters.get_affixes(MAX_AFFIX_LENGTH, is_suffix=True))
            return tree.fit(directions, _SUFFIX_VARIANCE, 1 / (_RESIDUAL_VARIANCE + steps))

        get_suffixes = workers.submit(fit_suffixes)
        pairs = StemPairs.from_directions(characters, sort_words(characters), directions, workers)
        suffixes = get_suffixes()
        if strength is None:
            strength = _fit_strength(characters, directions, pairs, suffixes, steps)
        if strength == 0:
            return matrix, 0.0
        result = _smooth_directions(directions, pairs, suffixes, frequencies, strength * steps, workers)
        _whiten_rows(result, norms, frequencies, _WHITENING * min(strength, 1), workers)
    return result, strength


def _fit_strength(
    characters: Characters, directions: Directions, pairs: StemPairs, suffixes: AffixFit, steps: np.ndarray
) -> float:
    """A strength from 0 to 1, by how well stems and suffixes predict a word's direction with no gate."""
    indices = np.flatnonzero(steps)
    indices = indices[:: max(1, len(indices) // _STRENGTH_SAMPLE_SIZE)]
    targets = directions.gather_rows(indices)[:, : len(directions.center)]
    cosines = np.einsum(
        "ij,ij->i", unit_rows(targets), unit_rows(suffixes.predict_left_out(indices, targets))
    )
    cosines = (cosines + pairs.get_closest_spelling_cosines()[indices]) / 2
    # Sequential ids predict each other too, but similar ids do not name similar things.
    cosines[characters.find_words_with_digits()[indices]] = 0
    low, high = np.quantile(steps[indices], (1 / 3, 2 / 3))
    # Noise makes rare words harder to predict than frequent ones. If they are far easier, they have little.
    ratio = cosines[steps[indices] >= high].mean() / max(
        cosines[steps[indices] <= low].mean(), _CHANCE_COSINE
    )
    strength = np.interp(cosines.mean(), (_CHANCE_COSINE, _FULL_STRENGTH_COSINE), (0, 1))
    return round(float(strength * np.interp(ratio, _RARE_TO_FREQUENT_RATIOS, (1, _MIN_STRENGTH_FACTOR))), 2)


def _smooth_directions(
    directions: Directions,
    pairs: StemPairs,
    suffixes: AffixFit,
    frequencies: np.ndarray,
    steps: np.ndarray,
    workers: Workers,
) -> np.ndarray:
    """Return the new directions, uncentered and not normalized."""
    result = np.empty_like(directions.matrix)
    log_counts = np.log(np.maximum(frequencies, 1) / _TYPICAL_COUNT, dtype=np.float32)

    def smooth_block(start: int) -> None:
        first, stop = max(start - WINDOW, 0), start + BLOCK_ROWS + WINDOW
        indices = pairs.order[first:stop]
        _add_stems_and_suffixes(
            directions.gather_rows(indices),
            pairs.compute_weights(first, stop, log_counts[indices]),
            np.exp(_PRECISION_POWER * log_counts[indices]),
            suffixes.node_vectors,
            suffixes.leaves[indices],
            suffixes.scales[indices],
            steps[indices],
            directions.center,
            indices,
            start - first,
            result,
        )

    workers.each(smooth_block, range(0, len(result), BLOCK_ROWS))
    return result


@kernel
def _add_stems_and_suffixes(
    rows: np.ndarray,
    pair_weights: np.ndarray,
    precisions: np.ndarray,
    suffix_vectors: np.ndarray,
    suffix_leaves: np.ndarray,
    suffix_scales: np.ndarray,
    steps: np.ndarray,
    center: np.ndarray,
    indices: np.ndarray,
    start: int,
    result: np.ndarray,
) -> None:
    """Write `result[indices[start:start + BLOCK_ROWS]]`. `rows` is overwritten with the stem vectors."""
    for word in range(len(rows)):
        row, suffix, scale = rows[word], suffix_vectors[suffix_leaves[word]], suffix_scales[word]
        for axis in range(len(center)):
            row[axis] -= scale * suffix[axis]
    stem_sum = np.empty(rows.shape[1], np.float32)
    for word in range(start, min(start + BLOCK_ROWS, len(rows))):
        stem_sum[:] = 0
        weight_sum = _STEM_PSEUDO_WEIGHT
        for other in range(max(word - WINDOW, 0), min(word + WINDOW + 1, len(rows))):
            weight = pair_weights[min(word, other), abs(word - other) - 1]
            if other != word and weight > _MIN_PAIR_WEIGHT:
                weight *= precisions[other]
                weight_sum += weight
                stem = rows[other]
                for axis in range(len(stem_sum)):
                    stem_sum[axis] += weight * stem[axis]
        stem_scale = np.float32(steps[word] / weight_sum)
        suffix_scale = np.float32(suffix_scales[word] * (1 + _SUFFIX_GAIN * steps[word]))
        row, suffix, output = rows[word], suffix_vectors[suffix_leaves[word]], result[indices[word]]
        for axis in range(len(center)):
            output[axis] = (
                center[axis] + row[axis] + stem_scale * stem_sum[axis] + suffix_scale * suffix[axis]
            )


def _whiten_rows(
    rows: np.ndarray, norms: np.ndarray, frequencies: np.ndarray, power: float, workers: Workers
) -> None:
    """In place, divide each major principal axis by its variance to `power`, and restore the row norms."""
    stride = max(1, len(rows) // _MOMENT_SAMPLE_SIZE)

    def compute_moments(start: int) -> np.ndarray:
        block = slice(start, start + stride * BLOCK_ROWS, stride)
        weighted = unit_rows(rows[block]) * (frequencies[block, None] ** 0.25).astype(np.float32)
        return weighted.T @ weighted

    def whiten_block(start: int) -> None:
        block = slice(start, start + BLOCK_ROWS)
        whitened = rows[block] @ transform
        np.multiply(whitened, (inverse_norms(whitened) * norms[block])[:, None], out=rows[block])

    starts = range(0, len(rows), stride * BLOCK_ROWS)
    variances, axes = np.linalg.eigh(
        sum(workers.map(compute_moments, starts), np.zeros((rows.shape[1],) * 2))
    )
    gains = np.maximum(variances / variances.mean(), 1) ** -power  # a minor axis may be all noise
    transform = ((axes * gains) @ axes.T).astype(np.float32)
    workers.each(whiten_block, range(0, len(rows), BLOCK_ROWS))
