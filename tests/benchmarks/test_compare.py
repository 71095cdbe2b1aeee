import os
import sys
import time
from pathlib import Path

import numpy as np
import pytest

import embedzoo as ez
from embedzoo.benchmarks import row_cache
from embedzoo.benchmarks.tasks import TASKS
from embedzoo.cli import main
from embedzoo.files import demo
from embedzoo.training.embedder import METHODS

CORPUS = demo.documents()
TASK = "demo-classification"


class Noise(ez.Embedder):
    scale: float = ez.option(1.0)

    def embed(self, counts, job):
        return self.scale * np.random.default_rng(self.seed).standard_normal((len(counts.words), self.dim))


@pytest.fixture(autouse=True)
def fresh(tmp_path, monkeypatch):
    monkeypatch.setenv("EMBEDZOO_CACHE", str(tmp_path / "cache"))
    monkeypatch.setattr(sys, "path", list(sys.path))
    monkeypatch.chdir(tmp_path)
    known = {registry: set(registry) for registry in (METHODS, TASKS)}
    yield
    for registry, names in known.items():
        for name in set(registry) - names:
            registry.remove(name)


def rows(board):
    return {row["method"]: row for row in board.rows}


def is_reused(board):
    return any(note.startswith("Kept from") for note in board.notes)


def test_the_bare_command_ranks_four_methods_on_the_demo_and_says_it_is_synthetic(capsys):
    assert main(["compare", "-o", "board.json"]) == 0
    out, board = capsys.readouterr().out, ez.Leaderboard.load("board.json")
    assert "synthetic" in out and "text8" in out and max(map(len, out.splitlines())) <= 80
    assert set(rows(board)) == {"ppmi-svd", "glove", "sgns", "metric-regression", "random", "tf-idf"}
    for row in board.rows[:-2]:
        assert board.score("overall", row["method"]) > board.score("overall", "random") + 0.3
        assert row["seconds"] > 0 and row["peak_mb"] > 50
    ranked = ("demo-analogy", "demo-series", "demo-classification")
    assert board.score() == pytest.approx(np.mean([board.score(task) for task in ranked]))
    assert board.score("overall/l2") == pytest.approx(np.mean([board.score(f"{task}/l2") for task in ranked]))


def test_sweeps_seeds_and_outside_rows_from_a_corpus_that_can_be_read_once():
    ez.train("ppmi-svd", CORPUS, dim=20).save("saved")
    board = ez.compare(
        [Noise(scale=2.0), "saved"], iter(CORPUS), TASK, sweep={"window": [2, 3]}, seeds=2, dim=7
    )
    found = rows(board)
    assert list(found)[0] == "saved" and board.about["counts"] == "2 sets of counts"
    for window in (2, 3):
        row = found[f"Noise scale=2.0 window={window}"]
        assert (row["counts"]["options"]["window"], row["dim"], row["seeds"]) == (window, 7, 2)
        assert len(set(board.scores[TASK][row["method"]]["by_seed"])) == 2


def test_published_counts_change_the_counts_and_not_the_fit():
    found = rows(ez.compare(["ppmi-svd", "glove"], CORPUS, TASK, published_counts=True, dim=8, epochs=1))
    ways = {
        name: tuple(found[name]["counts"]["options"][key] for key in ("window", "weighting"))
        for name in found.keys() - {"random"}
    }
    assert ways == {"ppmi-svd": (5, "flat"), "glove": (10, "harmonic")}
    assert found["ppmi-svd"]["options"]["smoothing"] == METHODS["ppmi-svd"].smoothing


def test_a_failing_method_gets_a_row_and_costs_no_other():
    class Broken(ez.Embedder):
        def embed(self, counts, job):
            raise RuntimeError("out of luck")

    board = ez.compare([Broken, Noise], ez.count(CORPUS), TASK)
    assert board.rows[-1]["error"] == "RuntimeError: out of luck" and "Broken failed" in str(board)
    assert board.score(TASK, "Noise") == ez.compare(Noise, CORPUS, TASK).score(TASK, "Noise")


@pytest.mark.parametrize(
    "asked, cause",
    [
        ({"methods": ["sgsn"]}, "'sgns'"), ({"dimm": 3}, "'dim'"), ({"sweep": {"dim": [4, 0]}}, "at least 1"),
        ({"tasks": "google"}, "data download"), ({"seeds": 0}, "seeds"), ({"preset": "papr"}, "'paper'"),
        ({"methods": ["sgns", Path("nowhere")]}, "does not exist"), ({"methods": []}, "at least one"),
    ],
)  # fmt: skip
def test_mistakes_are_found_before_the_corpus_is_read(asked, cause):
    with pytest.raises(ez.EmbedzooError, match=cause):
        ez.compare(corpus=(pytest.fail("the corpus was read") for _ in "x"), **asked)


def test_an_interrupted_run_resumes_with_the_missing_rows(monkeypatch):
    from embedzoo.training.plan import Plan

    trained, fit = [], Plan.fit

    def fit_until_stopped(plan, counts):
        trained.append(plan.embedder.dim)
        if len(trained) == 2:
            raise KeyboardInterrupt
        return fit(plan, counts)

    monkeypatch.setattr(Plan, "fit", fit_until_stopped)
    with pytest.raises(KeyboardInterrupt):
        ez.compare("ppmi-svd", CORPUS, TASK, sweep={"dim": [4, 8]})
    resumed = ez.compare("ppmi-svd", CORPUS, TASK, sweep={"dim": [4, 8]})
    assert trained == [4, 8, 8]
    assert resumed.scores == ez.compare("ppmi-svd", CORPUS, TASK, sweep={"dim": [4, 8]}, keep=False).scores
    assert trained == [4, 8, 8, 4, 8]


def test_a_row_is_not_reused_for_other_options_or_text_of_the_same_size_and_date():
    corpus = Path("corpus.txt")
    corpus.write_text("\n".join(CORPUS) + "\napple pear\nonion leek")
    assert [is_reused(ez.compare("lsa", corpus, TASK, dim=4)) for _ in range(2)] == [False, True]
    for change in ({"tf_idf": False}, {"seed": 1}, {"min_count": 1}, {"keep": False}):
        assert not is_reused(ez.compare("lsa", corpus, TASK, dim=4, **change))
    before = corpus.stat()
    corpus.write_text("\n".join(CORPUS) + "\napple leek\nonion pear")
    os.utime(corpus, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert not is_reused(ez.compare("lsa", corpus, TASK, dim=4))


def test_a_row_is_not_reused_by_another_embedzoo(monkeypatch):
    ez.compare("lsa", CORPUS, TASK, dim=4)
    monkeypatch.setattr("embedzoo.benchmarks.row_cache._source_digest", lambda: "edited")
    assert not is_reused(ez.compare("lsa", CORPUS, TASK, dim=4))


def test_a_users_method_is_trained_every_time_since_it_may_read_a_file():
    class FromFile(ez.Embedder):
        def embed(self, counts, job):
            return Noise(seed=int(Path("seed.txt").read_text()), dim=self.dim).embed(counts, job)

    scores = []
    for seed in "12":
        Path("seed.txt").write_text(seed)
        scores.append(ez.compare(FromFile, CORPUS, TASK).score(TASK, "FromFile"))
    assert scores[0] != scores[1] and not row_cache.kept_sizes()


def test_a_damaged_or_unwritable_cache_costs_only_time(tmp_path, monkeypatch):
    expected = ez.compare("lsa", CORPUS, TASK, dim=4).scores
    next(row_cache.kept_folder().glob("*/matrix.npy")).write_bytes(b"")
    assert ez.compare("lsa", CORPUS, TASK, dim=4).scores == expected and is_reused(
        ez.compare("lsa", CORPUS, TASK, dim=4)
    )
    (tmp_path / "file").touch()
    monkeypatch.setenv("EMBEDZOO_CACHE", str(tmp_path / "file"))
    assert ez.compare("lsa", CORPUS, TASK, dim=4).scores == expected


def test_the_oldest_rows_go_first_and_forget_rows_deletes_the_rest():
    for age, key in enumerate("abc"):
        row_cache.keep(key * 64, ez.Vectors(["a"], np.ones((1, 1000))))
        os.utime(row_cache.kept_folder() / (key * 64), (time.time() - 100 * age,) * 2)
    row_cache.trim(10_000)
    assert [row.name[0] for row in row_cache.kept_sizes()] == ["a", "b"]
    assert main(["data", "forget-rows"]) == 0 and not row_cache.kept_sizes()


def test_registered_methods_and_tasks_join_the_defaults():
    from embedzoo.benchmarks.lineup import MAIN_METHODS, default_methods

    @ez.register_task("half")
    class Half(ez.Task):
        """Covers two questions of three."""

        def evaluate(self, vectors):
            return [1, 0, np.nan]

    ez.register("noise")(type("Registered", (Noise,), {}))
    assert default_methods() == [*MAIN_METHODS, "noise"] and TASKS["half"].description.startswith("Covers")
    record = ez.compare("noise").to_frame().query("task == 'half'").iloc[0]
    assert (record.score, record.coverage) == (0.5, 2 / 3)
