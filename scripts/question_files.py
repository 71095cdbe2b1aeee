"""What build_series and build_classification share."""

import argparse
from collections import Counter
from collections.abc import Iterable
from pathlib import Path

import embedzoo as ez

FOLDER = Path(__file__).parents[1] / "benchmarks" / "questions"
Question = tuple[str, list[str], str, list[str]]


def usual_spellings(description: str | None, min_count: int) -> dict[str, str]:
    """The words that the corpus on the command line has often enough, each with its most frequent case.

    Nothing else is taken from the corpus: choosing by co-occurrence would favour the methods under test.
    """
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("corpus", help="the shipped questions were built with wiki17.txt.xz")
    counts = ez.count(parser.parse_args().corpus, lowercase=False, window=1, min_count=1)
    totals: Counter[str] = Counter()
    spellings: dict[str, str] = {}
    for word, frequency in zip(counts.words, counts.frequencies, strict=True):
        totals[word.lower()] += frequency
        spellings.setdefault(word.lower(), word)
    return {word: spelling for word, spelling in spellings.items() if totals[word] >= min_count}


def write_questions(name: str, comment: str, questions: Iterable[Question]) -> None:
    lines = [f"# {line}".rstrip() for line in comment.splitlines()] + ["group\tgiven\tanswer\tdistractors"]
    rows = [
        "\t".join((group, " ".join(given), answer, " ".join(wrong)))
        for group, given, answer, wrong in questions
    ]
    (FOLDER / name).write_text("\n".join(lines + rows) + "\n", encoding="utf-8", newline="\n")
    print(f"{len(rows)} questions in {FOLDER / name}")
