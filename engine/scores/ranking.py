"""The rule that ranks runs: problems solved, then fewer rejected tries, then fewer tokens.

Each is a mean over a problem's samples, so buying more samples never buys a rank.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from fractions import Fraction

from upsolve.data.runs import Sample
from upsolve.data.verdicts import Verdict
from upsolve.engine.estimators import summarize


@dataclass(frozen=True, slots=True)
class Standing:
    """What a run is ranked by, on one problem or summed. Fractions make equal runs tie exactly."""

    solved: Fraction = Fraction()
    rejected: Fraction = Fraction()  # tries, in the samples that were solved
    tokens: Fraction = Fraction()

    def __add__(self, other: "Standing") -> "Standing":
        return Standing(
            self.solved + other.solved, self.rejected + other.rejected, self.tokens + other.tokens
        )

    def __sub__(self, other: "Standing") -> "Standing":
        return Standing(
            self.solved - other.solved, self.rejected - other.rejected, self.tokens - other.tokens
        )

    @property
    def sort_key(self) -> tuple[Fraction, Fraction, Fraction]:
        return -self.solved, self.rejected, self.tokens


def standing_on(samples: Sequence[Sample], until_solved: bool) -> Standing:
    """The standing on one problem. Its share solved leaves out unfinished and ENV samples."""
    if until_solved:  # later samples exist only after a failure
        samples = samples[:1]
    summaries = list(map(summarize, samples))
    solved = [summary for summary in summaries if summary.verdict is Verdict.AC]
    failed = sum(
        summary.done and not summary.env and summary.verdict is not Verdict.AC
        for summary in summaries
    )
    known, begun = len(solved) + failed, sum(bool(sample.turns) for sample in samples)
    return Standing(
        solved=Fraction(len(solved), known or 1),
        rejected=Fraction(sum(summary.rejected for summary in solved), known or 1),
        tokens=Fraction(sum(sample.tokens or 0 for sample in samples), begun or 1),
    )


def rank_among(standing: Standing, everyone: Sequence[Standing]) -> int:
    return 1 + sum(other.sort_key < standing.sort_key for other in everyone)


def format_mean(mean: Fraction) -> str:
    if mean.denominator == 1:
        return f"{mean.numerator:,}"
    return f"{float(mean):,.{2 if mean < 10 else 1}f}"
