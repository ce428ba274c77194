"""verl's own configuration, loader and managers, as its reward workers use them."""

import asyncio
from pathlib import Path

import torch
import verl
from hydra import compose, initialize_config_dir
from tiny import TRUTH, tokenizer
from verl.trainer.ppo.reward import load_reward_manager

import upsolve.rewards


async def scores(path, *settings):
    overrides = [f"reward.custom_reward_function.path={path}", *settings]
    with initialize_config_dir(
        str(Path(verl.__file__).parent / "trainer/config"), version_base=None
    ):
        manager = load_reward_manager(compose("ppo_trainer", overrides), tokenizer())
    batch = verl.DataProto.from_dict(
        {"responses": torch.tensor([[2], [3], [4]]), "attention_mask": torch.ones(3, 2, dtype=int)},
        {"data_source": ["taco"] * 3, "reward_model": [{"ground_truth": TRUTH}] * 3},
    )
    results = await asyncio.gather(*(manager.run_single(batch[n : n + 1]) for n in range(3)))
    found = [result["reward_score"] for result in results]
    print("verl:", type(manager).__name__, *overrides, found)
    return found


PARTIAL = "+reward.custom_reward_function.reward_kwargs.partial=true"
ASYNC = "reward.custom_reward_function.name=compute_score_async"
assert asyncio.run(scores("pkg://upsolve.rewards")) == [1, 0, 0]
assert asyncio.run(scores("pkg://upsolve.rewards", PARTIAL, ASYNC)) == [1, 0.5, 0]
assert asyncio.run(scores(upsolve.rewards.__file__, PARTIAL)) == [1, 0.5, 0]
