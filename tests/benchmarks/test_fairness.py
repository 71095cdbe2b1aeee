"""A board draws no conclusion that its data cannot bear."""

from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from scipy.stats import spearmanr
from sklearn.feature_extraction.text import TfidfVectorizer

import embedzoo as ez
from embedzoo.benchmarks import row_cache
from embedzoo.benchmarks.tasks.catalog import Relate
from embedzoo.cli import main
from embedzoo.files import demo


@pytest.fixture(autouse=True)
def fresh(tmp_path, monkeypatch):
    monkeypatch.setenv("EMBEDZOO_CACHE", str(tmp_path / "cache"))
    monkeypatch.chdir(tmp_path)


def noise(words, seed=0):
    return ez.Vectors(words, np.random.default_rng(seed).standard_normal((len(words), 8)))


def test_english_tasks_rank_nothing_in_another_language():
    words = [
        "januar",
        "februar",
        "april",
        "august",
        "september",
        "november",
        "hund",
        "katze",
        "one",
        "two",
        "three",
        "four",
        "five",
        "six",
    ]
    board = ez.evaluate({"a": noise(words), "b": noise(words, 1)}, ["series/open", "series"], floor=True)
    assert "overall" not in board.scores and not any(row["rank"] for row in board.rows)
    assert board.scores["series/open"] and "rank nothing" in board.notes[0]
    assert not any(score["is_top"] for scores in board.scores.values() for score in scores.values())


def test_integer_words_stay_integers_in_a_task_and_match_the_text_of_a_file():
    class Neighbours(ez.Task):
        def evaluate(self, vectors):
            assert set(vectors.words) == {7, 8, 9, "cat"}
            return [vectors.similarity(7, 8) > vectors.similarity(7, 9)]

    matrix = [[1, 0], [1, 0.1], [0, 1], [-1, 0]]
    rows = {"ints": ez.Vectors([7, 8, 9, "Cat"], matrix), "text": ez.Vectors([*"789", "cat"], matrix)}
    Path("p.txt").write_text("7 8 9\n7 9 5\n7 cat 1\n")
    Path("q.txt").write_text("9 9 7 8\n")
    board = ez.evaluate(rows, [Neighbours, "similarity:p.txt", "analogy:q.txt"])
    assert [board.score("overall", name) for name in rows] == pytest.approx([1, 1])


def test_alphabetical_order_is_not_taken_for_frequency():
    words = [*(f"a{n:03}" for n in range(100)), "he", "king", "queen", "she"]
    matrix = np.vstack(
        [-np.abs(noise(words[:100]).matrix[:, :3]), [1, 0, 0], [1, 1, 0], [0, 1, 1], [0, 0, 1]]
    )
    Path("q.txt").write_text("he king she queen\n")
    in_order, by_frequency = ez.Vectors(words, matrix), ez.Vectors(words[::-1], matrix[::-1])
    alone = ez.evaluate(in_order, "analogy:q.txt", candidates=10)
    assert alone.score() == 1 and "alphabetical" in alone.notes[0]
    beside = ez.evaluate([in_order, by_frequency], "analogy:q.txt", candidates=10)
    assert beside.score() == 1 and not beside.notes


def test_the_tf_idf_row_is_scikit_learns():
    random, text = np.random.default_rng(0), demo.documents()[:200]
    ratings = random.random(100).round(3)
    Path("s").write_text("".join(f"{text[n]}\t{text[n + 100]}\t{ratings[n]}\n" for n in range(100)))
    distinct = TfidfVectorizer(analyzer=ez.Tokenizer(), binary=True).fit(set(text))
    cosines = distinct.transform(text[:100]).multiply(distinct.transform(text[100:])).sum(axis=1).A1
    board = ez.evaluate(lambda texts: np.ones((len(texts), 2)), "sentence-similarity:s", floor=True)
    assert board.score("s", "tf-idf") == pytest.approx(spearmanr(cosines.round(6), ratings).statistic)


def test_relate_is_resampled_by_template(real_data):
    class Singly(Relate):
        name = "singly"

        def clusters(self):
            return None

    words = list(set(ez.Tokenizer()((real_data / "sentence-pairs/relate-0.1.0/items.jsonl").read_text())))
    scores = ez.evaluate(noise(words), [Relate, Singly], data=real_data).scores
    wide, narrow = (scores[t]["vectors"]["high"] - scores[t]["vectors"]["low"] for t in ("relate", "singly"))
    assert wide > 3 * narrow


class Luck(ez.Embedder):
    """Its first column is noise, plus `gain` where `level` is 3."""

    level: int = ez.option(0, at_least=0)
    gain: float = ez.option(0.0)

    def embed(self, counts, job):
        random = np.random.default_rng([self.level, self.seed])
        return random.standard_normal((len(counts.words), self.dim)) + self.gain * (self.level == 3)


class FirstColumn(ez.Task):
    def evaluate(self, vectors):
        return vectors.matrix[:100, 0]


@pytest.fixture(scope="module")
def counts():
    return ez.count("demo")


def test_the_best_of_many_equal_settings_is_not_flattered(counts):
    boards = [
        ez.compare(Luck, counts, FirstColumn, sweep={"level": range(12)}, seed=seed, dim=1)
        for seed in range(30)
    ]
    tuned = [board.score("tuned", board.sweeps[0]["row"]) for board in boards]
    assert np.mean([board.score() for board in boards]) > 0.12 and abs(np.mean(tuned)) < 0.08


@pytest.mark.parametrize("levels, edges", [((1, 2, 3), ["level"]), ((2, 3, 4), [])])
def test_the_board_says_when_the_chosen_setting_is_at_the_edge(counts, levels, edges):
    board = ez.compare(Luck(gain=2.0), counts, FirstColumn, sweep={"level": levels})
    assert [(sweep["values"], sweep["edges"]) for sweep in board.sweeps] == [({"level": 3}, edges)]
    assert set(board.scores["tuned"]) == {"Luck gain=2.0 level=3", "random"}
    assert ("edge of the grid" in board.to_markdown()) == ("try beyond" in board.to_markdown()) == bool(edges)


@pytest.mark.parametrize("levels", [(1, 2), (1, 2, 4, 5)])
def test_a_tie_at_the_edge_is_no_reason_to_go_further(counts, levels):
    class Flat(Luck):
        def embed(self, counts, job):
            return Luck(level=1, dim=1).embed(counts, job) + 1e-3 * Luck(level=self.level, dim=1).embed(
                counts, job
            )

    board = ez.compare(Flat, counts, FirstColumn, sweep={"level": levels})
    assert not board.sweeps[0]["rising"] and "try beyond" not in board.to_markdown()


def test_runs_that_share_a_cache_all_finish_with_the_same_board(counts, monkeypatch):
    def scores(_):
        return ez.compare("ppmi-svd", counts, "demo-series", sweep={"dim": [2, 3, 4]}, threads=1).scores

    expected = scores(0)
    monkeypatch.setattr(row_cache, "MAX_BYTES", max(row_cache.kept_sizes().values()))  # so they evict rows
    row_cache.trim(0)
    with ThreadPoolExecutor(3) as pool:
        assert list(pool.map(scores, range(6))) == [expected] * 6


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs a device that is always full")
def test_a_full_disk_costs_only_the_output_on_it(capsys):
    Path("full.html").symlink_to("/dev/full")
    assert main(["compare", "-m", "lsa", "--dim", "4", "-t", "demo-series", "-ofull.html", "-ob.json"]) == 1
    assert "full.html" in capsys.readouterr().err and ez.Leaderboard.load("b.json").rows


@pytest.mark.parametrize(
    "command",
    [
        "compare books",
        "compare books/*.txt",
        "compare --stop-words books/a.txt",
        "evaluate m -t analogy:books",
    ],
)
def test_no_output_replaces_an_input(command, capsys):
    Path("books").mkdir()
    Path("books/a.txt").write_text("a b c d\n")
    assert main([*command.split(), "-o", "books/a.txt", "--overwrite"]) == 1
    assert "input" in capsys.readouterr().err and Path("books/a.txt").read_text() == "a b c d\n"


def test_the_board_says_which_rows_had_spelling_and_sides_and_plain_turns_both_off():
    methods, options = ["ppmi-svd", "glove"], {"dim": 4, "epochs": 1}
    usual = ez.compare(methods, "demo", "demo-series", spelling=1, **options)
    assert all(name in usual.to_markdown().partition("With spelling and sides: ")[2] for name in methods)
    assert (
        main(
            ["compare", "-m", "ppmi-svd,glove", "-t", "demo-series", "--dim", "4", "--plain", "-o", "b.json"]
        )
        == 0
    )
    plain = ez.Leaderboard.load("b.json")
    assert not any(row["spelling"] or row["sides"] for row in plain.rows) and "With" not in plain.to_text()
