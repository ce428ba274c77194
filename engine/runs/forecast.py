"""What a command would ask and cost. Nothing is sent, and no database is opened."""

from collections.abc import Sequence
from typing import NamedTuple

from upsolve.engine.config.options import Options
from upsolve.engine.models.budget import output_cap
from upsolve.engine.models.prices import cost_of
from upsolve.engine.runs.builder import RunBuilder
from upsolve.engine.runs.claim import ResolvedRun
from upsolve.engine.runs.create import apply

SHORT_REPLY, LONG_REPLY, FEEDBACK = 50, 8192, 500  # tokens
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


def forecast(jobs: Sequence[tuple[str, Options]]) -> tuple[list[Forecast], list[str]]:
    """One for each run, and the notices."""
    with RunBuilder(jobs[0][1], dry=True) as setup:
        return [_forecast(application) for application in apply(setup, jobs)], setup.notices


def _forecast(application: ResolvedRun) -> Forecast:
    benchmark, plan = application.benchmark, application.plan
    settings = benchmark.settings
    prompts = [benchmark.prompt(it) for it in application.problems if not it.skipped]
    size = sum(len((settings.system + prompt).encode()) for prompt in prompts)
    cap = output_cap(settings)
    fewest = 1 if plan.until_solved else plan.samples
    requests = len(prompts) * plan.samples * plan.attempts
    # Attempt n sends the n - 1 replies before it again, with their feedback.
    history = requests * (plan.attempts - 1) / 2 * ((cap or LONG_REPLY) + FEEDBACK)
    taken = (
        round(fewest * size / _BYTES_IN_A_TOKEN[0]),
        round(plan.samples * plan.attempts * size / _BYTES_IN_A_TOKEN[1] + history),
    )
    made = (
        fewest * len(prompts) * min(SHORT_REPLY, cap or SHORT_REPLY),
        requests * (cap or LONG_REPLY),
    )
    price = plan.price
    return Forecast(
        label=application.label,
        benchmark=settings.benchmark,
        problems=len(prompts),
        samples=plan.samples,
        attempts=plan.attempts,
        requests=requests,
        input_tokens=taken,
        output_tokens=made,
        capped=cap is not None,
        cost=price and (cost_of(price, taken[0], made[0]), cost_of(price, taken[1], made[1])),
        system=settings.system,
        prompt=prompts[0] if prompts else "",
    )
