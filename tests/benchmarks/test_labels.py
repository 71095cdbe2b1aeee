import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression

import embedzoo as ez
from embedzoo.benchmarks.tasks.labels import _labelled_keys
from embedzoo.benchmarks.tasks.logistic import Regression
from embedzoo.benchmarks.tasks.tables import QuestionFile
from embedzoo.cli import main

TRUTH = np.random.default_rng(0).random((600, 5)) < [0.6, 0.3, 0.2, 0.2, 0.1]
TRUTH[~TRUTH.any(axis=1), 0] = True
PAIRS = "".join(f"{key}\tclass {label}\n" for key, label in np.argwhere(TRUTH))


@pytest.fixture
def ask(tmp_path):
    def ask(matrix, text=PAIRS, words=range(600)):
        (tmp_path / "k.tsv").write_text(text)
        return ez.evaluate(ez.Vectors(words, matrix), f"labels:{tmp_path / 'k.tsv'}", floor=True)

    return ask


def noisy(level):
    return TRUTH + level * np.random.default_rng(1).standard_normal(TRUTH.shape)


@pytest.mark.parametrize("penalty", [10, 0.1])
def test_the_regression_is_scikit_learns(penalty):
    features = (noisy(1) * [1, 3, 0.2, 1, 1] + 2).astype(np.float32)
    peers = [LogisticRegression(alpha=penalty, tol=1e-8).fit(features, column) for column in TRUTH.T]
    expected = np.transpose([peer.decision_function(features) for peer in peers])
    assert Regression(features, TRUTH).fit(penalty).log_odds(features) == pytest.approx(expected, abs=0.02)


def test_planted_labels_are_found_and_random_or_constant_vectors_score_chance(ask):
    board = ask(noisy(0.05))
    chance = board.tasks[0]["chance"]
    commonest = np.arange(5) < TRUTH.sum(axis=1, keepdims=True)
    assert chance == pytest.approx((commonest & TRUTH).sum() / TRUTH.sum(), abs=0.01)
    assert board.score("k.tsv") == board.score("k.tsv/macro") == 1
    assert board.score("k.tsv", "random") == pytest.approx(chance, abs=0.015)
    assert ask(np.ones((600, 3))).score("k.tsv", "vectors") == chance


def test_the_score_is_that_of_ranking_the_true_odds_at_any_scale(ask):
    odds = (noisy(0.6) - 0.5) / 0.6**2 + np.log(TRUTH.mean(axis=0) / (1 - TRUTH.mean(axis=0)))
    top = (-odds).argsort(axis=1).argsort(axis=1) < TRUTH.sum(axis=1, keepdims=True)
    for scale in (1, 1e-3):
        score = ask(scale * noisy(0.6)).score("k.tsv")
        assert score == pytest.approx((top & TRUTH).sum() / TRUTH.sum(), abs=0.025)


def test_a_header_several_labels_on_a_line_and_text_keys_change_nothing(ask):
    lines = "".join(f"{key} {' '.join(map(str, np.flatnonzero(row)))}\n" for key, row in enumerate(TRUTH))
    expected = ask(noisy(0.6)).score()
    assert ask(noisy(0.6), "node,group\n" + PAIRS.replace("\t", ",")).score() == expected
    assert ask(noisy(0.6), lines, list(map(str, range(600)))).score() == expected


def test_named_columns_may_stand_among_others(tmp_path):
    (tmp_path / "k.csv").write_text("year,node,label\n1999,a,x\n2004,b,y\n")
    assert _labelled_keys(QuestionFile.open(tmp_path / "k.csv")) == [("a", "x"), ("b", "y")]


def test_unknown_keys_lower_the_coverage(ask):
    assert ask(noisy(0.1)[:300], words=range(300)).tasks[0]["coverage"] == TRUTH[:300].sum() / TRUTH.sum()
    assert np.isnan(ask(np.eye(2), words="ab").score("k.tsv"))


@pytest.mark.parametrize(
    "text, cause", [("a x\nb x\n", "two or more"), ("id,name,class\n1,a,x\n2,b,x\n", "two columns")]
)
def test_a_file_that_is_no_list_of_labels_is_refused(ask, text, cause):
    with pytest.raises(ez.EmbedzooError, match=cause):
        ask(noisy(1), text)


def test_case_sensitive_ids_float_keys_and_missing_labels_give_the_clean_score(ask):
    expected = ask(noisy(0.05)).score("k.tsv")
    ids = [f"{'aA'[key % 2]}{key // 2}" for key in range(600)]
    cased = "".join(f"{ids[key]}\t{label}\n" for key, label in np.argwhere(TRUTH))
    assert ask(noisy(0.05), cased, ids).score("k.tsv") == expected == 1
    assert ask(noisy(0.05), PAIRS.replace("\t", ".0\t")).score("k.tsv") == expected
    board = ask(noisy(0.05), PAIRS + "".join(f"{key}\tNA\n" for key in range(0, 600, 2)))
    assert board.score("k.tsv") == expected and "300 missing" in " ".join(board.notes)


@pytest.mark.parametrize("header", ["", "node,label\n"])
@pytest.mark.parametrize("separator", [";", "|"])
def test_several_labels_in_one_cell_give_the_clean_score(ask, header, separator):
    cells = (separator.join(f"class {label}" for label in np.flatnonzero(row)) for row in TRUTH)
    text = header + "".join(f"{key},{cell}\n" for key, cell in enumerate(cells))
    assert ask(noisy(0.6), text).score("k.tsv") == ask(noisy(0.6)).score("k.tsv")


def test_empty_label_column_raises(ask):
    with pytest.raises(ez.EmbedzooError, match="two or more labels"):
        ask(noisy(1), "node,label\n1,\n2,\n")


def test_task_format_resolves_an_ambiguous_header(tmp_path, capsys):
    (path := tmp_path / "k.csv").write_text("a,rare\nb,x\nc,x\nd,y\ne,y\n")
    ez.Vectors([*"abcde"], np.eye(5)).save(model := tmp_path / "model")
    command = ["evaluate", str(model), "--tasks", f"labels:{path}"]
    assert main(command) == 1 and "--no-task-header" in capsys.readouterr().err
    assert main([*command, "--no-task-header"]) == 0
    assert ez.evaluate(model, f"labels:{path}", task_format={"header": False}).tasks[0]["questions"] == 5
