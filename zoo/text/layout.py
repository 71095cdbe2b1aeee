"""What a text file's start says of its layout: prose by line or by paragraph, a table, or annotation."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import pairwise
from statistics import fmean

from embedzoo.base.errors import EmbedzooError
from embedzoo.files.pieces import recut

JSON_START = re.compile(r'\s*\{\s*"[^"\n]*"\s*:')
# A header with a column of text, or with one of users and then one of items.
HEADER_START = re.compile(
    r'(?i)(?=[\w":]*[,;\t])([\w":]*[,;\t])*"?(text|(user|customer|session|basket|order)[\w":]*[,;\t]'
    r'([\w":]*[,;\t])*"?(item|product|movie)[\w:]*)"?([,;\t][\w":]*)*\r?\n'
)
_FASTA_START = re.compile(r"\s*(;.*\n)*+>.*\r?\n([A-Z*-]{10,}|[A-Za-z*-]{30,}|[ACGTUNacgtun]{4,})\s*?(\n|$)")
_PROSE_LINE = re.compile(r"(?m)^[^>;\s]++ +\S")
# Where a UTF-8 file may be cut without changing a document. No white space may adjoin a paragraph's.
SEPARATORS = {
    "line": re.compile(rb"\r\n|\n(?<!\r\n)"),
    "paragraph": re.compile(rb"(?<=[!-~])\r?\n\r?\n\s*(?=[!-~\xc3-\xe0])"),
}
_TOKEN_A_LINE = (
    "a token and its tags on each line, as CoNLL does, and the tags would be counted as words. Pass a list "
    "of each sentence's words"
)
_SUBTITLES = "subtitles, whose time codes would be counted as words. Save their text alone"
_LABELED = (
    "labeled examples in {}, whose labels would be counted as words. Save the text in a column of a table"
)
_NOT_PROSE = {
    re.compile(r"(.*\s)?__label__\S").match: _LABELED.format("fastText's format"),
    re.compile(r"([-+]?[\d.,]+( qid:\d+)?( \d+:[-+\d.eE]+)+ *(#.*)?\n){2}").match: _LABELED.format(
        "LIBSVM's format"
    ),
    re.compile(r"([-+]?[\d.]+( [\d.]+)?( '\S*)? \|\w* .*\n){2}").match: _LABELED.format(
        "Vowpal Wabbit's format"
    ),
    re.compile(r"(?i)(\s*%.*\n)*+\s*@relation\s").match: _LABELED.format("ARFF"),
    re.compile(r"\s*(\( ?)?\([A-Z\d][\w-]*\s+\([A-Z\d][\w$-]*\s").match: "Penn Treebank parse trees, whose "
    "tags would be counted as words. Save their leaves alone",
    re.compile(
        r"@.*\n[ACGTUNacgtun.]{4,}\n\+.*\n[!-~]+\n"
    ).match: "FASTQ records, whose names and quality scores would be counted as words. Convert them to FASTA",
    re.compile(
        r"LOCUS {2,}\S+ +\d+ (bp|aa)|ID   \S.* \d+ (BP|AA)\.\n"
    ).match: "GenBank, EMBL or UniProt records, "
    "whose annotation would be counted as words. Convert them to FASTA",
    re.compile(r"(?i)\s*<(doc id=|\?xml|!doctype html)").match: "markup, which would be counted as words. "
    "Extract its text; for WikiExtractor, pass it --json",
    re.compile(r"(\d+ \d+\n)?\S+( -?\d\.\d{3,}(e-?\d+)?){8}").match: "word vectors, not text. Move it out of "
    "the corpus",
    re.compile(r"(\s*#.*\n)*+\s*(-DOCSTART-|1(-\d)?(\t[^\t\n]+){5,}\n[\d-]+\t[^\d\s])").match: _TOKEN_A_LINE,
    re.compile(r":\d\d[.,]\d{3}( --> |,)\d+:\d\d|:\d\d\.\d\d].*\n\[\d\d:").search: _SUBTITLES,
    re.compile(r"\[Script Info]|\{\d+}\{\d+}").match: _SUBTITLES,
}
_TAG = re.compile(r"[BIES]-\S+|[A-Z][A-Z\d$_+:-]{0,11}|\W{1,2}")
_PARAGRAPH_END = re.compile(r"\n[^\S\n]*\n\s*")
_SENTENCE_END = re.compile(r"[.!?][\"'’”«»)]* +\W?\w")
_FASTA_ANNOTATION = re.compile(r"(?m)^(?:(>)|;).*|\s+?")
_MAX_PARAGRAPH_LINES = 100  # on average
_WIDTHS = range(40, 161)
_SAMPLE_LINES, _SAMPLE_CHARACTERS = 1000, 1 << 17


def refuse_annotation(start: str, name: str, is_by_line: bool) -> None:
    """A user who asks for lines is believed where only the shape of the lines speaks against it."""
    top = start[:3000]
    for is_found, what in _NOT_PROSE.items():
        if is_found(top):
            raise EmbedzooError(f"{name} holds {what}.")
    if is_by_line or top.count("\n") < max(6, len(top) / 100):
        return
    rows = [
        line.split() for line in top.split("\n")[:-1] if line.strip() and not line.startswith(("# ", "<"))
    ]
    if len(rows) >= 6 and len(set(map(len, rows))) == 1 and ("\t" in top or "\n\n" in top):
        columns = list(zip(*rows, strict=True))
        has_tags = any(all(map(_TAG.fullmatch, c)) and any(map(str.isupper, c)) for c in columns[1:])
        if has_tags and any(any(word.islower() for word in column) for column in columns[:2]):
            raise EmbedzooError(
                f"{name} holds {_TOKEN_A_LINE}; or, if each line is a document, documents='line'."
            )


def is_fasta(start: str) -> bool:
    """Return whether `start` holds FASTA records, and not a quoted line with prose below it."""
    return bool(_FASTA_START.match(start)) and not _PROSE_LINE.search(start[:_SAMPLE_CHARACTERS])


def are_baskets(rows: list[list[str]]) -> bool:
    """Return whether `rows` vary in width and share their items, unlike a header and its records."""
    baskets = [set(cells) - {""} for cells in rows]
    items = Counter(item for basket in baskets for item in basket)
    is_first_shared = any(items[item] > 1 for item in baskets[0])
    return len(set(map(len, baskets))) > 2 and is_first_shared and 2 * len(items) < items.total()


def is_wrapped(start: str) -> bool:
    """Whether lines break at a margin, and not where a sentence, a verse or a list of tokens ends."""
    lines = [line.rstrip() for line in start[:_SAMPLE_CHARACTERS].split("\n", _SAMPLE_LINES)[:-1]]
    breaks = [(line, following) for line, following in pairwise(lines) if line and following]
    if (
        len(breaks) < 4
        or (width := sorted(len(line) for line, _ in breaks)[-1 - len(breaks) // 20]) not in _WIDTHS
    ):
        return False
    # A line is full if the next word would have come near the margin. Short lines, as in a table of contents,
    # weigh little.
    full = [(a, b) for a, b in breaks if len(a) + 1 + len(b.split(None, 1)[0]) > 0.85 * width]
    if sum(len(line) for line, _ in full) < 0.75 * sum(len(line) for line, _ in breaks):
        return False
    at_stops = fmean(line[-1] in ".!?" for line, _ in full)
    at_capitals = fmean(b.lstrip()[0].isupper() and not b.isupper() for _, b in full)
    # Lines that are merely alike in length stay as long at the end of a paragraph, and hold one sentence.
    # A paragraph ends above a blank line, or above the indented first line of the next.
    triples = zip(pairwise(lines), [*lines[2:], ""], strict=True)
    last = [len(b) for (a, b), c in triples if a and b and (not c or (c[0].isspace() and not b[0].isspace()))]
    is_ragged = len(last) > 1 and fmean(last) < 0.8 * fmean(len(line) for line, _ in full)
    runs_on = fmean(bool(_SENTENCE_END.search(line)) for line, _ in full) > 0.15
    if len(breaks) > _MAX_PARAGRAPH_LINES * (len(last) + 1):  # records, with at most a stray blank line
        return False
    if len(last) < 2:  # one paragraph, if each line ends where the next word would have passed the margin
        runs_on &= fmean(len(a) + 1 + len(b.split(None, 1)[0]) > width for a, b in breaks) > 0.95
    return at_stops < 0.5 and at_capitals < 0.7 and (is_ragged or runs_on)


def a_document_a_line(pieces: Iterable[str], name: str, documents: str) -> Iterator[str]:
    """The text with a newline only at the end of each line, paragraph, file or FASTA sequence."""
    text: str
    if documents == "paragraph":
        for text in recut(pieces, lambda piece: len(piece.rstrip()), name):
            yield "\n".join(paragraph.replace("\n", " ") for paragraph in _PARAGRAPH_END.split(text))
    elif documents == "fasta":
        for text in recut(pieces, name=name):
            yield _FASTA_ANNOTATION.sub(lambda match: "\n" if match[1] else "", text)
    else:
        yield from pieces if documents == "line" else (text.replace("\n", " ") for text in pieces)
    yield "\n"
