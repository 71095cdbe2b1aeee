"""`embedzoo update MODEL CORPUS -o DIR`"""

import argparse
from contextlib import nullcontext

from embedzoo.cli.flags import add_corpus, add_options, add_output, given_corpus, given_options
from embedzoo.cli.outputs import add_rare_words_flag
from embedzoo.text.corpus import Reader
from embedzoo.training.update_options import RESOURCES, Updating


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("model", metavar="MODEL", help="a saved model")
    add_corpus(parser)
    add_output(parser, "folder to save the new model in; with --overwrite it may be MODEL")
    add_rare_words_flag(parser)
    for title, declared in (
        ("update", Updating.declared),
        ("reading", Reader.declared),
        ("resources", RESOURCES),
    ):
        add_options(parser, title, declared)


def run(args: argparse.Namespace) -> None:
    from embedzoo.cli.model_output import ModelOutput
    from embedzoo.trainers.machine import choose_device
    from embedzoo.trainers.ranks import Ranks
    from embedzoo.training.checkpoint import Checkpoint
    from embedzoo.training.update import update

    output, options = ModelOutput(args), given_options(args)
    is_first = Ranks.join(choose_device(options.get("device", "auto"))).rank == 0
    # The lock that `train` takes. Two updates of one folder at once would lose the first one's text.
    with Checkpoint(output.checkpoint).held() if output.checkpoint and is_first else nullcontext():
        newer = update(args.model, given_corpus(args), **options)
        if is_first:
            output.save(newer)
