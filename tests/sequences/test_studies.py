"""From a grid to a paper's table and figure, and renaming, tagging and deleting on the way."""

import csv
import io
import shutil
import sqlite3
import subprocess
import sys
from xml.etree import ElementTree

import pandas
import pytest
from helpers import write_lines
from hypothesis import given
from hypothesis import strategies as st
from tools import crux_row

import upsolve as api
from upsolve.data.config import RunConfig
from upsolve.data.identity import run_key
from upsolve.data.labels import Subject, labels_of
from upsolve.store import Store

HOSTILE = "=_[b]$x^2$ & 100% \\input{x} #é中 <i>\x1b[31m"
GRID = "[grid]\ntemperature = [0, 0.8]\ncot = [false, true]\n"


@pytest.fixture
def study(upsolve, server, tmp_path):
    """Two models. The first is right at temperature 0, and the second never."""
    write_lines(tmp_path / "data.jsonl", [crux_row(0), crux_row(1) | {"input": "1 "}])
    server.respond = lambda request: "[ANSWER]{}[/ANSWER]".format(
        -1 if (request.body["model"], request.body.get("temperature")) == ("a", 0) else 7
    )

    def run(*more, grid=GRID):
        (tmp_path / "paper.toml").write_text(
            f'benchmark = "cruxeval-output"\ndata = "data.jsonl"\nmodels = ["a", "b"]\n'
            f'base_url = "{server.url}"\nprice = [1, 2]\n{grid}'
        )
        return upsolve("run", tmp_path / "paper.toml", "--json", *more)

    return run


def labels(ran):
    return [run["label"] for run in ran.json["runs"]]


def test_a_grid_buys_only_what_is_new(study, server):
    first = study(grid="[grid]\ntemperature = [0, 0.8]")
    assert (labels(first), len(server.requests)) == (["a t=0", "a t=0.8", "b t=0", "b t=0.8"], 8)
    assert [run["name"] for run in first.json["runs"]] == list("aabb")
    planned = study("--dry-run")
    assert labels(planned)[:3] == ["a t=0", "a t=0 cot", "a t=0.8"]
    assert all(run["cost"] for run in planned.json["runs"])
    assert (len(study().json["runs"]), len(server.requests)) == (8, 16)
    assert len(study("--temperature", 0.8).json["runs"]) == 4


@pytest.mark.parametrize(
    ("grid", "message"),
    [
        ("[grid]\nattempts = [1, 5]", "read refine@k for every smaller k from one run"),
        ("[grid]\ntime-factor = [1, 2]", "`upsolve rejudge` tries another"),
        ("[grid]\n\ntemperature = 0.8", "line 8: in [grid], temperature must list"),
        ("[grid]\ntemperature = [0, 0.0]", "has 0.0 twice"),
        ("[grid]\ntemprature = [0]", "Did you mean temperature?"),
        ("[grid]\ntemperature = ['hot']", "--temperature cannot be 'hot'"),
        ("top_p = 1\n[grid]\ntop_p = [0.9]", "line 8: top_p is both in [grid] and outside it"),
        (f"[grid]\nmax_tokens = {list(range(1, 1002))}", "makes 2,002 runs"),
    ],
    ids=range(8),
)
def test_a_bad_grid_is_refused(study, server, grid, message):
    ran = study(grid=grid)
    assert (ran.status, server.requests) == (2, [])
    assert message in ran.err


def test_renaming_tagging_and_deleting_touch_no_other_run(study, upsolve, server, db):
    before = study().json["runs"]
    assert upsolve("rename", "a", "x").status == upsolve("delete", "a", "--yes").status == 2
    assert upsolve("rename", 1, "Best").status == upsolve("tag", 1, 2, "--add", "t").status == 0
    assert labels(upsolve("score", "--tag", "t", "--json"))[0] == "Best"
    assert upsolve("delete", "--yes").status == 2
    asked = upsolve("delete", 8)
    assert (asked.status, "removes 2 paid replies" in asked.err) == (2, True)
    assert upsolve("delete", 8, "--yes", "--json").json == {"deleted": [8], "paid_replies": 2}
    after = upsolve("list", "--json").json["runs"]
    assert (after[2:], after[0]["name"], len(server.requests)) == (before[2:7], "a", 16)
    assert [run["scores"] for run in after[:2]] == [run["scores"] for run in before[:2]]
    assert [run["run"] for run in study().json["runs"]] == [*range(1, 8), 9]
    assert len(server.requests) == 18
    upsolve("delete", "--tag", "paper", "--yes")
    with sqlite3.connect(db) as connection:
        tables = connection.execute(
            "SELECT name FROM sqlite_master WHERE type = 'table'"
        ).fetchall()
        filled = {
            name for (name,) in tables if connection.execute(f"SELECT 1 FROM {name}").fetchone()
        }
    assert filled == {"deleted_runs", "_sqlite_migrations"}


def test_a_live_run_is_not_deleted_and_a_merge_reuses_no_number(study, upsolve, db, tmp_path):
    study(grid="")
    upsolve("merge", db, "--db", tmp_path / "copy.db")
    with Store(db) as store:
        store.owners.claim(2)
        assert "Run 2 is live" in upsolve("delete", 1, 2, "--yes").err
        store.owners.release(2)
    upsolve("delete", 2, "--yes")
    merged = upsolve("merge", tmp_path / "copy.db", "--json")
    assert [run["run"] for run in merged.json["runs"]] == [1, 3]


@pytest.mark.parametrize("suffix", ["csv", "jsonl", "parquet"])
def test_a_table_of_several_runs_imports_as_those_runs(study, upsolve, tmp_path, suffix):
    study("--tag", "t")
    upsolve("rename", 2, HOSTILE)
    before, path = upsolve("list", "--json").json["runs"], tmp_path / f"runs.{suffix}"
    assert upsolve("export", "--out", path).status == 0
    frame = {"csv": pandas.read_csv, "parquet": pandas.read_parquet}.get(
        suffix, lambda path: pandas.read_json(path, lines=True, precise_float=True)
    )(path)
    solved = frame[frame.verdict == "AC"]
    assert (set(solved.temperature), set(solved.model), set(frame.cot)) == (
        {0},
        {"a"},
        {True, False},
    )
    for _ in range(2):
        imported = upsolve("import", path, "--db", tmp_path / "other.db", "--json").json["runs"]
        for key in ("run", "label", "tags", "scores", "variant", "cost"):
            assert [run[key] for run in imported] == [run[key] for run in before], key
    assert upsolve("export", "--format", "cruxeval", "--out", tmp_path / "one").status == 2


def test_an_imported_table_is_known_to_be_on_the_same_data(study, upsolve, tmp_path):
    study(grid="")
    upsolve("export", "--out", tmp_path / "runs.csv")
    upsolve("import", tmp_path / "runs.csv")
    assert upsolve("score", 1, 3).out.count("Standings") == 1
    assert upsolve("compare", 1, 3, "--json").json["comparisons"][0]["warnings"] == []


def test_renaming_one_run_renames_its_row(study, upsolve):
    def rows():
        table = upsolve("score", "--pivot", "temperature", "--format", "csv").out
        return [row["model"] for row in csv.DictReader(io.StringIO(table))]

    study(grid="[grid]\ntemperature = [0, 0.8]")
    upsolve("rename", 2, "Qwen")
    assert rows() == ["Qwen", "b"]
    upsolve("rename", 1, "Greedy")
    assert rows() == ["Greedy", "Qwen", "b"]


def test_the_pivot_table_has_models_against_benchmarks_or_a_setting(study, upsolve):
    study()
    by_benchmark = upsolve("score", "--pivot", "benchmark", "--format", "csv").out
    rows = {row["model"]: row for row in csv.DictReader(io.StringIO(by_benchmark))}
    assert list(rows) == ["a t=0", "a t=0.8", "b t=0", "b t=0.8"]
    assert [row["cruxeval-output cot pass@1"] for row in rows.values()] == ["1.0", *["0.0"] * 3]
    by_setting = upsolve("score", 1, 3, 5, 7, "--pivot", "temperature", "--format", "markdown").out
    assert "| a | 100.0% (" in by_setting
    assert "temperature" in upsolve("score").out
    assert "Choose from temperature, benchmark" in upsolve("score", "--pivot", "top_p").err


def test_latex_has_caveats_and_keeps_labels_as_text(study, upsolve, tmp_path):
    study()
    upsolve("rename", 1, HOSTILE)
    upsolve("rejudge", 3, "--time-factor", 2)
    table = upsolve("score", "--tag", "paper", "--format", "latex").out
    assert r"\_{[}b]\$x\textasciicircum{}2\$ \& 100\% \textbackslash{}input\{x\}" in table
    assert r"\textsuperscript{a}Not comparable, as time limits were multiplied by 2." in table
    if not shutil.which("pdflatex"):
        pytest.skip("compiling the table needs pdflatex")
    preamble = r"\documentclass{article}\usepackage{booktabs}\begin{document}"
    (tmp_path / "doc.tex").write_text(f"{preamble}\n{table}\\end{{document}}")
    command = ["pdflatex", "-halt-on-error", "-no-shell-escape", "doc.tex"]
    assert subprocess.run(command, cwd=tmp_path, capture_output=True).returncode == 0


def test_plots_name_each_line_as_text(study, upsolve, tmp_path):
    study(grid="attempts = 2\n[grid]\ntemperature = [0, 0.8]")
    for run in 1, 2:
        upsolve("rename", run, "_$x^2$")
    out = tmp_path / "figure.svg"
    for x, wanted in {
        "": {"temperature", "pass@1 (%)", "_$x^2$", "b"},
        "attempts": {"refine@k (%)", "_$x^2$ t=0.8"},
        "cost": {"dollars per sample", "b t=0"},
        "model": {"b t=0.8"},
    }.items():
        assert upsolve("plot", "--x", x, "--out", out).status == 0
        assert wanted <= {element.text for element in ElementTree.parse(out).iter()}, x
    assert "They have pass@1" in upsolve("plot", "--score", "pass@9", "--out", out).err
    assert "must end in .pdf" in upsolve("plot", "--out", tmp_path / "figure.gif").err


def test_a_plot_without_matplotlib_names_the_extra(study, upsolve, tmp_path, monkeypatch):
    study(grid="")
    monkeypatch.setitem(sys.modules, "matplotlib", None)
    assert "upsolve[plot]" in upsolve("plot", "--out", tmp_path / "figure.pdf").err


def test_python_does_what_the_commands_do(study, upsolve, server, tmp_path):
    planned, saved, results = study("--dry-run").json, tmp_path / "paper.toml", tmp_path / "results"
    assert api.run(saved, dry_run=True) == planned
    assert len(api.run(saved, results=results, tag="t")["runs"]) == 8
    assert len(results.read_text().splitlines()) == 16
    assert api.resume(1, samples=2)["samples"] == api.rejudge([1])["rejudged"] == 4
    with api.open_store() as database:
        database.rename(1, "Best")
        assert database.delete(8) == 2
        frame = pandas.DataFrame(database.scores(tag="t")).set_index("label")
        assert (frame.loc["Best", "pass@1"], frame.temperature.max(), len(frame)) == (1, 0.8, 7)
        assert len(pandas.DataFrame(database.results([1, 2], problems="sample_0"))) == 3
        assert set(pandas.DataFrame(database.rows(tag="paper")).temperature) == {0, 0.8}
        assert database.table([1, 2], "latex") == upsolve("score", 1, 2, "--format", "latex").out
        assert database.compare([1, 3]) == upsolve("compare", 1, 3, "--json").json
        database.export(tag="t", out=tmp_path / "runs.csv")
        database.plot(tag="t", out=tmp_path / "figure.pdf")
    assert len(api.import_results(tmp_path / "runs.csv", db=tmp_path / "new.db")["runs"]) == 7
    assert (tmp_path / "figure.pdf").read_bytes().startswith(b"%PDF")


CONFIGS = st.builds(
    RunConfig,
    benchmark=st.sampled_from(["contest", "humaneval"]),
    model=st.sampled_from(["a", "openai:a"]),
    temperature=st.sampled_from([None, 0.0, 0.8]),
    system=st.sampled_from(
        ["", "A long system message, the first.", "A long system message, too."]
    ),
    extra_body=st.sampled_from([{}, {"top_k": 1}, {"kwargs": {"think": False}}]),
)


@given(st.lists(st.tuples(CONFIGS, st.sampled_from(["", "a", "new"])), max_size=8))
def test_runs_on_a_benchmark_never_share_a_label(runs):
    subjects = [Subject(n, "a", config, renamed=new) for n, (config, new) in enumerate(runs)]
    found = labels_of(subjects)
    assert len({(found[s.id], s.config.benchmark) for s in subjects}) == len(subjects)
    for subject in subjects:
        if "#" in found[subject.id]:
            assert subject.config in [other.config for other in subjects[: subject.id]]


def test_a_default_that_is_spelt_out_is_the_same_run():
    spelt_out = RunConfig(benchmark="contest", tool_time=float("300"))
    assert run_key(spelt_out, "") == run_key(RunConfig(benchmark="contest"), "")
