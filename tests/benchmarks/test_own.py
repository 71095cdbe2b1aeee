"""The suite own: nothing that it asks about is counted, and its scores are what they say."""

from pathlib import Path

import networkx as nx
import numpy as np
import pandas as pd
import pytest

import embedzoo as ez
from embedzoo.benchmarks import comparison
from embedzoo.cli import main

RANDOM = np.random.default_rng(0)
# Ten topics of twenty words, whose names hold no digit and so pass for text.
NAMES = np.array([f"{topic}{letter}q" for topic in "bcdfghjklm" for letter in "abcdefghijklmnopqrst"])
TOPICAL = 20 * RANDOM.integers(10, size=(3000, 1)) + RANDOM.integers(20, size=(3000, 12))
TEXT = [" ".join(line) for line in NAMES[TOPICAL]]
RING = ((RANDOM.integers(300, size=(600, 1)) + RANDOM.integers(1, 3, (600, 8)).cumsum(axis=1)) % 300).tolist()
GRAPH = nx.planted_partition_graph(12, 25, 0.4, 0.002, seed=0)


@pytest.fixture(autouse=True)
def fresh(tmp_path, monkeypatch):
    monkeypatch.setenv("EMBEDZOO_CACHE", str(tmp_path / "cache"))
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def spy(monkeypatch):
    """Compares a method of random vectors, and gives the counts that it got and the task."""
    counted, suites, score_rows = [], [], comparison.score_rows

    class Spy(ez.Embedder):
        def embed(self, counts, job):
            counted.append(counts)
            return np.random.default_rng(0).standard_normal((len(counts.words), 3))

    def recording(rows, suite, *others):
        suites.append(suite)
        return score_rows(rows, suite, *others)

    def compare(data, task, **options):
        board = ez.compare(Spy, data, task, **options)
        return counted, suites[-1].tasks[task].left_out, board

    monkeypatch.setattr(comparison, "score_rows", recording)
    return compare


@pytest.mark.parametrize(
    "data, task, best, baselines",
    [
        (TEXT, "cloze", 0.3, []),
        (RING, "next-item", 0.95, ["popularity", "item-knn"]),
        (GRAPH, "link", 0.9, ["common-neighbours"]),
    ],
    ids=["text", "sequences", "graph"],
)
def test_the_suite_fits_the_data_and_random_vectors_score_chance(data, task, best, baselines):
    board = ez.compare("ppmi-svd", data, "own", dim=16)
    assert {t["task"].partition("/")[0] for t in board.tasks} == {task, "overall"}
    assert {row["method"] for row in board.rows} == {"ppmi-svd", "random", *baselines}
    for label in (task, f"{task}/l2"):
        random = board.scores[label]["random"]
        assert board.score(label, "ppmi-svd") > best
        assert random["score"] == pytest.approx(board.tasks[0]["chance"], abs=random["high"] - random["low"])
    assert all(board.score(task, name) > 0.85 for name in baselines[-1:])


@pytest.mark.parametrize("data, task", [(TEXT, "cloze"), (RING, "next-item"), (GRAPH, "link")], ids=[*"tsg"])
def test_constant_vectors_score_exactly_chance(data, task):
    class Constant(ez.Embedder):
        def embed(self, counts, job):
            return np.ones((len(counts.words), 4))

    board = ez.compare(Constant, data, task)
    assert board.score(task, "Constant") == pytest.approx(board.tasks[0]["chance"])


def test_no_left_out_text_reaches_the_counts(spy):
    # Every token is a word of its own, so the vocabulary shows which were counted.
    counted, text, _ = spy([list(range(6000))], "cloze", min_count=1, sweep={"window": [1, 9]})
    asked = {int(text.words[word]) for word in np.r_[text.hidden, text.context[text.context >= 0]]}
    assert len(asked) == 300 and len(counted) == 2
    for counts in counted:
        assert set(counts.words) == set(range(6000)) - asked
        pairs = np.array(counts.words)[np.array(counts.to_scipy().nonzero())]
        assert np.abs(pairs[0] - pairs[1]).max() == counts.options["window"]  # none bridges a gap


@pytest.mark.parametrize("context", ["window", "item"])
def test_no_left_out_item_reaches_the_counts(spy, context):
    # Each user's first item is theirs alone, and the others come twice.
    users = [[f"u{n}", *map(str, items[:3] * 2)] for n, items in enumerate(RING)]
    (counts,), data, _ = spy(users, "next-item", min_count=1, context=context, window=20)
    owners = [next((w for w in np.array(data.items)[row.indices] if w[0] == "u"), None) for row in rows(data)]
    asked = [
        (user, data.items[item]) for user, item in zip(owners, data.hidden, strict=True) if user and item >= 0
    ]
    assert len(asked) > 400 and all(counts[pair] == 0 for pair in asked)
    places = {users[int(user[1:])].index(item) for user, item in asked}
    assert places == ({3} if context == "window" else {1, 2, 3})


def rows(histories):
    return (histories.seen[[n]] for n in range(len(histories.hidden)))


@pytest.mark.parametrize("graph", [GRAPH, GRAPH.to_directed()], ids=["undirected", "directed"])
def test_no_left_out_edge_reaches_the_counts(spy, graph):
    (counts,), pairs, _ = spy(graph, "link", window=1)
    left = nx.Graph(np.array(counts.words)[np.transpose(counts.to_scipy().nonzero())].tolist())
    sources, targets = np.array(pairs.nodes)[pairs.source], np.array(pairs.nodes)[pairs.targets]
    asked = list(zip(sources, targets[:, 0], strict=True))
    assert len(asked) == np.ceil(len(GRAPH.edges) / 10) == len(GRAPH.edges) - len(left.edges)
    assert all(GRAPH.has_edge(*edge) and not left.has_edge(*edge) for edge in asked)
    assert nx.number_connected_components(left) == nx.number_connected_components(GRAPH)
    assert not any(GRAPH.has_edge(s, t) for s, row in zip(sources, targets, strict=True) for t in row[1:])


def test_degree_and_side_say_nothing_about_a_link():
    class DegreeAndSide(ez.Embedder):
        def embed(self, counts, job):
            sides = np.array(counts.words) < 200
            return np.column_stack([np.diff(counts.to_scipy().indptr) / 30, np.ones(len(sides)), sides])

    shares = 1 / np.arange(10, 210)
    edges = np.random.default_rng(0).choice(200, (4000, 2), p=shares / shares.sum()) + [0, 200]
    board = ez.compare(DegreeAndSide, edges.tolist(), "link", window=1)
    assert board.score("link", "DegreeAndSide") == pytest.approx(0.5, abs=0.06)


def test_recall_and_its_baselines_equal_the_dense_formulas(spy):
    (counts,), data, board = spy(np.random.default_rng(0).zipf(1.3, (300, 9)) % 80, "next-item", min_count=1)
    matrix = np.random.default_rng(0).standard_normal((len(counts.words), 3))[
        [counts.index[i] for i in data.items]
    ]
    unit, documents = matrix / np.linalg.norm(matrix, axis=1, keepdims=True), data.documents.toarray()
    columns, asking = documents / np.linalg.norm(documents, axis=0), data.asking.toarray()
    formulas = {
        "Spy": asking @ unit @ unit.T,
        "item-knn": asking @ columns.T @ columns,
        "popularity": documents.sum(axis=0) + np.random.default_rng(0).random(asking.shape) / 2,
    }
    for name, scores in formulas.items():
        top = np.argsort(-np.where(data.seen.toarray(), -np.inf, scores), axis=1)[:, :10]
        recall = (top == data.hidden[:, None]).any(axis=1)[data.hidden >= 0].mean()
        assert board.score("next-item", name) == pytest.approx(
            recall, abs=0.01 if name == "popularity" else 1e-6
        )


def test_a_corpus_that_the_public_tasks_do_not_cover_gets_its_own_before_training():
    board = ez.compare("ppmi-svd", iter(TEXT), dim=16)
    assert board.tasks[0]["task"] == "cloze" and "uses the suite own" in board.notes[0]
    named = ez.compare("ppmi-svd", TEXT, "series", dim=16)
    assert named.score() == named.score("cloze") == board.score() and "series" in named.scores


def test_a_corpus_that_they_cover_is_counted_whole():
    questions = Path(ez.Task.__init__.__code__.co_filename).parents[1] / "questions/series.tsv"
    text = questions.read_text().splitlines()
    board = ez.compare("ppmi-svd", text, "series", dim=4, min_count=1)
    assert "cloze" not in board.scores and board.about["tokens"] == len(ez.Tokenizer()(" ".join(text)))


@pytest.mark.parametrize(
    "arguments, task",
    [
        ("edges.txt", "link"),
        ("named.txt --graph", "link"),
        ("log.csv --group user --order time", "next-item"),
    ],
)
def test_one_command_ranks_methods_on_a_graph_or_a_long_table(arguments, task):
    Path("edges.txt").write_text("".join(f"{a} {b}\n" for a, b in GRAPH.edges))
    Path("named.txt").write_text("".join(f"n{a} N{b}\n" for a, b in GRAPH.edges))
    events = [(user, item, time) for user, items in enumerate(RING) for time, item in enumerate(items)]
    pd.DataFrame(events, columns=["user", "item", "time"]).sample(frac=1, random_state=0).to_csv("log.csv")
    column = ["--column", "item"] * (task == "next-item")
    assert (
        main(["compare", *arguments.split(), *column, "-m", "ppmi-svd", "--dim", "24", "-o", "b.json"]) == 0
    )
    assert ez.Leaderboard.load("b.json").score(task, "ppmi-svd") > 0.8


@pytest.mark.parametrize(
    "call, cause",
    [
        (lambda: ez.evaluate(ez.Vectors("ab", np.eye(2)), "own"), "needs compare"),
        (lambda: ez.compare("lsa", ez.count(TEXT), "own"), "not counts"),
        (lambda: ez.compare("lsa", TEXT[:20], "cloze"), "tokens or more"),
        (lambda: ez.compare("ppmi-svd", nx.path_graph(9)), "a tree"),
        (lambda: ez.compare("ppmi-svd", GRAPH, "cloze", graph=True), "need a corpus"),
    ],
)
def test_what_cannot_be_asked_is_refused(call, cause):
    with pytest.raises(ez.EmbedzooError, match=cause):
        call()


def test_a_row_that_would_see_the_left_out_text_fails():
    board = ez.compare("ppmi-svd", TEXT, "cloze", dim=4, sweep={"pattern": ["[a-z]+", "[a-p]"]})
    assert [bool(row["error"]) for row in board.rows] == [False, False, True]


def test_predict_is_scored_for_the_rows_that_have_it():
    outside = ez.Vectors(range(300), np.eye(300))
    board = ez.compare(["sgns", outside], RING, dim=16, epochs=8)
    assert set(board.scores["next-item/predict"]) == {"sgns", "popularity", "item-knn"}
    assert board.score("next-item/predict", "sgns") > 0.9 and "perhaps on the left-out" in board.to_markdown()


def test_cloze_rewards_knowing_what_kind_of_word_fits():
    class Kinds(ez.Embedder):
        def embed(self, counts, job):
            kinds = [word % 4 if word < 400 else 4 for word in counts.words]  # the markers tell nothing
            return np.eye(5)[kinds]

    words = np.random.default_rng(0).integers(400, size=(4000, 5))
    lines = np.stack([400 + words % 4, words], axis=2).reshape(-1, 10)  # a marker precedes each kind
    board = ez.compare(Kinds, lines.tolist(), "cloze")
    assert board.score("cloze", "Kinds") > 0.2 and board.score("cloze", "random") < 0.11


@pytest.mark.parametrize(
    ("document_length", "copy_count", "edit_fraction"),
    [(100, 1, 0), (100, 1, 0.1), (7, 1, 0), (3, 1, 0), (100, 9, 0), (100, 19, 0)],
)
def test_cloze_scores_chance_on_random_tokens_with_duplicates(document_length, copy_count, edit_fraction):
    rng = np.random.default_rng(0)
    originals = rng.integers(2000, size=(60_000 // (1 + copy_count) // document_length, document_length))
    copies = np.tile(originals, (copy_count, 1))
    copies = np.where(rng.random(copies.shape) < edit_fraction, rng.integers(2000, size=copies.shape), copies)
    board = ez.compare("ppmi-svd", originals.tolist() + copies.tolist(), "cloze", dim=64, keep=False)
    assert board.score("cloze", "ppmi-svd") == pytest.approx(board.tasks[0]["chance"], abs=0.015)
    assert not any("duplicates" in note for note in board.notes)


def test_no_copy_of_a_left_out_passage_reaches_the_counts(spy):
    # Every token occurs twice: in one long document, and again in documents of 30 tokens.
    tokens = np.arange(6000)
    (counts,), text, _ = spy([tokens.tolist(), *tokens.reshape(-1, 30).tolist()], "cloze", min_count=1)
    asked = {int(text.words[word]) for word in text.hidden}
    assert len(asked) > 400 and asked.isdisjoint(counts.words) and len(counts.words) > 5000


def test_cloze_scores_a_log_that_repeats_throughout_and_says_so():
    board = ez.compare("ppmi-svd", [[f"state{step % 60}" for step in range(20_000)]], "cloze", dim=8)
    assert board.score("cloze", "ppmi-svd") > 0
    assert sum("duplicates" in note for note in board.notes) == 1
