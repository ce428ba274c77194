"""`score`, `compare` and `report`."""

import csv
import os
import shutil
import subprocess
import sys
from html.parser import HTMLParser

import pytest
from helpers import RIGHT, WRONG_ON_HIDDEN, fenced, sum_row, write_lines
from stored import stored

from upsolve.store import Store

MARKUP = "</script></pre><script>document.title='changed'</script><img src=x>"


@pytest.fixture
def store(db):
    with Store(db, create=True) as store:
        yield store


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.links, self.text = [], [], ""
        self.feed(html)

    def handle_starttag(self, tag, attrs):
        self.tags.append(tag)
        self.links += [value for name, value in attrs if name in ("src", "href")]

    def handle_data(self, data):
        self.text += data


def test_a_threshold_needs_every_test(play, upsolve, server, sums):
    tests = [["999 2\n", "1001\n"], ["1 1\n", "2\n"], ["2 2\n", "4\n"]]
    write_lines(sums, [sum_row("a", test_cases=tests)])
    server.reply_with(fenced(WRONG_ON_HIDDEN))
    play("--attempts", 1)
    refused = upsolve("score", "--threshold", 0.5, "--json")
    assert (refused.status, refused.out) == (2, "")
    assert "upsolve rejudge 1 --all-tests" in refused.err
    upsolve("rejudge", 1, "--all-tests")
    scores = upsolve("score", "--threshold", 0.75, "--threshold", 0.9, "--json").json["scores"]
    assert (scores["threshold@0.75"], scores["threshold@0.9"]) == (1, 0)
    assert [upsolve("score", "--threshold", threshold).status for threshold in (0, 50, "nan")] == [
        2,
        2,
        2,
    ]


def test_several_runs_are_ranked_as_on_the_scoreboard(upsolve, store):
    for name, marks in (("none", "WA WA"), ("late", "WA AC"), ("early", "AC"), ("broken", "ENV")):
        stored(store, {"a": [marks]}, name, attempts=2)
    runs = upsolve("score", 1, 2, 3, 4, "--json").json["runs"]
    assert [run["rank"] for run in runs] == [3, 2, 1, None]
    out = upsolve("score", 1, 2, 3, 4).out
    assert out.index("early") < out.index("late") < out.index("none") < out.index("broken")
    assert "%" not in upsolve("score", 4).out.split("Verdicts")[0]


def test_cells_stay_text_in_csv_and_markdown(upsolve, store):
    name = "=1+1 | <b>*x*\nnext"
    about = {"@a": {"categories": ("-cat",)}}
    stored(store, {"@a": ["AC"]}, name, about=about)
    stored(store, {"@a": ["WA"]}, "plain_name", about=about)
    rows = list(csv.DictReader(upsolve("score", 1, "--full", "--format", "csv").out.splitlines()))
    assert (rows[0]["name"][:5], rows[0]["score"], rows[0]["value"]) == ("'=1+1", "pass@1", "1.0")
    assert rows[-1]["group"] == "'-cat"
    [row] = csv.DictReader(upsolve("compare", 1, 2, "--format", "csv").out.splitlines())
    assert (row["difference"], row["lost"]) == ("-1.0", "'@a")
    for command in ("score", "compare"):
        out = upsolve(command, 1, 2, "--format", "markdown").out
        assert r"=1+1 \| &lt;b&gt;\*x\*\\nnext" in out and "plain_name" in out
        assert upsolve(command, 1, 2, "--format", "csv", "--json").status == 2


def test_compare_sets_each_later_run_against_the_first(upsolve, store):
    for marks in ("WA", "AC", "WA"):
        stored(store, {"a": [marks], "b": ["AC"]})
    pairs = upsolve("compare", 1, 2, 3, "--json").json["comparisons"]
    assert [pair["differences"]["pass@1"]["difference"] for pair in pairs] == [0.5, 0]
    assert [flip["problem"] for flip in pairs[0]["flips"]] == ["a"]
    assert pairs[0]["warnings"] == []
    assert "0 gained and 0 lost" in upsolve("compare", 1, 1).out
    assert upsolve("compare", 1).status == 2


def test_a_summary_does_not_load_scipy(store):
    stored(store, {"a": ["AC"]})
    probe = (
        "import atexit, sys; from upsolve.cli.main import main;"
        " atexit.register(lambda: print('scipy' in sys.modules)); main()"
    )
    out = subprocess.check_output([sys.executable, "-c", probe, "score"], text=True)
    assert "pass@1" in out and out.endswith("False\n")


@pytest.fixture
def page(play, upsolve, server, sums, tmp_path):
    write_lines(sums, [sum_row(MARKUP, tags=[MARKUP])])
    server.reply_with(MARKUP, fenced(f"{RIGHT}  # {MARKUP}"))
    play("--name", MARKUP, "--attempts", 2)
    assert upsolve("report", 1, "--out", tmp_path / "report.html").status == 0
    return tmp_path / "report.html"


def assert_is_inert(page):
    assert page.tags.count("script") == 1 and "img" not in page.tags and "svg" in page.tags
    assert all(link.startswith("#") for link in page.links)
    assert f"{RIGHT}  # {MARKUP}" in page.text


def test_markup_in_a_reply_stays_text_in_the_report(page):
    assert_is_inert(Page(page.read_text()))


@pytest.mark.skipif(not shutil.which("chromium"), reason="needs chromium on PATH")
def test_and_in_a_browser(page, tmp_path):
    flags = "headless disable-gpu disable-quic no-first-run disable-background-networking"
    flags += " disable-component-update disable-sync dump-dom" + " no-sandbox" * (not os.geteuid())
    command = [
        "chromium",
        *(f"--{flag}" for flag in flags.split()),
        f"--user-data-dir={tmp_path}/user",
    ]
    shown = subprocess.check_output([*command, page.as_uri()], text=True, timeout=300)
    assert_is_inert(Page(shown))
    assert "<title>upsolve report</title>" in shown
    assert '<p class="filter">' in shown  # the page's own script ran


def test_a_large_report_keeps_each_problems_first_samples(upsolve, store, db, tmp_path):
    stored(store, {problem: ["WA"] * 4 for problem in "ab"})
    stored(store, {"a": ["ENV"], "b": [""]}, "idle")
    upsolve("report", 1, 2, "--out", out := tmp_path / "r.html", "--max-shown", 4)
    text = Page(out.read_text()).text
    assert "code of b/1/1" in text and "code of b/2/1" not in text and "only 50.0%" in text
    assert "would overwrite" in upsolve("report", "--out", db).err
