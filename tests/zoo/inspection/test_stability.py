import numpy as np
import pandas as pd
import pytest

import embedzoo as ez
from embedzoo.text.corpus import Reader

HOW = {"runs": 20, "topn": 3, "dim": 8, "min_count": 1, "subsample": 0}


@pytest.fixture(scope="module")
def lines():
    """Thirty lines support each topic, and one supports the rare words."""
    random = np.random.default_rng(0)
    common = [f"{t}x {t}{random.integers(2)} {t}y" for t in "abc" for _ in range(30)]
    return [*common, "rare p q scarce"]


def test_a_neighbour_that_rests_on_few_documents_is_less_stable(lines):
    table = ez.stability("ppmi-svd", lines, ["A0", "rare"], **HOW)
    shares = table.groupby("word")["stability"].max()
    assert shares["a0"] == 1
    assert shares["rare"] == pytest.approx(1 - 1 / np.e, abs=0.25)  # the chance that its line is drawn


def test_a_file_read_in_pieces_gives_the_same_table(lines, monkeypatch):
    expected, text, blocks = (
        ez.stability("ppmi-svd", lines, "rare", **HOW),
        "\n".join(lines) + "\n",
        Reader.blocks,
    )
    pieces = [text[start : start + 5] for start in range(0, len(text), 5)]
    monkeypatch.setattr(
        Reader, "blocks", lambda self, corpus: pieces if corpus == "file" else blocks(self, corpus)
    )
    assert ez.stability("ppmi-svd", "file", "rare", **HOW).equals(expected)


def test_what_cannot_be_resampled_is_refused(lines):
    with pytest.raises(ez.EmbedzooError, match="at least 20 documents"):
        ez.stability("ppmi-svd", [" ".join(lines)], "a0")
    with pytest.raises(ez.EmbedzooError, match="corpus itself"):
        ez.stability("ppmi-svd", ez.count(lines), "a0")


@pytest.mark.parametrize("options", [{}, {"window": 1}])
@pytest.mark.parametrize("form", ["sets", "groups"])
def test_stability_counts_baskets_as_train_does(form, options):
    recorded_counts = []

    class Recorder(ez.Embedder):
        def embed(self, counts, job):
            recorded_counts.append(counts)
            return np.random.default_rng(0).normal(size=(len(counts.words), 2))

    items = np.random.default_rng(0).integers(30, size=(60, 12))
    corpus = list(map(set, items.tolist()))
    if form == "groups":
        corpus = pd.DataFrame({"item": items.ravel(), "basket": np.arange(items.size) // 12})
        options = options | {"group": "basket"}
    ez.train(Recorder, corpus, **options)
    ez.stability(Recorder, corpus, [3], runs=2, **options)
    expected, actual, *resampled = recorded_counts
    assert actual.words == expected.words and (actual.to_scipy() != expected.to_scipy()).nnz == 0
    assert {counts.options["context"] for counts in resampled} == {expected.options["context"]}
