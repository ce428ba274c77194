"""What `upsolve show` prints."""

import textwrap

from upsolve.cli.output import print_json, say
from upsolve.cli.printing.tables import print_scores, print_table
from upsolve.data.runs import Run
from upsolve.data.text import printable
from upsolve.engine.views import summaries
from upsolve.store import Store, command_for


def show_run(store: Store, run: Run, as_json: bool) -> None:
    summary = summaries.summary(store, run)
    lines = list(summaries.result_lines(store, run))
    if as_json:
        print_json(summary | summaries.provenance(store, run) | {"results": lines})
        return
    for name, value in (("state", summary["state"]), *summaries.provenance_lines(store, run)):
        print(printable(f"{name:>12}  {value}"))
    print()
    print_table(
        ["problem", ">sample", ">attempts", "verdict", ">tests", ">CPU s", ">MB"],
        (
            [
                line["problem"],
                line["sample"],
                line["attempts"],
                line["verdict"],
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
    samples = summaries.samples_of(store, run, problem)
    problem = samples[0].problem
    if as_json:
        lines = list(summaries.attempt_lines(store, run, problem))
        print_json({"run": run.id, "problem": problem, "attempts": lines})
        return
    for sample in samples:
        attempts = store.judgements.attempts(sample.id)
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
            for heading, text in summaries.attempt_sections(attempts, attempt):
                print(f"\n{heading}:\n{textwrap.indent(printable(text).rstrip(), '    ')}")
            print()
        if sample.fault:
            reason = store.judgements.fault_reason(sample)
            print(printable(f"== {problem}, sample {sample.number}: {sample.fault} {reason}"))
        elif not attempts:
            print(printable(f"== {problem}, sample {sample.number}: not asked yet"))
