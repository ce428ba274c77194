"""The rule that ranks runs: points, problems solved, fewer rejected tries, then fewer tokens.

Each is a mean over a problem's samples, so buying more samples never buys a rank.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from fractions import Fraction

from upsolve.data.runs import Sample
from upsolve.data.verdicts import Verdict
from upsolve.engine.estimators import summarize
from upsolve.engine.scores.points import is_counted

_PARTS = 9 * 7 * 10**9  # of full marks, so that thirds and sevenths add up exactly


@dataclass(frozen=True, slots=True)
class Standing:
    """What a run is ranked by, on one problem or summed. Fractions make equal runs tie exactly."""

    solved: Fraction = Fraction()
    rejected: Fraction = Fraction()  # tries, in the samples that were solved
    tokens: Fraction = Fraction()
    points: Fraction = Fraction()  # shares of full marks, which a pass-fail problem gives if solved

    def __add__(self, other: "Standing") -> "Standing":
        return Standing(
            self.solved + other.solved,
            self.rejected + other.rejected,
            self.tokens + other.tokens,
            self.points + other.points,
        )

    def __sub__(self, other: "Standing") -> "Standing":
        return Standing(
            self.solved - other.solved,
            self.rejected - other.rejected,
            self.tokens - other.tokens,
            self.points - other.points,
        )

    @property
    def sort_key(self) -> tuple[Fraction, ...]:
        return -self.points, -self.solved, self.rejected, self.tokens


def standing_on(
    samples: Sequence[Sample], until_solved: bool, shares: Sequence[float] = ()
) -> Standing:
    """The standing on one problem. Its share solved leaves out unfinished and ENV samples.

    If it has points, `shares` are the samples' shares of full marks. Until a sample has
    finished, the points earned so far are used.
    """
    if until_solved:  # later samples exist only after a failure
        samples = samples[:1]
    solved = [summary for summary in map(summarize, samples) if summary.verdict is Verdict.AC]
    known, begun = sum(map(is_counted, samples)), sum(bool(sample.turns) for sample in samples)
    points = Fraction(len(solved), known or 1)
    if shares:
        earned = list(zip(samples, shares, strict=False))
        counted = [share for sample, share in earned if is_counted(sample)]
        counted = counted or [share for sample, share in earned if any(sample.verdicts)]
        points = Fraction(
            sum(round(share * _PARTS) for share in counted), _PARTS * len(counted) or 1
        )
    return Standing(
        points=points,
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
