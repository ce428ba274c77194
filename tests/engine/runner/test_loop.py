"""The repair loop, from the command down to the real client and the real judge."""

import json
from unittest.mock import Mock

import pytest
from helpers import BROKEN, RIGHT, WRONG, WRONG_ON_HIDDEN, fenced, read_lines, sum_row, write_lines
from server import completion, delta, error, events

from upsolve.data.errors import JudgeError
from upsolve.engine.benchmarks.contest import Contest
from upsolve.store import Store


def test_wrong_then_broken_then_right_in_cpp(upsolve, server, sums, tmp_path):
    program = (
        '#include <cstdio>\nint main() { int a, b; scanf("%d %d", &a, &b); printf("%d", SUM); }'
    )
    replies = [
        fenced(program.replace("SUM", expression), "c++")
        for expression in ("a * b", "a + c", "a + b")
    ]
    server.reply_with(*replies)
    model = "--model", "m", "--base-url", server.url
    results = tmp_path / "results.jsonl"
    ran = upsolve("run", "contest", "--data", sums, "--limit", 1, *model, "--results", results)
    [line] = read_lines(results)
    assert (ran.status, line["verdict"], line["attempts"]) == (0, "AC", 3)
    assert (line["passed"], line["total"]) == (3, 3)
    prompt, first, example, second, compiler = server.requests[2].messages
    assert "Add two numbers" in prompt
    assert [first, second] == [reply.strip() for reply in replies[:2]]
    assert all(f"```\n{part}\n```" in example for part in ("1 2", "3", "2"))
    assert "was not declared" in compiler


def test_a_hidden_test_is_given_away_only_on_request(play, server):
    server.reply_with(fenced(WRONG_ON_HIDDEN), fenced("input() == '1 2' or 1 / 0; print(3)"))
    assert play("--attempts", 3, "--limit", 1).json["comparable"]
    sent = json.dumps([request.body for request in server.requests])
    assert "wrong answer" in sent and "run-time error" in sent
    assert not any(secret in sent for secret in ("314159", "585987", "ZeroDivision", "secret/"))
    server.reply_with(fenced(WRONG_ON_HIDDEN))
    assert not play("--attempts", 2, "--limit", 1, "--feedback", "full").json["comparable"]
    assert "585987" in server.requests[-1].messages[-1]


def test_scores_over_samples_and_attempts(play, server):
    def respond(request):
        solved_at = {"a": 1, "b": 2, "c": 9}[request.messages[0].split("<")[1][0]]
        return fenced(RIGHT if request.attempt >= solved_at else WRONG)

    server.respond = respond
    summary = play("--samples", 2, "--attempts", 3).json
    assert (summary["problems"], summary["samples"]) == (3, 6)
    assert summary["verdicts"] == {"AC": 4, "WA": 2}
    third = pytest.approx(1 / 3)
    assert summary["scores"] == {"pass@1": third, "pass@2": third, "refine@1": third} | {
        f"refine@{k}": pytest.approx(2 / 3) for k in (2, 3)
    }
    assert len(server.requests) == 12
    assert summary["tokens"] == 12 * 15


def test_a_fault_is_not_charged_and_is_tried_again(play, upsolve, server):
    server.respond = lambda request: (
        error(500, "oops") if "<b>" in request.messages[0] else fenced(RIGHT)
    )
    ran = play("--retries", 0)
    assert (ran.status, ran.json["verdicts"], ran.json["missing"]) == (1, {"AC": 2, "API": 1}, 1)
    assert ran.json["scores"]["pass@1"] == 1
    assert "oops" in ran.err and "upsolve resume 1" in ran.err
    server.reply_with(fenced(RIGHT))
    ran = upsolve("resume", "--json")
    assert (ran.status, ran.json["verdicts"], len(server.requests)) == (0, {"AC": 3}, 4)


def test_a_broken_checker_is_never_fed_back_and_gives_no_score(play, upsolve, server, sums):
    write_lines(sums, [sum_row("a", type="spj", spj_code="int main() { oops }")])
    server.reply_with(fenced(RIGHT))
    ran = play()
    assert (ran.status, ran.json["verdicts"], ran.json["scores"]) == (1, {"JE": 1}, {})
    write_lines(sums, [sum_row("a")])
    assert upsolve("resume", "--json").json["verdicts"] == {"AC": 1}
    assert len(server.requests) == 1


def test_a_refused_key_is_found_once_and_leaves_a_run_to_resume(play, upsolve, server):
    server.reply_with(error(401, "Bad key sk-wrong-123456."))
    ran = play("--api-key", "sk-wrong-123456", "--samples", 3)
    assert (ran.status, len(server.requests), ran.json["state"]) == (1, 1, "stopped")
    assert "refused the key" in ran.err and "sk-wrong" not in ran.err + ran.out
    server.reply_with(fenced(RIGHT))
    assert upsolve("resume", "--api-key", "sk-right-123456", "--json").json["verdicts"] == {"AC": 9}


@pytest.mark.parametrize(
    "ending",
    [
        error(400, "This model's maximum context length is 8 tokens."),
        events(delta(refusal="I will not."), delta("stop")),
    ],
)
def test_a_refusal_or_an_overlong_prompt_is_final(play, server, ending):
    server.reply_with(ending)
    ran = play("--limit", 1)
    assert (ran.status, ran.json["verdicts"], len(server.requests)) == (0, {"NOCODE": 1}, 1)
    assert ran.json["scores"]["refine@5"] == 0


def test_reasoning_is_neither_judged_nor_sent_back(play, server):
    server.reply_with(f"<think>{fenced(RIGHT)}</think>I am not sure.", fenced(RIGHT))
    assert play("--limit", 1).json["scores"]["pass@1"] == 0
    assert server.requests[1].messages[1] == "I am not sure."


def test_a_reply_cut_off_at_the_limit_uses_an_attempt_and_is_told_so(play, server):
    server.respond = lambda request: completion(request, f"```python\n{BROKEN}", "length")
    assert play("--limit", 1, "--attempts", 2).json["verdicts"] == {"CE": 1}
    assert "cut off" in server.requests[1].messages[-1]


def test_identical_programs_are_judged_once(play, server, db):
    server.reply_with(fenced("import os; print(os.urandom(8).hex())"))
    play("--limit", 1, "--samples", 4, "--attempts", 1)
    with Store(db) as store:
        results = [store.judgements.attempts(n)[0].judgement.result for n in range(1, 5)]
    assert len({result.failure.output for result in results}) == 1


def test_a_replayed_model_gives_its_lines_in_order(upsolve, sums, tmp_path):
    lines = [{"problem": "a", "reply": fenced(WRONG)}, {"problem": "a", "code": RIGHT}]
    script = write_lines(tmp_path / "bot.jsonl", [*lines, {"problem": "b", "reply": "Pass."}])
    model = "--model", f"replay:{script}", "--language", "python"
    summary = upsolve("run", "contest", "--data", sums, *model, "--json").json
    assert (summary["name"], summary["verdicts"]) == ("bot", {"AC": 1, "NOCODE": 1, "API": 1})


def test_all_the_real_problems_are_played(upsolve, server, real_data):
    server.respond = lambda request: fenced("print(0)")
    model = "--model", "m", "--base-url", server.url, "--language", "python", "--attempts", 2
    ran = upsolve(
        "run", "contest", "--data", real_data / "contest/problems.jsonl", *model, "--json"
    )
    assert (ran.status, ran.json["verdicts"], len(server.requests)) == (0, {"WA": 17}, 34)


def test_an_empty_reply_is_not_sent_back_empty(play, server):
    server.reply_with("<think>Hm.</think>", fenced(RIGHT))
    assert play("--limit", 1).json["verdicts"] == {"AC": 1}
    assert server.requests[1].messages[1].strip()


def test_code_in_a_refused_reply_earns_nothing(play, server):
    server.respond = lambda request: completion(request, fenced(RIGHT), "content_filter")
    assert play("--limit", 1).json["verdicts"] == {"NOCODE": 1}


def test_a_server_that_fails_every_sample_is_not_asked_for_all(play, server):
    server.reply_with(error(500, "down"))
    ran = play("--samples", 20, "--retries", 0, "--concurrency", 1)
    assert (ran.json["state"], len(server.requests)) == (
        "stopped",
        41,
    )  # until a third prompt fails


def test_a_judge_that_broke_is_tried_again_though_nothing_has_changed(
    play, upsolve, server, monkeypatch
):
    server.reply_with(fenced(RIGHT))
    with monkeypatch.context() as patch:
        patch.setattr(Contest, "adjust_result", Mock(side_effect=JudgeError("the disk is full")))
        assert play("--limit", 1).json["verdicts"] == {"JE": 1}
    assert (upsolve("resume", "--json").json["verdicts"], len(server.requests)) == ({"AC": 1}, 1)


def test_one_program_is_judged_anew_for_each_problem(play, server, sums):
    write_lines(sums, [sum_row("a"), sum_row("b", test_cases=[["5 6\n", "30\n"]])])
    server.reply_with(fenced(RIGHT))
    assert play("--attempts", 1).json["verdicts"] == {"AC": 1, "WA": 1}
