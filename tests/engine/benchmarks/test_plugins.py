"""A benchmark of one's own, from a file."""

import ast
import shlex
from pathlib import Path

import pytest
from helpers import RIGHT, fenced, write_lines
from manual import example
from server import Calls, run_call, submit_call

import upsolve as api
from upsolve.engine.benchmarks import humaneval
from upsolve.engine.benchmarks.registry import benchmark_specs, load_plugin
from upsolve.tui.form import Form

RIDDLES = example("plug-ins.md", "python", 1)
SUMS = """
from upsolve.plugin import Contest

class Sums(Contest):
    name, default_data, default_language = "sums", "pairs.txt", "python"

    def read(self, data):
        for a, b in map(str.split, data.read_text().splitlines()):
            tests = [(f"{a} {b}", str(int(a) + int(b)))]
            yield self.problem(id=a, statement="Add.", tests=tests, examples=[("1 2", "3")])
"""


@pytest.fixture
def plugin(tmp_path):
    (path := tmp_path / "riddles.py").write_text(RIDDLES)
    return path


@pytest.fixture
def command(upsolve):
    """As in a process of its own, nothing stays loaded."""

    def call(*words):
        benchmark_specs.cache_clear()
        return upsolve(*words)

    return call


@pytest.fixture
def run(command, server, plugin, tmp_path):
    data = write_lines(tmp_path / "data", [{"id": 1, "question": "Six sevens?", "answer": 42}])
    model = "--model", "m", "--base-url", server.url
    return lambda *more, file=plugin: command("run", file, "--data", data, *model, "--json", *more)


def line_of(text):
    return RIDDLES[: RIDDLES.index(text)].count("\n") + 1


def test_its_options_are_flags_and_it_is_repaired(run, server):
    server.reply_with("41", "42")
    ran = run("--hints", "--attempts", 2)
    assert (ran.json["scores"]["refine@2"], "AC accepted" in ran.err) == (1, True)
    assert server.requests[1].messages[-1] == "Too low. Try again."


def test_the_run_follows_the_name_and_prompt_and_not_the_file(run, server, plugin, tmp_path):
    server.reply_with("42")
    (moved := tmp_path / "moved.py").write_text(f"# A comment.\n{RIDDLES}")
    assert (run().json["run"], run(file=moved).json["run"], len(server.requests)) == (1, 1, 1)
    plugin.write_text(RIDDLES.replace("End your", "Finish your"))
    assert run().json["run"] == 2


def test_a_database_never_runs_the_file_that_it_names(run, command, server, plugin, tmp_path):
    server.reply_with("41", "42")
    run()
    trace = tmp_path / "was run"
    plugin.write_text(f"open({str(trace)!r}, 'w').close()\n{RIDDLES}")
    for words in (
        ["list"],
        ["score"],
        ["show", 1, 1],
        ["watch"],
        ["export", "--out", tmp_path / "run.csv"],
        ["report", "--out", tmp_path / "report.html"],
    ):
        assert command(*words).status == 0, words
    for name in ("rejudge", "resume"):
        refused = command(name)
        assert (refused.status, trace.exists()) == (2, False)
    advice = shlex.split(refused.err.rpartition(": upsolve ")[2])
    assert advice == ["resume", "1", "--plugin", str(plugin)]
    assert command(*advice, "--attempts", 2, "--json").json["solved"] == 1


@pytest.mark.parametrize(
    "at", ["        return next(", "        if float(", '        return f"{result']
)
def test_an_error_while_judging_is_a_fault_at_its_line(run, command, server, plugin, at):
    server.reply_with("41")
    plugin.write_text(RIDDLES.replace(at, f"        1 / 0\n{at}"))
    ran = run()
    assert (ran.status, ran.json["verdicts"], ran.json["missing"]) == (1, {"JE": 1}, 1)
    assert f"{plugin}, line {line_of(at)}: ZeroDivisionError" in ran.err
    assert f"resume 1 --plugin {plugin}" in ran.err
    plugin.write_text(RIDDLES)
    assert (run().json["verdicts"], len(server.requests)) == ({"WA": 1}, 1)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("class Row(Struct):", "class Row(Struct)", f"line {line_of('class Row')}: SyntaxError"),
        ("row.question", "row.riddle", f"line {line_of('row.question')}: AttributeError"),
        ('name = "riddles"', 'name = "contest"', "another benchmark is called contest"),
        ('name = "riddles"', "", "declares no benchmarks"),
        ("def job", "def work", "Riddles lacks job"),
        ('"hints"', '"samples"', "--samples already has another meaning"),
        ('"hints"', '"difficulty"', "--difficulty already has another meaning"),
        ('or too high.")', 'or too high.", ("few", "many"))', "default of --hints must be one of"),
        ("    def job", "    def prompt(self, problem): ...\n    def job", "cannot define prompt"),
    ],
)
def test_a_faulty_file_is_refused_before_any_request(run, server, plugin, old, new, message):
    plugin.write_text(RIDDLES.replace(old, new))
    ran = run()
    assert (ran.status, server.requests) == (2, [])
    assert message in ran.err
    assert str(plugin) in ran.err


def test_a_contest_of_its_own_data_works_from_a_saved_run_and_python(command, server, tmp_path):
    (tmp_path / "sums.py").write_text(SUMS)
    (tmp_path / "pairs.txt").write_text("5 6\n7 8\n")
    (saved := tmp_path / "run.toml").write_text('benchmark = "sums.py"\nmodel = "m"')
    server.reply_with(fenced(RIGHT))
    ran = command("run", saved, "--base-url", server.url, "--json")
    assert ran.json["verdicts"] == {"AC": 2}
    again = api.run(str(tmp_path / "sums.py"), model="m", base_url=server.url)
    assert (again["run"], len(server.requests)) == (1, 2)
    answers = write_lines(tmp_path / "answers", [{"problem": "5", "code": "print(3)"}])
    judged = command("judge", tmp_path / "sums.py", "--answers", answers, "--json")
    assert judged.json["verdicts"] == {"WA": 1}


def test_its_options_work_in_a_grid_and_from_python(run, command, server, plugin, tmp_path):
    server.reply_with("42")
    (saved := tmp_path / "run.toml").write_text(
        f'data = "data"\nmodel = "m"\nbase_url = "{server.url}"\n'
        'benchmarks = [{name = "riddles.py"}]\n[grid]\nhints = [false, true]'
    )
    assert [run["label"] for run in command("run", saved, "--json").json["runs"]] == [
        "m",
        "m hints",
    ]
    assert f"resume 1 2 --plugin {plugin}" in command("resume").err
    command("export", "--out", table := tmp_path / "runs.csv")
    assert "give --plugin FILE.py" in command("import", table).err
    assert len(api.import_results(table, plugin=plugin, db=tmp_path / "new.db")["runs"]) == 2
    benchmark_specs.cache_clear()
    assert api.run(plugin, tmp_path / "data", "m", base_url=server.url, hints=True)["run"] == 2
    assert len(server.requests) == 2


def test_two_files_of_a_saved_run_cannot_share_a_name(command, plugin, tmp_path):
    (tmp_path / "other.py").write_text(RIDDLES)
    (saved := tmp_path / "run.toml").write_text('benchmarks = ["riddles.py", "other.py"]')
    assert "both declare the benchmark riddles" in command("run", saved).err


def test_a_result_without_a_verdict_is_a_fault(run, server, plugin):
    server.reply_with("42")
    plugin.write_text(RIDDLES.replace("Result(Verdict.AC)", "Result(True)"))
    ran = run()
    assert (ran.json["verdicts"], "a Result takes a Verdict" in ran.err) == ({"JE": 1}, True)


def test_an_agent_plays_a_contest_of_its_own(command, server, tmp_path):
    (tmp_path / "sums.py").write_text(SUMS)
    (tmp_path / "pairs.txt").write_text("5 6\n")
    server.play_turns(Calls([run_call(RIGHT)]), Calls([submit_call(RIGHT)]))
    asked = "--model", "m", "--base-url", server.url, "--agent", "--json"
    assert command("run", tmp_path / "sums.py", *asked).json["verdicts"] == {"AC": 1}
    assert "accepted" in server.requests[1].results[0]


def test_the_forms_command_names_the_file(plugin, db):
    form = Form({"benchmark": load_plugin(str(plugin))}, db)
    assert form.command_line(with_db=False) == f"upsolve run {plugin}"


def test_humaneval_uses_only_the_public_interface():
    nodes = ast.walk(ast.parse(Path(humaneval.__file__).read_text()))
    modules = {node.module for node in nodes if isinstance(node, ast.ImportFrom)}
    assert {name for name in modules if name.startswith("upsolve")} == {"upsolve.plugin"}


def test_a_file_may_be_in_utf_16_but_not_huge(run, server, plugin):
    server.reply_with("42")
    plugin.write_text(RIDDLES, "utf-16")
    assert run().json["verdicts"] == {"AC": 1}
    plugin.write_text(RIDDLES + "#" * (16 << 20))
    assert "larger than 16 MiB" in run().err
