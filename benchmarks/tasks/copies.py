"""Finds the exact and near copies of held-out passages in the rest of a corpus.

A segment is the part of a passage that lies in one document. A copy is a dense run of one segment's shingles
(4-grams). Segments, not whole documents, are matched, so that a passage quoted in other text is found too.
"""

from typing import NamedTuple

import numpy as np

from embedzoo.benchmarks.tasks.own import document_ends
from embedzoo.text.chunks import END

_SHINGLE_LENGTH = 4
_MIN_MATCHES = 8  # shingles in a copy, unless that is more than half of the segment's or of the document's
_MAX_GAP = 25  # tokens between two matches of one copy
_MAX_REMOVED_FRACTION = 1 / 3  # of the corpus
_BLOCK_TOKENS = 1 << 20
_MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)
_FILTER_BITS = 24


class Copies(NamedTuple):
    positions: np.ndarray  # of the tokens to remove from the corpus, in addition to the passages
    is_retained: np.ndarray  # (passages, tokens): has too many copies to remove, so it must not be scored


class _Shingles(NamedTuple):
    """The distinct shingles of the passages."""

    hashes: np.ndarray  # ascending
    segments: np.ndarray  # the first segment that contains each
    positions: np.ndarray  # of that occurrence in the corpus
    sizes: np.ndarray  # (segments,) shingle counts
    prefix_filter: np.ndarray  # whether any hash has these leading bits


def find_copies(ids: np.ndarray, passages: np.ndarray) -> Copies:
    """Find the copies in the token stream `ids` of the positions `passages`, (passages, tokens).

    If they exceed a third of the corpus, those of the most repeated segments are retained.
    """
    extended = passages[:, :1] + np.arange(-_MAX_GAP, passages.shape[1] + _MAX_GAP + 1)
    tokens = _read_extended(ids, extended).ravel()
    segments = np.cumsum(tokens == END)
    segment_count = segments[-1] + 1
    starts, hashes = _hash_shingles(tokens)
    # A shingle is attributed to its first occurrence, and to a passage rather than to a margin.
    order = np.argsort(~np.isin(extended.flat[starts], passages), kind="stable")
    starts, hashes = starts[order], hashes[order]
    distinct, firsts, inverse = np.unique(hashes, return_index=True, return_inverse=True)
    prefix_filter = np.zeros(1 << _FILTER_BITS, bool)
    prefix_filter[distinct >> np.uint64(64 - _FILTER_BITS)] = True
    sizes = np.bincount(segments[starts], minlength=segment_count)
    shingles = _Shingles(
        distinct, segments[starts[firsts]], extended.flat[starts[firsts]], sizes, prefix_filter
    )

    ends, held_out = np.r_[-1, document_ends(ids), len(ids)], np.sort(passages.ravel())
    blocks = range(0, len(ids), _BLOCK_TOKENS)
    runs = np.hstack([_find_runs(ids, start, shingles, ends, held_out) for start in blocks])
    costs = np.bincount(runs[0], runs[2] - runs[1], segment_count)
    order = np.argsort(costs, kind="stable")
    is_retained = np.empty(segment_count, bool)
    is_retained[order] = costs[order].cumsum() > _MAX_REMOVED_FRACTION * len(ids)

    _, run_starts, run_stops = runs[:, ~is_retained[runs[0]]]
    lengths = run_stops - run_starts
    positions = np.repeat(run_stops - lengths.cumsum(), lengths) + np.arange(lengths.sum())
    # The copies of a segment that repeats an earlier one were attributed to the earlier one.
    shared_counts = np.bincount(segments[starts], is_retained[shingles.segments[inverse]], segment_count)
    is_retained |= shared_counts >= (sizes / 2).clip(1, _MIN_MATCHES)
    return Copies(positions, is_retained[segments].reshape(extended.shape)[:, _MAX_GAP : -_MAX_GAP - 1])


def _read_extended(ids: np.ndarray, extended: np.ndarray) -> np.ndarray:
    """Read each passage and the rest of its first and last documents, up to `_MAX_GAP` tokens of each.

    Without these margins, a segment that a passage's edge cuts short would have too few shingles to match.
    """
    tokens = np.where((extended >= 0) & (extended < len(ids)), ids[extended.clip(0, len(ids) - 1)], END)
    for margin in (tokens[:, _MAX_GAP::-1], tokens[:, -_MAX_GAP - 2 :]):
        margin[np.logical_or.accumulate(margin == END, axis=1)] = END
    tokens[:, -1] = END
    return tokens


def _hash_shingles(tokens: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the start and the 64-bit hash of each shingle. A shorter document is one shingle."""
    padded = np.pad(tokens, (1, _SHINGLE_LENGTH), constant_values=END)
    hashes, has_ended = np.zeros(len(tokens), np.uint64), np.zeros(len(tokens), bool)
    for offset in range(1, _SHINGLE_LENGTH + 1):
        shifted = padded[offset : offset + len(tokens)]
        has_ended |= shifted == END
        hashes = (hashes + np.where(has_ended, END, shifted).astype(np.uint64)) * _MULTIPLIER
    is_valid = ~has_ended | ((padded[: len(tokens)] == END) & (tokens != END))
    return np.flatnonzero(is_valid), hashes[is_valid]


def _find_runs(
    ids: np.ndarray, block_start: int, shingles: _Shingles, ends: np.ndarray, held_out: np.ndarray
) -> np.ndarray:
    """Return (3, copies): the segment, start and stop of each copy in one block of `ids`."""
    block = np.array(ids[block_start : block_start + _BLOCK_TOKENS + 2 * _MAX_GAP])  # blocks overlap
    low, high = held_out.searchsorted([block_start, block_start + len(block)])
    block[held_out[low:high] - block_start] = END
    starts, hashes = _hash_shingles(block)
    candidates = shingles.prefix_filter[hashes >> np.uint64(64 - _FILTER_BITS)]
    starts, hashes = starts[candidates] + block_start, hashes[candidates]
    indices = shingles.hashes.searchsorted(hashes).clip(max=len(shingles.hashes) - 1)
    is_match = (shingles.hashes[indices] == hashes) & (shingles.positions[indices] != starts)
    segments, starts = shingles.segments[indices[is_match]], starts[is_match]
    if not len(starts):
        return np.empty((3, 0), int)
    order = np.lexsort((starts, segments))
    segments, starts = segments[order], starts[order]
    documents = ends.searchsorted(starts)
    is_boundary = (np.diff(segments) != 0) | (np.diff(documents) != 0) | (np.diff(starts) > _MAX_GAP)
    firsts, lasts = np.flatnonzero(np.r_[True, is_boundary]), np.flatnonzero(np.r_[is_boundary, True])
    segments, document_starts, document_stops = (
        segments[firsts],
        ends[documents[firsts] - 1] + 1,
        ends[documents[firsts]],
    )
    document_sizes = document_stops - document_starts - _SHINGLE_LENGTH + 1
    required = np.minimum(document_sizes / 2, (shingles.sizes[segments] / 2).clip(2, _MIN_MATCHES))
    # The margins cover the edited ends of a near copy, which match no shingle.
    run_starts = np.maximum(starts[firsts] - _MAX_GAP // 2, document_starts)
    run_stops = np.minimum(starts[lasts] + _SHINGLE_LENGTH + _MAX_GAP // 2, document_stops)
    return np.array([segments, run_starts, run_stops])[:, lasts - firsts + 1 >= required]
