"""Which options an entry of the leaderboard is trained with, and when it is reused."""

from dataclasses import replace

import numpy as np
import pytest

import embedzoo as ez
from embedzoo.benchmarks.row_cache import counts_digest
from embedzoo.training.embedder import METHODS


@pytest.mark.parametrize("options", [{"dim": 8}, {"sweep": {"dim": [8]}}])
def test_constructor_option_takes_precedence_over_shared_option(options):
    method = METHODS["ppmi-svd"]
    entries = {"a": method(dim=4), "b": method(dim=32), "c": method()}
    board = ez.compare(entries, "demo", keep=False, **options)
    dims = {row["method"][0]: row["dim"] for row in board.rows if not row["is_floor"]}
    assert {name: dims[name] for name in entries} == {"a": 4, "b": 32, "c": 8}


def test_counts_that_differ_only_in_bigrams_have_different_digests():
    forward, backward = (ez.count([document] * 9) for document in (["a", "b", "c"], ["c", "b", "a"]))
    backward = replace(forward, bigrams=backward.bigrams)
    assert not np.array_equal(forward.bigrams.to_scipy().toarray(), backward.bigrams.to_scipy().toarray())
    assert counts_digest(forward) != counts_digest(backward)
    assert counts_digest(forward) == counts_digest(replace(forward))


def test_reports_escape_unprintable_characters_in_names():
    name = "a\x1b[2J\ud83d"
    board = ez.compare({name: "sgns"}, "demo", dim=4, epochs=1, keep=False)
    for text in board.to_text(), board.to_markdown(), board.to_html():
        assert "x1b" in text and "\x1b" not in text and "\ud83d" not in text
    assert name in set(board.to_frame().method)


def test_sweep_that_every_constructor_overrides_is_an_error():
    with pytest.raises(ez.EmbedzooError, match="sweep of dim applies to no method"):
        ez.compare(METHODS["ppmi-svd"](dim=4), "demo", sweep={"dim": [8, 16]}, keep=False)
