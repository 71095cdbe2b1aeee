"""`embedzoo embed points|graph FILE -o OUTPUT`"""

import argparse
import sys
import time
from dataclasses import replace
from functools import partial

from embedzoo.base.errors import EmbedzooError
from embedzoo.base.resources import Resources
from embedzoo.cli.flags import add_options, add_output, given_options
from embedzoo.graphs.graph_options import DIM, METHOD, Edges, Points, Walks
from embedzoo.training.embedder import METHODS, Embedder

_SOURCES = {"points": Points, "graph": Edges}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.epilog = "Each method has more options: embedzoo embed --method METHOD --help"
    parser.add_argument("kind", choices=_SOURCES, help="what FILE holds")
    parser.add_argument(
        "file", metavar="FILE", help="a table or .npy of points; an edge or adjacency list, .npz or .mtx"
    )
    parser.add_argument("--method", default=METHOD, help=f"a name from `embedzoo list` (default {METHOD})")
    parser.add_argument("--preset", metavar="NAME", help="fast, paper, or another of the method's")
    add_output(
        parser, "a .csv, .tsv or .npy file of coordinates, or else a folder for the model", required=False
    )
    parser.add_argument("--plot", metavar="FILE", help="a picture: .png, .svg or .pdf")
    parser.add_argument("--color", metavar="COLUMN", help="a column of the points, by which to colour them")
    # Importing a method imports torch, so plain --help shows only the options that all methods have.
    early = argparse.ArgumentParser(prog=parser.prog, add_help=False, allow_abbrev=False)
    early.add_argument("--method")
    early.add_argument("-h", "--help", action="store_true")
    found = early.parse_known_args(parser.get_default("argv"))[0]
    method = Embedder if found.help and not found.method else METHODS[found.method or METHOD]
    defaults, shown = method.graph_defaults | {"dim": DIM}, set[str]()
    for title, source in (("method", method), *_SOURCES.items(), ("walks", Walks), ("resources", Resources)):
        new = {name: option for name, option in source.declared.items() if name not in shown}
        add_options(
            parser, title, {n: replace(o, default=defaults.get(n, o.default)) for n, o in new.items()}
        )
        shown |= new.keys()


def run(args: argparse.Namespace) -> None:
    from embedzoo.cli import coordinate_files as output
    from embedzoo.cli.outputs import write_each
    from embedzoo.graphs.counting import count_graph, count_points
    from embedzoo.graphs.points import as_cloud
    from embedzoo.training.coordinates import WalkPlan
    from embedzoo.vectors.vectors import Vectors

    started, options = time.perf_counter(), given_options(args)
    if not args.output and not args.plot:
        raise EmbedzooError("Say where the result goes: -o for coordinates, --plot for a picture, or both.")
    if args.color and args.kind == "graph":
        raise EmbedzooError("--color names a column of points, and a graph has none.")
    planned = WalkPlan.of(_SOURCES[args.kind], args.method, args.preset, options)
    table = args.output and output.check_coordinates(args.output, args.overwrite, args.file)
    picture = args.plot and output.check_picture(args.plot, args.overwrite)
    cloud = None
    if args.kind == "points":
        cloud = as_cloud(args.file, Points(**Points.own(options)), planned.training.resources, args.color)
        if cloud.others:
            print(
                f"Using {cloud.points.shape[1]:,} coordinates; not {list(cloud.others)[:10]}", file=sys.stderr
            )
    vectors = planned.run(count_points, cloud) if cloud else planned.run(count_graph, args.file)
    if cloud and cloud.names:
        vectors = Vectors(cloud.names, vectors.matrix, vectors.frequencies, vectors.record)
    labels = cloud.others if cloud else {"node": vectors.words}
    writes = [partial(output.write_coordinates, vectors, table, labels, args.overwrite)] if table else []
    write_each([*writes, partial(output.write_picture, vectors, picture, cloud)] if picture else writes)
    places = " and ".join(str(path) for path in (table, picture) if path)
    seconds = time.perf_counter() - started
    print(f"Saved {len(vectors):,} x {vectors.dim} coordinates to {places} in {seconds:.1f} s")
