"""Pairs of words with a common prefix, weighted by the evidence that they share a stem.

Each word is paired with the next `WINDOW` words in sorted order. A pair's rule is the two remainders after
the common prefix, as ("ed", "ing") is for walked and walking. A rule's reliability is the mean cosine of the
other pairs that have it. So the vectors reveal the inflections of any language, and ("", "saw") scores 0.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from embedzoo.compute.kernels import kernel, prefetch, scrambled
from embedzoo.compute.workers import Workers
from embedzoo.vectors.characters import Characters
from embedzoo.vectors.directions import Directions, compute_dot

WINDOW = 16
BLOCK_ROWS = 1024  # a block stays in the cache, and its size does not depend on the thread count
_SORT_KEY_LENGTH = 16
_MIN_PREFIX_LENGTH = 2
_MIN_OVERLAP = 0.3  # the common prefix's length over the longer word's
_HASH_MULTIPLIER = np.uint64(1_000_003)
_BUCKETS_PER_WORD = 8  # of the rules' hash table, at least
_CLOSE_PAIR_QUANTILE = 0.9


class Weighting(NamedTuple):
    """The constants of `_compute_weights`, tuned on wiki17."""

    threshold: float = 0.3  # the cosine at which a pair gets half of its weight
    gate_slope: float = 1.5  # by the cosine's excess over the threshold, as a fraction of 1 - threshold
    gate_per_reliability: float = 0.4
    gate_per_log_count: float = 0.035  # noise lowers a rare word's cosines
    whole_word_bonus: float = 2.0  # walk is better evidence about walked than walks is
    weight_per_reliability: float = 9.0
    rule_pseudo_count: float = 3.0
    max_distance_ratio: float = 2.0  # 1 - threshold over 1 - the cosine of the closest pairs


_WEIGHTING = Weighting()


@dataclass(frozen=True)
class StemPairs:
    """Element [p, k] of each (words, WINDOW) array describes the words `order[p]` and `order[p + k + 1]`."""

    order: np.ndarray
    lengths: np.ndarray  # of the words, in sorted order
    prefix_lengths: np.ndarray  # 0 where the words are not a pair
    cosines: np.ndarray
    rules: np.ndarray  # indices into `rule_totals`
    rule_totals: np.ndarray  # (buckets, 2): the number of pairs, and the sum of their cosines
    weighting: Weighting

    @classmethod
    def from_directions(
        cls, characters: Characters, order: np.ndarray, directions: Directions, workers: Workers
    ) -> "StemPairs":
        """`order` is the result of `sort_words(characters)`."""
        starts, lengths = characters.starts[order], characters.lengths[order]
        prefix_lengths, cosines, rules = (
            np.zeros((len(order), WINDOW), dtype) for dtype in (np.uint8, np.float32, np.uint32)
        )
        rule_totals = np.zeros((1 << max(16, (_BUCKETS_PER_WORD * len(order)).bit_length()), 2), np.float32)

        def compare_block(start: int) -> None:
            block, padded = slice(start, start + BLOCK_ROWS), slice(start, start + BLOCK_ROWS + WINDOW)
            words = characters.code_points, starts[padded], lengths[padded]
            _find_pairs(*words, len(rule_totals), prefix_lengths[block], rules[block])
            _compute_cosines(directions.gather_rows(order[padded]), prefix_lengths[block], cosines[block])

        workers.each(compare_block, range(0, len(order), BLOCK_ROWS))
        _sum_by_rule(prefix_lengths, rules, cosines, rule_totals)
        weighting = _adapt_threshold(cosines[:, 0][prefix_lengths[:, 0] > 0])
        return cls(order, lengths, prefix_lengths, cosines, rules, rule_totals, weighting)

    def compute_weights(self, start: int, stop: int, log_counts: np.ndarray) -> np.ndarray:
        """The weights of the pairs within `order[start:stop]`.

        `log_counts` has the logarithm of each of those words' count over a typical count.
        """
        arrays = self.lengths, self.prefix_lengths, self.cosines, self.rules
        lengths, prefix_lengths, cosines, rules = (array[start:stop] for array in arrays)
        return _compute_weights(
            lengths, log_counts, prefix_lengths, cosines, rules, self.rule_totals, self.weighting
        )

    def get_closest_spelling_cosines(self) -> np.ndarray:
        """Each word's cosine with the word that shares its longest prefix, or 0 if it is in no pair."""
        prefix_lengths, cosines = self.prefix_lengths[:, 0], self.cosines[:, 0]
        result = np.empty_like(cosines)
        result[self.order] = np.where(
            prefix_lengths >= np.roll(prefix_lengths, 1), cosines, np.roll(cosines, 1)
        )
        return result


def sort_words(characters: Characters) -> np.ndarray:
    """An order in which words with a common prefix are adjacent. The key holds 8 bits of each character."""
    prefixes = characters.get_affixes(_SORT_KEY_LENGTH).astype(np.uint8)
    return np.lexsort(prefixes.view(">u8").astype(np.uint64).T[::-1])


def _adapt_threshold(adjacent_cosines: np.ndarray) -> Weighting:
    """Raise the threshold where the closest pairs show that the vectors have little noise."""
    if not len(adjacent_cosines):
        return _WEIGHTING
    noise_distance = max(1 - float(np.quantile(adjacent_cosines, _CLOSE_PAIR_QUANTILE)), 1e-4)
    threshold = 1 - _WEIGHTING.max_distance_ratio * noise_distance
    return _WEIGHTING._replace(threshold=max(_WEIGHTING.threshold, threshold))


@kernel
def _find_pairs(
    code_points: np.ndarray,
    starts: np.ndarray,
    lengths: np.ndarray,
    bucket_count: int,
    prefix_lengths: np.ndarray,
    rules: np.ndarray,
) -> None:
    """Fill `prefix_lengths` and `rules`. `bucket_count` is a power of 2."""
    # Common prefixes of adjacent words, and a hash of every suffix: word w's start at hash_offsets[w].
    adjacent, hash_offsets = np.zeros(len(starts), np.int64), np.zeros(len(starts) + 1, np.int64)
    for word in range(len(starts)):
        hash_offsets[word + 1] = hash_offsets[word] + lengths[word] + 1
    hashes = np.zeros(hash_offsets[-1], np.uint64)
    for word in range(len(starts)):
        start, offset = starts[word], hash_offsets[word]
        for index in range(lengths[word] - 1, -1, -1):
            hashes[offset + index] = (
                hashes[offset + index + 1] + code_points[start + index]
            ) * _HASH_MULTIPLIER
        limit, length = min(lengths[word], lengths[word - 1], 255) if word else 0, 0
        while length < limit and code_points[start + length] == code_points[starts[word - 1] + length]:
            length += 1
        adjacent[word] = length
    for first in range(len(prefix_lengths)):
        length = lengths[first]
        for second in range(first + 1, min(first + WINDOW + 1, len(starts))):
            length = min(length, adjacent[second])
            if length < _MIN_PREFIX_LENGTH:
                break
            if length >= _MIN_OVERLAP * max(lengths[first], lengths[second]):
                rule = scrambled(hashes[hash_offsets[first] + length] + hashes[hash_offsets[second] + length])
                prefix_lengths[first, second - first - 1] = length
                rules[first, second - first - 1] = rule & np.uint64(bucket_count - 1)


@kernel
def _compute_cosines(rows: np.ndarray, prefix_lengths: np.ndarray, cosines: np.ndarray) -> None:
    inverse_norms = np.empty(len(rows), np.float32)
    for word in range(len(rows)):
        inverse_norms[word] = 1 / np.sqrt(compute_dot(rows, word, word) + 1e-12)
    for first in range(len(cosines)):
        for offset in range(WINDOW):
            if prefix_lengths[first, offset]:
                second = first + offset + 1
                scale = inverse_norms[first] * inverse_norms[second]
                cosines[first, offset] = scale * compute_dot(rows, first, second)


@kernel
def _sum_by_rule(
    prefix_lengths: np.ndarray, rules: np.ndarray, cosines: np.ndarray, rule_totals: np.ndarray
) -> None:
    for first in range(len(cosines)):
        for rule in rules[min(first + 2, len(rules) - 1)]:
            prefetch(rule_totals, 2 * np.int64(rule))
        for offset in range(WINDOW):
            if prefix_lengths[first, offset]:
                rule_totals[rules[first, offset], 0] += 1
                rule_totals[rules[first, offset], 1] += cosines[first, offset]


@kernel
def _compute_weights(
    lengths: np.ndarray,
    log_counts: np.ndarray,
    prefix_lengths: np.ndarray,
    cosines: np.ndarray,
    rules: np.ndarray,
    rule_totals: np.ndarray,
    weighting: Weighting,
) -> np.ndarray:
    """A prior weight from the spelling and the rule, times a smoothstep gate on the pair's own cosine."""
    weights, inverse_margin = np.zeros_like(cosines), 1 / (1 - weighting.threshold)
    for first in range(len(weights)):
        for rule in rules[min(first + 2, len(rules) - 1)]:
            prefetch(rule_totals, 2 * np.int64(rule))
        for offset in range(min(WINDOW, len(weights) - first - 1)):
            length, cosine, second = prefix_lengths[first, offset], cosines[first, offset], first + offset + 1
            if not length:
                continue
            pair_count, cosine_sum = (
                rule_totals[rules[first, offset], 0],
                rule_totals[rules[first, offset], 1],
            )
            reliability = (cosine_sum - cosine) / (pair_count - 1 + weighting.rule_pseudo_count)
            log_count = min(log_counts[first], log_counts[second])
            excess = (cosine - weighting.threshold) * inverse_margin
            excess += weighting.gate_per_reliability * reliability - weighting.gate_per_log_count * log_count
            gate = min(max(0.5 + excess * weighting.gate_slope, 0.0), 1.0)
            overlap = length / max(lengths[first], lengths[second])
            is_whole_word = length == min(lengths[first], lengths[second])
            prior = overlap * overlap * overlap * (1 + weighting.whole_word_bonus * is_whole_word)
            prior += weighting.weight_per_reliability * max(reliability, 0.0)
            weights[first, offset] = prior * gate * gate * (3 - 2 * gate)
    return weights
