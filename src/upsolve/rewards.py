"""Reward functions for verl, TRL and slime.

They live elsewhere because verl may run this file under a made-up name, where pickle could not
find them again.
"""

from upsolve.engine.api.rewards import (
    compute_score,
    compute_score_async,
    compute_score_batch,
    slime_reward,
    trl_reward,
)

__all__ = [
    "compute_score",
    "compute_score_async",
    "compute_score_batch",
    "slime_reward",
    "trl_reward",
]
