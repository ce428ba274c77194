"""The scores, counts and notes of each of BigO(Bench)'s three tasks."""

from statistics import fmean
from typing import Any

from upsolve.data.text import count
from upsolve.data.verdicts import Verdict
from upsolve.engine.benchmarks.base import Benchmark
from upsolve.engine.benchmarks.bigo import scoring
from upsolve.engine.benchmarks.bigo.scoring import RowsByProblem, ScoredRow, class_of
from upsolve.engine.benchmarks.parts import BenchmarkScores, RunRecords, Scorer

BASELINE = "O(n)"


class _RowScorer(Scorer[Benchmark[Any]]):
    @property
    def _as_text(self) -> bool:
        return bool(self.benchmark.option("compatible"))

    def _rows(self, records: RunRecords) -> RowsByProblem:
        return scoring.rows_by_problem(records, as_text=self._as_text)


class PredictScorer(_RowScorer):
    def score(self, records: RunRecords) -> BenchmarkScores:
        problems = self._rows(records)
        unreadable = sum("unreadable" in measures for measures in scoring.all_measures(problems))
        return BenchmarkScores(
            scoring.scores(problems, records.until_solved, {}),
            {"unreadable_classes": unreadable} if unreadable else {},
            self._notes(problems) if problems else [],
        )

    def _notes(self, problems: RowsByProblem) -> list[str]:
        hits = [
            [class_of(row.label).same_as(class_of(BASELINE)) for row in rows]
            for rows in problems.values()
        ]
        notes = [
            scoring.averaging_note(problems),
            f"Always answering {BASELINE} would give pass@1 {fmean(map(fmean, hits)):.2%}, best@1 "
            f"{fmean(rows[0] for rows in hits):.2%} and all@1 {fmean(map(all, hits)):.2%}.",
        ]
        if self._as_text:
            notes.append(
                "Classes were read and compared as text, as BigO(Bench) does, mistakes included."
            )
        return notes


class GenerateScorer(_RowScorer):
    def score(self, records: RunRecords) -> BenchmarkScores:
        return self._score(self._rows(records), records.until_solved)

    def _score(self, problems: RowsByProblem, until_solved: bool) -> BenchmarkScores:
        others: dict[str, scoring.Success] = {
            "tests_only": lambda attempt: attempt.verdict in (Verdict.AC, Verdict.BIGO),
            "at_least_as_good": lambda attempt: bool(attempt.measures.get("as_good")),
        }
        all_measures, agreements = scoring.all_measures(problems), _agreements(problems)
        not_measured = sum(measures.get("measured", "") is None for measures in all_measures)
        counts = {
            "not_measured": not_measured,
            "lower_bounds": sum(bool(measures.get("lower_bound")) for measures in all_measures),
            "own_solutions_profiled": len(agreements),
            "own_solutions_agreeing": sum(agreements),
        }
        agreement = "None of the rows' own solutions has been profiled yet."
        if agreements:
            agreement = (
                f"It agrees with the published class on {sum(agreements):,} of {len(agreements):,}"
                f" of the rows' own solutions ({fmean(agreements):.0%})."
            )
        notes = [
            scoring.averaging_note(problems),
            f"Classes come from upsolve's profiler, not the leaderboard's. {agreement}",
        ]
        if not_measured:
            notes.append(
                "Right output but could not be measured, so counted as failed: "
                f"{count(not_measured, 'program')}."
            )
        return BenchmarkScores(scoring.scores(problems, until_solved, others), counts, notes)


class RankScorer(GenerateScorer):
    def _score(self, problems: RowsByProblem, until_solved: bool) -> BenchmarkScores:
        by_problem, counts, notes = super()._score(problems, until_solved)
        percentiles = scoring.means(
            (title, [value for value in map(_percentile, rows) if value is not None])
            for title, rows in problems.items()
        )
        judged = [row for row in scoring.all_rows(problems) if row.first_attempts]
        note = (
            "The percentile is an estimate: a row's published coefficient is scaled by how the "
            "answer compares with the row's own solution here. It is of each row's best sample, so "
            "it rises with their number; the leaderboard drew 20."
        )
        return BenchmarkScores(
            by_problem | {"percentile_estimate": percentiles},
            counts | {"rows_not_ranked": sum(_percentile(row) is None for row in judged)},
            [*notes, note],
        )


def _agreements(problems: RowsByProblem) -> list[bool]:
    """For each row whose own solution was profiled, whether that got its published class."""
    agreements = []
    for row in scoring.all_rows(problems):
        all_measures = (attempt.measures for attempt in row.first_attempts.values())
        if profiled := [measures for measures in all_measures if "reference" in measures]:
            agreements.append(bool(profiled[0]["reference_agrees"]))
    return agreements


def _percentile(row: ScoredRow) -> float | None:
    """Return the row's best percentile, or None with no verdict or nothing to compare with."""
    successes = filter(scoring.accepted, row.first_attempts.values())
    percentiles = [attempt.measures.get("percentile") for attempt in successes]
    ranked = [value for value in percentiles if isinstance(value, int | float)]
    return max(ranked, default=None if percentiles or not row.first_attempts else 0.0)
