"""Function benchmarks' CPU time, against a new process for each sample, unsandboxed.

Name rows to run only those: output, input, wildcode or wildcode-ten.
"""

import json
import sys

from measure import (
    cpu_of,
    cpu_of_bare,
    empty_python,
    read_lines,
    real_data,
    report,
    scratch,
    upsolve,
    write_lines,
)

EVERY = 20  # the baseline runs this share of CRUXEval's quick samples, and is scaled up
RUN_TESTS = """
import unittest
unittest.TestLoader().loadTestsFromTestCase(TestCases).run(unittest.TestResult())
"""


def cruxeval(folder, data, mode):
    tasks = {row["id"]: row for row in read_lines(data / "cruxeval" / "cruxeval.jsonl")}
    path = data / "cruxeval" / f"generations_{mode}.json"
    generations = json.loads(path.read_text())
    command = "judge", f"cruxeval-{mode}", "--data", data / "cruxeval" / "cruxeval.jsonl"
    results = folder / "results.jsonl"
    upsolve_s = cpu_of(lambda: upsolve(*command, "--answers", path, "--results", results))
    python, quick, endless = empty_python(folder), [], 0
    for line in read_lines(results):
        task, answer = tasks[line["problem"]], generations[line["problem"]][line["sample"]]
        endless += line["verdict"] == "TLE"
        if line["verdict"] != "TLE":
            quick.append(f"{task['code']}\nassert {task['output']} == {answer}")

    steps = [{"command": [python, "-c", program]} for program in quick[::EVERY]]
    baseline_s = cpu_of_bare(folder, steps) * len(quick) / len(steps) + 3 * endless
    report(f"8,000 CRUXEval {mode} answers ({endless} endless, at 3 s each)", upsolve_s, baseline_s)


def wildcode(folder, data, ten):
    """The references' times are cached by a first run."""
    tasks, samples = data / "wildcodebench/offline.jsonl", data / "wildcodebench/samples.jsonl"
    solutions = {row["task_id"]: row["solution"] for row in read_lines(samples)}
    command = "judge", "wildcode", "--data", tasks, "--answers", samples, "--new"
    first = cpu_of(lambda: upsolve(*command))

    steps = []
    for task in read_lines(tasks):
        parts = task["code_prompt"], "    pass", solutions[task["task_id"]], task["test"]
        program = "\n".join(["import os, sys", *parts, RUN_TESTS])
        steps.append({"command": [sys.executable, "main.py"], "files": {"main.py": program}})
    baseline_s = cpu_of_bare(folder, steps)
    if not ten:
        report("100 offline WildCodeBench answers", cpu_of(lambda: upsolve(*command)), baseline_s)
        report("  the first time, when the references run too", first, baseline_s)
        return
    copies = [
        {"task_id": task, "solution": f"{code}\n# {number}"}  # no two are identical
        for task, code in solutions.items()
        for number in range(10)
    ]
    answers = "--answers", write_lines(folder / "ten.jsonl", copies)
    upsolve_s = cpu_of(lambda: upsolve(*command, *answers))
    report("the same WildCodeBench tasks, ten samples each", upsolve_s, 10 * baseline_s)


MEASURES = {
    "output": lambda folder, data: cruxeval(folder, data, "output"),
    "input": lambda folder, data: cruxeval(folder, data, "input"),
    "wildcode": lambda folder, data: wildcode(folder, data, ten=False),
    "wildcode-ten": lambda folder, data: wildcode(folder, data, ten=True),
}

if __name__ == "__main__":
    if data := real_data():
        for name in sys.argv[1:] or MEASURES:
            with scratch() as folder:
                MEASURES[name](folder, data)
