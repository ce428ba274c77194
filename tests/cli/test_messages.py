"""A first user's slips get a message that says how to go on."""

import pytest
from helpers import RIGHT, WRONG, fenced, write_lines
from server import Raw, error
from tools import bigo_row, human_row


@pytest.fixture
def enter(upsolve, server, sums):
    def call(*more, model="m", url=server.url):
        places = "--data", sums, "--model", model, "--base-url", url
        return upsolve("run", "contest", *places, "--language", "python", "--limit", 1, *more)

    return call


@pytest.mark.parametrize(
    ("words", "said"),
    [
        (["run"], "wildcode (or bigcodebench)"),
        (["run", "problems.jsonl"], "upsolve run BENCHMARK --data problems.jsonl"),
        (["run", "contest", "problems.jsonl"], "Data goes after --data"),
        (["run", "humaneval", "--model", "reference", "--language", "cpp"], "are in python"),
        (["fetch", "contest", "--cot"], "No such option"),
        (["profile", "a.py", "--attempt", "1"], "or else RUN PROBLEM"),
    ],
)
def test_a_slip_in_the_command(upsolve, db, words, said):
    ran = upsolve(*words)
    assert (ran.status, db.exists()) == (2, False)
    assert said in ran.err


def test_a_url_without_its_path(enter, server):
    server.reply_with(Raw(404, {"detail": "Not Found"}))
    ran = enter(url=server.url.removesuffix("/v1"))
    assert "(404: Not Found). Most servers' --base-url ends in /v1." in ran.err
    assert (ran.status, ran.out) == (1, "")


def test_a_key_that_was_never_given(enter, server):
    server.reply_with(error(401, "Unauthorized"))
    assert "None was sent: give --api-key, or set UPSOLVE_API_KEY." in enter().err
    assert "None was sent" not in enter("--api-key", "a wrong one").err


def test_references_that_do_not_exist_make_no_run(enter, db):
    ran = enter(model="reference")
    assert (ran.status, db.exists()) == (2, False)
    assert "submissions/accepted" in ran.err


def test_a_failure_is_one_command_away(enter, upsolve, server):
    server.reply_with(fenced(WRONG))
    ran = enter("--attempts", 2)
    assert "Run 1: m on 1 problem of contest." in ran.err
    assert "To see why a problem failed: upsolve show 1 a" in ran.err
    shown = upsolve("show", "m", "SUM A").out
    assert shown.count(WRONG) == 1
    assert "(the same as in attempt 1)" in shown
    assert "keep their 2 attempts" in enter("--attempts", 1, "--samples", 2).err


def test_a_problem_is_found_by_its_number(upsolve, tmp_path):
    data = write_lines(tmp_path / "human.jsonl", [human_row(7)])
    upsolve("run", "humaneval", "--data", data, "--model", "reference", "--no-judge")
    assert upsolve("show", 1, 7, "--json").json["problem"] == "HumanEval/7"


def test_two_models_are_compared_without_being_named(enter, upsolve, server, db, caplog):
    server.reply_with(fenced(RIGHT))
    enter("--model", "other")
    assert len(upsolve("--db", db, "compare", "--json").json["comparisons"]) == 1
    enter("--new")
    assert upsolve("score", "m", "--json").json["run"] == 3
    assert "'m' names runs 1, 3." in caplog.text


def test_a_baseline_is_not_called_the_reference(upsolve, tmp_path):
    data = write_lines(tmp_path / "rows.jsonl", [bigo_row("1_1", "O(1)")])
    ran = upsolve("run", "bigo-predict", "--data", data, "--baseline", "--json")
    assert (ran.json["name"], ran.json["verdicts"]) == ("baseline", {"WA": 1})


def test_a_cache_that_cannot_be_made(enter, sums, monkeypatch):
    monkeypatch.setenv("UPSOLVE_CACHE", str(sums / "cache"))
    assert "Set UPSOLVE_CACHE" in enter().err


def test_a_score_over_part_of_the_data_says_so(upsolve, sums, tmp_path):
    answers = write_lines(tmp_path / "answers.jsonl", [{"problem": "a", "code": RIGHT}])
    ran = upsolve("judge", "contest", "--data", sums, "--answers", answers, "--language", "python")
    assert "Scores are over 1 of the data's 3 problems." in ran.out


@pytest.mark.parametrize("files", [[], ["sum/statement.md", "sum/input/1.txt"]])
def test_a_folder_in_another_layout_is_told_ours(upsolve, tmp_path, files):
    for name in files:
        (tmp_path / name).parent.mkdir(parents=True)
        (tmp_path / name).write_text("1 2")
    ran = upsolve("run", "contest", "--data", tmp_path, "--model", "reference")
    assert (ran.status, f"1.in {'and' if files else 'with'} 1.out" in ran.err) == (2, True)


def test_a_title_above_a_csvs_heading(upsolve, tmp_path):
    (tmp_path / "a.csv").write_text("My report,,\nbenchmark,problem,sample\n")
    assert "The first line must name them" in upsolve("import", tmp_path / "a.csv").err


def test_a_score_that_the_context_decided_says_so(enter, server):
    server.reply_with(error(400, "This model's maximum context length is 8 tokens."))
    assert "The prompt did not fit the context in 1 sample" in enter().out
