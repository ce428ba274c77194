"""Draws other people's programs at random, for measuring the profiler on code that nobody tuned on.

python perf/complexity_draws.py DATA NUMBER prints that draw, to be labelled before it is profiled.
"""

import json
import random
import re
import sys
from collections import defaultdict
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

DRAW_SIZE = 40
Program = dict[str, Any]


def rows_of(path: Path) -> list[dict[str, Any]]:
    return [json.loads(line) for line in path.read_text().split("\n") if line]


def _livecodebench(folder: Path, accepted: bool = True) -> Iterator[Program]:
    problems = {row["question_id"]: row for row in rows_of(folder / "problems.jsonl")}
    for answer in rows_of(folder / "answers.jsonl"):
        blocks = re.findall(r"```\w*\n(.*?)```", answer["reply"], re.DOTALL)
        if answer["published"] == accepted and blocks:
            first = json.loads(problems[answer["problem"]]["public_test_cases"])[0]
            yield _program(f"lcb-{answer['problem']}", blocks[-1], first["input"])


def _training(folder: Path) -> Iterator[Program]:
    rows = [(f"apps-{row['problem_id']}", row) for row in rows_of(folder / "apps.jsonl")]
    rows += [(f"taco-{row['id'][-6:]}", row) for row in rows_of(folder / "taco-areal.jsonl")]
    for problem, row in rows:
        solutions, first = row["solutions"], json.loads(row["input_output"])["inputs"][0]
        example = first if isinstance(first, str) else "\n".join(map(json.dumps, first))
        for code in json.loads(solutions) if isinstance(solutions, str) else solutions:
            yield _program(problem, code, example)
    for number, row in enumerate(json.loads((folder / "rllm-leetcode.json").read_text())):
        if call := re.search(r"candidate\(((?:[^()]|\([^()]*\))*)\)", row["tests"]["functional"]):
            arguments = re.sub(r"\w+_node\(|\)", "", call[1])
            yield _program(f"leetcode-{number}", row["solutions"], arguments)


def _cses(folder: Path) -> Iterator[Program]:
    problems = {row["title"]: row for row in rows_of(folder / "problems.jsonl")}
    for answer in rows_of(folder / "answers.jsonl"):
        if answer["published"]:
            example = problems[answer["problem"]]["example"]["input"]
            name = f"cses-{answer['problem'].lower().replace(' ', '-')}"
            yield _program(name, answer["code"], example, answer["language"])


def _program(problem: str, code: str, example: str, language: str = "python") -> Program:
    return {"id": problem, "code": code, "examples": [example], "language": language}


def _one_for_each_problem(programs: Iterable[Program]) -> list[Program]:
    by_problem = defaultdict(list)
    for program in programs:
        by_problem[program["id"]].append(program)
    rng = random.Random(0)
    chosen = [rng.choice(by_problem[problem]) for problem in sorted(by_problem)]
    rng.shuffle(chosen)
    return chosen


def draw(data: Path, number: int) -> list[Program]:
    """One program for each of 40 problems. No two draws share a problem.

    Accepted programs fill three draws. The fourth is of the problems that no model solved.
    """
    folder = data / "livecodebench"
    programs = _one_for_each_problem(
        [*_livecodebench(folder), *_training(data / "training"), *_cses(data / "cses")]
    )
    solved = {program["id"] for program in programs}
    rejected = (each for each in _livecodebench(folder, False) if each["id"] not in solved)
    chosen = _one_for_each_problem(rejected)
    programs[3 * DRAW_SIZE :] = (each for each in chosen if "for " in each["code"])  # no stubs
    return programs[(number - 1) * DRAW_SIZE : number * DRAW_SIZE]


if __name__ == "__main__":
    for drawn in draw(Path(sys.argv[1]), int(sys.argv[2])):
        code = re.sub(r"(?m)^\s*(# .*|//.*)?\n", "", drawn["code"])
        print(f"=== {drawn['id']} {drawn['examples'][0][:150]!r}\n{code.strip()}")
