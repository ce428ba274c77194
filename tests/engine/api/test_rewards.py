import functools
import json
import pickle
from types import SimpleNamespace

import numpy as np
import pytest
from helpers import RIGHT, fenced

from upsolve import UpsolveError, rewards
from upsolve.engine.api import rewards as shared

ELEVEN = json.dumps({"inputs": [f"{n} 0" for n in range(11)], "outputs": [*"0123456789", "11"]})
SUM = {"inputs": ["1 2"], "outputs": ["3"]}
BROKEN = {
    "description": "d",
    "official_tests": [{"input": "1 2", "output": "3"}],
    "generated_checker": "raise SystemError",
}


@pytest.fixture(scope="module", autouse=True)
def close_judges():
    yield
    while shared._judges:
        shared._judges.popitem()[1].close()


def test_verl_gets_all_or_nothing_or_a_share_of_all_the_tests(monkeypatch):
    call = {"data_source": "taco", "solution_str": fenced(RIGHT), "ground_truth": ELEVEN}
    assert rewards.compute_score(**call, extra_info={}, reward_router_address=None) == 0.0
    assert rewards.compute_score(**call, partial=True) == 10 / 11
    assert pickle.loads(pickle.dumps(rewards.compute_score))("x", fenced(RIGHT), SUM, None) == 1.0
    monkeypatch.setenv("UPSOLVE_REWARD_PARTIAL", "1")
    scores = rewards.compute_score_batch(
        data_sources=np.array(["a", "b"]),
        solution_strs=[fenced(RIGHT), ""],
        ground_truths=[ELEVEN, SUM],
        extra_infos=np.array([None, None]),
    )
    assert scores == [10 / 11, 0.0]


def test_a_fault_is_never_a_reward(caplog):
    with pytest.raises(UpsolveError, match="no reward"):
        rewards.compute_score("x", fenced(RIGHT), BROKEN)
    assert rewards.trl_reward([fenced(RIGHT)] * 2, [BROKEN, SUM]) == [None, 1.0]
    assert "SystemError" in caplog.text


def test_trl_gives_text_or_messages_and_every_other_column():
    chat = [
        {"role": "assistant", "content": fenced(RIGHT)},
        {"role": "tool", "content": fenced("print(input())")},
        {"role": "assistant", "tool_calls": []},
    ]
    scores = functools.partial(rewards.trl_reward, partial=True)(
        prompts=["p", "p"],
        completions=[chat, fenced(RIGHT)],
        ground_truth=[SUM, ELEVEN],
        language=["en", "en"],
        trainer_state=object(),
    )
    assert scores == [1.0, 10 / 11]


async def test_slime_gives_a_sample_or_a_list():
    right, wrong = (SimpleNamespace(response=text, label=SUM) for text in (fenced(RIGHT), ""))
    assert await rewards.slime_reward(None, right) == 1.0
    assert await rewards.slime_reward(None, [wrong, right]) == [0.0, 1.0]
    assert await rewards.compute_score_async("x", fenced(RIGHT), SUM) == 1.0


def test_an_answer_may_recurse_as_deeply_as_under_verl():
    deep = fenced("def f(n): return f(n - 1) if n else 3\nprint(f(200_000))")
    assert rewards.compute_score("", deep, SUM) == 1.0


def test_a_problem_that_holds_itself_is_refused():
    problem = {"outputs": ["1"]}
    problem["inputs"] = [problem]
    with pytest.raises(UpsolveError, match="200 levels"):
        rewards.compute_score("", "", problem)


def test_a_rejected_answer_gets_no_full_reward_though_every_test_passed():
    graded = {"verdict": "WA", "passed": 3, "total": 3}
    assert shared.reward_of(graded, partial=True) == 0
    assert shared.reward_of(graded | {"passed": 2}, partial=True) == 2 / 3
