import os
import re
import site
import subprocess
import sys
import venv
from pathlib import Path

import pytest

import embedzoo as ez
from embedzoo.base import plugins
from embedzoo.benchmarks.tasks import TASKS
from embedzoo.cli import main
from embedzoo.training.embedder import METHODS

OBJECTIVE = '''
import embedzoo as ez

@ez.register("poisson")
class Poisson(ez.Objective):
    """Counts as Poisson draws."""

    scale: float = ez.option(1.0, "multiplies the counts")

    def loss(self, cells):
        rate = cells.row_total * cells.column_total / cells.total
        return rate * cells.score.exp() - self.scale * cells.count * cells.score
'''
TASK = '''
import embedzoo as ez

@ez.register_task("royal")
class Royal(ez.Task):
    """Whether a king is nearer to a queen than to other things."""

    def evaluate(self, vectors):
        return [vectors.similarity("king", "queen") > vectors.similarity("king", w) for w in ("oslo", "hen")]
'''
MANUAL = (Path(__file__).parents[3] / "docs" / "objectives.md").read_text(encoding="utf-8")
ENTRY_POINT_GROUP = re.search(r'\[project\.entry-points\."(.+)"]', MANUAL)[1]
PROJECT = f"""
[project]
name = "zoo-poisson"
version = "1.0"

[project.entry-points."{ENTRY_POINT_GROUP}"]
poisson = "zoo_poisson"
"""


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("EMBEDZOO_CACHE", str(tmp_path / "cache"))
    monkeypatch.setenv("EMBEDZOO_OFFLINE", "1")
    monkeypatch.setattr(sys, "path", list(sys.path))
    for registry in METHODS, TASKS:
        monkeypatch.setattr(registry, "_added", {})


def install(name, source):
    """Lay a module out as pip would, in a folder on the import path."""
    Path(f"{name}.py").write_text(source)
    Path(f"{name}-1.dist-info").mkdir()
    Path(f"{name}-1.dist-info/METADATA").write_text(f"Name: {name}\nVersion: 1\n")
    Path(f"{name}-1.dist-info/entry_points.txt").write_text(f"[{ENTRY_POINT_GROUP}]\n{name} = {name}\n")
    sys.path.insert(0, os.getcwd())
    plugins._import_entry_points.cache_clear()


@pytest.mark.parametrize("argv", [["--plugin", "random.py", "list"], ["list", "--plugin=random.py"]])
def test_a_file_adds_methods_and_tasks_from_either_side_of_the_command(argv, capsys):
    Path("random.py").write_text("\ufeff" + OBJECTIVE + TASK, encoding="utf-8", newline="\r\n")
    assert main(argv) == 0
    listing = capsys.readouterr().out
    assert "Counts as Poisson draws" in listing and "royal" in listing
    assert hasattr(sys.modules["random"], "shuffle")


def test_a_files_options_become_flags_and_its_model_loads_without_it():
    Path("mine.py").write_text(OBJECTIVE)
    command = "train poisson demo -o model --scale 2 --dim 4 --plugin mine.py"
    assert main(command.split()) == 0
    METHODS.remove("poisson")
    assert ez.load("model").record["options"]["scale"] == 2


@pytest.mark.parametrize(
    ("source", "cause"),
    [(None, "not a file"), ("\n1 / 0", "at line 2: ZeroDivisionError"), ("def (", "SyntaxError")],
)
def test_a_broken_file_is_named_without_a_traceback(source, cause, capsys):
    if source:
        Path("mine.py").write_text(source)
    assert main(["list", "--plugin", "mine.py"]) == 1
    assert cause in capsys.readouterr().err


def test_installed_plugins_load_only_on_a_miss_and_a_broken_one_stops_no_other():
    install("a_broken_plugin", "import nothing_of_that_name")
    install("a_working_plugin", OBJECTIVE)
    assert METHODS["sgns"] and "a_working_plugin" not in sys.modules
    with pytest.warns(UserWarning, match="a_broken_plugin.*nothing_of_that_name"):
        assert METHODS["poisson"].__module__ == "a_working_plugin"


def test_an_installed_plugin_never_replaces_the_users_own_method():
    install("a_late_plugin", OBJECTIVE)
    mine = ez.register("poisson")(type("Mine", (ez.Objective,), {}))
    with pytest.warns(UserWarning, match="hidden"):
        assert "poisson" in list(METHODS)
    assert METHODS["poisson"] is mine


def test_a_separate_package_installed_by_pip_reaches_list_and_compare():
    Path("package").mkdir()
    Path("package/pyproject.toml").write_text(PROJECT)
    Path("package/zoo_poisson.py").write_text(OBJECTIVE)
    venv.create("env", symlinks=True)
    # The new environment borrows embedzoo and its dependencies, so that nothing is downloaded.
    borrowed = "".join(f"import site; site.addsitedir({path!r})\n" for path in site.getsitepackages())
    (next(Path("env").glob("lib/*/site-packages")) / "borrowed.pth").write_text(borrowed)

    def run(command):
        return subprocess.check_output(["env/bin/python", "-m", *command.split()], text=True)

    run("pip install --no-index --no-deps --no-build-isolation ./package")
    assert "Counts as Poisson draws" in run("embedzoo list")
    assert "poisson" in run("embedzoo compare --methods poisson --dim 4")
