"""What `upsolve show` prints."""

import textwrap

import msgspec

from upsolve.cli.output import print_json
from upsolve.cli.tables import print_scores, print_table
from upsolve.data.errors import UpsolveError
from upsolve.data.runs import Run
from upsolve.data.text import printable
from upsolve.engine import reports
from upsolve.engine.selection import suggest
from upsolve.store import Store


def show_run(store: Store, run: Run, as_json: bool) -> None:
    summary = reports.summary(store, run)
    lines = list(reports.result_lines(store, run))
    if as_json:
        print_json(summary | reports.record(store, run) | {"results": lines})
        return
    for name, fact in (("state", summary["state"]), *reports.facts(store, run)):
        print(printable(f"{name:>12}  {fact}"))
    print()
    print_table(
        ["problem", ">sample", ">attempts", "verdict", ">tests", ">CPU s", ">MB"],
        (
            [
                *(it["problem"], it["sample"], it["attempts"], it["verdict"]),
                *(f"{it['passed']}/{it['total']}", f"{it['cpu_s']:.2f}", f"{it['memory_mb']:.0f}"),
            ]
            for it in lines
        ),
    )
    print()
    print_scores([summary])


def show_problem(store: Store, run: Run, problem: str, as_json: bool) -> None:
    samples = store.samples.of_problem(run.id, problem)
    if not samples:
        known = [entry.id for entry in store.runs.entries(run.id)]
        raise UpsolveError(f"Run {run.id} has no problem {problem!r}.", suggest(problem, known))
    if as_json:
        described = [
            {
                "sample": sample.number,
                "verdict": sample.verdict,
                "attempts": msgspec.to_builtins(store.attempts.of_sample(sample.id)),
            }
            for sample in samples
        ]
        print_json({"run": run.id, "problem": problem, "samples": described})
        return
    for sample in samples:
        attempts = store.attempts.of_sample(sample.id)
        for attempt in attempts:
            judgement = attempt.judgement
            said = (
                f"{judgement.result.verdict} {judgement.result.summary}"
                if judgement
                else "not judged"
            )
            print(
                printable(f"== {problem}, sample {sample.number}, attempt {attempt.number}: {said}")
            )
            for heading, text in reports.sections(attempts, attempt):
                print(f"\n{heading}:\n{textwrap.indent(printable(text).rstrip(), '    ')}")
            print()
        if sample.fault:
            reason = store.attempts.fault_reason(sample)
            print(printable(f"== {problem}, sample {sample.number}: {sample.fault} {reason}"))
        elif not attempts:
            print(printable(f"== {problem}, sample {sample.number}: not asked yet"))
