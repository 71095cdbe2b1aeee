"""Recognizes text in scripts that are written without spaces between words."""

import regex

from embedzoo.base.errors import EmbedzooError

UNSEGMENTED = regex.compile(
    r"[\p{Han}\p{Hiragana}\p{Katakana}]{5,}|[\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}]{16,}"
)


def check_segmented(unsegmented_length: int, total_length: int, example: str) -> None:
    """Raise if most characters are in tokens that match `UNSEGMENTED`, such as `example`."""
    if 2 * unsegmented_length > total_length:
        raise EmbedzooError(
            f"This text has no spaces between its words ({example[:20]}), so it needs a tokeniser. "
            "Separate the words with spaces, or in Python pass any function, such as tokenizer=jieba.lcut."
        )
