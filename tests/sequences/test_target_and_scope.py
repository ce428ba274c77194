"""What was asked of a run is kept apart from what one command works on."""

from collections import Counter
from itertools import pairwise

import pytest
from helpers import RIGHT, WRONG, WRONG_ON_HIDDEN, fenced, sum_row, write_lines
from server import error

from upsolve.engine.runner.control import Action, request
from upsolve.store import Store


def problem_of(request):
    return request.messages[0].split("<")[1].split(">")[0]


def test_rejudge_covers_samples_beyond_the_latest_command(run, upsolve, server):
    run("--samples", 3)
    run()
    ran = upsolve("rejudge", 1, "--json")
    assert (ran.status, ran.json["verdicts"], ran.json["rejudged"]) == (0, {"AC": 6}, 6)
    assert len(server.requests) == 6


def test_new_judge_options_cover_samples_beyond_the_command(run, server):
    run("--samples", 3)
    ran = run("--time-factor", 2)
    assert (ran.status, ran.json["verdicts"], len(server.requests)) == (0, {"AC": 6}, 6)
    assert ran.json["caveats"] == ["time limits were multiplied by 2"]


def test_growing_one_problem_does_not_stop_the_others_from_growing(run, upsolve):
    run()
    assert upsolve("resume", 1, "--samples", 5, "--limit", 1, "--json").json["samples"] == 6
    assert upsolve("resume", 1, "--samples", 5, "--json").json["verdicts"] == {"AC": 10}


def test_resume_keeps_the_number_of_workers(run, upsolve, server):
    """Each program tells when it ran, in an output that is wrong and so is stored."""
    timed = "import time\nbegan = time.time()\ntime.sleep(0.1)\nprint(began, time.time())  # {}"
    server.respond = lambda _: fenced(timed.format(len(server.requests)))
    run("--workers", 1)
    assert upsolve("resume", 1, "--samples", 4, "--concurrency", 1).status == 0
    attempts = [line for id in "ab" for line in upsolve("show", 1, id, "--json").json["attempts"]]
    spans = sorted({tuple(map(float, line["failure"]["output"].split())) for line in attempts})
    assert len(spans) > 6
    assert all(end <= start for (_, end), (start, _) in pairwise(spans))


def test_unequal_chances_are_noted_with_the_command_that_evens_them(run, data, server, follow):
    write_lines(data, map(sum_row, "abcdef"))
    server.respond = lambda request: fenced(
        RIGHT if problem_of(request) in "def" or request.attempt == 2 else WRONG
    )
    run("--limit", 2, "--samples", 3, "--attempts", 2)
    ran = run()
    [note] = ran.json["notes"]
    assert "1 to 3 samples and 1 to 2 attempts" in note
    assert (ran.status, ran.json["scores"]) == (0, {"pass@1": 0.5, "refine@1": 0.5})
    evened = follow(note).json
    assert (evened["verdicts"], evened["notes"]) == ({"AC": 18}, [])


def test_a_plain_resume_buys_nothing_that_no_command_asked_for(run, upsolve, server):
    run("--limit", 1, "--samples", 5)
    run()
    assert (upsolve("resume").status, len(server.requests)) == (0, 6)


def test_work_outside_the_scope_is_named_and_keeps_its_faults(run, server, follow):
    server.reply_with(fenced(RIGHT), fenced(RIGHT), error(500, "down"))
    assert run("--samples", 3, "--limit", 1, "--retries", 0, "--concurrency", 1).status == 1
    server.reply_with(fenced(RIGHT))
    ran = run()
    assert (ran.status, ran.json["verdicts"]) == (0, {"AC": 3, "API": 1})
    assert "outside what this command was to do: 1 sample" in ran.err
    assert follow(ran.err).json["verdicts"] == {"AC": 4}


def test_a_verdict_that_changes_on_resume_is_repaired_by_it(run, upsolve, server, data):
    write_lines(data, [sum_row("a", test_cases=[["5 6\n", "11\n"]])])
    server.reply_with(fenced(WRONG_ON_HIDDEN), fenced(RIGHT))
    assert run("--attempts", 2).json["scores"]["pass@1"] == 1
    write_lines(data, [sum_row("a")])
    ran = upsolve("resume", "--json")
    assert (ran.status, ran.json["scores"]["pass@1"], ran.json["scores"]["refine@2"]) == (0, 0, 1)


def test_a_repair_that_no_model_was_opened_for_is_not_passed_over(upsolve, data, tmp_path, follow):
    write_lines(data, [sum_row("a", test_cases=[["5 6\n", "11\n"]])])
    lines = [{"problem": "a", "code": code} for code in (WRONG_ON_HIDDEN, RIGHT)]
    model = f"replay:{write_lines(tmp_path / 'bot.jsonl', lines)}"
    upsolve("run", "contest", "--data", data, "--language", "python", "--model", model)
    write_lines(data, [sum_row("a")])
    ran = upsolve("resume")
    assert ran.status == 1
    assert follow(ran.err).json["verdicts"] == {"AC": 1}


def test_asking_without_judging_clears_no_verdict(run):
    run("--time-factor", 2)
    ran = run("--no-judge", "--samples", 2)
    assert (ran.status, ran.json["verdicts"], ran.json["missing"]) == (0, {"AC": 2}, 2)
    assert not ran.json["comparable"]


def test_sampling_until_solved_stays_within_each_problems_own_target(run, upsolve, server):
    server.reply_with(fenced(WRONG))
    run("--until-solved", "--samples", 4, "--limit", 1)
    ran = run("--until-solved", "--samples", 2)
    upsolve("resume")
    assert Counter(map(problem_of, server.requests)) == {"a": 4, "b": 2}
    assert any("2 to 4 samples" in note for note in ran.json["notes"])


def test_one_more_attempt_from_the_app_is_marked_beside_the_scores(run, upsolve, server, db):
    server.respond = lambda request: fenced(RIGHT if request.attempt == 2 else WRONG)
    assert run("--until-solved", "--samples", 2).json["scores"]["solved@2"] == 0
    with Store(db) as store:
        request(store, 1, Action.MORE, store.samples.of_problem(1, "a")[0].id)
    summary = upsolve("resume", "--json").json
    assert summary["scores"]["solved@2"] == 0.5
    assert any("1 to 2 attempts" in note for note in summary["notes"])


@pytest.mark.parametrize("benchmarks_first", [False, True])
def test_a_shard_in_a_saved_runs_table_is_for_that_table(
    upsolve, server, tmp_path, benchmarks_first
):
    data = write_lines(tmp_path / "many.jsonl", map(sum_row, "abcdefgh"))
    top = f'data = "{data}"\nbase_url = "{server.url}"\nno_judge = true\n'
    if benchmarks_first:
        tables = 'model = "m"\n[[benchmarks]]\nbenchmark = "contest"\n[[benchmarks]]\n'
        tables += 'benchmark = "contest"\nlanguage = "python"\nshard = "2/2"\n'
    else:
        tables = 'benchmark = "contest"\n[[models]]\nmodel = "m"\n[[models]]\nmodel = "n"\n'
        tables += 'shard = "2/2"\n'
    (saved := tmp_path / "run.toml").write_text(top + tables)
    whole, part = upsolve("run", saved, "--json").json["runs"]
    assert 0 < part["problems"] < whole["problems"] == 8
    assert "lacks shard 1/2" in part["notes"][0]


def test_a_cluster_for_one_model_of_a_saved_run_is_refused(upsolve, data, tmp_path, db):
    (saved := tmp_path / "run.toml").write_text(
        f'benchmark = "contest"\ndata = "{data}"\n[[models]]\nmodel = "reference"\n'
        '[[models]]\nmodel = "reference"\nname = "second"\nray = "local"\n'
    )
    ran = upsolve("run", saved)
    assert (ran.status, db.exists()) == (2, False)
    assert "line 8: ray is for the whole command" in ran.err


def test_pass_at_k_returns_once_every_problem_has_all_its_samples(run, server):
    scores = run("--samples", 3).json["scores"]
    run("--samples", 3, "--until-solved", "--limit", 1)
    assert (run().json["scores"], len(server.requests)) == (scores, 6)


def test_a_run_lacks_its_other_shard_until_a_command_covers_its_problems(run, data):
    write_lines(data, map(sum_row, "abcdef"))
    run("--shard", "1/2")
    assert "lacks shard 2/2" in run("--problems", "a").json["notes"][0]
    assert run().json["notes"] == []


def test_verdicts_from_all_tests_outlast_a_command_without_that_option(run, upsolve, server):
    server.reply_with(fenced(WRONG))
    run()
    upsolve("rejudge", "--all-tests")
    assert "judged again" not in run().err
    assert upsolve("score", 1, "--threshold", 0.5).status == 0


def test_resume_goes_on_to_the_most_samples_that_were_asked_for(run, upsolve, server):
    server.reply_with(fenced(WRONG))
    run("--until-solved", "--samples", 1)
    server.reply_with(error(500, "down"))
    assert run("--until-solved", "--samples", 3, "--retries", 0).status == 1
    server.reply_with(fenced(WRONG))
    assert upsolve("resume", "--json").json["verdicts"] == {"WA": 6}
