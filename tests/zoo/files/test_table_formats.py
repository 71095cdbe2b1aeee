"""Format detection: every row is read, or an error names the option that resolves the ambiguity."""

import csv
import io
import random
import re
from collections import Counter, defaultdict

import numpy as np
import pytest

import embedzoo as ez
from embedzoo.base.resources import Resources
from embedzoo.benchmarks.tasks.labels import _labelled_keys
from embedzoo.benchmarks.tasks.similarity import rated_pairs
from embedzoo.benchmarks.tasks.tables import QuestionFile
from embedzoo.cli import main
from embedzoo.files import reading
from embedzoo.files.table_format import TableOptions
from embedzoo.graphs.edges import as_graph
from embedzoo.graphs.graph_options import Edges, Points
from embedzoo.graphs.points import as_cloud
from embedzoo.text.corpus import Reader

RESOURCES = Resources()


def read_edges(source, **options):
    graph = as_graph(source, Edges(directed=True, **options), RESOURCES)
    cells = graph.weights.tocoo()
    return {(graph.nodes[a], graph.nodes[b]): w for a, b, w in zip(*cells.coords, cells.data, strict=True)}


def read_points(source, **options):
    return as_cloud(source, Points(**options), RESOURCES).points.tolist()


def read_documents(source, **options):
    return [document for block in Reader(**options).blocks(source) for document in block]


def open_questions(path, **options):
    return QuestionFile.all_in(path, table_format=TableOptions(**options).table_format)[0]


# Values that resemble column names, comments, totals and years, or that need quotes.
WORDS = ["head", "tail", "source", "target", "from", "to", "user", "item", "text", "word", "label", "all"]
WORDS += ["total", "id", "#", "%", "#tag", "a;b", "x|y", "it's", "new york", "one, two", 'say "hi"']
WORDS += [f"w{index}" for index in range(12)]
NUMBERS = [0, 1, 2, 3, 7, 40, 1920, 1921, 2048, 0.5, 1.25, 33.75]


def make_table(kind, rng):
    """Return a header, rows, a function that reads them from a file, and its expected result."""
    row_count = rng.choice([3, 4, 8, 40, 250])
    keys = rng.choice([WORDS, WORDS, range(30)])

    def sample_rows(*columns):
        return [[rng.choice(values) for values in columns] for _ in range(row_count)]

    if kind == "edges":
        rows, expected = sample_rows(keys, keys, *[NUMBERS[1:6] + NUMBERS[-3:]] * rng.randrange(2)), Counter()
        for source, target, *weight in rows:
            expected[source, target] += sum(weight) or 1
        header = rng.choice([["source", "target", "weight"], ["left", "right", "weight"]])[: len(rows[0])]
        return header, rows, lambda path, **options: read_edges(path, adjacency=False, **options), expected
    if kind == "points":
        rows = sample_rows(*[WORDS] * rng.randrange(2), NUMBERS, NUMBERS)
        return ["city", "x", "y"][-len(rows[0]) :], rows, read_points, [row[-2:] for row in rows]
    if kind == "long table":
        rows, groups = sample_rows(keys, keys, NUMBERS), defaultdict(list)
        for user, item, time in rows:
            groups[user].append((time, item))
        expected = [[item for _, item in sorted(events, key=lambda e: e[0])] for events in groups.values()]

        def read_groups(path, **options):
            return read_documents(path, group=1, column=2, order=3, **options)

        return ["user", "item", "time"], rows, read_groups, expected
    if kind == "labels":
        rows = sample_rows(keys, ["red", "green", "blue"])

        def read_labels(path, **options):
            return _labelled_keys(open_questions(path, **options))

        return ["node", "label"], rows, read_labels, [(str(key), label) for key, label in rows]
    rows = sample_rows(WORDS, WORDS, NUMBERS)

    def read_ratings(path, **options):
        return list(map(list, rated_pairs(open_questions(path, **options))))

    return rng.choice([["word1", "word2", "score"], ["u", "v", "mark"]]), rows, read_ratings, rows


def write_table(path, header, rows, rng):
    """Write the table in a random format, and return the options that specify that format."""
    separator, has_header = rng.choice([",", ";", "\t", "|", " ", "::"]), rng.random() < 0.5
    decimal = rng.choice(".,") if separator in ";\t" else "."
    cells = [[str(c).replace(".", decimal) if type(c) is float else c for c in row] for row in rows]
    quoting = rng.choice([csv.QUOTE_MINIMAL, csv.QUOTE_MINIMAL, csv.QUOTE_ALL])
    writer = csv.writer(buffer := io.StringIO(), delimiter=separator[0], lineterminator="\n", quoting=quoting)
    writer.writerows([header] * has_header + cells)
    title = rng.choice(["", "", "Export\n\n", "# exported today\n"])
    text = rng.choice(["", "\ufeff"]) + title + buffer.getvalue().replace(separator[0], separator)
    path.write_text(text, encoding="utf-8", newline=rng.choice(["\n", "\r\n"]))
    options = {"separator": separator, "header": has_header, "decimal": decimal, "comment": ""}
    return options | {"skip_rows": title.count("\n")}


@pytest.mark.filterwarnings("error::UserWarning")
@pytest.mark.parametrize("kind", ["edges", "points", "long table", "labels", "ratings"])
def test_random_table_is_read_exactly_or_raises(tmp_path, kind, seeds=range(150)):
    path, error_count = tmp_path / "table.txt", 0
    for seed in seeds:
        rng = random.Random(seed)
        header, rows, read, expected = make_table(kind, rng)
        options = write_table(path, header, rows, rng)
        context = f"seed={seed}, text={path.read_text(encoding='utf-8')[:300]!r}"
        try:
            assert read(path) == expected, context
        except (ez.EmbedzooError, UserWarning) as error:
            error_count += 1
            assert re.search(r"\w+=", str(error)), f"{error} {context}"
        try:
            assert read(path, **options) == expected, context
        except ez.EmbedzooError as error:  # the format is settled, but not the meaning of the columns
            assert re.search("footer=|nodes=", str(error)), f"{error} {context}"
    assert error_count < 0.6 * len(seeds)


@pytest.mark.parametrize("row_index", [0, 1])
def test_edge_named_like_a_header_requires_header_option(saved, row_index):
    edges = [("wing", "tail"), ("neck", "head"), ("beak", "head"), ("wing", "neck")]
    edges.insert(row_index, ("head", "tail"))
    path = saved("".join(f"{source} {target}\n" for source, target in edges))
    with pytest.raises(ez.EmbedzooError, match=f"line {row_index + 1}: .*header=False"):
        read_edges(path)
    assert read_edges(path, header=False) == dict.fromkeys(edges, 1)


def test_weighted_edge_named_like_a_header_is_read(saved):
    assert read_edges(saved("a b 2\nhead tail 3\n")) == {("a", "b"): 2, ("head", "tail"): 3}


def test_first_point_that_resembles_years_is_not_dropped(saved):
    rows, expected = "1920,2048\n640,480\n800,600\n", [[1920, 2048], [640, 480], [800, 600]]
    with pytest.raises(ez.EmbedzooError, match="line 1: .*header=False"):
        read_points(saved(rows))
    assert read_points(saved(rows), header=False) == read_points(saved("x,y\n" + rows)) == expected


def test_last_point_named_like_a_total_is_not_dropped(saved):
    rows = "word,x,y\nsome,1,2\nany,3,4\n"
    assert len(read_points(saved(rows + "all,9,9\n"))) == 3
    for last_row in "all,4,6\n", "total,4,1\n":
        with pytest.raises(ez.EmbedzooError, match="line 4: .*footer=0"):
            read_points(path := saved(rows + last_row))
        assert (len(read_points(path, footer=0)), len(read_points(path, footer=1))) == (3, 2)


@pytest.mark.parametrize("rows", [[[0, 1, 2.5], [1, 2, 1], [2, 3, 4]], [[0, 1], [1, 2]]])
def test_square_array_of_edges_requires_adjacency_option(rows):
    with pytest.raises(ez.EmbedzooError, match="adjacency=False"):
        read_edges(np.array(rows))
    assert read_edges(np.array(rows), adjacency=False) == read_edges(rows)
    assert read_edges(np.array(rows), adjacency=True)[1, 0] == 1
    assert read_edges(np.array([[0, 2], [3, 0]])) == {(0, 1): 2, (1, 0): 3}


def test_two_plausible_separators_require_separator_option(saved):
    path = saved("a;b,c\nc;d,a\n")
    with pytest.raises(ez.EmbedzooError, match="';' and ','.*separator="):
        read_edges(path)
    assert set(read_edges(path, separator=",", header=False)) == {("a;b", "c"), ("c;d", "a")}


def test_row_that_starts_like_a_comment_requires_comment_option(saved):
    path = saved("#\tof\t5\nof\tthe\t2\nthe\tend\t1\n")
    with pytest.raises(ez.EmbedzooError, match="line 1 .*comment="):
        read_edges(path)
    assert len(read_edges(path, comment="", header=False)) == 3 and len(read_edges(path, comment="#")) == 2


@pytest.mark.parametrize(
    "text", ["# of\nof the\nthe end\n", "of the\n# of\nthe end\n", '"of" the \n# of\nthe end\n']
)
def test_space_separated_row_that_starts_like_a_comment_requires_comment_option(saved, text):
    path = saved(text)
    with pytest.raises(ez.EmbedzooError, match="comment="):
        read_edges(path)
    assert len(read_edges(path, comment="", header=False)) == 3 and len(read_edges(path, comment="#")) == 2


@pytest.mark.filterwarnings("error")
def test_comment_with_a_word_in_a_numeric_column_is_skipped(saved):
    assert read_edges(saved("# my edges\nof the 2\nthe end 1\n")) == {("of", "the"): 2, ("the", "end"): 1}


@pytest.mark.parametrize("graph_name", ["", "friends"])
def test_networkx_adjacency_preamble_is_skipped(saved, graph_name):
    path = saved(
        f"#save.py\n# GMT Sat Jan  9 10:00:00 2027\n# {graph_name}\nisolated\na b\nb c a\nc\n", "g.adjlist"
    )
    assert as_graph(path, Edges(), RESOURCES).nodes == ["a", "b", "c", "isolated"]


@pytest.mark.parametrize("name", ["texts.csv", "texts.tsv"])
def test_single_column_without_header_is_not_split_at_spaces(saved, name):
    texts = ["the cat sat", "a dog ran", "the end came"]
    assert read_documents(saved("\n".join(texts) + "\n", name), column=1) == texts


@pytest.mark.parametrize(("labels", "row_count"), [(["None", "Mild", "Severe"], 9), (["None", 1, 2], 6)])
def test_none_is_a_class_among_named_labels(saved, labels, row_count):
    path = saved("node,label\n" + "".join(f"n{index},{labels[index % 3]}\n" for index in range(9)))
    assert len(_labelled_keys(open_questions(path))) == row_count


@pytest.mark.parametrize(("decimal", "expected"), [(".", [1200, 1.5]), (",", [1.2, 1500])])
def test_decimal_option_resolves_three_digits_after_a_mark(saved, decimal, expected):
    assert read_points(saved("x;y\n1,200;1.500\n3;4\n"), decimal=decimal) == [expected, [3, 4]]


def test_format_flags_reach_the_reader(saved, tmp_path):
    path = saved("ratings from 2003\n// user, item\n1 ~ 7 ~ 2\n1 ~ 8 ~ 3\n")
    flags = (
        "--separator ~ --no-header --skip-rows 1 --comment // --group 1 --column 2 --weight 3 --min-count 1"
    )
    assert main(["count", str(path), *flags.split(), "-o", str(tmp_path / "counts")]) == 0
    assert ez.load(tmp_path / "counts")[7, 8] == 6


@pytest.mark.parametrize("options", [{}, {"separator": "::", "header": False}])
def test_double_colon_separator(saved, options):
    path = saved("1::20::5::978300762\n1::10::3::978300760\n2::10::4::978300761\n", "ratings.dat")
    assert read_documents(path, group=1, column=2, order=4, **options) == [[10, 20], [10]]


def test_csv_with_a_basket_in_each_row(saved):
    baskets = [["dark rye", "Jam", "tea"], ["tea"], ["dark rye"], ["Jam", "oat milk"], ["oat milk"]] * 4
    path = saved("".join(",".join(basket) + "\n" for basket in baskets), "baskets.csv")
    assert read_documents(path) == baskets and ez.count(path).options["context"] == "item"
    path = saved("tea;jam\nrye;oats\n", "pairs.csv")
    with pytest.raises(ez.EmbedzooError, match="header=False"):
        read_documents(path)
    assert read_documents(path, header=False) == [["tea", "jam"], ["rye", "oats"]]


def test_unquoted_separator_in_a_headerless_corpus_raises(saved):
    with pytest.raises(ez.EmbedzooError, match="line 2: 3 cells"):
        read_documents(saved("1,a cat\n2,a dog, a bird\n3,a fish\n"), column=2)


def test_rows_are_the_same_across_regular_and_irregular_blocks(saved, monkeypatch):
    monkeypatch.setattr(reading, "_PIECE_BYTES", 50)
    monkeypatch.setattr("embedzoo.files.pieces._START", 100)
    items = [f"item {index}" for index in range(200)]
    items[150] = "two\n" * 30 + "lines"
    rows = [f'u,"{item}"\n' if index > 99 else f"u,{item}\n" for index, item in enumerate(items)]
    rows[40:40] = ["\n", "user,item\n", "# note\n"]
    text = "user,item\n" + "".join(rows)
    assert read_documents(saved(text), group="user") == [items]
    with pytest.raises(ez.EmbedzooError, match="line 235: 3 cells"):
        read_documents(saved(text + "u,a,b\n"), group="user")


@pytest.mark.parametrize("separator", ["", '"', "\n"])
def test_invalid_separator_raises(separator):
    with pytest.raises(ez.EmbedzooError, match="separator="):
        Reader(separator=separator)


@pytest.mark.parametrize("top", ["ann,A7\n", "cy,A7\ndi,B2\n"])
def test_text_ids_above_numeric_ids_require_header_option(saved, top):
    path = saved(top + "ann,1\nbo,2\nbo,3\n")
    with pytest.raises(ez.EmbedzooError, match="line 1: .*header=False"):
        read_documents(path, group=1, column=2)
    assert read_documents(path, group=1, column=2, header=False)[0][0] == "A7"
