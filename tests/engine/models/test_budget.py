"""Prices, budgets and dry runs."""

import asyncio
import random

import pytest
from helpers import RIGHT, fenced
from hypothesis import given, settings
from hypothesis import strategies as st

from upsolve.data.config import (
    RunConfig,
)
from upsolve.data.messages import assistant, user
from upsolve.data.problems import Problem
from upsolve.data.runs import Reply
from upsolve.engine.models.base import FatalProviderError, ModelRequest
from upsolve.engine.models.budget import Budget, BudgetTracker
from upsolve.engine.models.client import ModelClient
from upsolve.store import Store


@pytest.mark.parametrize(
    ("text", "limit", "in_money"),
    [
        ("$5", 5, True),
        ("0.50 USD", 0.5, True),
        ("200,000", 2e5, False),
        ("200k", 2e5, False),
        ("1.5M tokens", 1.5e6, False),
        (300, 300, False),
    ],
)
def test_a_budget_is_money_or_tokens(text, limit, in_money):
    assert (Budget(text).limit, Budget(text).in_money) == (limit, in_money)


@pytest.mark.parametrize(
    ("more", "said"),
    [
        (("--budget", "$5"), "no price"),
        (("--budget", "0.5"), "--budget cannot"),
        (("--budget", ""), "--budget cannot"),
        (("--price", "1"), "IN,OUT"),
        (("--price", "nan,1"), "IN,OUT"),
        (("--price", "other=1,2"), "not one of this command's models"),
    ],
)
def test_bad_amounts_are_refused_before_anything_is_sent(play, server, db, more, said):
    ran = play(*more)
    assert ran.status == 2 and said in ran.err
    assert not server.requests and not db.exists()


class Spender:
    def __init__(self, seed, cap):
        self.random, self.cap, self.spent = random.Random(seed), cap, 0

    async def reply(self, request):
        request.on_start()
        taken = self.random.randint(1, len(request.messages[0].text))
        made = self.random.choice([1, self.cap])
        for _ in range(self.random.randrange(9)):
            await asyncio.sleep(0)
        self.spent += taken + made
        return Reply(assistant("x"), input_tokens=taken, output_tokens=made)


@settings(max_examples=40)
@given(st.integers(1, 30_000), st.integers(1, 2000), st.integers(0, 99))
def test_a_capped_budget_is_used_up_but_never_passed(limit, cap, seed):
    budget, models = Budget(limit), [Spender(seed, cap), Spender(seed + 1, cap)]
    request = ModelRequest(Problem(id="a", title="A", statement=""), 0, (user("x" * 500),))

    async def spend(client):
        with pytest.raises(FatalProviderError):
            while True:
                await client.ask(request)

    async def play():
        capped = RunConfig(benchmark="contest", max_tokens=cap)
        clients = [
            ModelClient(model, 0, tracker=BudgetTracker(budget, capped, None)) for model in models
        ]
        for client in clients:
            client._answering.set()
        await asyncio.gather(*map(spend, clients * 8))

    asyncio.run(play())
    assert limit - cap - 600 < sum(model.spent for model in models) <= limit


def test_a_small_budget_covers_all_models_and_stops_resumably(play, upsolve, server, db):
    server.reply_with(fenced(RIGHT))  # 15 tokens, or $0.02
    ran = play("--model", "n", "--budget", "0.07usd", "--price", "1000,2000", "--price=n=0,4000")
    assert (ran.status, len(server.requests)) == (1, 3)
    assert "budget of $0.07" in ran.err and "upsolve resume 1 2" in ran.err
    assert sum(run["verdicts"].get("AC", 0) for run in ran.json["runs"]) == 3
    assert (upsolve("resume", "--budget", 30).status, len(server.requests)) == (1, 5)
    assert (upsolve("resume").status, len(server.requests)) == (0, 6)
    with Store(db) as store:
        assert [run.execution.price for run in store.runs.all()] == [(1000, 2000), (0, 4000)]


def test_a_dry_run_sends_nothing_and_brackets_the_cost(play, upsolve, server, db, sums):
    more = "--samples", 2, "--max-tokens", 100, "--price", "1,2"
    foreseen = play(*more, "--dry-run").json
    assert foreseen["requests"] == 30 and 0 < foreseen["cost"][0] < foreseen["cost"][1]
    assert foreseen["output_tokens"][1] == 3000
    keyless = upsolve("run", "contest", "--data", sums, "--model", "openai:m", "--dry-run")
    assert "Add two numbers" in keyless.out and "at most 15 requests" in keyless.out
    assert not server.requests and not db.exists()
    play(*more)
    assert (len(server.requests), server.requests[0].messages) == (30, [foreseen["prompt"]])


def test_a_dry_run_says_what_remains_to_be_bought(play, server, db):
    server.reply_with(fenced(RIGHT), "No code.")
    play("--attempts", 2)
    before = db.read_bytes()

    def foreseen(*more):
        return play("--price", "1,2", "--dry-run", "--attempts", *more).json

    def remaining(*more):
        return foreseen(*more)["remaining_requests"]

    same = foreseen(2)
    assert (same["requests"], same["stored_replies"], same["remaining_cost"]) == (6, 5, [0, 0])
    assert (remaining(2), remaining(2, "--new"), remaining(2, "--temperature", 1)) == (0, 6, 6)
    assert remaining(2, "--time-factor", 0.5) == 1  # the solved sample may then fail
    assert db.read_bytes() == before
    assert remaining(3, "--samples", 2) == 2 + 9
    play("--attempts", 3, "--samples", 2)
    assert len(server.requests) == 5 + 2 + 9
