"""Runs a `Runner` to its end, handling signals, the display, the report and the exit status."""

import contextlib
import gc
import signal
import sys
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from typing import Any, NoReturn

from upsolve.cli.advice import how_to_finish
from upsolve.cli.output import Output, say
from upsolve.cli.progress import follow, preparing
from upsolve.data.errors import UpsolveError
from upsolve.data.runs import Run
from upsolve.data.text import count, one_line
from upsolve.data.verdicts import Verdict
from upsolve.engine.runner.runner import Runner
from upsolve.engine.views import summaries
from upsolve.engine.views.scoreboard import Scoreboard
from upsolve.store import Store, command_for, command_on


def run_with_display(
    start: Callable[[], Runner],
    output: Output,
    *,
    changes: bool = False,
    next_steps: Callable[[Runner], str] | None = None,
    alongside: Callable[[Store, Runner], AbstractContextManager[object]] | None = None,
) -> NoReturn:
    """Start a runner, show its progress, report and exit.

    `alongside` returns a context that stays open while the runner works.
    """
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with preparing():
        runner = start()
    gc.freeze()  # modules and data last for the whole command, so no collection need visit them
    _handle_signals(runner)
    for notice in runner.notices:
        say(notice)
    closing = next_steps(runner) if next_steps else ""
    with Store(runner.db) as store, contextlib.ExitStack() as stack:
        if alongside:
            stack.enter_context(alongside(store, runner))
        scoreboard = Scoreboard(store, runner.runs, since=runner.since)
        runner.start()
        try:
            if not output.headless:
                from upsolve.tui.app import Upsolve

                Upsolve(store, runner.runs, runner, closing).run()
                if not runner.wait(0):
                    runner.stop()
                _handle_signals(runner)
            if not runner.wait(0):
                follow(scoreboard, runner)
        finally:
            if not runner.wait(0):  # the display broke, which must not cost a reply
                runner.stop()
                runner.wait()
        stack.close()
        status = _report(store, runner, output, changes)
    if closing and status == 0:
        say(f"\n{closing}")
    sys.exit(status)


def _handle_signals(runner: Runner) -> None:
    signal.signal(signal.SIGINT, lambda *_: runner.stop(now=runner.stopping))
    signal.signal(signal.SIGTERM, lambda *_: runner.stop(now=True))
    if signal.getsignal(signal.SIGHUP) != signal.SIG_IGN:  # as under nohup
        signal.signal(signal.SIGHUP, lambda *_: runner.stop())


def _report(store: Store, runner: Runner, output: Output, changes: bool) -> int:
    try:
        runner.check()
    except UpsolveError as error:
        begun = [active.run for active in runner.active_runs]
        say(f"Error: {error}\nContinue with: {command_on(runner.db, 'resume', begun)}")
        return 1
    if not (runs := store.runs.remaining(runner.runs)):  # they were deleted in the app
        return 0
    since = runner.since if changes else None
    run_summaries = [summaries.final_summary(store, run, since) for run in runs]
    for run, summary in zip(runs, run_summaries, strict=True):
        _report_findings(store, run, summary, output)
    output.write_results(line for run in runs for line in summaries.result_lines(store, run))
    checks = runs[0].config.source == "solutions"
    never_began = all(summary["stopped"] and not summary["verdicts"] for summary in run_summaries)
    if output.as_json or not (checks or never_began):
        output.print_summaries(run_summaries)
    for run in runs:
        _explain_faults(store, run)
    unfinished = runner.unfinished(store)
    if runner.dropped:
        say(f"Dropped {count(runner.dropped, 'reply', 'replies')} in flight.")
    interrupted = unfinished and any(active.stopping for active in runner.active_runs)
    left = [run for run, summary in zip(runs, run_summaries, strict=True) if summary["missing"]]
    if any(run.stopped for run in runs):
        say(f"Fix the error above, then run: {command_on(store.path, 'resume', runs)}")
    elif left:
        outside = sum(summary["missing"] for summary in run_summaries) - unfinished
        if outside:
            say(f"Unfinished, and outside what this command was to do: {count(outside, 'sample')}.")
        for number, line in enumerate(how_to_finish(store, left)):
            say(f"Interrupted. {line}" if interrupted and not number else line)
    elif not (output.as_json or checks):
        _suggest_show(store, runs)
    if interrupted:
        return 130
    disagrees = any(summary.get("disagreements") for summary in run_summaries)
    return 1 if unfinished or disagrees or any(run.stopped for run in runs) else 0


def _suggest_show(store: Store, runs: Sequence[Run]) -> None:
    samples = (sample for run in runs for sample in store.samples.of_run(run.id))
    if failed := next((sample for sample in samples if sample.verdict is not Verdict.AC), None):
        command = command_for(store.path, "show", failed.run, failed.problem)
        say(one_line(f"To see why a problem failed: {command}"))


def _explain_faults(store: Store, run: Run) -> None:
    if run.stopped:
        say(f"Run {run.id} ({run.label}) stopped. {run.stopped}")
    reported = set()
    for sample in store.samples.with_faults(run.id):
        if sample.verdict and sample.verdict.is_fault and sample.verdict not in reported:
            reported.add(sample.verdict)
            reason = "\n".join(store.judgements.fault_reason(sample).splitlines()[:6])
            say(f"First {sample.verdict} of run {run.id}, on {sample.problem}: {reason}")


def _report_findings(store: Store, run: Run, summary: dict[str, Any], output: Output) -> None:
    """Print the table of `check`, or the verdicts that `rejudge` changed."""
    if "rejudged" in summary:
        verdicts = count(summary["rejudged"], "verdict")
        say(f"Run {run.id}: {len(summary['changed']):,} of {verdicts} changed.")
    if not output.as_json:
        from upsolve.cli.printing.tables import print_changes, print_check

        if "disagreements" in summary:
            print_check(list(summaries.result_lines(store, run)))
        elif summary.get("changed"):
            print_changes(summary["changed"])
