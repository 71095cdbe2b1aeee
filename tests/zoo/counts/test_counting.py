"""Counts against a naive counter."""

from collections import Counter, defaultdict

import numpy as np
import pytest
import torch
from hypothesis import assume, given
from hypothesis import strategies as st

import embedzoo as ez
from embedzoo.base.resources import Resources
from embedzoo.counts import items, stretch
from embedzoo.text.chunks import END
from embedzoo.text.stream import read_stream

corpora = st.lists(st.lists(st.sampled_from("abcdefg"), max_size=25), min_size=1, max_size=8)
WEIGHTS = {"flat": lambda d, w: 1, "taper": lambda d, w: (w - d) / w, "harmonic": lambda d, w: 1 / (d + 1)}


def naive(documents, window, weighting, subsample=0, min_count=1):
    seen = {w: n for w, n in Counter(w for d in documents for w in d).items() if n >= min_count}
    ratios = {word: subsample * sum(seen.values()) / n for word, n in seen.items()}
    keep = {word: min(1, ratio**0.5 + ratio) if subsample else 1 for word, ratio in ratios.items()}
    cells = defaultdict(float)
    for document in documents:
        words = [word for word in document if word in seen]
        for i, first in enumerate(words):
            for j in range(i + 1, len(words)):
                between = sum(keep[word] for word in words[i + 1 : j])
                if between < window - 0.5:
                    weight = keep[first] * keep[words[j]] * WEIGHTS[weighting](between, window)
                    cells[first, words[j]] += weight
                    cells[words[j], first] += weight
    return cells if len(seen) > 1 else {}


def as_dict(counts):
    cells = counts.to_scipy().tocoo()
    return {
        (counts.words[i], counts.words[j]): v
        for i, j, v in zip(cells.row, cells.col, cells.data, strict=True)
    }


@given(
    corpora, st.integers(1, 6), st.sampled_from(list(WEIGHTS)), st.sampled_from([0, 0.013]), st.integers(1, 3)
)
def test_windows_equal_a_naive_counter(documents, window, weighting, subsample, min_count):
    options = {"window": window, "weighting": weighting, "subsample": subsample, "min_count": min_count}
    expected = naive(documents, **options)
    assume(expected)
    assert as_dict(ez.count(documents, **options)) == pytest.approx(expected, rel=1e-5)
    assert as_dict(ez.count(map(" ".join, documents), **options)) == pytest.approx(expected, rel=1e-5)


def test_a_wide_vocabulary_in_many_blocks_equals_a_naive_counter(monkeypatch):
    monkeypatch.setattr(stretch, "_BLOCK_PAIRS", 500)
    documents = np.random.default_rng(0).integers(9000, size=(2000, 9)).tolist()
    counts = ez.count(documents, window=3, subsample=0, min_count=1)
    assert as_dict(counts) == pytest.approx(naive(documents, 3, "taper"), rel=1e-6)
    assert counts.to_scipy().has_canonical_format
    assert (np.diff(counts.frequencies) <= 0).all()


@given(corpora)
def test_items_are_the_term_matrix_times_its_transpose(documents):
    assume(any(len(set(document)) > 1 for document in documents))
    counts = ez.count(documents, context="item", min_count=1)
    terms = np.array([[d.count(word) for d in documents if d] for word in counts.words])
    assert (counts.to_scipy().toarray() == terms @ terms.T * (1 - np.eye(len(terms)))).all()
    assert (ez.count(documents, context="document", min_count=1).to_scipy().toarray() == terms).all()


def test_an_item_too_long_to_square_is_refused():
    with pytest.raises(ez.EmbedzooError, match="distinct words.*context='window'"):
        ez.count([list(range(items.MAX_ITEM_WORDS + 1))], context="item", min_count=1)


@given(
    st.text("aAbé\u0301ßΣİ北7 _-'’\n\u00a0\u00ad\u200d\0", max_size=200), st.integers(1, 40), st.booleans()
)
def test_the_byte_scan_equals_the_unicode_rule_however_the_text_is_cut(text, size, lowercase):
    tokenizer, text = ez.Tokenizer(lowercase=lowercase), text + " enough spaced words" * 20 + "\n"
    stream = read_stream((text[at : at + size] for at in range(0, len(text), size)), tokenizer, Resources())
    expected = [word for line in text.split("\n") for word in [*tokenizer(line), None]]
    assert [None if word == END else stream.words[word] for word in stream.ids[1:]] == expected


def test_long_words_that_differ_anywhere_stay_apart():
    words = [f"{n}longprefix{n % 7}" for n in range(9000)] + [f"longprefix{n}" for n in range(9000)]
    assert sorted(ez.count([" ".join(words)], min_count=1).words) == sorted(words)


def test_counts_are_a_sparse_tensor():
    counts = ez.count(["a b a c"], window=1, min_count=1)
    assert counts.matrix.layout == torch.sparse_csr
    assert counts.matrix.to_dense().tolist() == [[0, 2, 1], [2, 0, 0], [1, 0, 0]]
    assert counts["a", "b"] == 2 and counts["b", "c"] == 0


def test_editing_the_matrix_that_counts_give_leaves_them_as_they_were():
    counts = ez.count(["a b c a b"], min_count=1)
    before = counts.to_frame()
    table = counts.to_scipy()
    table.data[0] = 0
    table.eliminate_zeros()
    counts.matrix.values().mul_(2)
    assert counts.to_frame().equals(before)


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({}, {"the", "king", "left"}),
        ({"stop_words": ["the"]}, {"king", "left"}),
        ({"lowercase": False}, {"The", "King", "left"}),
    ],
)
def test_count_applies_explicit_options_over_a_tokenizer(options, expected):
    tokenizer = ez.Tokenizer(numbers="drop")
    counts = ez.count(["The King 7 left"], tokenizer=tokenizer, min_count=1, **options)
    assert set(counts.words) == expected and tokenizer("The 7") == ["the"]
