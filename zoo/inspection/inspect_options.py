"""The options of `inspect`. Light to import, for the CLI's help."""

from embedzoo.base.options import Configurable, option


class Inspecting(Configurable):
    top: int = option(30_000, "look for neighbours among this many of the most frequent words", at_least=2)
    data: str | None = option(None, "a folder that holds the public data sets, for MEN", kind=str)
