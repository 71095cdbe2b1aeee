"""`embedzoo predict MODEL WORD...`"""

import argparse

from embedzoo.cli.neighbors import table, typed_key


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("model", metavar="MODEL", help="a saved model")
    parser.add_argument(
        "words", metavar="WORD", nargs="+", help="a basket, or a history with the latest last"
    )
    parser.add_argument("-n", "--topn", type=int, default=10, metavar="N", help="words to show (default 10)")
    parser.add_argument(
        "--exclude", action="extend", nargs="+", default=[], metavar="WORD", help="leave these out"
    )
    parser.add_argument("--repeats", action="store_true", help="let the given words be predicted too")
    parser.add_argument(
        "--ordered",
        action=argparse.BooleanOptionalAction,
        help="later words weigh more (the default for a model of sequences)",
    )
    parser.add_argument(
        "--unknown", choices=("error", "skip"), default="error", help="for a word that the model lacks"
    )


def run(args: argparse.Namespace) -> None:
    from embedzoo.exchange.loading import load_vectors

    vectors = load_vectors(args.model)
    words, exclude = ([typed_key(vectors, word) for word in typed] for typed in (args.words, args.exclude))
    found = vectors.predict(
        words, args.topn, exclude=exclude, repeats=args.repeats, ordered=args.ordered, unknown=args.unknown
    )
    print(table("word", found, "chance") if found else "No word is left to predict.")
