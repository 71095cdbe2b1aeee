from importlib import import_module
from pathlib import Path
from types import SimpleNamespace

import pytest

import embedzoo as ez
from embedzoo.cli import COMMANDS


@pytest.fixture(autouse=True)
def scripts_on_the_path(monkeypatch):
    monkeypatch.syspath_prepend(Path(__file__).parents[1] / "scripts")


def test_every_command_and_public_name_is_timed(monkeypatch):
    untimed_names = import_module("timing").untimed_names
    assert untimed_names() == []
    monkeypatch.setitem(COMMANDS, "new", "")
    monkeypatch.setattr(ez, "__all__", [*ez.__all__, "novel"])
    monkeypatch.setattr(ez.Vectors, "fresh", len, raising=False)
    assert untimed_names() == ["Vectors.fresh", "embedzoo new", "novel"]


def test_a_result_that_differs_from_the_peers_stops_the_timing():
    cases = import_module("timing.cases")
    case = cases.Case(["load"], "", "gensim", lambda inputs: cases.Race(lambda: 1, lambda: 2, int.__eq__))
    with pytest.raises(SystemExit, match="differs from gensim's"):
        case.measure(SimpleNamespace(size=SimpleNamespace(name="small")))


def test_a_script_replaces_only_its_own_part_of_a_page(tmp_path):
    pages, page = import_module("pages"), tmp_path / "page.md"
    first, second = (f"<!-- scripts/{name} writes from here -->\n\nold\n\n{pages.END}\n" for name in "ab")
    page.write_text(first + second + "end\n")
    pages.write_page(page, "b", "new\n")
    assert page.read_text() == first + second.replace("old", "new") + "end\n"
    with pytest.raises(SystemExit, match="must hold"):
        pages.write_page(page, "c", "new\n")
