"""`embedzoo train METHOD CORPUS -o DIR`"""

import argparse

from embedzoo.base.resources import Resources
from embedzoo.cli.flags import add_corpus, add_options, add_output, given_corpus, given_options
from embedzoo.cli.outputs import add_rare_words_flag
from embedzoo.counts.corpus_options import CORPUS_OPTIONS
from embedzoo.training.embedder import METHODS, Embedder


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.epilog = "Each method has more options: embedzoo train METHOD --help"
    parser.add_argument("method", metavar="METHOD", help="a name from `embedzoo list`")
    add_corpus(parser, "; or saved counts")
    add_output(parser, "folder to save the model in, or a .txt, .vec or .bin file for the vectors alone")
    add_rare_words_flag(parser)
    parser.add_argument("--preset", metavar="NAME", help="fast, paper, or another of the method's")
    parser.add_argument("--start", metavar="VECTORS", help="an earlier model to start from")
    # Importing a method imports torch, so plain --help shows only the options that all methods have.
    argv = parser.get_default("argv")
    name = (
        argv[0]
        if argv and not argv[0].startswith("-")
        else next((arg for arg in argv if arg in METHODS), None)
    )
    declared = (METHODS[name] if name else Embedder).declared
    add_options(parser, name or "method", declared)
    for title, options in (("counting", CORPUS_OPTIONS), ("resources", Resources.declared)):
        add_options(parser, title, {key: option for key, option in options.items() if key not in declared})


def run(args: argparse.Namespace) -> None:
    from embedzoo.cli.model_output import ModelOutput
    from embedzoo.training.plan import plan

    output = ModelOutput(args)
    planned = plan(args.method, args.preset, **given_options(args))
    planned.run(given_corpus(args), args.start, output.checkpoint, output.save, args.overwrite)
