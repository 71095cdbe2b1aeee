"""`embedzoo inspect CORPUS|COUNTS|VECTORS`"""

import argparse
import json

from embedzoo.base.resources import Resources
from embedzoo.cli.flags import add_corpus, add_options, given_corpus, given_options
from embedzoo.counts.corpus_options import CORPUS_OPTIONS
from embedzoo.inspection.inspect_options import Inspecting


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_corpus(parser, "; or saved counts, a model or a vector file")
    parser.add_argument("--vectors", metavar="VECTORS", help="fit the counts to this model's distances")
    parser.add_argument(
        "--windows", type=_sizes, metavar="N,N", help="fit at these windows too (default 2,5,10)"
    )
    parser.add_argument("--exclude", action="append", default=[], metavar="WORD", help="as a neighbour")
    parser.add_argument("--json", action="store_true", help="print the figures as JSON")
    add_options(parser, "inspecting", Inspecting.declared)
    add_options(parser, "counting", CORPUS_OPTIONS)
    add_options(parser, "resources", Resources.declared)


def run(args: argparse.Namespace) -> None:
    from embedzoo.inspection.inspecting import inspect

    report = inspect(
        given_corpus(args),
        vectors=args.vectors,
        windows=args.windows,
        exclude=args.exclude,
        **given_options(args),
    )
    print(json.dumps(report.to_dict(), indent=2) if args.json else report)


def _sizes(text: str) -> list[int]:
    return [int(size) for size in text.split(",")]
