import re
from collections import Counter

import pytest

import embedzoo as ez
from embedzoo.benchmarks.tasks import demo_questions
from embedzoo.files import demo


@pytest.fixture(scope="module")
def word_counts():
    return Counter(ez.Tokenizer()("\n".join(demo.documents())))


def rows(kind):
    return [
        line.split("\t") for line in demo_questions.questions(kind).splitlines() if not line.startswith("#")
    ]


def test_the_corpus_is_the_same_every_time():
    assert demo.documents() == demo.documents()
    assert demo_questions.questions("series") == demo_questions.questions("series")


def test_the_corpus_is_large_enough_for_200_dimensions(word_counts):
    assert 150_000 < word_counts.total() < 250_000
    assert sum(count >= 5 for count in word_counts.values()) > 400


def test_every_word_asked_about_survives_the_default_min_count(word_counts):
    asked = re.sub(r"(?m)^:.*", "", demo_questions.questions("analogy"))
    for kind in "series", "classification", "sentence-pairs":
        asked += " ".join(" ".join(row[1:]) + " " for row in rows(kind)[1:])
    assert {word for word in ez.Tokenizer()(asked) if word_counts[word] < 5} == set()


@pytest.mark.parametrize("kind", ["series", "classification"])
def test_choice_questions_have_four_distinct_choices(kind):
    header, *questions = rows(kind)
    assert header == ["group", "given", "answer", "distractors"]
    assert len(questions) > 90
    for _, given, answer, distractors in questions:
        assert len({answer, *distractors.split()} - set(given.split())) == 4


def test_an_unknown_kind_lists_the_kinds():
    with pytest.raises(ez.EmbedzooError, match="sentence-pairs"):
        demo_questions.questions("pairs")
