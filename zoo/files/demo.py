"""The synthetic demo corpus: a few facts, told many times in random order."""

from collections.abc import Iterator
from random import Random

from embedzoo.files.demo_facts import CATEGORIES, COUNTRIES, PEOPLE, SERIES, TABLES, FactTable

_SENTENCES_PER_ROW = 190
_SENTENCES_PER_MEMBER = 16
_SENTENCES_PER_SERIES = 260
_JOURNEYS = 500
# The share of cues that belong to another row. Without such noise every method gets full marks.
_STRAY_CUES = 0.25

_CATEGORY_SENTENCES = (
    "The {member} brings the {cue} to mind.",
    "We read about the {member} and the {cue}.",
    "Think of {cue}, and you may think of the {member}.",
)
_SERIES_SENTENCES = (
    "After {0} comes {1}.",
    "{1} follows {0}.",
    "{0} comes before {1} and {2}.",
    "Between {0} and {2} lies {1}.",
)
_JOURNEY_SENTENCES = (
    "The {host} visited the {guest} in {capital} in {year}.",
    "In {year} the {host} met the {guest} in {country}.",
    "The {host} did not visit the {guest}, and never went to {capital}.",
    "The {guest} was visited by the {host} during a journey to {country}.",
    "The {host} avoided the {guest} and left {capital} in {year}.",
)


def documents() -> list[str]:
    """The corpus, a sentence a document. Every call gives the same text."""
    random = Random(0)
    sentences = [sentence for table in TABLES for sentence in _facts(table, random)]
    sentences += [*_categories(random), *_series(random), *_journeys(random)]
    random.shuffle(sentences)
    return [sentence[0].upper() + sentence[1:] for sentence in sentences]


def _cue(own: str, others: list[str], random: Random) -> str:
    return random.choice((random.choice(others) if random.random() < _STRAY_CUES else own).split())


def _facts(table: FactTable, random: Random) -> Iterator[str]:
    rows = table.rows
    all_cues = [row["cues"] for row in rows]
    # Earlier rows are told more often, so that there are frequent words and rare ones.
    weights = [1 / (rank + 4) for rank in range(len(rows))]
    for row in random.choices(rows, weights, k=_SENTENCES_PER_ROW * len(rows)):
        yield random.choice(table.sentences).format(**row, cue=_cue(row["cues"], all_cues, random))


def _categories(random: Random) -> Iterator[str]:
    for siblings in CATEGORIES.values():
        all_cues = [cues for _, cues in siblings.values()]
        for members, cues in siblings.values():
            for member in members.split() * _SENTENCES_PER_MEMBER:
                cue = _cue(cues, all_cues, random)
                yield random.choice(_CATEGORY_SENTENCES).format(member=member, cue=cue)


def _series(random: Random) -> Iterator[str]:
    for series in SERIES.values():
        words = series.split()
        for _ in range(_SENTENCES_PER_SERIES):
            sentence = random.choice(_SERIES_SENTENCES)
            start = random.randrange(len(words) - sentence.count("{") + 1)
            yield sentence.format(*words[start:])


def _journeys(random: Random) -> Iterator[str]:
    """Events with no lesson of their own: they supply the words of the sentence pairs."""
    people = [row[sex] for row in PEOPLE.rows for sex in ("male", "female")]
    places, years = COUNTRIES.rows, SERIES["years"].split()
    for _ in range(_JOURNEYS):
        host, guest = random.sample(people, 2)
        sentence = random.choice(_JOURNEY_SENTENCES)
        yield sentence.format(**random.choice(places), host=host, guest=guest, year=random.choice(years))
