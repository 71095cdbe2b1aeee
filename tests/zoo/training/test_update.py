"""`update` on corpora with planted classes."""

from dataclasses import replace
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from torch.nn.functional import softplus

import embedzoo as ez
from embedzoo.cli import main
from embedzoo.methods.sgns import Sgns
from embedzoo.training.checkpoint import Checkpoint
from embedzoo.training.planted import Shape
from embedzoo.vectors.search import unit_rows

SHAPE = Shape(types=240, classes=8, tokens=40_000, length=10)
QUICK = {"dim": 8, "epochs": 2, "threads": 1, "device": "cpu"}
LATE = 200  # words from here on are missing from the first corpus


def first_corpus():
    return [[word for word in document if word < LATE] for document in SHAPE.documents()]


@cache
def model(method="sgns", **options):
    return ez.train(method, first_corpus(), **QUICK | options)


def update(vectors, corpus, **options):
    return ez.update(vectors, corpus, **{"threads": 1, "device": "cpu"} | options)


def cosines(first, second, words):
    return (unit_rows(first[words]) * unit_rows(second[words])).sum(axis=1)


def class_of(vectors, word):
    return np.bincount([other % SHAPE.classes for other, _ in vectors.most_similar(word, topn=9)]).argmax()


@pytest.mark.parametrize(
    "method, options",
    [
        ("sgns", {}),
        ("sgns", {"preset": "paper", "subsample": 0}),
        ("sgns", {"context": "item"}),
        ("glove", {}),
        ("metric-regression", {}),
        ("metric-regression", {"tied": True}),
    ],
)
def test_new_words_find_their_class_in_the_old_space(method, options):
    old = model(method, **options)
    new = update(old, replace(SHAPE, tokens=10_000).documents(seed=1))
    late = list(range(LATE, SHAPE.types))
    assert set(new.words) == {*old.words, *late} and (np.diff(new.frequencies) <= 0).all()
    assert cosines(old, new, old.words).mean() > 0.95
    nearest_old = [found[0].word for found in old.most_similar_batch(list(new[late]), topn=1)]
    assert np.mean((np.array(nearest_old) - late) % SHAPE.classes == 0) > 0.9
    assert np.mean([(word - new.predict(word)[0].word) % SHAPE.classes == 0 for word in late]) > 0.9


def test_a_word_moves_as_far_as_the_new_evidence_outweighs_the_old():
    def changed(tokens):  # word 0 takes the place of word 1, which is of another class
        documents = replace(SHAPE, tokens=tokens).documents(seed=1)
        return [[0 if word == 1 else word for word in document if word != 0] for document in documents]

    old = model()
    little, much = (update(old, changed(tokens)) for tokens in (4000, 160_000))
    forgetful = update(old, changed(4000), old_weight=0.01)
    assert [class_of(vectors, 0) for vectors in (old, little, much, forgetful)] == [0, 0, 1, 1]


class Scaled(Sgns):
    def loss(self, cells):
        return 1024 * super().loss(cells)


def test_an_unregistered_objective_is_given_and_its_scale_does_not_matter():
    corpus, scaled = replace(SHAPE, tokens=5000).documents(seed=1), model(Scaled)
    for method, cause in ((None, "not registered"), ("glove", "trained by Scaled")):
        with pytest.raises(ez.EmbedzooError, match=cause):
            update(scaled, corpus, method=method)
    np.testing.assert_allclose(
        update(scaled, corpus, method=Scaled).matrix, update(model(), corpus).matrix, atol=0.01
    )


def test_a_learned_parameter_moves_only_by_the_new_texts_share():
    class Dispersed(ez.Objective):
        log_theta = ez.parameter(0.0)

        def loss(self, cells):
            theta = self.log_theta.exp()
            log_odds = cells.score - self.log_theta
            normaliser = theta.lgamma() - (cells.count + theta).lgamma()
            return cells.count * softplus(-log_odds) + theta * softplus(log_odds) + normaliser

    old = model(Dispersed)
    new = update(old, [[1, 9, 17, 2]], method=Dispersed)
    change = new.record["parameters"]["log_theta"] - old.record["parameters"]["log_theta"]
    assert old.record["parameters"]["log_theta"] != 0 and 0 < abs(change) < 0.01


def test_a_step_that_an_update_would_skip_is_refused():
    class Doubled(Sgns):
        def embed(self, counts, job):
            return 2 * super().embed(counts, job)

    with pytest.raises(ez.EmbedzooError, match="Override finish"):
        update(model(Doubled), [[1, 9, 17]], method=Doubled)


def test_a_few_sentences_on_one_subject_place_a_word_and_disturb_nothing():
    old, random = model(), np.random.default_rng(0)
    new = update(old, [["new", *(3 + 8 * random.integers(25, size=6)).tolist()] for _ in range(6)])
    assert class_of(new, "new") == 3 and cosines(old, new, old.words).min() > 0.98


def test_a_word_joins_once_its_total_is_enough_and_is_never_saved_before(tmp_path):
    ez.train("sgns", [*first_corpus(), *[["hunter2", 1]] * 2], **QUICK).save(
        tmp_path / "first", include_rare_words=True
    )
    second = update(tmp_path / "first", iter([["hunter2", 1, 9]] * 2))
    second.save(tmp_path / "second", include_rare_words=True)
    assert not any(b"hunter2" in file.read_bytes() for file in tmp_path.glob("*/*"))
    third = update(tmp_path / "second", [["hunter2", 9, 17]])
    assert third.frequencies[third.index["hunter2"]] == 5 and third.rare_words.size == 0
    assert third.frequencies[third.index[9]] == model().frequencies[model().index[9]] + 3
    assert [step["new_words"] for step in third.record["updates"]] == [0, 1]


def test_limits_on_the_vocabulary_hold():
    corpus = [["often", "often", "seldom", 1, 2]] * 9
    assert update(model(), corpus, max_vocab=LATE + 1).words[-1:] == ["often"]
    assert "seldom" not in update(model(), corpus, min_count=10)
    with pytest.warns(UserWarning, match="never occur"):
        fixed = model(vocabulary=(*range(LATE), "seldom"))
    assert set(update(fixed, corpus).words) - set(fixed.words) == {"seldom"}


def test_the_same_seed_gives_the_same_bits_and_the_old_model_is_untouched():
    old, corpus = model(), replace(SHAPE, tokens=5000).documents(seed=1)
    before = old.matrix.copy(), old.factors.words.vectors.copy(), old.frequencies.copy()
    np.testing.assert_array_equal(update(old, corpus).matrix, update(old, corpus, threads=3).matrix)
    for was, now in zip(before, (old.matrix, old.factors.words.vectors, old.frequencies), strict=True):
        np.testing.assert_array_equal(was, now)


def test_a_small_or_turned_model_is_updated_in_its_own_space(tmp_path):
    turned = ez.align(model(), ez.Vectors(model().words, np.roll(model().matrix, 1, axis=1)))
    turned.subset(150).save(tmp_path, dtype="int8")
    new = update(tmp_path, replace(SHAPE, tokens=5000).documents(seed=1))
    assert cosines(turned, new, turned.words[:150]).mean() > 0.95


def test_ids_match_whether_they_come_as_integers_or_as_text():
    new = update(model(), [["1", "9", 17, "17", "900", "007", "promo"]] * 5)
    assert set(new.words) - set(model().words) == {900, "007", "promo"}
    assert new.frequencies[new.index[17]] == model().frequencies[model().index[17]] + 10
    texts = ez.train("sgns", [list(map(str, document)) for document in first_corpus()], **QUICK)
    assert set(update(texts, [[1, 9, 900]] * 5).words) - set(texts.words) == {"900"}


def test_text_and_raw_token_lists_do_not_mix():
    lines = ["The king, the queen.", "A horse met the King"] * 50
    raw = [line.split() for line in lines]
    for trained_on, other in ((lines, raw), (raw, lines)):
        old = ez.train("sgns", trained_on, **QUICK)
        assert len(update(old, trained_on)) == len(old)
        with pytest.raises(ez.EmbedzooError, match="such as"):
            update(old, other)


def test_a_table_is_read_as_the_models_was(tmp_path):
    items = np.ravel(replace(SHAPE, tokens=5000).documents())
    table = pd.DataFrame({"song": items, "user": np.arange(5000) // 10, "time": np.arange(5000)}).sample(
        frac=1, random_state=0
    )
    table.to_csv(tmp_path / "plays.csv", index=False)
    columns = {"column": "song", "group": "user", "order": "time"}
    old = ez.train("sgns", table, **QUICK | columns)
    expected = update(old, table, **columns).matrix
    for corpus, given in ((table, {}), (tmp_path / "plays.csv", {}), (table, {"group": "user"})):
        np.testing.assert_array_equal(update(old, corpus, **given).matrix, expected)
    assert len(update(old, [[1, 9, 17]])) == len(old)


def test_counts_are_refused_as_the_new_corpus(tmp_path):
    counts = ez.count(first_corpus())
    counts.save(tmp_path)
    for corpus in (counts, tmp_path):
        with pytest.raises(ez.EmbedzooError, match="not counts"):
            update(model(), corpus)


def test_a_subset_remembers_the_counts_of_what_it_dropped():
    word, count = model().words[-1], model().frequencies[-1]
    new = update(model().subset(100), [[word, *model().words[:2]]])
    assert new.frequencies[new.index[word]] == count + 1


def test_what_a_model_lacks_is_named(tmp_path):
    model().save(tmp_path, keep="vectors")
    for vectors, cause in [
        (Path(__file__).parents[2] / "fixtures" / "vectors-1", "needs context vectors"),
        (ez.train("ppmi-svd", first_corpus(), dim=4), "needs context vectors"),
        (tmp_path, "keep='vectors'"),
        (ez.train("sgns", ez.count_matrix(np.eye(9) * 50 + 1), **QUICK), "text or items"),
        (["a corpus"], "a model or its path"),
    ]:
        with pytest.raises(ez.EmbedzooError, match=cause):
            update(vectors, [[1, 2]])


@pytest.mark.parametrize(
    "corpus, options, cause",
    [([], {}, "empty"), (["x y"], {}, "none of this corpus's words"), ([[1, "x"]], {}, "share a document")]
    + [([[1, 2]], {"window": 2}, "Unknown option of update")],
)
def test_bad_input_is_refused(corpus, options, cause):
    with pytest.raises(ez.EmbedzooError, match=cause):
        update(model(), corpus, **options)


def test_the_command_updates_a_folder_in_place_with_its_tokeniser_and_spelling(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    old = ez.train("sgns", "demo", stop_words=["the"], spelling=1, **QUICK)
    old.save("model")
    Path("new.txt").write_text("The King met the Tsar in Oslo\n" * 5)
    command = ["update", "model", "new.txt", "-o", "model", "--overwrite", "--threads=1"]
    with Checkpoint("model.checkpoint").held():  # as another update of this folder would
        assert main(command) == 1
    assert main(command) == 0
    new = ez.load("model")
    assert "tsar" in new and "the" not in new and new.spelling == 1
    assert np.median(cosines(old, new, old.words)) > 0.999  # spelling was applied, and only once
    assert sorted(path.name for path in tmp_path.iterdir()) == ["model", "new.txt"]
