"""What each tab of the problem screen says about an attempt."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

from rich.text import Text

from upsolve.data.problems import ContestProblem, Problem, Validator
from upsolve.data.profiles import Curve, Profile
from upsolve.data.runs import Attempt, Judgement, Run
from upsolve.data.text import one_line
from upsolve.data.verdicts import Failure, Verdict
from upsolve.engine.benchmarks.extraction import split_reasoning
from upsolve.engine.views.charts import Series, log_chart
from upsolve.engine.views.difference import first_difference, is_clipped
from upsolve.tui.drawing.colours import BOLD
from upsolve.tui.drawing.figures import fit
from upsolve.tui.drawing.page import KEEP, Page

_EVIDENCE = 1000  # characters from each end of an input or a trace
_STREAM = 6000


@dataclass(frozen=True, slots=True, kw_only=True)
class Subject:
    """An attempt, or the place where one is awaited, with all that is known about it."""

    run: Run
    problem: Problem
    attempt: Attempt | None = None
    earlier: Sequence[Attempt] = ()  # for an edit, up to the attempt that was edited
    following: Attempt | None = None
    is_edit: bool = False
    awaited: str = ""  # why there is no attempt, or no verdict
    draft: tuple[str, str] = ("", "")
    whole_failure: Failure | None = None
    profile: Profile | None = None
    profiling: bool = False

    @property
    def judgement(self) -> Judgement | None:
        return self.attempt.judgement if self.attempt else None


def _code(page: Page, subject: Subject) -> None:
    if subject.judgement and subject.judgement.code:
        page.code(subject.judgement.code, subject.judgement.language)
    else:
        _reply(page, subject)


def with_code(page: Page, subject: Subject) -> None:
    """What goes beside or under the code: why it failed, and what the model was told."""
    _evidence(page, subject)
    if subject.following:
        page.section("Feedback that was sent", subject.following.prompt)
    elif subject.attempt and subject.earlier and not subject.is_edit:
        page.section("Feedback that was sent before this attempt", subject.attempt.prompt)
    _outcomes(page, subject)
    page.section("Statement", subject.problem.statement, keep=5000)


def _tests(page: Page, subject: Subject) -> None:
    _evidence(page, subject)
    _outcomes(page, subject)
    if not page.lines:
        page.note(subject.awaited or "No test was run.")


def _diff(page: Page, subject: Subject) -> None:
    before = next((it for it in subject.earlier[::-1] if it.judgement and it.judgement.code), None)
    if not subject.judgement or not subject.judgement.code:
        page.note("There is no code here to compare.")
    elif not before or not before.judgement:
        page.note("No attempt with code came before this one.")
    else:
        page.heading(f"From attempt {before.number} ({before.judgement.result.verdict})")
        page.diff(before.judgement.code, subject.judgement.code)


def _reply(page: Page, subject: Subject) -> None:
    if subject.attempt:
        said, keep = subject.attempt.reply, KEEP
        text, reasoning = said.text, said.reasoning
        tokens = f"{said.input_tokens} tokens in, {said.output_tokens} out"
        facts = [
            tokens * (said.output_tokens is not None),
            f"{said.seconds:.1f} s" * bool(said.seconds),
        ]
        facts += [f"finish: {said.finish}" * bool(said.finish), said.final]
        note = " · ".join(filter(None, facts))
    else:
        (text, reasoning), note, keep = subject.draft, subject.awaited, _STREAM
    inline, text = split_reasoning(text)
    if note:
        page.note(note)
    page.section("Reasoning", reasoning or inline, keep)
    page.section("Reply", text.strip("\n"), keep)


def _prompt(page: Page, subject: Subject) -> None:
    sent = [
        *subject.earlier,
        *([subject.attempt] if subject.attempt and not subject.is_edit else []),
    ]
    for attempt in sent[::-1]:
        kind = "Prompt" if attempt.number == 1 else "Feedback"
        page.section(f"{kind} that was sent for attempt {attempt.number}", attempt.prompt)
    if page.lines:
        page.section("System message", subject.run.config.system)
    else:
        page.note("No prompt is stored: nothing has been answered, or the answer was given.")


def _statement(page: Page, subject: Subject) -> None:
    problem = subject.problem
    facts = [*problem.categories, problem.difficulty, problem.date]
    if isinstance(problem, ContestProblem):
        limit = f"{problem.time_limit:g} s" if isinstance(problem.time_limit, float) else ""
        facts = [limit, f"{problem.memory_mb} MB", f"{len(problem.tests)} tests", *facts]
    page.heading(problem.title or problem.id)
    if any(facts):
        page.note(" · ".join(filter(None, facts)) + "\n ")
    page.text(problem.statement)
    for number, pair in enumerate(
        problem.examples if isinstance(problem, ContestProblem) else (), 1
    ):
        page.section(f"Example {number}: input", pair[0], _EVIDENCE)
        page.section(f"Example {number}: output", pair[1], _EVIDENCE)


def _growth(page: Page, subject: Subject) -> None:
    if not (profile := subject.profile):
        waiting = "Profiling in the background: running it on growing inputs…"
        page.note(waiting if subject.profiling else "Press o to profile this attempt.")
        return
    least = "at least " * profile.lower_bound
    facts = {
        "time": least + profile.time if profile.time else "unknown",
        "space": least + profile.space if profile.space else "unknown",
        **profile.variables,
        "dominant": f"{profile.dominant} ({profile.dominant.share:.0%})"
        if profile.dominant
        else "",
        "why": profile.reason,
    }
    for name, fact in facts.items():
        if fact:
            style = BOLD if name in ("time", "space") else ""
            page.line(Text(one_line(fact), style), Text(fit(one_line(name), 10), page.ink.faint))
    if curves := [it for it in profile.curves if it.grown == profile.curves[0].grown and it.sizes]:
        _curves(page, f"Time, in steps: {facts['time']}", curves, lambda it: it.steps)
        _curves(page, f"Memory, in bytes: {facts['space']}", curves, lambda it: it.peak_bytes)


TABS: dict[str, Callable[[Page, Subject], None]] = {
    "Code": _code,
    "Tests": _tests,
    "Diff": _diff,
    "Reply": _reply,
    "Prompt": _prompt,
    "Statement": _statement,
    "Growth": _growth,
}


def _curves(
    page: Page, title: str, curves: Sequence[Curve], amounts: Callable[[Curve], Sequence[float]]
) -> None:
    page.heading(f"{title}, against {curves[0].grown}")
    page.chart(partial(log_chart, [Series(it.family, it.sizes, amounts(it)) for it in curves]))


def _evidence(page: Page, subject: Subject) -> None:
    if not subject.judgement:
        return
    result = subject.judgement.result
    page.section("The judge said", result.message, 4 * _EVIDENCE)
    if not (failure := subject.whole_failure or result.failure):
        return
    hidden = " (hidden from the model)" * (not failure.example)
    page.heading(f"Failing test: {failure.test}{hidden}")
    page.text(f"{result.verdict.meaning.capitalize()}.", page.ink.verdict(result.verdict))
    if failure.ending:
        page.text(f"The program {failure.ending}.")
    if result.verdict is Verdict.WA and (failure.expected or failure.output):
        _outputs(page, subject, failure)
    page.section("The checker said", failure.note, _EVIDENCE)
    page.section("Standard error", failure.stderr, 2 * _EVIDENCE)
    page.section("Input", _beginning(failure.input))
    if result.verdict is not Verdict.WA:
        page.section("Expected", _beginning(failure.expected))
        page.section("Actual", _beginning(failure.output))


def _outputs(page: Page, subject: Subject, failure: Failure) -> None:
    checker = subject.problem.checker if isinstance(subject.problem, ContestProblem) else None
    found = first_difference(failure.expected, failure.output, checker)
    if isinstance(checker, Validator):
        page.note("A checker decides here, so other answers may be right too.")
    if found:
        page.heading("Expected")
        page.marked(failure.expected, found.expected, page.ink.good)
        page.heading("Actual")
        page.marked(failure.output, found.output, page.ink.bad)
        return
    if is_clipped(failure.expected) or is_clipped(failure.output):
        page.note("The first difference is past what was stored. Press f to find it.")
    page.section("Expected", _beginning(failure.expected) or "(nothing)")
    page.section("Actual", _beginning(failure.output) or "(nothing)")


def _beginning(text: str) -> str:
    whole = text.rstrip("\n")
    kept = "\n".join(whole[:400].split("\n")[:10])
    return kept if kept == whole else f"{kept} …"


def _outcomes(page: Page, subject: Subject) -> None:
    if not subject.judgement or not (result := subject.judgement.result).outcomes:
        return
    page.heading(f"Tests: {result.passed} of {result.total} passed")
    names = min(max(len(it.test) for it in result.outcomes), page.width - 26)
    for it in result.outcomes:
        figures = f" {it.cpu_s:6.3f} s {it.memory_mb:6.1f} MB"
        text = Text.assemble(fit(one_line(it.test), names), (figures, page.ink.faint))
        page.line(text, Text(f"{it.verdict:<4}", page.ink.verdict(it.verdict) + BOLD))
    if (left := result.total - len(result.outcomes)) > 0:
        page.note(f"{left} more did not run.")
