"""Text to words."""

from collections.abc import Callable, Iterable, Mapping
from functools import cached_property
from typing import Any

import regex

from embedzoo.base.errors import EmbedzooError
from embedzoo.base.options import Configurable, option
from embedzoo.text.case import fold, lower, normalize
from embedzoo.text.phrases import JOINER, Phrases

Word = str | int

NUMBER_MASK = "<num>"
# Joiners are part of the spelling in Persian and Indic scripts.
_RUN = r"[\p{L}\p{N}][\p{L}\p{N}\p{M}]*(?:[\u200c\u200d][\p{L}\p{M}]+)*"
# UAX #29 keeps these inside a word, as in Ukrainian, Hebrew and Armenian. Latin words split at them, and so
# do the scripts in which a quotation adjoins the next word.
_NEXT_LETTER = (
    r"[^\P{L}\p{Latin}\p{Han}\p{Hiragana}\p{Katakana}\p{Hangul}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}]"
)
_INNER_MARK = (
    rf"(?<![\p{{Latin}}\p{{N}}])['\u00b7\u055f\u05f4\u2018\u2027](?={_NEXT_LETTER})"
    r'|(?<=\p{Hebrew})"(?=\p{Hebrew})'
)
_MARKED_RUN = rf"{_RUN}(?:[\u055a-\u055c\u055e\u05f3]+(?:{_RUN})?|(?:_++|{_INNER_MARK}){_RUN})*"
_PICTOGRAPH = "\\p{Extended_Pictographic}[\\p{Emoji_Modifier}\ufe0f\U000e0020-\U000e007f]*"
_EMOJI = rf"\p{{Regional_Indicator}}{{2}}|(?![©®™]){_PICTOGRAPH}(?:\u200d{_PICTOGRAPH})*"
# By version. A model keeps the rule that split its corpus.
WORD_RULES = {
    1: regex.compile(_RUN),
    2: regex.compile(f"{_RUN}(?:_++{_RUN})*"),
    3: regex.compile(f"{_MARKED_RUN}|{_EMOJI}"),
}
# Turns ASCII that no word can hold into spaces, so that the slow rule sees only the chunks that need it.
ASCII_SEPARATORS = bytes(
    code if code > 127 or chr(code).isalnum() or chr(code) == "_" else 32 for code in range(256)
)
# In other text than ASCII, a quote may be inside a word.
_SEPARATORS_BUT_QUOTES = bytes(code if code in b"'\"" else ASCII_SEPARATORS[code] for code in range(256))


class Tokenizer(Configurable):
    """Splits text into emoji and runs of letters, digits and word-internal marks, in form NFC."""

    lowercase: bool = option(True, "fold words to lower case")
    numbers: str = option(
        "keep", f"words of digits; mask writes {NUMBER_MASK}", choices=("keep", "drop", "mask")
    )
    stop_words: Iterable[str] = option((), "words to leave out")
    pattern: str | None = option(
        None, "regular expression for a word, in place of the Unicode rule", kind=str
    )
    phrases: bool | Iterable[str] = option(
        False, "learn phrases, and join each into one word, as in new_york", kind=object
    )
    phrase_threshold: float = option(
        0.5, "normalised PMI that a learned phrase must pass", at_least=-1, at_most=1
    )
    phrase_min_count: int = option(10, "times that a learned phrase must occur", at_least=1)
    phrase_passes: int = option(
        2, "rounds of pairing; each may double a phrase's words", at_least=1, at_most=4
    )
    word_rule: int = option(
        3, "1 is version 0.1's, which splits at underscores and keeps İ apart from i", at_least=1, at_most=3
    )
    tokenizer: Callable[[str], Iterable[Word]] | None = option(
        None, "a function from a document to its words"
    )

    def __init__(self, **options: Any) -> None:
        super().__init__(**options)
        if isinstance(self.stop_words, str):
            raise EmbedzooError("stop_words must be a list of words, not one string.")
        if self.tokenizer is not None and not callable(self.tokenizer):
            raise EmbedzooError("tokenizer must be a function from a document to its words.")
        self.stop_words = tuple(sorted({self._spelling(str(word)) for word in self.stop_words}))
        try:
            self._word = regex.compile(self.pattern) if self.pattern else WORD_RULES[self.word_rule]
        except regex.error as error:
            raise EmbedzooError(f"pattern is not a regular expression: {error}.") from error
        if isinstance(self.phrases, str) or not isinstance(self.phrases, bool | Iterable):
            raise EmbedzooError("phrases must be True, to learn them, or a list such as ['new york'].")
        self.typed_phrases: list[tuple[object, set[str]]] = []  # each with its keys
        if not isinstance(self.phrases, bool | Phrases):
            self.typed_phrases = [(phrase, self.keys_of(phrase)) for phrase in self.phrases]
            self.phrases = Phrases(key for _, keys in self.typed_phrases for key in keys)

    def __call__(self, text: str) -> list[Word]:
        return self.filter(self.split(text))

    def split(self, text: str) -> list[Word]:
        """The words of `text`, before phrases, stop words and numbers are dealt with."""
        if self.tokenizer is not None:
            words = self.tokenizer(text)
            if isinstance(words, str) or not isinstance(words, Iterable):
                raise EmbedzooError(f"The tokenizer must return a list of words, not {type(words).__name__}.")
            return list(words)
        text = self._spelling(text)
        if not self.pattern:
            return _unicode_words(text, self._word)
        if self._word.groups:
            return [match[0] for match in self._word.finditer(text)]
        return self._word.findall(text)

    def split_lines(self, text: str) -> str:
        """Many lines at once by the Unicode rule: the same lines, with a space after each word."""
        found = regex.findall(f"{self._word.pattern}|\n", self._spelling(text))
        return " ".join(found).replace("\n ", "\n")

    def filter(self, words: Iterable[Word]) -> list[Word]:
        """Apply `phrases`, `stop_words` and `numbers`. Words that the user split keep their spelling."""
        if self.phrases and isinstance(self.phrases, Phrases):
            words = self.phrases.join(list(words))
        return self.without_unwanted(words)

    def without_unwanted(self, words: Iterable[Word]) -> list[Word]:
        """Apply `stop_words` and `numbers`."""
        if self._stop_set:
            words = (word for word in words if self._spelling(str(word)) not in self._stop_set)
        if self.numbers == "drop":
            return [word for word in words if not str(word).isdecimal()]
        if self.numbers == "mask":
            return [NUMBER_MASK if str(word).isdecimal() else word for word in words]
        return list(words)

    def respell(self, words: Iterable[Word]) -> list[Word]:
        """Words that a user typed, in the case and Unicode form that `split` gives."""
        return [self._spelling(word) if isinstance(word, str) else word for word in words]

    def keys_of(self, phrase: object) -> set[str]:
        """The word that a typed phrase is in token lists, and the one that it is in text."""
        words = phrase.split() if isinstance(phrase, str) else phrase
        if not isinstance(words, list | tuple) or not all(isinstance(word, str) for word in words):
            raise EmbedzooError(f"A phrase is a string such as 'new york', not {phrase!r}.")
        in_text = words if self.tokenizer else self.split(" ".join(words))
        return {JOINER.join(words), JOINER.join(map(str, in_text))} - {""}

    @property
    def word_pattern(self) -> str:
        """The regular expression that a word matches, unless a function splits the text."""
        return self._word.pattern

    @property
    def is_unicode_rule(self) -> bool:
        return self.pattern is None and self.tokenizer is None

    def to_record(self) -> dict[str, Any]:
        """The settings as JSON values. A function is recorded by name only."""
        function = self.tokenizer
        name = None if function is None else getattr(function, "__qualname__", type(function).__qualname__)
        phrases = self.phrases if isinstance(self.phrases, bool) else list(self.phrases)
        return {**self.options, "stop_words": list(self.stop_words), "phrases": phrases, "tokenizer": name}

    @classmethod
    def from_record(cls, record: Mapping[str, Any]) -> "Tokenizer":
        earlier = {"word_rule": 1} if record else {}  # a record that names no rule is older than rule 2
        options: dict[str, Any] = {
            **earlier,
            **record,
            "tokenizer": UnsavedFunction(record["tokenizer"]) if record.get("tokenizer") else None,
        }
        if isinstance(options.get("phrases"), list):
            options["phrases"] = Phrases(options["phrases"])
        return cls(**options)

    @cached_property
    def _stop_set(self) -> frozenset[str]:
        return frozenset(self.stop_words)

    def _spelling(self, text: str) -> str:
        if not self.lowercase:
            return normalize(text)
        return normalize(lower(text)) if self.word_rule == 1 else fold(text)


class UnsavedFunction:
    """Stands for a user's tokenizer function, of which a record holds only the name."""

    def __init__(self, name: str) -> None:
        self.__qualname__ = name

    def __call__(self, text: str) -> list[Word]:
        raise EmbedzooError(
            f"These words were split by your function {self.__qualname__}, which is not saved. "
            "Pass token lists, or set vectors.tokenizer = ez.Tokenizer(tokenizer=your_function)."
        )


def _unicode_words(text: str, rule: regex.Pattern[str]) -> list[Any]:
    separators = ASCII_SEPARATORS if text.isascii() else _SEPARATORS_BUT_QUOTES
    chunks = text.encode("utf-8", "replace").translate(separators).decode().split()
    if text.isascii() and "_" not in text:
        return chunks
    words = []
    for chunk in chunks:
        if chunk.isascii() and chunk.isalnum():
            words.append(chunk)
        else:
            words += rule.findall(chunk)
    return words
