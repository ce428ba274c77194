"""Scores a program by a jury's groups of tests, running only the tests that the rules ask for."""

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, NamedTuple, TypeAlias

from msgspec.structs import replace

from upsolve.data.problems import Case
from upsolve.data.scoring import ScoredTest, Scoring, TestGroup, aggregate, points
from upsolve.data.verdicts import Failure, Outcome, Result, SubtaskResult, Verdict
from upsolve.judges.contest.validators import CheckerError, CheckerResult

if TYPE_CHECKING:
    from upsolve.judges.contest.runner import TestRunner

_WORST_FIRST = (Verdict.RE, Verdict.MLE, Verdict.TLE, Verdict.OLE, Verdict.WA)
_ROUNDING_ERROR = 1e-7

Grade: TypeAlias = tuple[Verdict, float]
Grader: TypeAlias = Callable[[Sequence[str], Sequence[Grade]], Grade]


def score_program(
    scoring: Scoring, tests: Sequence[Case], runner: "TestRunner", *, all_tests: bool
) -> Result:
    """With `all_tests`, the tests that the rules skip are run afterwards, and change no score."""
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


class _Graded(NamedTuple):
    """The result of a test or a group."""

    verdict: Verdict  # by the jury's rules, under which AC need not mean full marks
    score: float
    perfect: bool  # every test was wholly right
    failed: str = ""  # the first test that was rejected, or that kept it from running
    skipped: bool = False


class Scorer:
    """Scores one program. `run` judges a test by name, and is called at most once for each."""

    def __init__(
        self, scoring: Scoring, run: Callable[[str], CheckerResult], grader: Grader
    ) -> None:
        self._scoring, self._run, self._grader = scoring, run, grader
        self._groups = {group.name: group for group in scoring.root.groups()}
        self._tests: dict[str, CheckerResult] = {}
        self._graded: dict[str, _Graded] = {}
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
        not_run = _Graded(verdict, 0.0, False, whole.failed, skipped=True)
        return Result(
            verdict,
            message,
            score=root.max_score if is_full and not message else whole.score,
            max_score=root.max_score,
            subtasks=tuple(
                self._subtask(self._groups[name], self._graded.get(name, not_run))
                for name in self._scoring.subtasks
            ),
            adds_up=self._scoring.adds_up,
            jury_accepts=whole.verdict is Verdict.AC,
        )

    def _subtask(self, group: TestGroup, graded: _Graded) -> SubtaskResult:
        is_full = graded.score >= group.max_score - _ROUNDING_ERROR and not graded.skipped
        passed = is_full and (group.max_score > 0 or not graded.failed)
        verdict = Verdict.AC if passed else self._shortfall(graded)
        return SubtaskResult(group.name, verdict, graded.score, group.max_score, graded.skipped)

    def _shortfall(self, graded: _Graded) -> Verdict:
        return self._tests[graded.failed].verdict if graded.failed else Verdict.PARTIAL

    def _group(self, group: TestGroup) -> _Graded:
        if group.name not in self._graded:
            required = (self._group(self._groups[name]) for name in group.requires)
            if unmet := next((other for other in required if not other.perfect), None):
                graded = _Graded(Verdict.WA, 0.0, False, unmet.failed, skipped=True)
            else:
                graded = self._aggregate(group)
            self._graded[group.name] = graded
        return self._graded[group.name]

    def _aggregate(self, group: TestGroup) -> _Graded:
        ran, counted = [], []
        for member in group.members:
            if isinstance(member, TestGroup):
                graded, counts = self._group(member), member.counts
            else:
                graded, counts = self._test(member, group), True
            ran.append(graded)
            counted += [graded] * counts
            if group.stops and graded.verdict is not Verdict.AC:
                break
        perfect = all(graded.perfect for graded in ran)
        grades = [(graded.verdict, graded.score) for graded in counted]
        if not grades:
            verdict, score = Verdict.AC, 0.0
        elif group.grader_args is not None:
            verdict, score = self._grader(group.grader_args, grades)
        else:
            verdict = _verdict(group, [verdict for verdict, _ in grades])
            score = _score(group, [score for _, score in grades], perfect)
        failed = next((graded.failed for graded in (*counted, *ran) if graded.failed), "")
        return _Graded(verdict, round(score, group.decimals), perfect, failed)

    def _test(self, test: ScoredTest, group: TestGroup) -> _Graded:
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
            return _Graded(result.verdict, group.reject_score, False, test.name)
        if result.points is None and rule == "required":
            raise broken("accepted an output without writing score.txt")
        worth = test.worth
        score = worth * (1.0 if result.share is None else result.share)
        score = score if result.points is None else result.points
        if rule != "bounded" or not result.is_scored:
            return _Graded(Verdict.AC, score, True)
        if not group.counts:  # samples give no points
            return _Graded(Verdict.AC, 0.0, True)
        if group.aggregation == "all" and result.verdict is Verdict.AC:
            raise broken(f"gave a score in {group.name}, which is pass-fail")
        if score < 0 or (worth and score > worth + _ROUNDING_ERROR):
            raise broken(f"gave {score:g} points to a test that is worth {worth:g}")
        perfect = score >= worth - _ROUNDING_ERROR and result.share in (None, 1.0)
        if not perfect:
            self.partial.add(test.name)
        return _Graded(Verdict.AC, min(score, worth), perfect)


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
