"""A real model, too weak to solve anything, proves the plumbing. See docs/models.md."""

import os

import pytest
from helpers import write_lines

from upsolve.store import Store

PROBLEMS = [
    {"id": "s0", "code": "def f(s):\n    return s[::-2]", "input": "'lantern'", "output": "'nenl'"},
    {"id": "s1", "code": "def f(n):\n    return n**3 % 97", "input": "41", "output": "51"},
    {"id": "s2", "code": "def f(a):\n    return a[1:]", "input": "[4, 8]", "output": "[8]"},
]


def opted_in(variable):
    return os.environ.get(variable) or pytest.skip(f"needs a real model: set {variable}")


@pytest.fixture(params=["weights", "server"])
def model(request):
    name = opted_in("REAL_MODEL")
    if request.param == "weights":
        return "--model", f"hf:{name}"
    return "--model", name, "--base-url", opted_in("REAL_MODEL_URL")


@pytest.mark.parametrize("route", [(), ("--completions",)], ids=["chat", "completions"])
def test_a_real_model_answers_and_takes_a_repair_turn(upsolve, db, tmp_path, model, route):
    data = write_lines(tmp_path / "puzzles.jsonl", PROBLEMS)
    if folder := os.environ.get("UPSOLVE_REAL_DATA"):
        data = f"{folder}/cruxeval/cruxeval.jsonl"
    options = "--limit", 3, "--attempts", 2, "--max-tokens", 32, "--temperature", 0, *route
    ran = upsolve("run", "cruxeval-output", "--data", data, *model, *options, "--json")
    assert ran.status == 0, ran.err
    with Store(db) as store:
        samples = {
            sample.problem: store.judgements.attempts(sample.id)
            for sample in store.samples.of_run(1)
        }
    for problem, attempts in samples.items():
        for attempt in attempts:
            reply, verdict = attempt.reply, attempt.judgement.result.verdict
            print(
                problem, attempt.number, verdict, reply.finish, reply.input_tokens, repr(reply.text)
            )
            assert reply.text and reply.output_tokens and not verdict.is_fault
    repaired = [attempts for attempts in samples.values() if len(attempts) == 2]
    assert len(samples) == 3 and repaired
    assert all(second.reply.input_tokens > first.reply.input_tokens for first, second in repaired)
