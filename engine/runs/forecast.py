"""What a command would ask and cost. Nothing is sent, and no database is opened."""

from collections.abc import Sequence
from typing import NamedTuple

import msgspec

from upsolve.data.agent_tools import TOOLS
from upsolve.engine.config.options import Options
from upsolve.engine.config.prices import cost_of
from upsolve.engine.models.budget import output_cap
from upsolve.engine.runner.requests import first_message
from upsolve.engine.runs.builder import RunBuilder
from upsolve.engine.runs.create import resolve_runs
from upsolve.engine.runs.resolved import ResolvedRun

SHORT_REPLY, LONG_REPLY, FEEDBACK, TOOL_RESULT = 50, 8192, 500, 4000  # tokens
_BYTES_IN_A_TOKEN = 4.5, 2.5  # prose, and dense code or numbers


class Forecast(NamedTuple):
    """Each pair is a least and a most."""

    label: str
    benchmark: str
    problems: int
    samples: int
    attempts: int
    requests: int  # at most, retries aside
    input_tokens: tuple[int, int]
    output_tokens: tuple[int, int]
    capped: bool  # if not, the most is an assumption
    cost: tuple[float, float] | None
    system: str
    prompt: str
    turns: int | None  # an agent's


def forecast(jobs: Sequence[tuple[str, Options]]) -> tuple[list[Forecast], list[str]]:
    """One for each run, and the notices."""
    with RunBuilder(jobs[0][1], dry=True) as builder:
        return list(map(_forecast, resolve_runs(builder, jobs))), builder.notices


def _forecast(resolved: ResolvedRun) -> Forecast:
    benchmark, target = resolved.request.benchmark, resolved.request.target
    config = benchmark.config
    turns, told, tools = target.attempts, FEEDBACK, 0
    if config.agent:
        turns, told, tools = target.turns, TOOL_RESULT, len(msgspec.json.encode(TOOLS))
    prompts = [
        first_message(benchmark, problem, turns, target.attempts)
        for problem in resolved.problems
        if not problem.skipped
    ]
    size = sum(len((config.system + prompt).encode()) + tools for prompt in prompts)
    cap = output_cap(config)
    fewest = 1 if target.until_solved else target.samples
    requests = len(prompts) * target.samples * turns
    # Turn n sends the n - 1 replies before it again, with their feedback.
    history = requests * (turns - 1) / 2 * ((cap or LONG_REPLY) + told)
    tokens_in = (
        round(fewest * size / _BYTES_IN_A_TOKEN[0]),
        round(target.samples * turns * size / _BYTES_IN_A_TOKEN[1] + history),
    )
    tokens_out = (
        fewest * len(prompts) * min(SHORT_REPLY, cap or SHORT_REPLY),
        requests * (cap or LONG_REPLY),
    )
    price = resolved.request.execution.price
    cost = None
    if price:
        least, most = zip(tokens_in, tokens_out, strict=True)
        cost = cost_of(price, *least), cost_of(price, *most)
    return Forecast(
        label=resolved.label,
        benchmark=config.benchmark,
        problems=len(prompts),
        samples=target.samples,
        attempts=target.attempts,
        requests=requests,
        input_tokens=tokens_in,
        output_tokens=tokens_out,
        capped=cap is not None,
        cost=cost,
        system=config.system,
        prompt=prompts[0] if prompts else "",
        turns=turns if config.agent else None,
    )
