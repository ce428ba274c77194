"""What each tab of the problem screen says about an attempt."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

from rich.text import Text

from upsolve.data.messages import Message, assistant
from upsolve.data.problems import ContestProblem, Problem, Validator
from upsolve.data.profiles import Curve, Profile
from upsolve.data.runs import Attempt, Judgement, Reply, Run
from upsolve.data.scoring import points
from upsolve.data.text import one_line
from upsolve.data.verdicts import Failure, Result, Verdict
from upsolve.engine.benchmarks.extraction import SplitReply, split_reply
from upsolve.engine.models.translation import NO_ANSWER
from upsolve.engine.scores.points import combined
from upsolve.engine.views.charts import Series, log_chart
from upsolve.engine.views.conversations import CallView, TurnView, call_view
from upsolve.engine.views.difference import first_difference, is_clipped
from upsolve.tui.drawing import turns
from upsolve.tui.drawing.colours import BOLD
from upsolve.tui.drawing.formatting import fit
from upsolve.tui.drawing.page import END_CHARS, Page

_EXCERPT_CHARS = 1000  # characters from each end of an input or a trace
_STREAM_CHARS = 6000
_SPLIT_CHARS = 300_000  # a longer reply is shown as it came, so that no key has to wait


@dataclass(frozen=True, slots=True, kw_only=True)
class AttemptDetails:
    """An attempt, or the place where one is awaited, with all that is known about it."""

    run: Run
    problem: Problem
    attempt: Attempt | None = None
    earlier: Sequence[Attempt] = ()  # for an edit, up to the attempt that was edited
    following: Attempt | None = None
    is_edit: bool = False
    wait_reason: str = ""  # why there is no attempt, or no verdict
    draft: Message | None = None  # what has come of the awaited reply
    turns: Sequence[TurnView] = ()  # an agent's, up to the one that made `call`
    call: CallView | None = None
    untruncated_failure: Failure | None = None
    profile: Profile | None = None
    profiling: bool = False

    @property
    def judgement(self) -> Judgement | None:
        return self.attempt.judgement if self.attempt else None

    @property
    def reply(self) -> Reply | None:
        if self.call:
            return self.turns[-1].turn.reply
        return self.attempt.reply if self.attempt else None


def _code(page: Page, details: AttemptDetails) -> None:
    if details.call:
        turns.thoughts(page, details.turns[-1])
        turns.program(page, details.call, details.run.config.language)
    elif details.draft and details.run.config.agent:
        page.note(details.wait_reason)
        turns.arriving(page, details.draft, details.run.config.language)
    elif details.judgement and details.judgement.code:
        page.code(details.judgement.code, details.judgement.language)
    else:
        _reply(page, details)


def code_context(page: Page, details: AttemptDetails) -> None:
    """Add what goes beside or under the code: why it failed, and what the model was told."""
    _failure(page, details)
    if details.call:
        turns.outcome(page, details.call)
        turns.changes(page, details.call)
    elif details.following:
        page.section("Feedback that was sent", details.following.prompt)
    elif details.attempt and details.earlier and not details.is_edit:
        page.section("Feedback that was sent before this attempt", details.attempt.prompt)
    _outcomes(page, details)
    page.section("Statement", details.problem.statement, keep=5000)


def code_with_context(page: Page, details: AttemptDetails) -> None:
    """The code and its context in one column. For an agent, the result comes first."""
    if details.call:
        turns.thoughts(page, details.turns[-1])
        _failure(page, details)
        turns.outcome(page, details.call)
        turns.changes(page, details.call)
        turns.program(page, details.call, details.run.config.language)
        return
    _code(page, details)
    if details.reply:  # a stream must stay at the end
        code_context(page, details)


def _tests(page: Page, details: AttemptDetails) -> None:
    _failure(page, details)
    _outcomes(page, details)
    if details.call and not details.attempt:
        turns.outcome(page, details.call)
    if not page.lines:
        page.note(details.wait_reason or "No test was run.")


def _diff(page: Page, details: AttemptDetails) -> None:
    if details.call:
        turns.changes(page, details.call)
        if not page.lines:
            page.note("There is no earlier program to compare this one with.")
        return
    before = next(
        (
            attempt
            for attempt in details.earlier[::-1]
            if attempt.judgement and attempt.judgement.code
        ),
        None,
    )
    if not details.judgement or not details.judgement.code:
        page.note("There is no code here to compare.")
    elif not before or not before.judgement:
        page.note("No attempt with code came before this one.")
    else:
        page.heading(f"From attempt {before.number} ({before.judgement.result.verdict})")
        page.diff(before.judgement.code, details.judgement.code)


def _reply(page: Page, details: AttemptDetails) -> None:
    if reply := details.reply:
        text, reasoning, keep = reply.text, reply.reasoning, END_CHARS
        cached = f" ({reply.cached_tokens} cached)" if reply.cached_tokens else ""
        tokens = f"{reply.input_tokens} tokens in{cached}, {reply.output_tokens} out"
        parts = [
            tokens if reply.output_tokens is not None else "",
            f"{reply.seconds:.1f} s" if reply.seconds else "",
            f"finish: {reply.finish}" if reply.finish else "",
            reply.final,
        ]
        note = " · ".join(filter(None, parts))
    else:
        draft = details.draft or assistant("")
        text, reasoning, keep = draft.text, draft.reasoning, _STREAM_CHARS
        note = details.wait_reason
    if note:
        page.note(note)
    judgement = details.judgement
    marks = ((judgement and judgement.config) or details.run.judge_config).marks
    if len(text) > _SPLIT_CHARS or (reply and reply.is_code):
        split = SplitReply(text)
    else:
        split = split_reply(text, marks)
    page.section("Reasoning", f"{reasoning}\n{split.thinking}".strip("\n"), keep)
    page.reply(split.answer.strip("\n"), judgement.code if judgement else "", keep)
    if ignored := split.after_end.strip():
        page.heading("From the end token on (ignored)")
        page.text(ignored, page.palette.faint, _EXCERPT_CHARS)


def _prompt(page: Page, details: AttemptDetails) -> None:
    """The conversation as the model had it when it wrote this reply."""
    attempts = list(details.earlier)
    if details.attempt and not details.is_edit:
        attempts.append(details.attempt)
    exchanges = [(attempt.prompt, attempt.reply) for attempt in attempts]
    if details.run.config.agent:
        exchanges = [(view.turn.prompt, view.turn.reply) for view in details.turns]
    if not (exchanges and exchanges[0][0]):
        page.note("No prompt is stored: nothing has been answered, or the answer was given.")
        return
    last = exchanges[-1][1]
    keep = max(END_CHARS // len(exchanges), _EXCERPT_CHARS)
    page.section("System", details.run.config.system)
    for number, (sent, reply) in enumerate(exchanges, 1):
        is_results = details.run.config.agent and number > 1
        page.section("Tool results" if is_results else "User", sent, keep)
        if number < len(exchanges):
            page.section("Model", _as_sent_back(reply, details.run), keep)
    if last.dropped or last.shortened:
        page.note("\nTo fit the context, the oldest replies or tool results were left out or cut.")


def _as_sent_back(reply: Reply, run: Run) -> str:
    text = reply.text
    if len(text) <= _SPLIT_CHARS and not (run.config.completions or reply.message.tool_calls):
        text = split_reply(text, run.judge_config.marks).answer.strip() or NO_ANSWER
    calls = map(call_view, reply.message.tool_calls)
    return "\n".join([text, *(f"[calls {c.name}]\n{c.code or c.arguments}" for c in calls)]).strip()


def _statement(page: Page, details: AttemptDetails) -> None:
    problem = details.problem
    parts = [*problem.categories, problem.difficulty, problem.date]
    if isinstance(problem, ContestProblem):
        limit = f"{problem.time_limit:g} s" if isinstance(problem.time_limit, float) else ""
        parts = [limit, f"{problem.memory_mb} MB", f"{len(problem.tests)} tests", *parts]
    page.heading(problem.title or problem.id)
    if any(parts):
        page.note(" · ".join(filter(None, parts)) + "\n ")
    page.text(problem.statement)
    examples = problem.examples if isinstance(problem, ContestProblem) else ()
    for number, pair in enumerate(examples, 1):
        page.section(f"Example {number}: input", pair[0], _EXCERPT_CHARS)
        page.section(f"Example {number}: output", pair[1], _EXCERPT_CHARS)


def _growth(page: Page, details: AttemptDetails) -> None:
    if not (profile := details.profile):
        waiting = "Profiling in the background: running it on growing inputs…"
        page.note(waiting if details.profiling else "Press o to profile this attempt.")
        return
    least = "at least " if profile.lower_bound else ""
    values = {
        "time": least + profile.time if profile.time else "unknown",
        "space": least + profile.space if profile.space else "unknown",
        **profile.variables,
        "dominant": f"{profile.dominant} ({profile.dominant.share:.0%})"
        if profile.dominant
        else "",
        "why": profile.reason,
        "note": " ".join(profile.warnings),
    }
    for name, value in values.items():
        if value:
            style = BOLD if name in ("time", "space") else ""
            page.line(
                Text(one_line(value), style), Text(fit(one_line(name), 10), page.palette.faint)
            )
    if curves := [
        curve for curve in profile.curves if curve.grown == profile.curves[0].grown and curve.sizes
    ]:
        _curves(page, f"Time, in steps: {values['time']}", curves, lambda curve: curve.steps)
        _curves(
            page, f"Memory, in bytes: {values['space']}", curves, lambda curve: curve.peak_bytes
        )


TABS: dict[str, Callable[[Page, AttemptDetails], None]] = {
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
    page.chart(
        partial(log_chart, [Series(curve.family, curve.sizes, amounts(curve)) for curve in curves])
    )


def _failure(page: Page, details: AttemptDetails) -> None:
    if not details.judgement:
        return
    result = details.judgement.result
    page.section("The judge said", result.message, 4 * _EXCERPT_CHARS)
    _subtasks(page, details, result)
    if not (failure := details.untruncated_failure or result.failure):
        return
    hidden = "" if failure.example else " (hidden from the model)"
    page.heading(f"Failing test: {failure.test}{hidden}")
    verdict = result.failure_verdict
    page.text(f"{verdict.meaning.capitalize()}.", page.palette.verdict(verdict))
    if failure.ending:
        page.text(f"The program {failure.ending}.")
    if verdict is Verdict.WA and (failure.expected or failure.output):
        _outputs(page, details, failure)
    page.section("The checker said", failure.note, _EXCERPT_CHARS)
    page.section("Standard error", failure.stderr, 2 * _EXCERPT_CHARS)
    page.section("Input", _beginning(failure.input))
    if verdict is not Verdict.WA:
        page.section("Expected", _beginning(failure.expected))
        page.section("Actual", _beginning(failure.output))


def _subtasks(page: Page, details: AttemptDetails, result: Result) -> None:
    if not (result.subtasks and result.max_score):
        return
    page.heading(f"Points: {points(result.score or 0)} of {points(result.max_score)}")
    names = min(max(len(subtask.title) for subtask in result.subtasks), page.width // 3)
    for subtask in result.subtasks:
        text = Text(f"{fit(one_line(subtask.title), names)}  {subtask.summary}")
        mark = "–" if subtask.skipped else subtask.verdict[:4]
        page.line(text, Text(f"{mark:<5}", page.palette.verdict(subtask.verdict) + BOLD))
    earlier = [attempt.judgement.result for attempt in details.earlier if attempt.judgement]
    best = combined([*earlier, result], result.max_score).score
    if not details.is_edit and best > (result.score or 0):
        page.note(f"With the best of the attempts before it, the sample has {points(best)}.")


def _outputs(page: Page, details: AttemptDetails, failure: Failure) -> None:
    checker = details.problem.checker if isinstance(details.problem, ContestProblem) else None
    found = first_difference(failure.expected, failure.output, checker)
    if isinstance(checker, Validator):
        page.note("A checker decides here, so other answers may be right too.")
    if found:
        page.heading("Expected")
        page.marked(failure.expected, found.expected, page.palette.good)
        page.heading("Actual")
        page.marked(failure.output, found.output, page.palette.bad)
        return
    if is_clipped(failure.expected) or is_clipped(failure.output):
        page.note("The first difference is past what was stored. Press f to find it.")
    page.section("Expected", _beginning(failure.expected) or "(nothing)")
    page.section("Actual", _beginning(failure.output) or "(nothing)")


def _beginning(text: str) -> str:
    whole = text.rstrip("\n")
    head = "\n".join(whole[:400].split("\n")[:10])
    return head if head == whole else f"{head} …"


def _outcomes(page: Page, details: AttemptDetails) -> None:
    if not details.judgement or not (result := details.judgement.result).outcomes:
        return
    page.heading(f"Tests: {result.passed} of {result.total} passed")
    names = min(max(len(outcome.test) for outcome in result.outcomes), page.width - 26)
    for outcome in result.outcomes:
        usage = f" {outcome.cpu_s:6.3f} s {outcome.memory_mb:6.1f} MB"
        text = Text.assemble(fit(one_line(outcome.test), names), (usage, page.palette.faint))
        page.line(
            text, Text(f"{outcome.verdict} ".ljust(4), page.palette.verdict(outcome.verdict) + BOLD)
        )
    if (left := result.total - len(result.outcomes)) > 0:
        page.note(f"{left} more did not run.")
