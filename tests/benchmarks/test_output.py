import csv
import io
import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from markdown_it import MarkdownIt

import embedzoo as ez
from embedzoo.benchmarks.tasks import demo_questions
from embedzoo.cli import main

FIXTURE = Path(__file__).parents[1] / "fixtures" / "leaderboard-1.json"
AWKWARD = [
    "<script>alert(1)</script>",
    "a|b *c* [d](e)",
    "=1+1",
    "line\nbreak\x1b[2J",
    "我爱北京 " + "long" * 20,
]


def noise(seed, **record):
    words = sorted(
        set(ez.Tokenizer()(demo_questions.questions("series") + demo_questions.questions("sentence-pairs")))
    )
    return ez.Vectors(words, np.random.default_rng(seed).standard_normal((len(words), 8)), record=record)


@pytest.fixture(scope="module")
def board():
    rows = {
        name: noise(n, seconds=[9, 100, 20, 3, 0][n], losses=[3, 2, 1.5]) for n, name in enumerate(AWKWARD)
    }
    rows["broken"] = ez.Vectors(["a"], [[np.nan]])
    return ez.evaluate(rows, ["demo-series", "demo-series/l2", "demo-pairs", "demo-analogy"], floor=True)


def test_the_terminal_table_fits_80_columns_and_holds_every_row(board):
    for text in (board.to_text(), board.to_text(details=True)):
        assert max(len(line) + 4 * ("我" in line) for line in text.splitlines()) <= 80
        assert "\x1b" not in text and "broken failed: Its vectors hold NaN" in text
        for row in board.rows[:-1]:
            assert f"{100 * board.score('demo-pairs', row['method']):.1f}" in text


def test_the_frame_has_fractions_and_says_what_was_not_scored(board):
    frame = board.to_frame()
    assert list(frame.columns[:6]) == ["method", "task", "score", "low", "high", "coverage"]
    scored = frame[frame.status == "scored"]
    assert scored.score.between(scored.low - 1e-9, scored.high + 1e-9).all()
    assert (scored.high <= np.where(scored.measure.str.startswith("difference"), 2, 1) + 1e-9).all()
    assert frame[frame.method == "broken"].score.isna().all()


def test_names_stay_text_in_markdown(board):
    html = MarkdownIt("commonmark").enable("table").render(board.to_markdown())
    assert "&lt;script&gt;alert(1)" in html and ">a|b *c* [d](e)</td>" in html
    assert not any(tag in html for tag in ("<script", "<em>", "<a "))


def test_names_stay_text_in_csv(board):
    methods = {row["method"] for row in csv.DictReader(io.StringIO(board.to_csv()))}
    assert methods == {*AWKWARD, "'=1+1", "broken", "random", "tf-idf"} - {"=1+1"}


def test_json_is_strict_and_loads_back(board, tmp_path):
    board.save(tmp_path / "board.json")
    json.loads((tmp_path / "board.json").read_text(), parse_constant=pytest.fail)
    assert ez.Leaderboard.load(tmp_path / "board.json").to_html() == board.to_html()


def test_format_1_loads_and_a_newer_one_is_refused(tmp_path):
    saved = ez.Leaderboard.load(FIXTURE)
    assert saved.score("pairs.txt") == pytest.approx(1) and "100.0" in saved.to_text() and saved.to_html()
    (tmp_path / "new.json").write_text(FIXTURE.read_text().replace('"format": 1', '"format": 99'))
    with pytest.raises(ez.EmbedzooError, match="newer embedzoo"):
        ez.Leaderboard.load(tmp_path / "new.json")


def test_the_command_saves_each_form_and_overwrites_only_when_asked(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    noise(0).save("model")
    command = [
        "evaluate",
        "model",
        "-t",
        "demo-series",
        *(f"-oboard.{s}" for s in ("html", "md", "csv", "json")),
    ]
    assert main(command) == 0
    assert "random" in capsys.readouterr().out and len(list(tmp_path.glob("board.*"))) == 4
    Path("board.md").write_text("my notes")
    assert main(command) == 1 and Path("board.md").read_text() == "my notes"
    assert main([*command, "--overwrite"]) == 0 and "demo-series" in Path("board.md").read_text()
    assert main(["evaluate", "model", "-o", "board.xlsx"]) == 1


@pytest.mark.skipif(not shutil.which("chromium"), reason="needs Chromium")
def test_the_report_sorts_in_a_browser_and_runs_no_name(board, tmp_path):
    from playwright.sync_api import sync_playwright

    board.save(tmp_path / "report.html")
    events = []
    with sync_playwright() as playwright:
        flags = ["--host-resolver-rules=MAP * ~NOTFOUND"]
        page = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=flags).new_page()
        for event in ("request", "dialog", "pageerror"):
            page.on(event, lambda happened: events.append(happened))
        page.goto((tmp_path / "report.html").as_uri())

        def sorted_by(heading, shown):
            page.locator("#board").get_by_role("button", name=heading).first.click()
            column = page.locator("#board th").all_text_contents().index(shown) + 1
            return page.locator(f"#board td:nth-child({column})").all_text_contents()

        assert sorted_by("sec", "sec") == ["3.0", "9.0", "20.0", "100.0", *"---"]
        assert sorted_by("sec", "sec") == ["100.0", "20.0", "9.0", "3.0", *"---"]
        scores = [float(text) for text in sorted_by("demo-series", "demo-series")[:-1]]
        assert scores == sorted(scores, reverse=True)
        assert AWKWARD[0] in sorted_by("method", "method")
        charts = ("#timing circle", ".profile polyline", ".loss polyline")
        assert [page.locator(chart).count() for chart in charts] == [4, 7, 5]
        assert page.locator("#word-details, .profile").first.get_attribute("id") == "word-details"
        for width in (1300, 375):
            page.set_viewport_size({"width": width, "height": 800})
            assert page.evaluate("document.documentElement.scrollWidth") == width
            labels = [label.bounding_box() for label in page.locator("#timing .label").all()]
            points = [point.bounding_box() for point in page.locator("#timing circle").all()]
            for label, point in zip(labels, points, strict=True):
                assert (
                    label["height"] >= 10 and label["x"] - 20 < point["x"] < label["x"] + label["width"] + 20
                )
    assert len(events) == 1  # the page itself
