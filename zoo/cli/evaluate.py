"""`embedzoo evaluate`."""

import argparse

from embedzoo.cli.board import ROW_HELP, add_board_arguments, check_outputs, scoring_options, show


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("vectors", nargs="+", metavar="VECTORS", help=ROW_HELP)
    add_board_arguments(parser)


def run(args: argparse.Namespace) -> None:
    from embedzoo.benchmarks.evaluation import evaluate

    check_outputs(args, args.vectors)
    show(evaluate(args.vectors, floor=True, **scoring_options(args)), args)
