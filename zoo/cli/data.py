"""`embedzoo data`: the public data sets and the cache."""

import argparse

from embedzoo.base.errors import EmbedzooError

_BY_NAME_ONLY = ("usf", "mnist", "text8")  # large, and no task needs them


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "action", nargs="?", default="list", choices=("list", "download", "import", "forget-rows"),
        help="list the data sets (the default); download them; import a folder of them into the cache; "
        "or delete the trained rows that compare keeps",
    )  # fmt: skip
    parser.add_argument(
        "names",
        nargs="*",
        metavar="NAME",
        help="data sets (by default all that tasks need), or the folder to import",
    )
    parser.add_argument(
        "--data", metavar="DIR", help="folder of the public data sets, in place of a download"
    )


def run(args: argparse.Namespace) -> None:
    {"list": _list, "download": _download, "import": _import, "forget-rows": _forget}[args.action](args)


def _list(args: argparse.Namespace) -> None:
    from embedzoo.base.resources import cache_folder
    from embedzoo.benchmarks import row_cache
    from embedzoo.files.datasets import DATASETS, DataStore, files_of

    store = DataStore(args.data)
    for name in args.names or DATASETS:
        state = "here" if all([store.find(path) for path in files_of(name)]) else "missing"
        print(
            f"{name:<11} {state:<8} {DATASETS[name]['credit']}\n{'':<21}licence: {DATASETS[name]['licence']}"
        )
    sizes = row_cache.kept_sizes()
    print(f"\nCache: {cache_folder()}, with {len(sizes)} kept rows ({sum(sizes.values()) / 1e6:,.0f} MB).")


def _download(args: argparse.Namespace) -> None:
    from embedzoo.files.datasets import DATASETS, DataStore, files_of

    store = DataStore(args.data)
    names = args.names or [name for name in DATASETS if name not in _BY_NAME_ONLY]
    for name, paths in {name: files_of(name) for name in names}.items():
        folders = [store.fetch(path).parent for path in paths]
        print(f"{name:<11} {min(folders)}")


def _import(args: argparse.Namespace) -> None:
    from embedzoo.files.datasets import FILES, DataStore

    if len(args.names) != 1:
        raise EmbedzooError("Name one folder: embedzoo data import FOLDER")
    store = DataStore(args.names[0])
    copied = store.import_folder()
    if not copied:
        raise EmbedzooError(f"{store.folder} holds none of the public files, such as {next(iter(FILES))}.")
    print(f"Checked {len(copied)} files and copied them to {store.cache}.")


def _forget(args: argparse.Namespace) -> None:
    from embedzoo.benchmarks import row_cache

    if args.names:
        raise EmbedzooError("forget-rows deletes every kept row, and takes no names.")
    print(f"Deleting {len(row_cache.kept_sizes())} kept rows.")
    row_cache.trim(0)
