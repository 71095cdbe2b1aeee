import csv
from collections import Counter
from importlib.resources import files

import pytest

import embedzoo as ez

FOLDER = files("embedzoo.benchmarks") / "questions"
PUBLISHED_SIZES = {"series": 220, "classification": 215}

every_set = pytest.mark.parametrize("name", PUBLISHED_SIZES)


def questions(name):
    lines = (FOLDER / f"{name}.tsv").read_text(encoding="utf-8").splitlines()
    return list(csv.DictReader((line for line in lines if not line.startswith("#")), delimiter="\t"))


@every_set
def test_a_set_is_as_large_as_the_papers_and_no_group_dominates(name):
    rows = questions(name)
    assert len({(row["given"], row["answer"]) for row in rows}) == len(rows) >= PUBLISHED_SIZES[name]
    assert max(Counter(row["group"] for row in rows).values()) < len(rows) / 6


@every_set
def test_a_question_is_seven_distinct_tokens(name):
    for row in questions(name):
        words = f"{row['given']} {row['answer']} {row['distractors']}".split()
        assert len(row["distractors"].split()) == 3
        assert len(set(words)) == 7
        assert ez.Tokenizer()(" ".join(words)) == words


def test_a_series_has_one_continuation_among_its_choices():
    rows = questions("series")
    continuations = {(row["given"], row["answer"]) for row in rows}
    assert not [
        row for row in rows for word in row["distractors"].split() if (row["given"], word) in continuations
    ]


def test_princetons_notice_ships_with_the_questions():
    notice = (FOLDER / "WORDNET-LICENSE.txt").read_text(encoding="ascii")
    assert "WordNet 3.0 Copyright 2006 by Princeton University" in notice
