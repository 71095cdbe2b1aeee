"""`embedzoo export`: vectors or counts in another tool's format."""

import argparse
from pathlib import Path

from embedzoo.base.atomic import check_output
from embedzoo.base.errors import EmbedzooError
from embedzoo.cli.flags import add_file_options, word_list
from embedzoo.cli.neighbors import typed_key
from embedzoo.cli.outputs import add_rare_words_flag, announce, protect_inputs, refuse_file_name
from embedzoo.exchange import FORMATS

# Files that can be the source and that an export to their directory writes.
_DIRECTORY_MEMBERS = ("embedzoo.json", "cooccurrence.bin", "vectors.tsv")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("source", metavar="VECTORS", help="a saved model, a vector file, or counts")
    parser.add_argument("target", metavar="FILE", help="the file or folder to write")
    parser.add_argument(
        "-f",
        "--format",
        choices=(*FORMATS, "stanford"),
        metavar="NAME",
        help=f"{', '.join(FORMATS)}; for counts, stanford or embedzoo; implied by .txt, .vec and .bin",
    )
    parser.add_argument("--overwrite", action="store_true", help="replace the output if it exists")
    add_rare_words_flag(parser)
    add_file_options(parser)
    group = parser.add_argument_group("a smaller model")
    group.add_argument(
        "--subset",
        type=_size_or_words,
        metavar="N|FILE",
        help="the N most frequent words, or a file of words",
    )
    group.add_argument("--dtype", metavar="NAME", help="float32, float16 or int8; implies --format embedzoo")
    group.add_argument(
        "--keep", metavar="WHAT", help="all, predict (no update) or vectors (nor predict); implies it too"
    )


def run(args: argparse.Namespace) -> None:
    from embedzoo.exchange.loading import load, load_vectors
    from embedzoo.exchange.writing import implied_format

    saving = {
        name: value for name in ("dtype", "keep", "include_rare_words") if (value := getattr(args, name))
    }
    format = args.format or implied_format(args.target)
    is_folder = format == "embedzoo" or (format is None and (bool(saving) or args.subset is not None))
    if saving and not is_folder:
        raise EmbedzooError(
            "--dtype, --keep and --include-rare-words apply only to a saved folder (--format embedzoo)."
        )
    if is_folder and not args.format:
        refuse_file_name(args.target)
    protect_inputs(args.target, args, [args.source, args.vocab, getattr(args.subset, "path", None)])
    _check_source_directory(Path(args.source).expanduser(), Path(args.target).expanduser())
    check_output(args.target, args.overwrite)
    source = (load_vectors if args.dtype or args.keep or args.subset is not None else load)(
        args.source, encoding=args.encoding, vocab=args.vocab
    )
    if isinstance(args.subset, int):
        source = source.subset(args.subset)
    elif args.subset is not None:
        source = source.subset(typed_key(source, word) for word in args.subset)
    if is_folder:
        source.save(args.target, overwrite=args.overwrite, **saving)
    else:
        source.export(args.target, args.format, overwrite=args.overwrite)
    announce(args.target, f"Wrote {len(source.words):,} words to {args.target}")


def _check_source_directory(source: Path, target: Path) -> None:
    """Raise if `target` is the directory that holds the source model or counts."""
    directory = source.parent if source.name in _DIRECTORY_MEMBERS else source
    if directory.is_dir() and target.is_dir() and directory.samefile(target):
        raise EmbedzooError(f"{target} is also an input. Choose another name for the output.")


def _size_or_words(text: str) -> int | list[str]:
    try:
        return int(text) if text.isdecimal() else word_list(text)
    except (OSError, argparse.ArgumentTypeError) as error:
        raise argparse.ArgumentTypeError(f"give a whole number or a file of words. {error}") from error
