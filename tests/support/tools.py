"""Small data sets in the replaced tools' own formats, and a check of their files' types."""

import json
from pathlib import Path

ADD = "def task_func(a, b):\n    return a + b\n"
SUBTRACT = "def task_func(a, b):\n    return a - b\n"
LISTS = [[3, 1, 3, 2], [7, 7, 5], [91, 4, 17, 4, 58, 23], [424242, 9]]
LINEAR = "n = int(input())\na = list(map(int, input().split()))\nprint(len(set(a)))\n"
SORTING = LINEAR.replace("print(len(set(a)))", "print(len(set(sorted(a))))")


def ccb_row(title, category="Sums", hidden=(("5 6", "11"), ("314159 271828", "585987"))):
    return {
        "title": title,
        "category": category,
        "problem_statement": f"Add two numbers, for <{title}> of {len(hidden)} tests.",
        "time_limit": "1.00 s",
        "memory_limit": "512 MB",
        "example": {"input": "1 2", "output": "3"},
        "test_cases": [{"input": given, "output": wanted} for given, wanted in hidden],
    }


def wild_row(number, **changes):
    opening = "import math\ndef task_func(a, b):\n"
    return {
        "task_id": f"BigCodeBench/{number}",
        "entry_point": "task_func",
        "complete_prompt": f'{opening}    """Add, for <{number}>."""\n',
        "instruct_prompt": f"In prose: add, for <{number}>.",
        "code_prompt": opening,
        "canonical_solution": "    return a + b\n",
        "test": "import unittest\nclass TestCases(unittest.TestCase):\n"
        "    def test_sum(self):\n        self.assertEqual(task_func(1, 2), 3)\n",
    } | changes


def human_row(number):
    return {
        "task_id": f"HumanEval/{number}",
        "prompt": 'def task_func(a, b):\n    """Add."""\n',
        "entry_point": "task_func",
        "canonical_solution": "    return a + b\n",
        "test": "def check(f):\n    assert f(1, 2) == 3\n",
    }


def crux_row(number):
    code = "def f(a):\n    return -a"
    return {"id": f"sample_{number}", "code": code, "input": "1", "output": "-1"}


def bigo_test(values):
    text = f"{len(values)}\n{' '.join(map(str, values))}\n"
    return {"input": text, "output": f"{len(set(values))}\n"}


def bigo_row(id, label, code=LINEAR, axis="time", **changes):
    tests = list(map(bigo_test, LISTS))
    return {
        "problem_name": f"Distinct {id.split('_')[0]}",
        "problem_id": id.split("_")[0],
        "solution_id": id,
        "description": "Count the distinct numbers in a list.",
        "solution_code": code,
        "dataclass_code": "",
        "inputs_example": tests[0]["input"],
        f"{axis}_complexity_inferred": label,
        f"{axis}_curve_coefficient": 2.0,
        "tests": {"public_tests": tests[:2], "private_tests": tests[2:], "generated_tests": []},
        f"problem_{axis}_curve_coefficient_list": [8.0, 4.0, 2.0, 1.0],
    } | changes


def load(path):
    return json.loads(Path(path).read_text())


def types_of(record):
    return {name: type(value) for name, value in record.items()}


def plus_row(number, **changes):
    inputs = {"base_input": [[1, 2]], "plus_input": [[-7, 2], [424242, 1]], "atol": 0}
    return human_row(number) | inputs | changes


def live_row(id, date="2025-03-01T00:00:00", difficulty="hard", **changes):
    def tests(given, wanted):
        return json.dumps([{"input": given, "output": wanted, "testtype": "stdin"}])

    return {
        "question_id": id,
        "question_title": f"Sum {id}",
        "question_content": f"Add two numbers, for <{id}>.",
        "platform": "atcoder",
        "contest_id": "abc1",
        "contest_date": date,
        "starter_code": "",
        "difficulty": difficulty,
        "public_test_cases": tests("1 2\n", "3\n"),
        "private_test_cases": tests("314159 271828\n", "585987\n"),
        "metadata": "{}",
    } | changes
