"""The flags and output of the commands that make a leaderboard."""

import argparse
import re
import shutil
import sys
from functools import partial
from typing import TYPE_CHECKING, Any

from embedzoo.base.errors import EmbedzooError
from embedzoo.cli.outputs import protect_inputs, write_each

if TYPE_CHECKING:
    from embedzoo.benchmarks.leaderboard import Leaderboard
from embedzoo.files.table_format import TableOptions

_FORMAT_OPTIONS = [name for name in TableOptions.declared if name != "encoding"]
ROW_HELP = "a saved model, a vector file, or sentence-transformers:NAME"


def add_board_arguments(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("scoring and output")
    group.add_argument(
        "-t", "--tasks", action="extend", type=names, metavar="TASK,...",
        help="names from `embedzoo list`; variants such as google/l2; the suites default, all, quality, "
        "demo and own; or your own file as KIND:FILE, such as analogy:mine.txt or labels:classes.tsv",
    )  # fmt: skip
    group.add_argument("--data", metavar="DIR", help="folder of the public data sets, in place of a download")
    group.add_argument(
        "--candidates", type=int, metavar="N", help="analogies use the N most frequent words (default 30000)"
    )
    group.add_argument("--task-encoding", metavar="NAME", help="of your question files (default utf-8)")
    for name in _FORMAT_OPTIONS:
        option = TableOptions.declared[name]
        parsing: dict[str, Any] = (
            {"action": argparse.BooleanOptionalAction} if option.kind is bool else {"type": option.kind}
        )
        group.add_argument(
            f"--task-{name}".replace("_", "-"), help=f"in question files: {option.help}", **parsing
        )
    group.add_argument("--details", action="store_true", help="print every variant and part of each task")
    group.add_argument(
        "-o", "--output", action="append", default=[], metavar="FILE",
        help="also save the board as .html, .md, .json, .csv or .txt; may be repeated",
    )  # fmt: skip
    group.add_argument("--overwrite", action="store_true", help="replace outputs that exist")


def names(text: str) -> list[str]:
    return [name for name in re.split(r"\s*,\s*", text.strip()) if name]


def scoring_options(args: argparse.Namespace) -> dict[str, Any]:
    given = {name: getattr(args, name) for name in ("tasks", "data", "candidates", "task_encoding")}
    given["task_format"] = {name: getattr(args, f"task_{name}") for name in _FORMAT_OPTIONS}
    return {name: value for name, value in given.items() if value is not None}


def check_outputs(args: argparse.Namespace, inputs: list[str]) -> None:
    from embedzoo.benchmarks.leaderboard import check_board_output

    question_files = [task.partition(":")[2] for task in args.tasks or ()]
    for path in args.output:
        protect_inputs(path, args, inputs + list(filter(None, question_files)))
        check_board_output(path, args.overwrite)


def show(board: "Leaderboard", args: argparse.Namespace) -> None:
    text = board.to_text(args.details, max(60, shutil.get_terminal_size().columns))
    encoding = sys.stdout.encoding or "utf-8"
    try:
        print(text.encode(encoding, "replace").decode(encoding), flush=True)
    finally:  # a closed pipe must not cost the files
        write_each(
            [partial(board.save, path, overwrite=args.overwrite) for path in dict.fromkeys(args.output)]
        )
    if all(row["error"] or row["is_floor"] or row["is_baseline"] for row in board.rows):
        raise EmbedzooError("Every row failed.")
