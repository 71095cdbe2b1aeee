"""`embedzoo list`"""

import argparse
import inspect
import textwrap
from collections.abc import Mapping


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.epilog = "For a method's options: embedzoo train METHOD --help"


def run(args: argparse.Namespace) -> None:
    from embedzoo.benchmarks.tasks import TASKS
    from embedzoo.text.corpus import NAMED_CORPORA
    from embedzoo.training.embedder import METHODS

    methods = {}
    for name in METHODS:
        method = METHODS[name]
        presets = f" Presets: {', '.join(method.presets)}." if method.presets else ""
        methods[name] = _first_line(method.__doc__) + presets
    _section("Methods", methods)
    _section("\nTasks", {name: _first_line(TASKS[name].description) for name in TASKS})
    _section("\nCorpora", NAMED_CORPORA)


def _first_line(text: str | None) -> str:
    return inspect.cleandoc(text or "").partition("\n")[0]


def _section(title: str, entries: Mapping[str, str]) -> None:
    print(title)
    width = max(map(len, entries)) + 4
    for name, description in entries.items():
        first = f"  {name}".ljust(width)
        print(textwrap.fill(description, 80, initial_indent=first, subsequent_indent=" " * width) or first)
