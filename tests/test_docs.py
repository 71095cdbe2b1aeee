"""Runs each page's examples in order, offline, in a folder that holds only the demo corpus.

A `python` block runs whole. Of a `bash` block, the `embedzoo` commands run. A block that starts with a
comment naming a file, such as `# swivel.py`, is saved under that name instead. `console` blocks do not run.
"""

import re
import shlex
import socket
import subprocess
import sys
import textwrap
from importlib.util import find_spec
from pathlib import Path
from types import ModuleType

import pytest

from embedzoo.benchmarks.tasks import TASKS
from embedzoo.cli import main
from embedzoo.files.demo import documents
from embedzoo.training.embedder import METHODS

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
BLOCK = re.compile(r"^( *)```(\w*)\n(.*?)^\1```", re.MULTILINE | re.DOTALL)
FILE_NAME = re.compile(r"# ([\w-]+\.py)\n")
COMMAND = re.compile(r"(?:^|\| )(?:\S*/)?embedzoo ")


@pytest.fixture
def newcomer(tmp_path, monkeypatch):
    """An empty folder and cache, no network, and registries that forget the page's names afterwards."""

    def offline(*arguments, **options):
        raise OSError("The examples run with no network.")

    (tmp_path / "work").mkdir()
    monkeypatch.chdir(tmp_path / "work")
    Path("corpus.txt").write_text("\n".join(documents()) + "\n", encoding="utf-8")
    monkeypatch.setenv("EMBEDZOO_CACHE", str(tmp_path / "cache"))
    monkeypatch.delenv("EMBEDZOO_DATA", raising=False)
    monkeypatch.setenv("EMBEDZOO_OFFLINE", "1")
    monkeypatch.setenv("MPLBACKEND", "agg")
    monkeypatch.setattr(socket, "getaddrinfo", offline)
    monkeypatch.setattr(sys, "path", list(sys.path))
    known = {registry: set(registry) for registry in (METHODS, TASKS)}
    yield
    for registry, names in known.items():
        for name in set(registry) - names:
            registry.remove(name)


def run_page(page, monkeypatch):
    text, module = page.read_text(encoding="utf-8"), ModuleType("example")
    monkeypatch.setitem(sys.modules, module.__name__, module)
    skipped = []
    for block in BLOCK.finditer(text):
        language, code = block[2], textwrap.dedent(block[3])
        if language == "python" and (saved := FILE_NAME.match(code)):
            Path(saved[1]).write_text(code, encoding="utf-8")
        elif language == "python" and "to_gensim" in code and not find_spec("gensim"):
            skipped.append("an example needs gensim: run scripts/setup test,peers")
        elif language == "python":
            padding = "\n" * text.count("\n", 0, block.start(3))  # so that a traceback shows the page's line
            exec(compile(padding + code, str(page), "exec"), vars(module))
        elif language == "bash":
            for line in filter(COMMAND.search, code.replace("\\\n", " ").splitlines()):
                assert run_command(line) == 0, line
    if skipped:
        pytest.skip(f"the others ran, but {skipped[0]}")


def run_command(line):
    words = shlex.split(line, comments=True)
    if {"|", "<", ">", ">>", "&&"} & set(words):
        program = f'embedzoo() {{ {shlex.quote(sys.executable)} -m embedzoo "$@"; }}; '
        return subprocess.run(["bash", "-o", "pipefail", "-c", program + line]).returncode
    try:
        return main(words[1:])
    except SystemExit as stop:  # --help and usage errors
        return stop.code


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_example_runs(page, newcomer, monkeypatch):
    run_page(page, monkeypatch)


@pytest.mark.parametrize("block", ["python\nassert 1 == 2", "bash\nembedzoo neighbors missing king"])
def test_a_broken_example_fails(block, newcomer, monkeypatch):
    Path("page.md").write_text(f"Text.\n\n```{block}\n```\n")
    with pytest.raises(AssertionError):
        run_page(Path("page.md"), monkeypatch)
