"""The flags that commands share, and declared options as flags."""

import argparse
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from embedzoo.base.errors import EmbedzooError
from embedzoo.base.options import Option

_PREFIX = "option:"
_WORD_LISTS = ("stop_words", "vocabulary")


class WordList(list[str]):
    path: str  # of the file that held them


def add_options(parser: argparse.ArgumentParser, title: str, declared: Mapping[str, Option]) -> None:
    group = parser.add_argument_group(title)
    for name, option in declared.items():
        how: dict[str, Any]
        described = option.help.replace("%", "%%")
        if name in _WORD_LISTS:
            how, described = {"type": word_list, "metavar": "FILE"}, f"file of {described}, one a line"
        elif name == "phrases":
            listed = "file of phrases to join, one a line"
            group.add_argument(
                "--phrase-list",
                dest=_PREFIX + name,
                default=argparse.SUPPRESS,
                help=listed,
                type=word_list,
                metavar="FILE",
            )
            how = {"action": "store_true"}
        elif name == "word_rule":  # only the upgrade path from 0.1 is an option; the version is the model's
            how = {"type": int, "choices": (1,)}
        elif option.kind is object:
            continue
        elif option.kind is bool:
            how = {"action": argparse.BooleanOptionalAction}
        elif option.choices:
            how = {"choices": option.choices}
        else:
            how = {"type": option.kind, "metavar": {int: "N", float: "X"}.get(option.kind, "TEXT")}
        if option.default not in (None, ()) and name not in ("phrases", "word_rule"):
            described += f" (default {option.default})"
        flag = "--" + name.replace("_", "-")
        group.add_argument(flag, dest=_PREFIX + name, default=argparse.SUPPRESS, help=described, **how)


def given_options(args: argparse.Namespace) -> dict[str, Any]:
    """The options that the user typed, so that presets and defaults fill in the rest."""
    return {key.removeprefix(_PREFIX): value for key, value in vars(args).items() if key.startswith(_PREFIX)}


def add_corpus(parser: argparse.ArgumentParser, also: str = "") -> None:
    help = f"files, folders or globs, read one after another; - for standard input; demo or text8{also}"
    parser.add_argument("corpus", nargs="+", metavar="CORPUS", help=help)


def given_corpus(args: argparse.Namespace) -> str | list[Path]:
    return args.corpus[0] if len(args.corpus) == 1 else [Path(path) for path in args.corpus]


def add_output(parser: argparse.ArgumentParser, help: str, required: bool = True) -> None:
    parser.add_argument("-o", "--output", required=required, metavar="PATH", help=help)
    parser.add_argument("--overwrite", action="store_true", help="replace the output if it exists")


def add_file_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--encoding", default="utf-8", metavar="NAME", help="of a vector file (default utf-8)"
    )
    parser.add_argument("--vocab", metavar="FILE", help="the vocab.txt that goes with another tool's file")


def word_list(path: str) -> WordList:
    from embedzoo.files.pieces import whole_lines
    from embedzoo.files.reading import opened

    try:
        with opened(Path(path).expanduser()) as source:
            words = WordList(filter(None, map(str.strip, whole_lines(source.text("utf-8"), source.name))))
    except EmbedzooError as error:
        raise argparse.ArgumentTypeError(f"{error} A list of words must be UTF-8 text.") from error
    words.path = path
    return words
