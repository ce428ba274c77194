"""HumanEval+ beside the evalplus package's evaluator, and a second start on LiveCodeBench.

UPSOLVE_EVALPLUS names the Python of an environment that has evalplus.
"""

import gzip
import json
import os
import random
import shutil
import subprocess
import sys

from measure import cpu_of, real_data, report, sandboxed, scratch, upsolve, write_lines

PROBLEMS, TESTS, TEST_BYTES = 1055, 40, 100_000  # 4.3 GB, as release_v6 is


def humaneval_plus(folder, data):
    """A first run of each caches its expected values."""
    tasks, samples = data / "HumanEvalPlus.jsonl.gz", data / "humaneval-gpt4-reflexion.jsonl"
    command = "judge", "humaneval-plus", "--data", tasks, "--answers", samples, "--new"
    upsolve(*command)
    ours = cpu_of(lambda: upsolve(*command))
    if not (python := os.environ.get("UPSOLVE_EVALPLUS")):
        print(f"164 HumanEval+ answers: {ours:.1f} s. For evalplus's figure, set UPSOLVE_EVALPLUS.")
        return
    (work := folder / "baseline").mkdir()
    (work / "tasks.jsonl").write_bytes(gzip.decompress(tasks.read_bytes()))
    shutil.copy(samples, work / "samples.jsonl")
    results = work / "samples_eval_results.json"
    start = sandboxed(python, work, HOME=work, HUMANEVAL_OVERRIDE_PATH="tasks.jsonl")

    def evaluate():
        results.unlink(missing_ok=True)
        flags = "--dataset", "humaneval", "--samples", "samples.jsonl"
        subprocess.run([*start, "-m", "evalplus.evaluate", *flags], capture_output=True, check=True)

    evaluate()
    report("164 HumanEval+ answers, against evalplus", ours, cpu_of(evaluate))
    upsolve("export", "--format", "evalplus", "--out", folder / "ours.json")
    theirs, own = passes(results), passes(folder / "ours.json")
    print(f"  marks that differ: {[task for task in own if own[task] != theirs[task]]}")


def passes(path):
    return {
        task: [entry[f"{name}_status"] == "pass" for name in ("base", "plus")]
        for task, [entry] in json.loads(path.read_text())["eval"].items()
    }


def livecodebench(folder):
    digits = "".join(random.Random(0).choices("0123456789 ", k=TEST_BYTES))
    with (data := folder / "test.jsonl").open("w") as file:
        for number in range(PROBLEMS):
            tests = [
                {"input": f"{number} {test} {digits}", "output": "1", "testtype": "stdin"}
                for test in range(TESTS)
            ]
            row = {"question_id": f"p{number}", "question_content": digits[:1500]}
            row |= {"public_test_cases": "[]", "private_test_cases": json.dumps(tests)}
            print(json.dumps(row), file=file)
    script = write_lines(folder / "replies.jsonl", [{"problem": "p0", "code": "print(0)"}])
    flags = "--data", data, "--model", f"replay:{script}", "--limit", 1, "--no-judge"
    first, second = (cpu_of(lambda: upsolve("run", "livecodebench", *flags)) for _ in range(2))
    report(
        f"a second start on {data.stat().st_size / 1e9:.1f} GB, against the first", second, first
    )


if __name__ == "__main__":
    wanted = sys.argv[1:] or ("evalplus", "livecodebench")
    with scratch() as folder:
        if "evalplus" in wanted and (data := real_data()):
            humaneval_plus(folder, data / "evalplus")
        if "livecodebench" in wanted:
            livecodebench(folder)
