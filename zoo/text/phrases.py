"""Phrases as single words, such as `new_york`."""

from collections.abc import Iterable
from functools import cached_property
from itertools import accumulate

JOINER = "_"


class Phrases(tuple[str, ...]):
    """Phrases spelt as words of a vocabulary, in alphabetical order."""

    def __new__(cls, keys: Iterable[str] = ()) -> "Phrases":
        return super().__new__(cls, sorted(set(keys)))

    @cached_property
    def prefixes(self) -> dict[str, bool]:
        """Each phrase's first word, first two words and so on, and whether that is a phrase itself."""
        starts = (accumulate(key.split(JOINER), lambda a, b: a + JOINER + b) for key in self)
        return {prefix: False for each in starts for prefix in each} | dict.fromkeys(self, True)

    def join(self, words: list) -> list:
        """From left to right, the longest phrase that starts at each word takes the place of its words."""
        prefixes, joined, start = self.prefixes, [], 0
        while start < len(words):
            longest = prefix = words[start]
            stop = end = start + 1
            while prefix in prefixes and end < len(words) and isinstance(words[end], str):
                prefix, end = prefix + JOINER + words[end], end + 1
                if prefixes.get(prefix):
                    longest, stop = prefix, end
            joined.append(longest)
            start = stop
        return joined
