"""Every format is written, read back and refused when damaged."""

import csv
import gzip
import io
import json
from pathlib import Path

import pytest
from helpers import BROKEN, RIGHT, WRONG, WRONG_ON_HIDDEN, fenced, read_lines, sum_row, write_lines
from server import error
from tools import ADD, LINEAR, SUBTRACT, bigo_row, crux_row, human_row, load, wild_row

from upsolve.engine.formats import FORMATS, formats_for
from upsolve.store import Store

AWKWARD = "=cmd()\r\n'-1', \"é😀\"\x00\u2028"
PLAYS = {
    "contest": (sum_row, [AWKWARD, *map(fenced, (BROKEN, WRONG, WRONG_ON_HIDDEN, RIGHT))]),
    "wildcode": (wild_row, [AWKWARD, fenced(SUBTRACT), fenced(ADD)]),
    "humaneval": (human_row, [AWKWARD, fenced(SUBTRACT), fenced(ADD)]),
    "cruxeval-output": (crux_row, ["assert f(1) == '-1'", "", "assert f(1) == -1"]),
    "bigo-predict": (lambda n: bigo_row(f"{n}_1", "O(n)"), [AWKWARD, "O(1)", "O(n)"]),
    "bigo-generate": (lambda n: bigo_row(f"{n}_1", "O(1)"), [AWKWARD, fenced("1"), fenced(LINEAR)]),
}


@pytest.fixture(autouse=True)
def elsewhere(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def played(upsolve, server):
    """Two problems with two samples each, the first of which is a fault."""

    def call(benchmark, *more):
        row, replies = PLAYS[benchmark]
        server.reply_with(error(500, "down"), *replies)
        return upsolve(
            *("run", benchmark, "--data", write_lines(Path("data.jsonl"), map(row, (1, 2)))),
            *("--model", "m", "--base-url", server.url, "--language", "python", "--json"),
            *("--samples", "2", "--retries", "0", "--concurrency", "1", *more),
        )

    return call


@pytest.mark.parametrize("more", [(), ("--no-judge",)])
@pytest.mark.parametrize("benchmark", PLAYS)
def test_export_import_and_export_give_the_same_bytes(upsolve, played, db, benchmark, more):
    first = played(benchmark, *more, *("--attempts", "2") * (benchmark == "contest")).json
    with Store(db) as store:
        formats = [format.name for format in formats_for(store.runs.get(1))]
    for format in formats:
        exported = upsolve("export", "1", "--format", format, "--out", "one", "--json").json
        ran = upsolve("import", "one", "--db", f"{format}.db", "--json")
        if exported["left_out"] == first["samples"]:
            assert ran.status == 2
            continue
        assert (ran.status, ran.json["benchmark"]) == (0, benchmark), ran.err
        if not FORMATS[format].benchmarks:
            for key in ("verdicts", "scores", "tokens", "missing", "name", "model"):
                assert ran.json[key] == first[key]
        upsolve("export", "--format", format, "--out", "two", "--db", f"{format}.db")
        assert Path("two").read_bytes() == Path("one").read_bytes(), format


def test_no_csv_cell_is_a_formula_and_the_text_survives(upsolve, played):
    played("cruxeval-output", "--name", "@model")
    upsolve("export", "--out", "a.csv")
    upsolve("export", "--out", "a.jsonl")
    rows = list(csv.reader(io.StringIO(Path("a.csv").read_bytes().decode(), newline="")))
    assert not any(cell.lstrip().startswith(tuple("=+-@")) for row in rows for cell in row)
    upsolve("import", "a.csv")
    upsolve("export", "2", "--out", "b.jsonl")
    assert read_lines("b.jsonl") == read_lines("a.jsonl")


def test_an_imported_run_is_like_any_other(upsolve, played):
    played("contest")
    upsolve("export", "--format", "icpc-eval", "--out", "a.json")
    Path("b.gz").write_bytes(gzip.compress(Path("a.json").read_text().encode("utf-16")))
    assert [upsolve("import", file, "--json").json["run"] for file in ("a.json", "b.gz")] == [2, 2]
    for command in (
        ("list",),
        ("show", "2"),
        ("show", "2", "1"),
        ("score", "2"),
        ("compare", "1", "2"),
    ):
        assert upsolve(*command).status == 0
    assert upsolve("report", "2", "--out", "r.html").status == 0
    ran = upsolve("rejudge", "2")
    assert ran.status == 2 and "Give --data" in ran.err


def test_a_rejudge_replaces_the_files_marks(upsolve):
    entries = {"WildCodeBench/1": [{"solution": SUBTRACT, "status": "PASS", "details": []}]}
    entries["WildCodeBench/7"] = [{"solution": ADD, "status": "timeout"}]
    Path("r.json").write_text(json.dumps({"date": "2024-01-02 03:04", "eval": entries}))
    data = write_lines(Path("data.jsonl"), [wild_row(1)])
    ran = upsolve("import", "r.json", "--data", data, "--json")
    assert ran.json["verdicts"] == {"AC": 1, "TLE": 1} and "WildCodeBench/7" in ran.err
    assert upsolve("rejudge", "--json").json["verdicts"] == {"WA": 1, "TLE": 1}
    upsolve("export", "--format", "bigcodebench", "--out", "r.json")
    assert [entries[0]["status"] for entries in load("r.json")["eval"].values()] == [
        "fail",
        "timeout",
    ]


def test_marks_that_do_not_line_up_are_not_guessed(upsolve):
    scored = {
        "raw_generations": {"sample_1": ["1", "f(1)", "-1"], "sample_2": ["1", "2"]},
        "raw_scored_generations": {"sample_1": [False, True], "sample_2": [False]},
    }
    Path("s.json").write_text(json.dumps(scored))
    assert upsolve("import", "s.json", "--json").json["missing"] == 3
    data = write_lines(Path("data.jsonl"), map(crux_row, (1, 2)))
    assert upsolve("resume", "--data", data, "--json").json["verdicts"] == {"AC": 1, "WA": 4}


def test_a_table_can_be_judged_as_answers(upsolve, play, server, sums):
    server.reply_with(fenced(RIGHT))
    play()
    upsolve("export", "--out", "a.parquet")
    ran = upsolve("judge", "contest", "--data", sums, "--answers", "a.parquet", "--json")
    assert ran.json["verdicts"] == {"AC": 3}


@pytest.mark.parametrize(
    ("content", "said"),
    [
        ('{"what": 1}', "known format"),
        ('{"problem": "a", "code": ""}', "upsolve judge"),
        ('{"problems": [{"title": "a", "solution": ""}]}', "entry 1: missing key `passed`"),
        ('{"problems": [{"title": "a", "solu', "cut off"),
        ('{"eval": {"a": [{"solution": "", "status": "fine"}]}}', "a, sample 0"),
        ('{"benchmark": "contest", "problem": "a", "sample": 0, "verdict": "OK"}', "line 1"),
        ('{"benchmark": "contest", "problem": "a", "sample": 0, "attempt": 2}', "attempt 1"),
        ('{"benchmark": "bigo-predict", "problem": "a", "sample": 0}', "class"),
        ('benchmark,problem,sample\ncontest,"a', "cut off"),
        ("benchmark,problem,sample\ncontest,a,1e30", "line 2"),
        ("benchmark,problem,sample,output_tokens\ncontest,a,0,-1", "line 2: `output_tokens`"),
        ("benchmark,problem,sample,price\ncontest,a,0,[1", "line 2: `price`"),
        pytest.param(f"benchmark,problem,sample,stop\ncontest,a,0,{'[' * 10**5}", "200", id="deep"),
        ("", "empty"),
    ],
)
def test_a_bad_file_is_named_and_makes_no_run(upsolve, db, content, said):
    Path("bad").write_text(content)
    ran = upsolve("import", "bad")
    assert ran.status == 2 and "bad" in ran.err and said in ran.err
    assert not db.exists()


def test_export_refuses_what_does_not_fit(upsolve, play, db, sums):
    play("--attempts", "1")
    for format, out, said in (
        ("cruxeval", "a", "icpc-eval, ccb"),
        ("xml", "a", "no format"),
        ("jsonl", db, "overwrite"),
        ("jsonl", sums, "overwrite"),
    ):
        ran = upsolve("export", "1", "--format", format, "--out", out)
        assert ran.status == 2 and said in ran.err
    assert not Path("a").exists()


def test_help_and_manual_name_every_format(upsolve):
    manual = (Path(__file__).parents[3] / "docs/export-and-import.md").read_text()
    said = "".join(upsolve("export", "--help").out.split())
    assert all(name in said and f"`{name}`" in manual for name in FORMATS)


def test_a_csv_is_read_as_spreadsheets_save_it(upsolve, played):
    played("contest", "--attempts", "1")
    upsolve("export", "--format", "csv", "--out", "a.csv.gz")
    text = gzip.decompress(Path("a.csv.gz").read_bytes()).decode()
    with open("b.csv", "w", encoding="utf-16", newline="") as file:
        csv.writer(file, delimiter=";").writerows([[], *csv.reader(io.StringIO(text, newline=""))])
    assert [upsolve("import", file, "--json").json["run"] for file in ("a.csv.gz", "b.csv")] == [
        2,
        2,
    ]


@pytest.mark.parametrize("first_line", ["sep=;", '"sep=;"', "\ufeffSEP=;", "sep=|", "sep=\t"])
def test_a_csv_with_a_separator_line_is_the_same_run(upsolve, played, first_line):
    played("cruxeval-output")
    upsolve("export", "--out", "a.csv")
    rows = csv.reader(io.StringIO(Path("a.csv").read_bytes().decode(), newline=""))
    with open("b.csv", "w", encoding="utf-8", newline="") as file:
        file.write(f"{first_line}\r\n")
        csv.writer(file, delimiter=first_line.strip('"')[-1]).writerows(rows)
    runs = [upsolve("import", name, "--json").json["run"] for name in ("a.csv", "b.csv")]
    assert runs == [2, 2]


@pytest.mark.parametrize("more", [(), ("--format", "csv")])
@pytest.mark.parametrize("title", ["Results", "Results;;", "Results, week 3", "contest;b;0"])
def test_a_row_above_a_csv_header_is_named(upsolve, db, title, more):
    Path("a.csv").write_text(f"\n{title}\n\nbenchmark;problem;sample\ncontest;a;0\n")
    ran = upsolve("import", "a.csv", *more)
    assert ran.status == 2 and not db.exists()
    assert "a.csv, line 2: this row is above the header, which is on line 4." in ran.err


def test_a_csv_in_a_legacy_encoding_is_refused_at_its_line(upsolve):
    Path("a.csv").write_text("benchmark,problem,sample\ncontest,a,0\ncontest,é,0\n", "cp1252")
    assert "a.csv, line 3: this is not UTF-8" in upsolve("import", "a.csv").err


def test_spaces_and_letter_case_do_not_split_a_run(upsolve):
    Path("a.csv").write_text(
        "benchmark, problem, sample, cost\nCONTEST , a, 0, \ncontest, b, 0, \n"
    )
    assert upsolve("import", "a.csv", "--json").json["problems"] == 2
