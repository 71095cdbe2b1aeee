"""`embedzoo count CORPUS -o DIR`"""

import argparse

from embedzoo.base.resources import Resources
from embedzoo.cli.flags import add_corpus, add_options, add_output, given_corpus, given_options
from embedzoo.cli.outputs import add_rare_words_flag
from embedzoo.counts.corpus_options import CORPUS_OPTIONS


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_corpus(parser)
    add_output(parser, "folder to save the counts in")
    add_rare_words_flag(parser)
    add_options(parser, "counting", CORPUS_OPTIONS)
    add_options(
        parser, "resources", {name: Resources.declared[name] for name in ("threads", "memory", "scratch")}
    )


def run(args: argparse.Namespace) -> None:
    from embedzoo.base.storage import check_folder_output
    from embedzoo.counts.counting import count

    output = check_folder_output(args.output, "counts", args.overwrite)
    counts = count(given_corpus(args), **given_options(args))
    counts.save(output, overwrite=args.overwrite, include_rare_words=args.include_rare_words)
    print(f"Saved counts of {len(counts.words):,} words, {counts.cells:,} cells, to {output}")
