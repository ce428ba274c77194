"""What one command is to do on a run. Unlike the run's target, it is never stored."""

from dataclasses import dataclass

from upsolve.data.runs import Sample, Step


@dataclass(frozen=True, slots=True, kw_only=True)
class Scope:
    problems: frozenset[str]
    samples: int | None = None  # None: as many as each problem already has
    attempts: int | None = None  # None: as many as each sample is already allowed
    turns: int | None = None  # an agent's; None likewise
    until_solved: bool = False
    asks: bool = True
    judges: bool = True
    rejudges: bool = False
    cancels: bool = False  # the run's batches

    def holds(self, sample: Sample) -> bool:
        """Whether the sample's next step is this command's to take.

        `samples` limits only what is bought: every stored reply to its problems is judged.
        """
        if sample.problem not in self.problems:
            return False
        if (step := sample.step) is Step.ASK:
            return self.would_ask(sample)
        if step is Step.TOOLS:
            return self.judges and self.would_ask(sample)
        return step is Step.JUDGE and self.judges

    def would_ask(self, sample: Sample) -> bool:
        return self.asks and (self.samples is None or sample.number < self.samples)
