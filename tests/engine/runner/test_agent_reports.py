"""What is shown, scored and exported of an agent's run."""

import json

import pytest
from helpers import RIGHT, WRONG, fenced, read_lines, write_lines
from server import Calls, run_call, submit_call

SCRIPTS = {
    "a": [Calls([run_call(WRONG)], "<b>Try.</b>"), Calls([submit_call(RIGHT)])],
    "b": [Calls([submit_call(WRONG), submit_call(f"{WRONG} # 2")]), fenced(RIGHT)],
    "c": [Calls([run_call(RIGHT, input="1 1")]), "Hm.", Calls([("run", "{")])],
}


def problem_of(request):
    return request.messages[0].split("<")[1][0]


@pytest.fixture
def summary(play, server):
    server.respond = lambda request: SCRIPTS[problem_of(request)][request.turn - 1]
    return play("--agent", "--turns", 3).json


def test_scores_say_what_a_solved_problem_took(summary, upsolve):
    stats = summary["agent"]
    assert (stats["turns_per_solved"], stats["tool_calls_per_solved"]) == (3.5, 3)
    assert (stats["first_submission_accepted"], stats["never_submitted"]) == (0.5, 1)
    assert summary["spend"]["tokens_per_solved"] == 7 * 15 / 2 and not summary["comparable"]
    assert "First submissions accepted: 50.0%" in upsolve("score", 1).out


def test_show_and_report_have_every_turn(summary, upsolve, tmp_path):
    shown = upsolve("show", 1, "a").out
    assert all(words in shown for words in ("turn 2", "Run on examples", "Submission 1: AC"))
    assert "never submitted" in upsolve("show", 1, "c").out
    first, second = upsolve("show", 1, "b", "--json").json["turns"]
    assert [call["verdict"] for call in first["calls"] + second["calls"]] == ["WA", "WA", "AC"]
    assert upsolve("report", 1, "--out", tmp_path / "r.html").status == 0
    page = (tmp_path / "r.html").read_text()
    assert "turn 3" in page and "&lt;b&gt;Try." in page and "0 of 1 example passed" in page


@pytest.mark.parametrize("format", ["jsonl", "csv", "parquet"])
def test_an_export_imports_as_the_same_run(summary, upsolve, sums, tmp_path, format):
    out = tmp_path / f"agent.{format}"
    assert upsolve("export", 1, "--format", format, "--out", out).status == 0
    assert upsolve("import", out, "--data", sums).status == 0
    keys = "scores", "verdicts", "agent", "tokens", "missing", "comparable", "flagged"
    for command in ("score", 2), ("rejudge", 2):
        imported = upsolve(*command, "--json").json
        assert [imported[key] for key in keys] == [summary[key] for key in keys]
    for problem in SCRIPTS:
        ours, theirs = (upsolve("show", run, problem, "--json").json["turns"] for run in (1, 2))
        assert ours == theirs


def test_a_tables_columns_add_up_and_a_damaged_one_is_refused(summary, upsolve, tmp_path):
    upsolve("export", 1, "--format", "jsonl", "--out", out := tmp_path / "a.jsonl")
    rows = read_lines(out)
    assert sum(row["input_tokens"] + row["output_tokens"] for row in rows) == summary["tokens"]
    assert [row["verdict"] for row in rows] == ["AC", "WA", "WA", "AC", "NOCODE"]
    renamed = json.loads(json.dumps(rows).replace('\\"submit\\"', '\\"run\\"'))
    for damaged in renamed, [row | {"conversation": ""} for row in rows], rows[:2] + rows[4:]:
        ran = upsolve("import", write_lines(out, damaged))
        assert ran.status == 2 and "conversation" in ran.err


def test_another_tools_format_counts_a_sample_that_never_submitted(summary, upsolve, tmp_path):
    assert upsolve("export", 1, "--format", "icpc-eval", "--out", tmp_path / "i.json").status == 0
    imported = upsolve("import", tmp_path / "i.json", "--json").json
    assert (imported["samples"], imported["solved"], imported["missing"]) == (3, 2, 0)


def test_an_agent_is_set_beside_repair_and_fresh_samples(summary, play, upsolve, server, tmp_path):
    server.respond = lambda request: fenced(
        RIGHT if (problem_of(request), request.turn) in (("a", 1), ("b", 3)) else WRONG
    )
    play("--samples", 4, "--attempts", 4)
    rows = upsolve("compare", 1, 2, "--json").json["comparisons"][0]["equal_tokens"]
    # The agent takes 2, 2 and 3 replies of 15 tokens; repair 1, 3 and 4; fresh samples 1, 4 and 4.
    assert [row["tokens"] for row in rows] == [35, 40, 45]
    shares = [
        [row[way] and round(row[way] * 3, 6) for way in ("agent", "repair", "fresh")]
        for row in rows
    ]
    assert shares == [[2, 2, 1], [None, 2, 1], [None, None, 1]]
    assert "for the same tokens" in upsolve("compare", 2, 1).out
    upsolve("report", 1, 2, "--out", page := tmp_path / "report.html")
    assert "for the same tokens" in page.read_text()
    assert "could run their code" in " ".join(upsolve("score", 1, 2).out.split())
