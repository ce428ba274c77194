"""Agents, from the command down to the real client and the real judge."""

import json
import shutil

import pytest
from helpers import (
    FIXTURES,
    RIGHT,
    WRONG,
    WRONG_ON_HIDDEN,
    fenced,
    read_lines,
    sum_row,
    write_lines,
)
from server import Calls, error, run_call, submit_call

from upsolve.data.errors import JudgeError
from upsolve.engine.judge.judge import EngineJudge
from upsolve.store import Store

HIDDEN = "314159", "271828", "585987", "5 6"
PROGRAMS = {
    "python": "a, b = map(int, input().split())\nprint(a OP b)",
    "cpp": "#include <cstdio>\n"
    'int main() { int a, b; scanf("%d %d", &a, &b); printf("%d", a OP b); }',
    "java": "public class Main { public static void main(String[] x) {"
    " var in = new java.util.Scanner(System.in);"
    " System.out.println(in.nextInt() OP in.nextInt()); } }",
}
SUBMITS = Calls([submit_call(RIGHT)])


@pytest.fixture
def agent(play, tmp_path):
    """Plays an agent on the first sum, and gives the command's outcome with its line of results."""

    def call(*more):
        ran = play("--agent", "--limit", 1, "--results", tmp_path / "results", *more)
        return ran, read_lines(tmp_path / "results")[0]

    return call


@pytest.mark.parametrize("stream", ["--stream", "--no-stream"])
@pytest.mark.parametrize("language", PROGRAMS)
def test_every_form_of_run_and_every_mistake(agent, server, language, stream):
    if language == "java" and not shutil.which("javac"):
        pytest.skip("needs javac")
    right, wrong = (PROGRAMS[language].replace("OP", sign) for sign in "+*")
    script = [
        (Calls([run_call(wrong)]), ["0 of 1 example passed", "Expected output:\n```\n3"]),
        (
            Calls([run_call(right, input="20 22"), run_call(right, generator="print(70, 7)")]),
            ["exit status 0", "of CPU time", "MB", "```\n42\n", "printed 5 bytes", "```\n77\n"],
        ),
        (Calls([run_call("print('brute')", input="", language="py")]), ["```\nbrute\n"]),
        (Calls([run_call(right, generator="1 / 0")]), ["generator failed", "ZeroDivisionError"]),
        (Calls([("run", '{"code": "a')]), ["not valid JSON"]),
        (Calls([("debug", {}), run_call(right, stdin="")]), ["no tool called", "field `stdin`"]),
        (Calls([submit_call(right, language="cobol")]), ["cannot be 'cobol'"]),
        (Calls([submit_call(right)], finish="length"), ["not carried out"]),
        ("Let me think.", ["neither a tool call nor a program", "21 turns and 5 submissions"]),
        (Calls([submit_call(wrong)]), ["Verdict on an example", "20 turns and 4 submissions"]),
        (Calls([run_call(right), submit_call(right)]), []),
    ]
    server.play_turns(*(reply for reply, _ in script))
    ran, line = agent("--language", language, stream)
    assert (ran.status, line["verdict"], line["attempts"]) == (0, "AC", 2)
    assert (line["turns"], line["tool_calls"], len(server.requests)) == (11, 13, 11)
    for (reply, expected), request in zip(script, server.requests[1:], strict=False):
        assert len(request.results) == len(getattr(reply, "calls", "1"))
        assert [words for words in expected if words not in "".join(request.results)] == []
    sent = json.dumps([request.body for request in server.requests])
    assert not any(secret in sent for secret in HIDDEN)
    for message in server.requests[-1].body["messages"]:
        for call in message.get("tool_calls", []):
            assert isinstance(json.loads(call["function"]["arguments"]), dict)


def test_a_result_is_short_and_limits_hold(agent, server):
    flood = (
        "import sys\nfor f in sys.stdout, sys.stderr: print('head', 'x' * 10**6, 'tail', file=f)"
    )
    calls = run_call(flood, input=""), run_call(flood), run_call("while 1: pass", input="")
    server.play_turns(Calls([*calls, run_call("b'x' * 10**9", input="")]), SUBMITS)
    agent()
    plain, example, endless, large = server.requests[1].results
    for result in plain, example:
        assert len(result) <= 16_000 and result.count("head") == result.count("tail") == 2
    assert "Time limit exceeded" in endless and "Memory limit exceeded" in large


def test_a_reply_may_submit_twice_or_with_no_call(agent, server, db):
    twice = Calls([submit_call(WRONG), submit_call(fenced(WRONG_ON_HIDDEN).partition("\n")[2])])
    server.play_turns(twice, fenced(WRONG), fenced(RIGHT))
    _, line = agent()
    assert (line["verdict"], line["attempts"], line["turns"]) == ("AC", 4, 3)
    first, second = server.requests[1].results
    assert "on an example" in first and "on a hidden test" in second
    with Store(db) as store:
        assert not store.samples.get(1).flagged


def test_a_sample_that_never_submits_is_unsolved_until_its_turns_grow(agent, upsolve, server):
    server.play_turns(*[Calls([run_call(RIGHT)])] * 2, SUBMITS)
    ran, line = agent("--turns", 2)
    assert (ran.status, line["verdict"], line["attempts"], line["turns"]) == (0, "NOCODE", 0, 2)
    assert (ran.json["missing"], ran.json["scores"]["refine@5"]) == (0, 0)
    assert agent("--turns", 2)[0].status == upsolve("resume").status == 0
    assert upsolve("resume", "--turns", 4, "--json").json["verdicts"] == {"AC": 1}
    assert len(server.requests) == 3 and "2 turns and 5" in server.requests[2].results[-1]


def test_more_attempts_continue_within_the_last_reply(agent, server):
    server.reply_with(Calls([submit_call(WRONG), submit_call(RIGHT)]))
    assert agent("--attempts", 1)[1]["verdict"] == "WA"
    assert (agent("--attempts", 2)[1]["verdict"], len(server.requests)) == ("AC", 1)


def test_until_solved_goes_on_after_a_sample_that_never_submits(play, server):
    server.reply_with("Hm.", SUBMITS)
    ran = play("--agent", "--limit", 1, "--turns", 1, "--samples", 3, "--until-solved")
    assert ran.json["verdicts"] == {"NOCODE": 1, "AC": 1}


def test_trial_runs_have_a_time_allowance(agent, server):
    slow = run_call("import time; time.sleep(0.3)", input="")
    server.play_turns(Calls([slow, slow]), SUBMITS)
    assert agent("--tool-time", 0.2)[1]["verdict"] == "AC"
    assert ["used up" in result for result in server.requests[1].results] == [False, True]


def test_the_oldest_output_is_shortened_first_and_calls_stay_paired(agent, server, db):
    loud = [Calls([run_call(f"print('{name}' * 5000)", input="")]) for name in "ABC"]

    def respond(request):
        if sum(len(text or "") for text in request.messages) > 13_000:
            return error(400, "The prompt is too long.")
        return [*loud, SUBMITS][request.turn - 1]

    server.respond = respond
    ran, line = agent()
    messages = server.requests[-1].body["messages"]
    assert [len(message["content"]) > 5000 for message in messages[2::2]] == [False, True, True]
    assert [message["tool_call_id"] for message in messages[2::2]] == ["id1.0", "id2.0", "id3.0"]
    assert line["verdict"] == "AC" and any("to fit the context" in n for n in ran.json["notes"])
    with Store(db) as store:
        assert [turn.reply.shortened for turn in store.replies.turns(1)] == [0, 0, 0, 1]


def test_what_a_provider_needs_back_survives_a_resume(agent, server):
    fields = {"reasoning_content": "Hm.", "reasoning_details": [{"type": "x", "data": "sealed"}]}
    server.play_turns(Calls([run_call(RIGHT)], fields=fields), SUBMITS)
    assert agent("--no-judge")[0].status == 0 and len(server.requests) == 1
    assert agent()[1]["verdict"] == "AC"
    assert fields.items() <= server.requests[1].body["messages"][1].items()


@pytest.mark.parametrize(
    ("refusal", "flag"),
    [
        (error(400, '"auto" tool choice requires --enable-auto-tool-choice'), "--tool-call-parser"),
        (error(500, "tools param requires --jinja flag"), "--jinja"),
        (error(400, "library/m:latest does not support tools"), "does not support tools"),
        (error(404, "No endpoints found that support tool use"), "takes no tools"),
    ],
)
def test_a_server_with_no_tool_parser_stops_the_run_at_once(play, server, refusal, flag):
    server.reply_with(refusal)
    ran = play("--agent")
    assert (ran.status, len(server.requests), ran.json["scores"]) == (1, 1, {})
    assert flag in ran.err


@pytest.mark.parametrize(
    "text",
    [
        '<tool_call>\n{"name": "submit", "arguments": {"code": "print(3)"}}\n</tool_call>',
        "<tool_call><function=run><parameter=code>print(3)</parameter></function></tool_call>",
        '[TOOL_CALLS]submit[ARGS]{"code": "print(3)"}',
    ],
)
@pytest.mark.parametrize("turns", [1, 30])
def test_calls_that_arrive_as_text_stop_the_run_unscored(play, server, text, turns):
    server.reply_with(text)
    ran = play("--agent", "--turns", turns)
    assert (ran.status, ran.json["scores"]) == (1, {}) and "as plain text" in ran.err


def test_a_call_that_the_server_could_not_read_costs_a_turn(agent, server):
    broken = error(
        400, "Failed to call a function.", code="tool_use_failed", failed_generation="<f"
    )
    server.play_turns(broken, SUBMITS)
    assert agent()[1]["turns"] == 2 and "could not be read" in server.requests[1].results[0]


def test_a_judge_that_breaks_in_a_trial_is_a_fault_and_never_fed_back(agent, server, monkeypatch):
    async def broken(*_):
        raise JudgeError("the disk is full")

    server.play_turns(Calls([run_call(RIGHT)]), SUBMITS)
    with monkeypatch.context() as patch:
        patch.setattr(EngineJudge, "run_async", broken)
        ran, line = agent()
        assert (ran.status, line["verdict"], line["reason"]) == (1, "JE", "the disk is full")
    assert (agent()[1]["verdict"], len(server.requests)) == ("AC", 2)


def test_a_rejudge_that_rejects_the_solution_lets_the_agent_go_on(agent, server, sums):
    server.play_turns(Calls([submit_call(WRONG_ON_HIDDEN)]), SUBMITS)
    write_lines(sums, [sum_row("a", test_cases=[["5 6\n", "11\n"]])])
    assert agent()[1]["attempts"] == 1
    write_lines(sums, [sum_row("a")])
    assert (agent()[1]["attempts"], len(server.requests)) == (2, 2)


def test_a_run_on_edited_data_reuses_the_turns(play, server, sums):
    server.play_turns(Calls([run_call(RIGHT), submit_call(WRONG)]), SUBMITS)
    play("--agent")
    write_lines(sums, [sum_row("a"), sum_row("b"), sum_row("c", description="Add, for <c>.")])
    ran = play("--agent")
    assert (ran.json["run"], ran.json["verdicts"], len(server.requests)) == (2, {"AC": 3}, 8)


def test_shards_of_agents_merge(play, upsolve, server, tmp_path):
    server.play_turns(Calls([run_call(RIGHT), submit_call(WRONG)]), SUBMITS)
    parts = [tmp_path / f"{number}.db" for number in (1, 2)]
    for number, part in enumerate(parts, 1):
        play("--agent", "--shard", f"{number}/2", "--db", part)
    assert upsolve("merge", *parts).status == 0
    assert (play("--agent").json["scores"]["refine@2"], len(server.requests)) == (1, 6)


def test_functions_run_as_scripts_and_on_their_docstrings(upsolve, server, tmp_path):
    prompt = 'import math\ndef twice(x):\n    """\n    >>> twice(3)\n    6\n    """\n'
    row = {"task_id": "T/0", "prompt": prompt, "entry_point": "twice"}
    row |= {
        "canonical_solution": "    return 2 * x\n",
        "test": "def check(f): assert f(777) == 1554",
    }
    right, wrong = "def twice(x):\n    return x + x\n", "def twice(x):\n    return x * x\n"
    script = f"{right}print(twice(int(input())), math.e > 2)\n1 / 0"
    calls = run_call(wrong), run_call(right), run_call(script, input="21")
    server.play_turns(Calls([*calls, run_call("x", language="cpp")]), Calls([submit_call(right)]))
    place = "--model", "m", "--base-url", server.url, "--data", write_lines(tmp_path / "t", [row])
    assert upsolve("run", "humaneval", *place, "--agent", "--json").json["verdicts"] == {"AC": 1}
    differs, accepted, printed, refused = server.requests[1].results
    assert "Got:\n9" in differs and "accepted: twice(3)" in accepted and "Use python" in refused
    assert "42 True" in printed and "line 4" in printed
    assert "1554" not in json.dumps(server.requests[1].body)


def test_a_method_is_called_on_json_arguments(upsolve, server):
    method = "class Solution:\n    def countRises(self, nums: List[int]):\n        return len(nums)"
    calls = run_call(method, input="[1, 2, 3]"), run_call(method), run_call("print(7 * 6)")
    server.reply_with(Calls(calls))
    data = FIXTURES / "probes/replies/contest.livecodebench/data.jsonl"
    place = "--model", "m", "--base-url", server.url, "--data", data, "--problems", "rises"
    upsolve("run", "contest", *place, "--language", "python", "--agent", "--turns", 2)
    called, example, script = server.requests[1].results
    assert "```\n3\n" in called and "0 of 1 example" in example and "42" in script


def test_an_interactive_problem_offers_only_its_examples(upsolve, server, tmp_path):
    interactor = (
        "import sys\nn = int(open(sys.argv[1]).read())\nprint(n, flush=True)\n"
        "sys.exit(42 if input() == str(-n) else 43)"
    )
    files = {
        "problem.yaml": "validation: custom interactive\nlimits: {time_limit: 2}",
        "problem_statement/problem.md": "Negate the number.",
        "output_validators/v/v.py": interactor,
        "data/sample/1.in": "4",
        "data/sample/1.ans": "",
        "data/secret/1.in": "314159",
        "data/secret/1.ans": "",
    }
    for name, text in files.items():
        (path := tmp_path / "negate" / name).parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
    code = "import sys; n = int(input()); print(n, file=sys.stderr); print(-n)"
    server.play_turns(
        Calls([run_call(code), run_call(code, input="7")]), Calls([submit_call(code)])
    )
    place = "--model", "m", "--base-url", server.url, "--data", tmp_path / "negate"
    ran = upsolve("run", "contest", *place, "--language", "python", "--agent", "--json")
    refused, replayed = server.requests[1].results
    assert "no example to play" in refused and "```\n-7\n" in replayed
    assert ran.json["verdicts"] == {"AC": 1} and "314159" not in refused + replayed


def test_bigo_generate_runs_its_public_tests_alone(upsolve, server, tmp_path):
    tests = {
        "public_tests": [{"input": "1 2\n", "output": "3\n"}],
        "private_tests": [{"input": "314159 1\n", "output": "314160\n"}],
    }
    row = {"solution_id": "1_1", "problem_name": "Sum", "description": "Add.", "tests": tests}
    row |= {"solution_code": RIGHT, "time_complexity_inferred": "O(n)"}
    server.reply_with(Calls([run_call(RIGHT)]))
    place = "--model", "m", "--base-url", server.url, "--data", write_lines(tmp_path / "b", [row])
    ran = upsolve("run", "bigo-generate", *place, "--agent", "--turns", 2)
    assert ran.status == 0 and "1 of 1 example passed" in server.requests[1].results[0]


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (("cruxeval-output", "--agent"), "give the answer away"),
        (("cruxeval-input", "--agent"), "give the answer away"),
        (("bigo-predict", "--agent"), "give the answer away"),
        (("contest", "--turns", 3), "Add --agent"),
        (("contest", "--agent", "--completions"), "no tools"),
    ],
)
def test_where_an_agent_makes_no_sense_it_is_refused(upsolve, server, sums, arguments, words):
    ran = upsolve("run", *arguments, "--model", "m", "--base-url", server.url, "--data", sums)
    assert ran.status == 2 and words in ran.err


def test_a_dry_run_and_a_budget_count_turns(play, server):
    forecast = play("--agent", "--turns", 4, "--dry-run").json
    assert forecast["requests"] == 12 and "4 turns" in forecast["prompt"]
    server.reply_with(Calls([run_call(RIGHT)]))
    ran = play("--agent", "--budget", 3500, "--max-tokens", 5)
    assert ran.status == 1 and "budget" in ran.err and 0 < ran.json["tokens"] <= 3500


def test_a_submission_does_not_wait_for_the_trial_runs_ahead_of_it(play, server, sums):
    write_lines(sums, [sum_row(f"p{number}") for number in range(12)])
    trial = Calls([run_call("import time; time.sleep(0.25)", input="")])

    def respond(request):
        if request.turn == 2:
            return SUBMITS
        return Calls([submit_call(WRONG)]) if "<p11>" in request.messages[0] else trial

    server.respond = respond
    assert play("--agent", "--workers", 1).json["verdicts"] == {"AC": 12}
    answered = [request.messages[0] for request in server.requests if request.turn == 2]
    assert any("<p11>" in prompt for prompt in answered[:6])
