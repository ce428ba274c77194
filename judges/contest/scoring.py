"""Scores a program by a jury's groups of tests, running only the tests that the rules ask for."""

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, NamedTuple, TypeAlias

from msgspec.structs import replace

from upsolve.data.problems import Case
from upsolve.data.scoring import ScoredTest, Scoring, TestGroup, aggregate, points
from upsolve.data.verdicts import Failure, Outcome, Result, SubtaskResult, Verdict
from upsolve.judges.contest.validators import CheckerError, CheckerResult

if TYPE_CHECKING:
    from upsolve.judges.contest.job import TestRunner

_WORST_FIRST = (Verdict.RE, Verdict.MLE, Verdict.TLE, Verdict.OLE, Verdict.WA)
_ROUNDING_ERROR = 1e-7

Grade: TypeAlias = tuple[Verdict, float]
Grader: TypeAlias = Callable[[Sequence[str], Sequence[Grade]], Grade]


def score_program(
    scoring: Scoring, tests: Sequence[Case], runner: "TestRunner", *, all_tests: bool
) -> Result:
    """With `all_tests`, those that the rules skip are run afterwards, and change no score."""
    cases = {case.name: case for case in tests}
    by_content: dict[object, tuple[Outcome, Failure | None, CheckerResult]] = {}
    outcomes: dict[str, Outcome] = {}
    failures: dict[str, Failure] = {}

    def run(name: str) -> CheckerResult:
        case = cases[name]
        key = case.input, case.answer, repr(case.checker)  # subtasks share tests as links or copies
        if key not in by_content:
            by_content[key] = runner.judge(case)
        outcome, failure, result = by_content[key]
        outcomes[name] = replace(outcome, test=name)
        if failure:
            failures[name] = replace(failure, test=name, example=case.example)
        return result

    scorer = Scorer(scoring, run, runner.grade)
    result = scorer.result()
    for name, outcome in outcomes.items():  # whether points are short depends on a test's worth
        if name not in failures:
            verdict = Verdict.PARTIAL if name in scorer.partial else Verdict.AC
            outcomes[name] = replace(outcome, verdict=verdict)
    # An example says more than a hidden test, since feedback may quote it.
    shown = (failure for failure in failures.values() if failure.example and scorer.failed)
    failure = next(shown, failures.get(scorer.failed))
    for name in cases if all_tests else ():
        if name not in outcomes:
            run(name)
    in_order = tuple(outcomes[name] for name in cases if name in outcomes)
    return replace(result, total=len(tests), outcomes=in_order, failure=failure)


class _Folded(NamedTuple):
    """The result of a test or a group."""

    verdict: Verdict  # the jury's, for which AC need not mean full marks
    score: float
    perfect: bool  # every test was wholly right
    failed: str = ""  # the first test that was rejected, or that kept it from running
    skipped: bool = False


class Scorer:
    """Scores one program. `run` judges a test by name, and is asked once for each at most."""

    def __init__(
        self, scoring: Scoring, run: Callable[[str], CheckerResult], grader: Grader
    ) -> None:
        self._scoring, self._run, self._grader = scoring, run, grader
        self._groups = {group.name: group for group in scoring.root.groups()}
        self._tests: dict[str, CheckerResult] = {}
        self._folded: dict[str, _Folded] = {}
        self.partial: set[str] = set()  # tests that earned some of their worth
        self.failed = ""  # the test that decided the verdict

    def result(self) -> Result:
        """The verdict and the points. The caller adds what it knows of the tests."""
        root = self._scoring.root
        whole = self._group(root)
        is_full = whole.score >= root.max_score - _ROUNDING_ERROR
        self.failed = "" if is_full else whole.failed
        verdict = Verdict.AC if is_full else self._shortfall(whole)
        message = ""
        if whole.score > root.max_score + _ROUNDING_ERROR:
            message = f"The score is above the package's full marks of {points(root.max_score)}."
        not_run = _Folded(verdict, 0.0, False, whole.failed, skipped=True)
        return Result(
            verdict,
            message,
            score=root.max_score if is_full and not message else whole.score,
            max_score=root.max_score,
            subtasks=tuple(
                self._subtask(self._groups[name], self._folded.get(name, not_run))
                for name in self._scoring.subtasks
            ),
            adds_up=self._scoring.adds_up,
            jury_accepts=whole.verdict is Verdict.AC,
        )

    def _subtask(self, group: TestGroup, folded: _Folded) -> SubtaskResult:
        is_full = folded.score >= group.max_score - _ROUNDING_ERROR and not folded.skipped
        passed = is_full and (group.max_score > 0 or not folded.failed)
        verdict = Verdict.AC if passed else self._shortfall(folded)
        return SubtaskResult(group.name, verdict, folded.score, group.max_score, folded.skipped)

    def _shortfall(self, folded: _Folded) -> Verdict:
        return self._tests[folded.failed].verdict if folded.failed else Verdict.PARTIAL

    def _group(self, group: TestGroup) -> _Folded:
        if group.name not in self._folded:
            required = (self._group(self._groups[name]) for name in group.requires)
            if unmet := next((other for other in required if not other.perfect), None):
                folded = _Folded(Verdict.WA, 0.0, False, unmet.failed, skipped=True)
            else:
                folded = self._fold(group)
            self._folded[group.name] = folded
        return self._folded[group.name]

    def _fold(self, group: TestGroup) -> _Folded:
        ran, counted = [], []
        for member in group.members:
            if isinstance(member, TestGroup):
                folded, counts = self._group(member), member.counts
            else:
                folded, counts = self._test(member, group), True
            ran.append(folded)
            counted += [folded] * counts
            if group.stops and folded.verdict is not Verdict.AC:
                break
        perfect = all(folded.perfect for folded in ran)
        grades = [(folded.verdict, folded.score) for folded in counted]
        if not grades:
            verdict, score = Verdict.AC, 0.0
        elif group.grader_args is not None:
            verdict, score = self._grader(group.grader_args, grades)
        else:
            verdict = _verdict(group, [verdict for verdict, _ in grades])
            score = _score(group, [score for _, score in grades], perfect)
        failed = next((folded.failed for folded in (*counted, *ran) if folded.failed), "")
        return _Folded(verdict, round(score, group.decimals), perfect, failed)

    def _test(self, test: ScoredTest, group: TestGroup) -> _Folded:
        if test.name not in self._tests:
            self._tests[test.name] = self._run(test.name)
        result, rule = self._tests[test.name], self._scoring.checker_scores
        rejected = result.verdict not in (Verdict.AC, Verdict.PARTIAL)

        def broken(what: str) -> CheckerError:
            return CheckerError(f"On {test.name}, the checker {what}.")

        if result.is_scored and rejected:
            raise broken("gave a score to an output that it rejected")
        if result.is_scored and rule == "forbidden":
            raise broken("gave a score, but problem.yaml does not say `validation: custom score`")
        if rejected:
            return _Folded(result.verdict, group.reject_score, False, test.name)
        if result.points is None and rule == "required":
            raise broken("accepted an output without writing score.txt")
        worth = test.worth
        score = worth * (1.0 if result.share is None else result.share)
        score = score if result.points is None else result.points
        if rule != "bounded" or not result.is_scored:
            return _Folded(Verdict.AC, score, True)
        if not group.counts:  # samples give no points
            return _Folded(Verdict.AC, 0.0, True)
        if group.aggregation == "all" and result.verdict is Verdict.AC:
            raise broken(f"gave a score in {group.name}, which is pass-fail")
        if score < 0 or (worth and score > worth + _ROUNDING_ERROR):
            raise broken(f"gave {score:g} points to a test that is worth {worth:g}")
        perfect = score >= worth - _ROUNDING_ERROR and result.share in (None, 1.0)
        if not perfect:
            self.partial.add(test.name)
        return _Folded(Verdict.AC, min(score, worth), perfect)


def _verdict(group: TestGroup, verdicts: Sequence[Verdict]) -> Verdict:
    errors = [verdict for verdict in verdicts if verdict is not Verdict.AC]
    if not errors or group.verdict_rule == "always_accept":
        return Verdict.AC
    if group.accept_if_any and len(errors) < len(verdicts):
        return Verdict.AC
    worst_first = group.verdict_rule == "worst_error"
    return min(errors, key=_WORST_FIRST.index) if worst_first else errors[0]


def _score(group: TestGroup, scores: Sequence[float], perfect: bool) -> float:
    if group.aggregation == "all":
        return group.max_score if perfect else 0.0
    return aggregate(group.aggregation, scores)
