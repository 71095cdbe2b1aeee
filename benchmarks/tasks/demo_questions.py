"""Questions on the demo's facts, in the formats that users' own question files have."""

from collections.abc import Iterator
from itertools import permutations
from random import Random

from embedzoo.base.errors import unknown_name
from embedzoo.files.demo_facts import CATEGORIES, COUNTRIES, PEOPLE, SERIES, TABLES

_CHOICES_HEADER = ("# Synthetic questions on the demo corpus.", "group\tgiven\tanswer\tdistractors")
_ANALOGIES_PER_SECTION = 120

_CLAIM = "The {host} visited the {guest} in {capital} in {year}."
_RELATED_CLAIMS = {
    "equivalent": "In {year} the {host} visited the {guest} in {capital}.",
    "paraphrase": "The {host} met the {guest} during a journey to {capital} in {year}.",
    "entailment": "The {host} went to {country}.",
    "partial-support": "The {host} visited the {guest}.",
    "negation": "The {host} did not visit the {guest} in {capital} in {year}.",
    "contradiction": "The {host} avoided the {guest} and never went to {capital}.",
    "temporal-mismatch": "The {host} visited the {guest} in {capital} in {other_year}.",
    "relation-swap": "The {guest} visited the {host} in {capital} in {year}.",
    "entity-related": "The mayor of {capital} praised the {cue}.",
    "topic-related": "A {people} friend made a journey.",
    "unrelated": "Nothing grows sweeter than a ripe {fruit}.",
}


def questions(kind: str) -> str:
    """The text of a question file: "analogy", "series", "classification" or "sentence-pairs"."""
    writers = {
        "analogy": _analogies,
        "series": _series,
        "classification": _classification,
        "sentence-pairs": _sentence_pairs,
    }
    if kind not in writers:
        raise unknown_name("kind of question", kind, writers)
    return "".join(f"{line}\n" for line in writers[kind](Random(0)))


def _choice_line(group: str, given: list[str], answer: str, distractors: list[str]) -> str:
    return "\t".join((group, " ".join(given), answer, " ".join(distractors)))


def _analogies(random: Random) -> Iterator[str]:
    for table in TABLES:
        for section, (left, right) in table.analogies.items():
            yield f": {section}"
            pairs = [f"{row[left]} {row[right]}" for row in table.rows]
            yield from map(" ".join, random.sample(list(permutations(pairs, 2)), _ANALOGIES_PER_SECTION))


def _series(random: Random) -> Iterator[str]:
    yield from _CHOICES_HEADER
    for group, series in SERIES.items():
        for words in series.split(), series.split()[::-1]:
            for end in range(3, len(words)):
                others = words[: end - 3] + words[end + 1 :]
                yield _choice_line(group, words[end - 3 : end], words[end], random.sample(others, 3))


def _classification(random: Random) -> Iterator[str]:
    yield from _CHOICES_HEADER
    for siblings in CATEGORIES.values():
        members = {category: words.split() for category, (words, _) in siblings.items()}
        for category, words in members.items():
            outsiders = [word for other in members if other != category for word in members[other]]
            for answer in words:
                given = random.sample([word for word in words if word != answer], 3)
                yield _choice_line(category, given, answer, random.sample(outsiders, 3))


def _sentence_pairs(random: Random) -> Iterator[str]:
    yield "relation\tfirst\tsecond"
    people = [row[sex] for row in PEOPLE.rows for sex in ("male", "female")]
    fruits = CATEGORIES["food"]["fruit"][0].split()
    for place in COUNTRIES.rows:
        host, guest = random.sample(people, 2)
        year, other_year = random.sample(SERIES["years"].split(), 2)
        slots = place | {"host": host, "guest": guest, "year": year, "other_year": other_year}
        slots |= {"cue": random.choice(place["cues"].split()), "fruit": random.choice(fruits)}
        for relation, claim in _RELATED_CLAIMS.items():
            yield "\t".join((relation, _CLAIM.format(**slots), claim.format(**slots)))
