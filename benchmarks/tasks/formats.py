"""The file formats of induction questions."""

import random
import re
from collections import defaultdict
from collections.abc import Container, Iterable, Iterator, Sequence
from itertools import permutations

from embedzoo.base.errors import EmbedzooError
from embedzoo.benchmarks.tasks.questions import Question
from embedzoo.benchmarks.tasks.tables import Line, QuestionFile
from embedzoo.benchmarks.vocabulary import fold

DISTRACTORS = 3
_GIVEN_MEMBERS = 3
_MAX_GIVEN = 100
_ANALOGY_COLUMNS = (
    r"(word|term|w)?[ _]?[1a]",
    r"(word|term|w)?[ _]?[2b]",
    r"(word|term|w)?[ _]?[3c]",
    r"(word|term|w)?[ _]?[4d]\*?|answer|expected|target",
)
_STARRED_COLUMNS = ("a", r"a\*", "b", r"b\*")
_SECTION_COLUMN = ("section|type|category|relation|group",)


def analogies(file: QuestionFile) -> Iterator[Question]:
    """Google's `a b c d` lines, under optional `: section` lines, or a table that names its columns."""

    def fits(cells: list[str]) -> bool:
        return cells[0].startswith(":") or (len(cells) == 4 + bool(named) and all(cells[:4]))

    section = ""
    named = file.named(*_STARRED_COLUMNS, optional=_SECTION_COLUMN)
    named = named or file.named(*_ANALOGY_COLUMNS, optional=_SECTION_COLUMN)
    for _, cells in file.body(named or file.lines(4), fits, "four words, or `: section`"):
        if cells[0].startswith(":"):
            section = " ".join(cells)[1:].strip()
        else:
            yield Question("".join(cells[4:]) or section, cells[:3], cells[3:4])


def pair_analogies(file: QuestionFile) -> Iterator[Question]:
    """BATS's format: `word answer/answer` lines of one relation. Each ordered pair of lines is a question."""
    lines = file.body(file.lines(2), lambda cells: len(cells) == 2, "a word and its answers")
    pairs = [(fold(word), list(dict.fromkeys(filter(None, fold(a).split("/"))))) for _, (word, a) in lines]
    relation = f"{file.path.parent.name}/{file.path.stem}"
    for (a, b), (c, answers) in permutations([pair for pair in pairs if pair[1]], 2):
        given = a, b[0], c
        # The given words are never candidates, so they cannot be answers.
        if possible := [word for word in answers if word not in given]:
            yield Question(relation, given, possible)


def given_and_answer(file: QuestionFile, needs_distractors: bool) -> Iterator[Question]:
    """A table with the columns group, given, answer and distractors, of words with spaces between them."""
    for line in file.columns("given", "answer", optional=("group", "distractors")):
        given, answers, group, distractors = (fold(cell).replace(", ", " ").split() for cell in line.cells)
        if not 2 <= len(given) <= _MAX_GIVEN or len(answers) != 1:
            raise file.error(line, f"expected 2 to {_MAX_GIVEN} given words and one answer")
        if answers[0] in given + distractors:
            raise file.error(line, "the answer is also a given word or a distractor")
        if needs_distractors and not distractors:
            raise file.error(line, "multiple choice needs distractors; without them, use the variant /open")
        yield Question(" ".join(group), given, answers, distractors)


def category_members(file: QuestionFile, most: int | None) -> Iterator[Question]:
    """From a table of category and word, a question for each of the first `most` words of each category."""
    categories: dict[str, dict[str, None]] = defaultdict(dict)
    for _, (category, word) in file.columns("category", "word", blank="word"):
        if len(word.split()) == 1:
            categories[fold(category)][fold(word)] = None
    asked = {category: list(members)[:most] for category, members in categories.items()}
    pool = list(dict.fromkeys(word for members in asked.values() for word in members))
    draws = random.Random(0)
    for category, members in asked.items():
        for answer in members if len(members) > _GIVEN_MEMBERS else ():
            given = _draw(draws, members, _GIVEN_MEMBERS, [answer])
            if distractors := _draw(draws, pool, DISTRACTORS, categories[category]):
                yield Question(category, given, [answer], distractors)


def with_fellow_members(questions: Iterable[Question]) -> Iterator[Question]:
    """With an open vocabulary, any known member of the group is a right answer."""
    questions = list(questions)
    members: dict[str, dict[str, None]] = defaultdict(dict)
    for question in questions:
        if question.group:
            members[question.group].update(dict.fromkeys([*question.given, *question.answers]))
    for question in questions:
        taken = {*question.given, *question.answers}
        fellows = [word for word in members[question.group] if word not in taken]
        yield question._replace(answers=[*question.answers, *fellows])


def with_distractors(questions: Iterable[Question]) -> Iterator[Question]:
    """Multiple choice for analogies: the distractors are other questions' answers in the same section."""
    questions = list(questions)
    pools: dict[str, dict[str, None]] = defaultdict(dict)
    for question in questions:
        pools[question.group][fold(question.answers[0])] = None
    listed, draws = {group: list(pool) for group, pool in pools.items()}, random.Random(0)
    for question in questions:
        taken = {fold(word) for word in (*question.given, *question.answers)}
        if distractors := _draw(draws, listed[question.group], DISTRACTORS, taken):
            yield question._replace(distractors=distractors)


def stems_and_choices(file: QuestionFile) -> Iterator[tuple[list[list[str]], int]]:
    """Turney's SAT format: a stem pair, its choice pairs, and the right choice's letter, each on a line."""
    pairs: list[list[str]] = []
    choices = 0
    line = Line(1, [])
    for line in file.lines(2):
        cells = line.cells
        if len(cells) == 2 or (len(cells) == 3 and re.fullmatch(r"\w:\w", cells[2])):
            pairs.append(cells[:2])
        elif pairs:  # other lines above a stem name its source
            right, choices = "abcdefghijklmnopqrstuvwxyz".find(cells[0].lower()), choices or len(pairs) - 1
            if len(cells) != 1 or len(cells[0]) != 1 or not 0 <= right < len(pairs) - 1 or choices < 2:
                raise file.error(line, "expected a pair of words, or the letter of one of several choices")
            if len(pairs) - 1 != choices:
                raise file.error(
                    line, f"this question has {len(pairs) - 1} choices and the first has {choices}"
                )
            yield pairs, right
            pairs = []
    if pairs or not choices:
        raise EmbedzooError(f"{file.path} ends at line {line.number} without the letter of an answer.")


def _draw(draws: random.Random, pool: Sequence[str], size: int, barred: Container[str]) -> list[str]:
    """Up to `size` words of `pool`. Only `random()` gives the same numbers in every version of Python."""
    drawn: dict[str, None] = {}
    for _ in range(50 * size):
        word = pool[int(draws.random() * len(pool))]
        if word not in barred:
            drawn[word] = None
        if len(drawn) == size:
            break
    return list(drawn)
