"""Methods and tasks from outside: a user's file, or an installed package. Importing either registers them."""

import sys
import traceback
import warnings
from functools import cache
from importlib import import_module
from importlib.machinery import SourceFileLoader
from importlib.util import module_from_spec, spec_from_loader
from pathlib import Path

from embedzoo.base.errors import EmbedzooError

ENTRY_POINT_GROUP = "embedzoo.plugins"

importing: list[str] = []  # the installed plug-in that is being imported, if any
loaded: list[str] = []


def load_file(name: str) -> None:
    """Run a Python file as a module of its own. It may import the files beside it."""
    path = Path(name).expanduser().resolve()
    if not path.is_file():
        raise EmbedzooError(f"The plug-in {name} is not a file.")
    # Under a prefixed name, so that a user's random.py or glove.py replaces no other module.
    loader = SourceFileLoader(f"embedzoo_plugin_{path.stem}", str(path))
    spec = spec_from_loader(loader.name, loader)  # type: ignore[arg-type]
    assert spec is not None
    sys.modules[loader.name] = module = module_from_spec(spec)
    if str(path.parent) not in sys.path:
        sys.path.append(str(path.parent))
    loaded.append(name)
    try:
        # Compiled afresh: cached bytecode misses an edit made within the same second.
        exec(loader.source_to_code(path.read_bytes(), str(path)), vars(module))
    except Exception as error:
        lines = [
            frame.lineno for frame in traceback.extract_tb(error.__traceback__) if frame.filename == str(path)
        ]
        place = f" at line {lines[-1]}" if lines else ""
        raise EmbedzooError(f"The plug-in {name} failed{place}: {type(error).__name__}: {error}") from error


def load_installed() -> None:
    """Import each installed plug-in, once. A broken one is reported, and does not stop the others."""
    if not importing:
        _import_entry_points()


@cache
def _import_entry_points() -> None:
    from importlib.metadata import entry_points  # slow to import, and most commands never need it

    for entry in sorted(entry_points(group=ENTRY_POINT_GROUP), key=lambda entry: entry.name):
        importing.append(entry.name)
        loaded.append(entry.name)
        try:
            import_module(entry.module)
        except Exception as error:
            warnings.warn(f"The plug-in {entry.name} ({entry.value}) was skipped: {error!r}", stacklevel=1)
        finally:
            importing.pop()
