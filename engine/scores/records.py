"""What scoring and comparing give back. Shares are fractions, and every interval is of 95%."""

import re
from typing import Literal, TypeAlias

from msgspec import Struct

from upsolve.data.config import JudgeConfig
from upsolve.data.dates import iso_date
from upsolve.data.runs import Run
from upsolve.data.verdicts import Verdict

Interval: TypeAlias = tuple[float, float]


class SampleFilter(Struct, frozen=True):
    """Which of a run's samples something rests on. Give it to `matching_samples`."""

    score: str = ""  # the metric that decides whether a sample passed; else its verdict does
    problems: frozenset[str] | None = None  # None for all
    verdict: Verdict | None = None  # samples that stand at this verdict
    retried: Verdict | None = None  # samples in which another attempt followed this verdict


class Metric(Struct, frozen=True):
    """One score: pass@k, refine@k, solved@N, threshold@T or a benchmark's own."""

    name: str
    value: float
    interval: Interval | None = None  # None for a plain count
    missing: int = 0  # samples with no outcome for it, which were left out
    over_all: float | None = None  # with ENV problems counted as failed; None if there are none
    sample_filter: SampleFilter = SampleFilter()


class VerdictCount(Struct, frozen=True):
    verdict: Verdict
    samples: int
    share: float  # of all samples
    sample_filter: SampleFilter


class Group(Struct, frozen=True):
    """A row of a breakdown: one category, difficulty or date."""

    name: str
    problems: int
    solved: int
    metrics: tuple[Metric, ...]  # the run's headline metrics, over these problems
    sample_filter: SampleFilter
    missing: int = 0  # samples


class RepairRate(Struct, frozen=True):
    """How often the attempt after a verdict was accepted."""

    verdict: Verdict
    retried: int
    mended: int  # retries that were accepted
    share: float
    interval: Interval
    sample_filter: SampleFilter


class RepairVsResample(Struct, frozen=True):
    """Repair for up to `attempts`, against fresh samples that spend as many tokens.

    Both stop at the first accepted answer.
    """

    attempts: int
    tokens: float  # what either way spends on a problem, on average
    repair: float
    fresh: float
    fresh_samples: float  # how many tries those tokens allow
    interval: Interval  # of repair minus fresh


class Repair(Struct, frozen=True):
    rates: tuple[RepairRate, ...] = ()
    versus_resampling: tuple[RepairVsResample, ...] = ()
    note: str = ""  # why some or all of `versus_resampling` cannot be given


class Cost(Struct, frozen=True):
    """None is unknown: the run has no prices, a reply came with no usage, or nothing was solved."""

    replies: int = 0
    unmetered: int = 0  # replies that came with no usage
    discarded: int = 0  # replies that broke off or were given up
    discarded_tokens: int = 0  # in the totals, but not in what a solved problem took
    input_tokens: int | None = None
    output_tokens: int | None = None
    tokens: int | None = None
    money: float | None = None
    tokens_per_solved: float | None = None
    tokens_per_solved_interval: Interval | None = None
    money_per_solved: float | None = None
    money_per_solved_interval: Interval | None = None
    cached_tokens: int | None = None  # of the input, those that servers said were read from a cache
    unpriced: int = 0  # replies that have no cost, where others have one


class AgentStats(Struct, frozen=True):
    """An agent's turns and calls. Figures per solved problem include the unsolved problems'."""

    turns: int
    tool_calls: int
    turns_per_solved: float | None
    turns_per_solved_interval: Interval | None
    tool_calls_per_solved: float | None
    tool_calls_per_solved_interval: Interval | None
    first_submission_accepted: float | None  # of the samples that have had one judged
    first_submission_accepted_interval: Interval | None
    never_submitted: int  # samples that ended with no submission


class Scorecard(Struct, frozen=True, kw_only=True):
    run: Run
    problem_ids: frozenset[str]
    solved: int  # problems with an accepted attempt
    samples: int
    missing: int  # samples that are unfinished, API and JE among them
    env_problems: int  # cannot run on this machine
    truncated: int  # replies cut off at the token limit
    flagged: int
    metrics: tuple[Metric, ...]  # empty if the samples support none
    own: tuple[str, ...] = ()  # the metrics that the benchmark defines in its own way
    counts: dict[str, int]  # the benchmark's own
    verdicts: tuple[VerdictCount, ...]
    cost: Cost
    judge_configs: tuple[JudgeConfig, ...]  # those that its verdicts were made under
    caveats: tuple[str, ...]  # why it is not comparable with published scores
    notes: tuple[str, ...]  # sentences to show beside the scores; they cover the caveats
    agent: AgentStats | None = None
    # Only in a full scorecard:
    breakdowns: dict[str, tuple[Group, ...]] = {}  # by "category", "difficulty" and "date"
    repair: Repair = Repair()

    @property
    def problems(self) -> int:
        return len(self.problem_ids)

    @property
    def names(self) -> list[str]:
        return [metric.name for metric in self.metrics]

    @property
    def leading(self) -> Metric | None:
        """The metric that stands for a run: its points, else pass@1, else its first."""
        return self.metric("points") or self.metric("pass@1") or next(iter(self.metrics), None)

    @property
    def refine_curve(self) -> list[Metric]:
        """refine@1, refine@2 and so on."""
        return self.family("refine")

    @property
    def date_curve(self) -> list[tuple[str, Metric]]:
        """The score by month or year. A fall at a model's cut-off suggests contamination."""
        groups = self.breakdowns.get("date", ())
        dated = [group for group in groups if iso_date(group.name) and group.metrics]
        return [(group.name, group.metrics[0]) for group in dated]

    def family(self, name: str) -> list[Metric]:
        """The metrics that are called `name@` and a number."""
        return [metric for metric in self.metrics if re.fullmatch(rf"{name}@[\d.]+", metric.name)]

    def metric(self, name: str) -> Metric | None:
        return next((metric for metric in self.metrics if metric.name == name), None)


class Difference(Struct, frozen=True):
    """One score of two runs, over the problems for which both have it."""

    name: str
    problems: int
    base: float
    other: float
    difference: float  # other minus base
    interval: Interval
    p_value: float  # two-sided
    test: str
    better: int  # problems on which the other run scores higher
    worse: int


class Flip(Struct, frozen=True):
    """A problem that one run solved, in any sample, and the other did not."""

    problem: str
    title: str
    change: Literal["gained", "lost"]  # by the other run
    base: Verdict
    other: Verdict
    sample_filter: SampleFilter  # fits either run


class EqualTokens(Struct, frozen=True):
    """The share solved by each way of spending these tokens. None if its run spent fewer."""

    tokens: float  # on a problem, on average
    agent: float | None
    repair: float | None
    fresh: float | None
    over_repair_interval: Interval | None  # of agent minus repair
    over_fresh_interval: Interval | None


class Comparison(Struct, frozen=True):
    base: Run
    other: Run
    problems: int  # that both have
    differences: tuple[Difference, ...]
    flips: tuple[Flip, ...]
    warnings: tuple[str, ...]  # what differs besides the model, and what was left out
    equal_tokens: tuple[EqualTokens, ...] = ()  # if just one of the two is an agent
