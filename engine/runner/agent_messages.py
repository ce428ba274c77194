"""All that an agent is told, beyond a benchmark's prompt and feedback."""

from collections.abc import Iterator

from upsolve.data.runs import Sample
from upsolve.data.text import clip, count, quoted
from upsolve.data.trials import Execution, Trial
from upsolve.data.verdicts import Verdict
from upsolve.engine.judge.judge import CUT_OFF

MAX_RESULT_CHARS = 16_000
_ROOM = MAX_RESULT_CHARS - 400  # less what `remaining` and the mark of a cut take

INSTRUCTIONS = (
    "You have two tools. `run` tries a program, and costs no submission: use it on the examples, on"
    " cases of your own and on large inputs. `submit` has your solution judged. Give your code to"
    " these tools. A reply with code and no tool call is submitted as it stands."
)
NO_CALL = (
    "Your reply held neither a tool call nor a program. Call `run` to try a program, or `submit`"
    " to have one judged."
)
CALL_AS_TEXT = (
    "Your tool call could not be read, so nothing was run. Make a real tool call with valid JSON"
    " arguments, or reply with the whole program in a code block to submit it."
)
HALF_WRITTEN = f"{CUT_OFF} This call may be incomplete, and was not carried out."


def remaining(sample: Sample) -> str:
    return limits(sample.max_turns - sample.turns, sample.allowed - len(sample.verdicts))


def limits(turns: int, submissions: int) -> str:
    return f"You have {count(turns, 'turn')} and {count(submissions, 'submission')} left."


def trial_report(trial: Trial) -> str:
    return clip("\n\n".join(_sections(trial)), _ROOM // 2)


def _sections(trial: Trial) -> Iterator[str]:
    if trial.compile_error is not None:
        yield f"The code did not compile:\n{quoted(trial.compile_error, 3000)}"
    elif trial.generator and not trial.executions:
        yield f"The generator failed, so nothing was run on it.\n{_report(trial.generator, _ROOM)}"
    elif trial.on_examples:
        passed = sum(execution.verdict is Verdict.AC for execution in trial.executions)
        yield f"{passed} of {count(len(trial.executions), 'example')} passed."
        for number, execution in enumerate(trial.executions, 1):
            report = _report(execution, _ROOM // len(trial.executions), is_example=True)
            yield f"Example {number}: {execution.verdict.meaning}. {report}"
    else:
        (execution,) = trial.executions
        if trial.generator:
            size = count(execution.input_bytes, "byte")
            yield f"The generator printed {size}:\n{quoted(execution.input, 300)}"
        failure = f"{execution.verdict.meaning.capitalize()}. " * (
            execution.verdict is not Verdict.AC
        )
        yield failure + _report(execution, _ROOM - 1000)


def _report(execution: Execution, room: int, *, is_example: bool = False) -> str:
    """Its texts share the room, and what a short one leaves goes to the others."""
    failed = is_example and execution.verdict is not Verdict.AC
    texts = {
        "Input": execution.input if failed else "",
        "Expected output": execution.expected if failed else "",
        "Output": execution.stdout,
        "Standard error": execution.stderr,
        "The checker said": execution.note if failed else "",
    }
    texts = {name: text for name, text in texts.items() if text}
    room -= 200 + 60 * len(texts)
    for left, name in enumerate(sorted(texts, key=lambda name: len(texts[name])), -len(texts)):
        share = min(len(texts[name]) + 1, room // -left)
        texts[name], room = quoted(texts[name], max(1, share // 2)), room - share
    measured = f"{execution.cpu_s:.2f} s of CPU time and {execution.memory_mb:.0f} MB of memory"
    lines = [f"The program {execution.ending}. It used {measured}."]
    lines += [f"{name}:\n{text}" for name, text in texts.items()]
    return "\n".join(lines if execution.stdout or is_example else [*lines, "It printed nothing."])
