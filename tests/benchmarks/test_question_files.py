import pytest

import embedzoo as ez
from embedzoo.benchmarks.tasks import tables
from embedzoo.benchmarks.tasks.suites import Suite
from embedzoo.files.datasets import DataStore


@pytest.fixture
def read(tmp_path):
    def read(kind, text):
        (tmp_path / "q.csv").write_bytes(text if isinstance(text, bytes) else text.encode())
        (task,) = Suite(f"{kind}:{tmp_path / 'q.csv'}", DataStore(), 100).tasks.values()
        return task

    return read


@pytest.mark.parametrize(
    "text",
    [
        "cat dog 7.5\nnull car 2\n",
        "cat dog 7,5\nnull car 2\n",
        "\ufeffCat\tDog\t7.5\r\n\r\nnull\tcar\t2",
        "My ratings, spring\n\nfirst word;second word;mark\ncat;dog;7,5\n;;\nnull;car;2\n",
        'My ratings,,\nword1,word2,score\n"cat", "dog", "7,5"\nnull,car,2,,\n',
        ",word1,word2,score\n0,cat,dog,7.5\n1,null,car,2\n",
        "Score\tnote\tWord 1\tWord 2\n7.5\t\tcat\tdog\n# a comment\n2\tunsure\tnull\tcar\n",
    ],
)
def test_ratings_as_people_save_them(read, text):
    task = read("similarity", text)
    assert (task.pairs, task.ratings.tolist()) == ([("cat", "dog"), ("null", "car")], [7.5, 2])


def test_a_line_taken_for_a_heading_is_reported(read):
    assert read("similarity", "cat dog seven\na b 1\nb c 2\n").notes == [
        "q.csv: line 1 was read as a heading."
    ]


@pytest.mark.parametrize(
    "text",
    [
        "a1 b1 c1 d1\n",
        "Title\na;b;c;d\n: one\na1;b1;c1;d1\n",
        "word1,word2,word3,answer\n: one,,,\na1,b1,c1,d1",
    ],
)
def test_analogies_as_people_save_them(read, text):
    assert read("analogy", text).questions.words == ["a1", "b1", "c1", "d1"]


def test_a_quoted_cell_may_hold_a_line_break(read):
    text = 'relation,first,second\nnegation,"One,\ntwo ""2""",three\n'
    assert read("sentence-pairs", text).sentences == ['One, two "2"', "three"]
    with pytest.raises(ez.EmbedzooError, match="line 4"):
        read("sentence-pairs", text + "negation,short\n")


def test_quotation_marks_in_a_plain_tsv_are_text(read):
    task = read(
        "sentence-pairs", 'relation\tfirst\tsecond\nnegation\t"Go," he said\t"Stay\nparaphrase\ta\tb\n'
    )
    assert task.sentences == ['"Go," he said', '"Stay', "a", "b"]


@pytest.mark.parametrize(
    "kind, text, cause",
    [
        ("similarity", "", "no questions"),
        ("similarity", "a,b,1\nc,d,n/a\n", "line 2"),
        ("similarity", "a,b,1\nc,d,nan\n", "line 2"),
        ("similarity", "word1,word2,score\na,b,\nc,d,1\n", "line 2"),
        ("similarity", "word1,word2,score\na,b,7,5\nc,d,1\n", "line 2"),
        ("similarity", "a,b,7,5\nc,d,1,5\n", "wider table"),
        ("similarity", "a;b;1,234\nc;d;950\n", "thousands"),
        ("similarity", "café dog 1\n".encode("latin-1"), "not utf-8 text"),
        ("analogy", "a1 b c d\na b c\n", "line 2: expected four words"),
        ("series", "a b\tc\td e\n", "header with the columns"),
        ("series", "given,answer\na b,c\n", "/open"),
        ("series", "given,answer,distractors\na,c,d\n", "2 to 100 given"),
        ("classification", "given,answer,distractors\na b,c,c d\n", "also a given word or a distractor"),
        ("sat", "a b\nc d\ne f\n", "without the letter"),
        ("sat", "a b\nc d\ne f\nz\n", "line 4"),
        ("sentence-pairs", "relation,first,second\nnegated,a,b\n", "line 2: Unknown relation.*negation"),
        ("sentence-choice", '{"input": "a", "sentences": ["b", "c"], "label": 2}', "label"),
        ("sentence-choice", "a,b,c", "expected JSON"),
    ],
)
def test_a_faulty_file_gets_its_cause(read, kind, text, cause):
    with pytest.raises(ez.EmbedzooError, match=cause):
        read(kind, text)


def test_an_oversized_file_is_refused(read):
    with pytest.raises(ez.EmbedzooError, match="too long"):
        read("similarity", "a b 1\n" * (tables.MAX_LINES + 1))


@pytest.mark.parametrize(
    "task, cause",
    [
        ("gogle", "'google'"), ("google/l3", "cosine, l2"), ("analogies:a.txt", "'analogy'"),
        ("analogy", "KIND:FILE"), ("analogy:nowhere.txt", "Cannot read"), ([], "at least one"),
        (5, "A task is"),
    ],
)  # fmt: skip
def test_a_misnamed_task_gets_the_choices(task, cause):
    with pytest.raises(ez.EmbedzooError, match=cause):
        Suite(task, DataStore(), 100)
