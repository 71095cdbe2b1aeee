"""`embedzoo moved BEFORE AFTER`"""

import argparse

from embedzoo.base.escaping import printable
from embedzoo.cli.neighbors import typed_key


def add_arguments(parser: argparse.ArgumentParser) -> None:
    for name in ("before", "after"):
        parser.add_argument(name, metavar=name.upper(), help="a saved model or a vector file")
    parser.add_argument("-n", "--topn", type=int, metavar="N", help="words to show (default 20)")
    parser.add_argument("--words", nargs="+", metavar="WORD", help="show these words")
    parser.add_argument("--among", type=int, metavar="N", help="rank only the N most frequent words")
    parser.add_argument("--anchors", nargs="+", metavar="WORD", help="align the models on these words")


def run(args: argparse.Namespace) -> None:
    from embedzoo.exchange.loading import load_vectors
    from embedzoo.vectors.alignment import moved

    before, after = load_vectors(args.before), load_vectors(args.after)
    words, anchors = (
        typed and [typed_key(before, word) for word in typed] for typed in (args.words, args.anchors)
    )
    frame = moved(before, after, args.topn, words=words, among=args.among, anchors=anchors)
    texts = ["word", "near_before", "near_after"]
    frame[texts] = frame[texts].map(printable)
    print(frame.to_string(index=False, float_format="{:.2f}".format))
