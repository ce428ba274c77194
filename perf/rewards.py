"""The CPU of rewards, beside verl's prime_code, and of the server beside the library.

UPSOLVE_TRAINERS names the Python of an environment that has verl.
"""

import json
import os
import re
import subprocess
import sys

from measure import UPSOLVE, cpu_of, read_lines, real_data, report, sandboxed, scratch, write_lines

_CLIENT = """
import json, sys
from concurrent.futures import ThreadPoolExecutor
{}
with ThreadPoolExecutor(32) as threads:
    print(json.dumps(list(threads.map(lambda work: score(*work), map(json.loads, sys.stdin)))))
"""
LIBRARY = _CLIENT.format("""
from upsolve.rewards import compute_score
def score(reply, truth): return compute_score("taco", reply, truth, partial=True)
""")
# Importing the verl package loads torch, which a trainer has anyway, so only the grader is loaded.
PRIME = _CLIENT.format("""
import importlib.util
[package] = importlib.util.find_spec("verl").submodule_search_locations
sys.path.append(package + "/utils/reward_score")
from prime_code import compute_score
def score(reply, truth): return float(compute_score(reply, truth, continuous=True)[0])
""")
HTTP = _CLIENT.format("""
import http.client
def score(reply, truth):
    connection = http.client.HTTPConnection("127.0.0.1", int(sys.argv[1]))
    body = json.dumps(dict(problem=truth, reply=reply, all_tests=True))
    connection.request("POST", "/grade", body)
    graded = json.load(connection.getresponse())
    return graded["passed"] / graded["total"]
""")


def scores_of(command, work):
    with work.open() as lines:
        done = subprocess.run(command, stdin=lines, capture_output=True, text=True)
    if done.returncode:
        sys.exit(done.stderr[-2000:])
    return json.loads(done.stdout.splitlines()[-1])


def through_library(work):
    return scores_of([sys.executable, "-c", LIBRARY], work)


def through_server(work):
    with subprocess.Popen([*UPSOLVE, "serve", "--port", "0"], stderr=subprocess.PIPE) as server:
        try:
            port = re.search(r":(\d+) ", server.stderr.readline().decode())[1]
            return scores_of([sys.executable, "-c", HTTP, port], work)
        finally:
            server.terminate()


def through_prime_code(work):
    """It has no sandbox, so all of it runs inside one."""
    (empty := work.with_name("baseline")).mkdir(exist_ok=True)
    return scores_of([*sandboxed(os.environ["UPSOLVE_TRAINERS"], empty), "-c", PRIME], work)


def measured(way, work, marks):
    scores = []
    cpu_s = cpu_of(lambda: scores.extend(way(work)))
    agree = sum((score == 1) == mark for score, mark in zip(scores, marks, strict=True))
    print(f"  {way.__name__}: {agree} of {len(marks)} marks agree", flush=True)
    return cpu_s


def livecodebench(folder):
    truths = {}
    for row in read_lines(folder / "problems.jsonl"):
        tests = json.loads(row["public_test_cases"]) + json.loads(row["private_test_cases"] or "[]")
        truth = {f"{side}s": [test[side] for test in tests] for side in ("input", "output")}
        if function := json.loads(row["metadata"] or "{}").get("func_name"):
            truth["fn_name"] = function
        truths[row["question_id"]] = json.dumps(truth)
    known = [answer for answer in read_lines(folder / "answers.jsonl") if answer["expect"]]
    work = [(answer["reply"], truths[answer["problem"]]) for answer in known]
    return work, [answer["expect"] == ["AC"] for answer in known]


def small_tests():
    work = []
    for number in range(100):
        reply = f"```python\na, b = map(int, input().split())\nprint(a + b + {number})\n```"
        inputs = [f"{test} {number}\n" for test in range(100)]
        outputs = [f"{test + 2 * number}\n" for test in range(100)]
        work.append((reply, json.dumps({"inputs": inputs, "outputs": outputs})))
    return work, [True] * len(work)


def main():
    loads = {"100 answers, 100 small tests each": small_tests()}
    if data := real_data():
        loads["LiveCodeBench's replies with known marks"] = livecodebench(data / "livecodebench")
    with scratch() as folder:
        through_library(write_lines(folder / "work", small_tests()[0][:1]))  # builds the launcher
        for name, (rows, marks) in loads.items():
            work = write_lines(folder / "work", rows)
            ours = measured(through_library, work, marks)
            if os.environ.get("UPSOLVE_TRAINERS"):
                report(f"{name}: prime_code", ours, measured(through_prime_code, work, marks))
            else:
                print(f"{name}: {ours:.2f} s. For verl's figure, set UPSOLVE_TRAINERS.")
            if "LiveCodeBench" in name:
                report(f"{name}: the server", measured(through_server, work, marks), ours)


if __name__ == "__main__":
    main()
