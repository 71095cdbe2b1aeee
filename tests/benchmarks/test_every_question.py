from pathlib import Path

import numpy as np
import pytest
from scipy.stats import spearmanr

import embedzoo as ez

WORDS = ["walking", "walked", "singing", "singer", "stones"]
MATRIX = np.array([[1, 0.1, 0], [1, 0, 0.2], [0, 1, 0.1], [0.2, 1, 0], [-1, -0.3, 1]])
PAIRS = [("walking", "walked", 9), ("walks", "walked", 8), ("sings", "singer", 7), ("walked", "singer", 3)]
PAIRS += [("stones", "walks", 2), ("walking", "stones", 1)]


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("p").write_text("".join(f"{a} {b} {rating}\n" for a, b, rating in PAIRS))
    Path("q").write_text("a b c d\nc d a b\na b c unknown\nunknown b c d\n".replace("a", "x"))


def test_a_missing_word_has_a_cosine_of_zero_unless_the_row_has_spelling():
    plain, spelt = ez.Vectors(WORDS, MATRIX), ez.Vectors(WORDS, MATRIX, record={"options": {"spelling": 1}})
    board = ez.evaluate({"plain": plain, "spelt": spelt}, "similarity/all:p")
    cosines = [plain.similarity(a, b) if a in plain and b in plain else 0 for a, b, _ in PAIRS]
    assert board.score("p/all", "plain") == pytest.approx(spearmanr(cosines, [p[2] for p in PAIRS]).statistic)
    assert board.score("p/all", "spelt") > board.score("p/all", "plain") and board.tasks[0]["coverage"] == 1
    assert "With spelling: spelt." in board.to_text()


@pytest.mark.parametrize("rule", ["cosine", "l2"])
def test_each_row_earns_what_its_own_words_answer(rule):
    matrix = [[1, 0, 0], [1, 1, 0], [0, 0, 1], [0, 1, 1], [-1, -1, -1]]
    rows = {"more": ez.Vectors("xbcde", matrix), "fewer": ez.Vectors("bcde", matrix[1:])}
    board = ez.evaluate(rows, f"analogy/{rule}/all:q")
    assert [board.score(board.tasks[0]["task"], name) for name in rows] == [0.5, 0]


def test_the_advice_for_a_file_in_another_encoding_works():
    Path("p").write_text("a é 1\na b 2\n", encoding="cp1252")
    vectors = ez.Vectors("abé", [[1, 0], [1, 0.1], [0, 1]])
    with pytest.raises(ez.EmbedzooError, match="--task-encoding"):
        ez.evaluate(vectors, "similarity/all:p")
    assert ez.evaluate(vectors, "similarity/all:p", task_encoding="cp1252").score("p/all") == pytest.approx(1)
