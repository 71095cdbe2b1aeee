"""`embedzoo neighbors`: the nearest words, without importing torch."""

import argparse
from typing import TYPE_CHECKING

from embedzoo.base.escaping import printable
from embedzoo.base.options import option
from embedzoo.cli.flags import add_file_options

if TYPE_CHECKING:
    from embedzoo.vectors.results import Neighbors
    from embedzoo.vectors.vectors import Vectors


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("vectors", metavar="VECTORS", help="a saved model or a vector file")
    parser.add_argument("words", metavar="WORD", nargs="+", help="each gets its own list")
    parser.add_argument("-n", "--topn", type=int, default=10, metavar="N", help="neighbours (default 10)")
    parser.add_argument("--metric", choices=("cosine", "l2"), help="the model's own if not given")
    parser.add_argument("--restrict-vocab", type=int, metavar="N", help="search the N most frequent words")
    parser.add_argument("--min-count", type=int, metavar="N", help="search the words seen N times or more")
    parser.add_argument(
        "--infer", action="store_true", help="give an unknown word a vector from its spelling"
    )
    for flag, verb in (("--plus", "add"), ("--minus", "subtract")):
        parser.add_argument(flag, action="append", default=[], metavar="WORD", help=f"{verb} this word")
    add_file_options(parser)


def run(args: argparse.Namespace) -> None:
    from embedzoo.exchange.loading import load_vectors

    option(1, at_least=1).checked("-n", args.topn)
    vectors = load_vectors(args.vectors, encoding=args.encoding, vocab=args.vocab)
    metric = args.metric or vectors.metric
    shift = [(typed_key(vectors, word), 1) for word in args.plus] + [
        (typed_key(vectors, w), -1) for w in args.minus
    ]
    queries = [[typed_key(vectors, word), *shift] for word in args.words]
    answers = vectors.most_similar_batch(
        queries,
        args.topn,
        restrict_vocab=args.restrict_vocab,
        metric=metric,
        min_count=args.min_count,
        infer=args.infer,
    )
    suffix = "".join([f" + {word}" for word in args.plus] + [f" - {word}" for word in args.minus])
    heading = "cosine" if metric == "cosine" else "distance"
    tables = (table(word + suffix, found, heading) for word, found in zip(args.words, answers, strict=True))
    print("\n\n".join(tables))


def typed_key(vectors: "Vectors", typed: str) -> str | int:
    """Everything on a command line is text, but a graph's nodes may be integers."""
    from embedzoo.vectors.lookup import other_type

    return other_type(typed) if typed not in vectors and other_type(typed) in vectors else typed


def table(title: str, neighbors: "Neighbors", heading: str) -> str:
    title = printable(title)
    if not neighbors:
        return f"{title}\n  no neighbours: its vector is zero, or there are no other words"
    words = [printable(word) for word, _ in neighbors]
    width = max(len(title), 2 + max(map(len, words)))
    counted = neighbors[0].frequency is not None
    lines = [f"{title:<{width}}  {heading:>8}" + f"{'count':>12}" * counted]
    for word, neighbor in zip(words, neighbors, strict=True):
        score = abs(neighbor.score) if heading == "distance" else neighbor.score
        lines.append(
            f"  {word:<{width - 2}}  {score:8.3f}" + (f"{neighbor.frequency:12,.0f}" if counted else "")
        )
    return "\n".join(lines)
