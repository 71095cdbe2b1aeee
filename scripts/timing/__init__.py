"""The cases of scripts/time_all. Importing a module of them adds its cases to `CASES`."""

import embedzoo as ez
from embedzoo.cli import COMMANDS
from timing import commands, exchange, queries, scoring, training  # noqa: F401
from timing.cases import CASES


def public_methods(cls):
    names = (name for name in dir(cls) if not name.startswith("_"))
    return [f"{cls.__name__}.{name}" for name in names if callable(getattr(cls, name))]


def untimed_names():
    public = [f"embedzoo {command}" for command in COMMANDS] + ez.__all__
    for cls in (ez.Vectors, ez.Cooccurrence, ez.Leaderboard):
        public += public_methods(cls)
    return sorted(set(public).difference(*(case.names for case in CASES)))
