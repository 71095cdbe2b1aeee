"""What the cases run on. Each input is made when a case first asks for it."""

import re
from functools import cached_property
from itertools import islice
from typing import NamedTuple

import numpy as np
import pandas as pd
from smart_open import open as open_compressed

import embedzoo as ez

DIM = 100


class Size(NamedTuple):
    name: str
    tokens: int
    sentences: int
    words: int | None  # of the given model; None for all
    random_words: int
    points: int


SIZES = Size("small", 20_000, 100, 3000, 4000, 300), Size("large", 1_000_000, 100_000, None, 400_000, 5000)


def first_lines(path, tokens):
    with open_compressed(path, encoding="utf-8") as lines:
        for line in lines:
            yield line.strip()
            tokens -= len(line.split())
            if tokens <= 0:
                return
    raise SystemExit(f"{path} is too short.")


class Inputs:
    def __init__(self, size, args, folder):
        self.size, self.args, self.data = size, args, args.data.resolve()
        self.folder = folder / size.name
        self.folder.mkdir()

    def __str__(self):
        size = self.size
        return (
            f"{size.name.title()}: {size.tokens:,} tokens of text; {size.sentences:,} sentences; a model of "
            f"{len(self.model):,} × {self.model.dim}; random vectors of {size.random_words:,} × {DIM}; "
            f"{size.points:,} points or nodes."
        )

    def saved(self, name, write):
        """A file or folder that `write` makes on first use."""
        path = self.folder / name
        if not path.exists():
            write(path)
        return path

    @cached_property
    def lines(self):
        return list(first_lines(self.args.english, self.size.tokens))

    @cached_property
    def foreign_lines(self):
        return list(first_lines(self.args.foreign, self.size.tokens))

    @cached_property
    def token_lists(self):
        return list(map(ez.Tokenizer(), self.lines))

    @cached_property
    def sentences(self):
        lines = first_lines(self.args.english, 30 * self.size.sentences)
        split = (sentence for line in lines for sentence in re.split(r"(?<=[.?!]) ", line))
        return list(islice(filter(None, split), self.size.sentences))

    @property
    def corpus(self):
        return self.saved("corpus.txt", lambda path: path.write_text("\n".join(self.lines), encoding="utf-8"))

    @cached_property
    def counts(self):
        return ez.count(self.corpus)

    @cached_property
    def model(self):
        whole, rows = ez.load(self.args.model), slice(self.size.words)
        return ez.Vectors(
            whole.words[rows], np.array(whole.matrix[rows]), whole.frequencies[rows], whole.record
        )

    @property
    def model_folder(self):
        return self.saved("model", self.model.save)

    @property
    def model_binary(self):
        return self.saved("model.bin", self.model.export)

    @cached_property
    def keyed(self):
        return self.model.to_gensim()

    @property
    def gensim_file(self):
        return self.saved("model.kv", lambda path: self.keyed.save(str(path), separately=["vectors"]))

    @cached_property
    def random(self):
        matrix = np.random.default_rng(0).normal(0, 0.4, (self.size.random_words, DIM))
        return ez.Vectors([f"word{row}" for row in range(len(matrix))], matrix)

    @cached_property
    def board(self):
        return ez.evaluate(self.model, "default", data=self.data, floor=True)

    @cached_property
    def points(self):
        """A rolled-up sheet."""
        turn, height = np.random.default_rng(0).uniform((5, 0), (14, 20), (self.size.points, 2)).T
        return np.stack([turn * np.cos(turn), height, turn * np.sin(turn)], axis=1)

    @cached_property
    def edges(self):
        """Named nodes in a ring, each joined to five of the next 50."""
        sources = np.repeat(np.arange(self.size.points), 5)
        targets = (sources + np.random.default_rng(0).integers(1, 51, len(sources))) % self.size.points
        return pd.DataFrame({"source": sources, "target": targets}).map("node{}".format)
