"""The same command continues the same run, and never buys a reply twice."""

import pytest
from helpers import RIGHT, WRONG, WRONG_ON_HIDDEN, fenced, sum_row, write_lines


def test_the_same_command_reuses_and_a_larger_one_grows_the_run(play, server):
    server.reply_with(fenced(WRONG))
    first = play("--attempts", 1, "--limit", 2).json
    again = play("--attempts", 1, "--limit", 2, "--concurrency", 3)
    assert again.json == first and len(server.requests) == 2
    assert "reusing 2 stored replies" in again.err
    grown = play("--attempts", 2, "--samples", 2).json
    assert (grown["run"], grown["key"], len(server.requests)) == (first["run"], first["key"], 12)


@pytest.mark.parametrize("change", [["--new"], ["--name", "x"], ["--temperature", 0.5]])
def test_what_shapes_replies_makes_another_run(play, server, change):
    server.reply_with(fenced(RIGHT))
    assert [play(*more).json["run"] for more in ([], change)] == [1, 2]


def test_a_run_has_one_key_wherever_its_data_and_database_are(play, server, sums, tmp_path):
    server.reply_with(fenced(RIGHT))
    moved = write_lines(tmp_path / "moved.jsonl", map(sum_row, "cba"))
    assert play().json["key"] == play("--data", moved, "--db", tmp_path / "other.db").json["key"]


def test_new_tests_and_added_problems_buy_no_reply_again(play, server, sums):
    server.reply_with(fenced(WRONG_ON_HIDDEN))
    assert play("--attempts", 1).json["verdicts"] == {"WA": 3}
    easier = {"test_cases": [["5 6\n", "11\n"]], "time_limit_ms": 2000}
    write_lines(sums, [sum_row(id, **easier) for id in "abcd"])
    ran = play("--attempts", 1)
    assert (ran.json["run"], ran.json["verdicts"], len(server.requests)) == (1, {"AC": 4}, 4)
    assert "3 replies will be judged again" in ran.err


def test_samples_taken_until_solved_give_no_pass_at_k_until_they_are_evened_out(play, server):
    server.reply_with(*map(fenced, (WRONG, RIGHT)))
    play("--attempts", 1, "--samples", 3, "--until-solved")
    assert play("--attempts", 1).json["scores"].keys() == {"refine@1", "solved@1", "solved@2"}
    assert "pass@1" not in play("--attempts", 1, "--samples", 3, "--limit", 1).json["scores"]
    assert play("--attempts", 1, "--samples", 3).json["scores"]["pass@1"] == pytest.approx(8 / 9)
