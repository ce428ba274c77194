"""What `upsolve show` prints."""

import textwrap
from collections.abc import Iterable

from upsolve.cli.output import print_json, say
from upsolve.cli.printing.tables import earned, print_scores, print_table
from upsolve.data.runs import Run
from upsolve.data.text import printable
from upsolve.engine.views import conversations, summaries
from upsolve.engine.views.attempts import attempt_lines, attempt_sections, samples_of
from upsolve.engine.views.provenance import provenance_lines
from upsolve.store import Store, command_for


def show_run(store: Store, run: Run, as_json: bool) -> None:
    summary = summaries.whole_run(store, run)
    if as_json:
        print_json(summary)
        return
    lines = summary["results"]
    for name, value in (("state", summary["state"]), *provenance_lines(store, run)):
        print(printable(f"{name:>12}  {value}"))
    print()
    scored = any("max_score" in line for line in lines)
    counts = ["turns", "attempts"] if run.config.agent else ["attempts"]
    print_table(
        [
            "problem",
            ">sample",
            *(f">{name}" for name in counts),
            "verdict",
            *[">points"] * scored,
            ">tests",
            ">CPU s",
            ">MB",
        ],
        (
            [
                line["problem"],
                line["sample"],
                *(line[name] for name in counts),
                line["verdict"],
                *[earned(line)] * scored,
                f"{line['passed']}/{line['total']}",
                f"{line['cpu_s']:.2f}",
                f"{line['memory_mb']:.0f}",
            ]
            for line in lines
        ),
    )
    print()
    print_scores([summary])
    say(f"For a problem's attempts: {command_for(store.path, 'show', run.id, 'PROBLEM')}")


def show_problem(store: Store, run: Run, problem: str, as_json: bool) -> None:
    samples = samples_of(store, run, problem)
    problem = samples[0].problem
    if as_json:
        lines = list(attempt_lines(store, run, problem))
        found = {"run": run.id, "problem": problem, "attempts": lines}
        if run.config.agent:
            found["turns"] = [
                line for sample in samples for line in conversations.turn_lines(store, sample)
            ]
        print_json(found)
        return
    for sample in samples:
        attempts = [] if run.config.agent else store.judgements.attempts(sample.id)
        for view in conversations.conversation(store, sample) if run.config.agent else ():
            print(printable(f"== {problem}, sample {sample.number}, turn {view.turn.number}"))
            _print_sections(conversations.turn_sections(view))
        for attempt in attempts:
            judgement = attempt.judgement
            outcome = (
                f"{judgement.result.verdict} {judgement.result.summary}"
                if judgement
                else "not judged"
            )
            print(
                printable(
                    f"== {problem}, sample {sample.number}, attempt {attempt.number}: {outcome}"
                )
            )
            _print_sections(attempt_sections(attempts, attempt))
        if sample.fault:
            reason = store.judgements.fault_reason(sample)
            print(printable(f"== {problem}, sample {sample.number}: {sample.fault} {reason}"))
        elif not sample.turns:
            print(printable(f"== {problem}, sample {sample.number}: not asked yet"))
        elif run.config.agent and sample.verdict:
            outcome = f"{sample.verdict} {store.judgements.totals(sample).summary}"
            print(printable(f"== {problem}, sample {sample.number}: {outcome}"))


def _print_sections(sections: Iterable[tuple[str, str]]) -> None:
    for heading, text in sections:
        print(printable(f"\n{heading}:\n{textwrap.indent(printable(text).rstrip(), '    ')}"))
    print()
