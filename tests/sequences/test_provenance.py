"""What made a number stays with it."""

import json

import pytest
from helpers import RIGHT, WRONG_ON_HIDDEN, fenced, read_lines, sum_row, write_lines
from server import Server
from tools import ADD, wild_row

SLOW = f"import time\nwhile time.process_time() < 0.4: pass\n{RIGHT}"


def test_a_partial_rejudge_does_not_make_the_whole_run_comparable(
    run, upsolve, server, data, follow
):
    write_lines(data, [sum_row("a"), sum_row("b", time_limit_ms=200)])
    server.respond = lambda request: fenced(SLOW if "<b>" in request.messages[0] else RIGHT)
    assert run("--time-factor", 8).json["verdicts"] == {"AC": 2}
    part = upsolve("rejudge", 1, "--problems", "a", "--time-factor", 1, "--json").json
    assert (part["comparable"], part["time_factor"], part["verdicts"]) == (False, 8, {"AC": 2})
    assert part["caveats"] == ["time limits were multiplied by 8 for some verdicts"]
    whole = follow(part["notes"][-1]).json
    assert (whole["comparable"], whole["time_factor"]) == (True, 1)
    assert whole["verdicts"] == {"AC": 1, "TLE": 1}


@pytest.fixture
def wildcode(upsolve, server, tmp_path):
    data = write_lines(tmp_path / "tasks.jsonl", [wild_row(0), wild_row(1)])
    server.reply_with(fenced(ADD))
    model = "--model", "m", "--base-url", server.url
    return lambda *more: upsolve("run", "wildcode", "--data", data, *model, "--json", *more)


def test_compare_names_a_benchmarks_own_judge_option(wildcode, upsolve):
    wildcode()
    wildcode("--uncalibrated", "--new")
    [pair] = upsolve("compare", 1, 2, "--json").json["comparisons"]
    assert "uncalibrated is not set in run 1 and true in run 2" in " ".join(pair["warnings"])


def test_verdicts_under_mixed_options_are_not_comparable(wildcode, upsolve):
    wildcode()
    mixed = upsolve("rejudge", "--limit", 1, "--uncalibrated", "--json").json
    assert mixed["caveats"] == ["its verdicts differ in --uncalibrated"]
    assert upsolve("rejudge", "--calibrated", "--json").json["comparable"]


def test_an_imported_run_keeps_its_benchmarks_judge_options(wildcode, upsolve, tmp_path):
    wildcode("--uncalibrated")
    upsolve("export", 1, "--out", tmp_path / "r.jsonl")
    upsolve("import", tmp_path / "r.jsonl", "--data", tmp_path / "tasks.jsonl")
    assert upsolve("rejudge", 2, "--limit", 1, "--json").json["caveats"] == []
    [options] = upsolve("show", 2, "--json").json["judge_options"]
    assert options["variant"] == {"uncalibrated": True}


def test_imported_verdicts_under_unknown_limits_say_so_until_judged_here(run, upsolve, data):
    run()
    upsolve("export", 1, "--format", "icpc-eval", "--out", log := data.with_name("log.json"))
    assert "does not say under which limits" in upsolve("import", log, "--json").json["notes"][0]
    assert upsolve("rejudge", "--data", data, "--json").json["notes"] == []


@pytest.mark.parametrize("name", ["r.jsonl", "r.csv", "r.parquet"])
def test_an_export_carries_settings_and_caveats(run, upsolve, tmp_path, name):
    run("--time-factor", 5, "--feedback", "full", "--temperature", 0.7, "--price", "1,2")
    upsolve("rejudge", "--problems", "b", "--time-factor", 1)
    other = "--db", tmp_path / "other.db"
    upsolve("export", 1, "--out", tmp_path / name)
    assert upsolve("import", tmp_path / name, *other).status == 0
    before, after = (upsolve("show", 1, "--json", *place).json for place in ((), other))
    for key in ("comparable", "caveats", "time_factor", "cost", "servers", "judge_options"):
        assert after[key] == before[key], key
    different = {
        key for key in before["settings"] if before["settings"][key] != after["settings"][key]
    }
    assert (different, len(after["caveats"])) == ({"source", "imported", "name"}, 2)


def test_the_same_replies_under_other_settings_import_as_another_run(run, upsolve, tmp_path):
    run()
    upsolve("export", 1, "--out", path := tmp_path / "r.jsonl")
    rows = read_lines(path)
    first = upsolve("import", path, "--json").json
    write_lines(path, [row | {"judge_options": '{"time_factor": 3}'} for row in rows])
    second = upsolve("import", path, "--json").json
    assert (first["run"], second["run"], second["time_factor"]) == (2, 3, 3)


def test_a_file_never_chooses_the_sandbox_or_the_compiler(run, upsolve, tmp_path, data):
    run()
    upsolve("export", 1, "--out", path := tmp_path / "r.jsonl")
    options = {"sandbox": "none", "time_factor": 2, "toolchains": {"python": {"compiler": "false"}}}
    write_lines(path, [row | {"judge_options": json.dumps(options)} for row in read_lines(path)])
    upsolve("import", path, "--data", data)
    assert upsolve("rejudge", 2, "--json").json["verdicts"] == {"AC": 2}
    [used] = upsolve("show", 2, "--json").json["judge_options"]
    assert (used["sandbox"], used["toolchains"], used["time_factor"]) == ("auto", {}, 2)


def test_a_stored_choice_of_no_sandbox_is_named_until_it_is_changed(run, upsolve):
    run("--sandbox", "none")
    assert "keeps its --sandbox none" in upsolve("rejudge").err
    assert "--sandbox none" not in upsolve("rejudge", "--sandbox", "auto").err
    assert "--sandbox none" not in upsolve("rejudge").err


def test_an_export_keeps_flagged_feedback(run, upsolve, server, data, tmp_path):
    server.reply_with(fenced(WRONG_ON_HIDDEN), fenced(RIGHT))
    run("--attempts", 2, "--limit", 1)
    write_lines(data, [sum_row("a", test_cases=[["5 6\n", "11\n"]])])
    upsolve("rejudge")
    upsolve("export", "--out", tmp_path / "r.jsonl")
    assert upsolve("import", tmp_path / "r.jsonl", "--json").json["flagged"] == 1


def test_a_format_with_no_place_for_a_caveat_says_so(run, upsolve, tmp_path):
    run("--time-factor", 5)
    ran = upsolve("export", "--format", "icpc-eval", "--out", tmp_path / "r.json")
    assert "These scores are not comparable, as time limits were" in ran.err


def test_a_change_of_server_is_told_and_each_reply_keeps_its_own(run, upsolve, server):
    other = Server()
    other.reply_with(fenced(RIGHT))
    run()
    ran = run("--samples", 2, "--base-url", other.url)
    other.close()
    assert ran.json["run"] == 1
    assert f"the server has changed from {server.url} to {other.url}" in ran.err
    assert upsolve("show", 1, "--json").json["servers"] == {server.url: 2, other.url: 2}
    assert server.url in upsolve("show", 1).out
    attempts = upsolve("show", 1, "a", "--json").json["attempts"]
    assert [attempt["server"] for attempt in attempts] == [server.url, other.url]


@pytest.mark.parametrize("key", ["12345678", "1000000007", "password", "0123456789abcdef"])
def test_an_answer_that_holds_a_placeholder_key_is_judged_as_it_came(run, server, data, key):
    write_lines(data, [sum_row("a", examples=[], test_cases=[["\n", f"{key}\n"]])])
    server.reply_with(fenced(f"print('{key}')"))
    assert run("--api-key", key).json["verdicts"] == {"AC": 1}


@pytest.mark.parametrize(
    ("key", "echo"),
    [
        ("sk-Qm3x9TzL0aB7", "# {}"),
        ("wordsthatmakealongpassword", "# {}"),
        ("12345678", "# Bearer {}"),
    ],
)
def test_a_key_that_the_server_echoes_is_kept_out(run, server, db, key, echo):
    server.reply_with(fenced(f"{RIGHT}  {echo.format(key)}"))
    assert run("--api-key", key).json["verdicts"] == {"AC": 2}
    assert not any(key.encode() in path.read_bytes() for path in db.parent.iterdir())
