"""Random numbers that depend only on a word's spelling."""

from hashlib import shake_128

import numpy as np


def random_bytes(words: list[str], size: int) -> np.ndarray:
    digests = b"".join(shake_128(word.encode("utf-8", "replace")).digest(size) for word in words)
    return np.frombuffer(digests, np.uint8).reshape(len(words), size)


def signs(words: list[str], size: int) -> np.ndarray:
    """For each word, a row of 1 and -1."""
    return random_bytes(words, size) % 2 * 2.0 - 1


def is_number(word: str) -> bool:
    return word[:1].isdecimal()
