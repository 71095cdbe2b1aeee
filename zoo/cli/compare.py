"""`embedzoo compare`."""

import argparse
from pathlib import Path
from typing import Any

from embedzoo.base.resources import Resources
from embedzoo.cli import board
from embedzoo.cli.flags import add_options, given_options
from embedzoo.counts.corpus_options import CORPUS_OPTIONS
from embedzoo.graphs.graph_options import Edges, Walks
from embedzoo.training.embedder import Embedder

_BOOLEANS = {"true": True, "false": False}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "corpus", nargs="?", default="demo", metavar="CORPUS",
        help="a file, folder or glob, saved counts, a graph, text8, or demo (the default; synthetic)",
    )  # fmt: skip
    parser.add_argument(
        "--graph",
        action=argparse.BooleanOptionalAction,
        help="whether CORPUS is a graph, where that is unclear",
    )
    rows = parser.add_argument_group("rows")
    rows.add_argument(
        "-m", "--methods", action="extend", type=board.names, metavar="METHOD,...",
        help="by default ppmi-svd, glove, sgns, metric-regression and those of plug-ins",
    )  # fmt: skip
    rows.add_argument("--add", action="append", default=[], metavar="VECTORS", help=board.ROW_HELP)
    rows.add_argument("--seeds", type=int, default=1, metavar="N", help="runs of each method (default 1)")
    rows.add_argument(
        "--sweep", action="append", default=[], type=_sweep, metavar="OPTION=A,B",
        help="a row for each value, such as dim=10,50,200; one value just sets a method's option",
    )  # fmt: skip
    rows.add_argument("--preset", help="fast or paper, for each method that has it")
    rows.add_argument(
        "--published-counts", action="store_true", help="count for each method as its paper did"
    )
    rows.add_argument("--plain", action="store_true", help="turn off spelling and sides for every method")
    rows.add_argument(
        "--no-keep", dest="keep", action="store_false", help="neither reuse nor keep trained rows"
    )
    board.add_board_arguments(parser)
    add_options(parser, "every method", Embedder.declared)
    add_options(parser, "counting", CORPUS_OPTIONS)
    shown = Embedder.declared | CORPUS_OPTIONS
    add_options(
        parser, "graphs", {n: o for n, o in (Edges.declared | Walks.declared).items() if n not in shown}
    )
    add_options(parser, "resources", Resources.declared)


def run(args: argparse.Namespace) -> None:
    board.check_outputs(args, [args.corpus, *args.add])
    from embedzoo.benchmarks.comparison import compare
    from embedzoo.benchmarks.lineup import default_methods
    from embedzoo.benchmarks.rows import ENCODER_PREFIX

    # As a Path, a saved model called sgns is not taken for the method.
    added = [source if source.startswith(ENCODER_PREFIX) else Path(source) for source in args.add]
    sweep: dict[str, list[Any]] = {}
    for name, values in args.sweep:
        sweep.setdefault(name, []).extend(values)
    ranked = compare(
        [*(args.methods or default_methods()), *added],
        args.corpus,
        seeds=args.seeds,
        sweep=sweep,
        preset=args.preset,
        published_counts=args.published_counts,
        plain=args.plain,
        graph=args.graph,
        keep=args.keep,
        **board.scoring_options(args),
        **given_options(args),
    )
    board.show(ranked, args)


def _sweep(text: str) -> tuple[str, list[Any]]:
    name, _, values = text.partition("=")
    if not board.names(values):
        raise argparse.ArgumentTypeError("write it as dim=10,50,200")
    return name.strip().replace("-", "_"), [_value(value) for value in board.names(values)]


def _value(text: str) -> Any:
    for kind in (int, float):
        try:
            return kind(text)
        except ValueError:
            continue
    return _BOOLEANS.get(text.lower(), text)
