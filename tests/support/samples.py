"""The same small problem in each format. The first key of a row is one that is read."""

_TEST = {"input": "1 2\n", "output": "3\n"}

ICPC = {
    "id": "7",
    "description": "Add, s'il vous plaît.",
    "type": "spj",
    "spj_code": "int main() {}",
    "year": 2024,
    "time_limit_ms": 1500,
    "memory_limit_mb": 64,
    "test_cases": [["1 2\n", "3\n"]],
}
CCB = {
    "id": "7",
    "title": "Addé",
    "problem_statement": "Add.",
    "time_limit": 1.5,
    "memory_limit": "64 MB",
    "test_cases": [_TEST],
}
LIVE_CODE = {
    "question_id": "7",
    "question_content": "Addé.",
    "public_test_cases": [_TEST | {"testtype": "stdin"}],
    "private_test_cases": [_TEST],
}
CODE_CONTESTS = {
    "name": "Addé",
    "description": "Add.",
    "public_tests": {"input": ["1 2\n"], "output": ["3\n"]},
    "time_limit": {"seconds": 1, "nanos": 500_000_000},
    "memory_limit_bytes": 64_000_000,
}
FUNCTION = {
    "task_id": "7",
    "prompt": 'def add(a, b):\n    """Addé."""\n',
    "entry_point": "add",
    "canonical_solution": "    return a + b\n",
    "test": "import unittest\ndef check(f):\n    assert f(1, 2) == 3\n"
    "class TestCases(unittest.TestCase):\n    def test_it(self):\n        check(add)\n",
}
CRUX = {"id": "7", "code": "def f(a):\n    return a + 'é'", "input": "'a'", "output": "'aé'"}
BIGO = {
    "solution_id": "7",
    "problem_name": "Addé",
    "description": "Add.",
    "solution_code": "print(sum(map(int, input().split())))",
    "tests": {"public_tests": [_TEST]},
    "time_complexity_inferred": "O(n)",
    "time_curve_coefficient": 0.5,
    "problem_time_curve_coefficient_list": [0.5, 0.75],
}
PACKAGE = {
    "problem.yaml": "name: Addé\nlimits:\n  time_limit: 1.5\n  memory: 64\n",
    "statement/problem.en.md": "Addé.\nTwo numbers.\n",
    "data/sample/1.in": "1 2\n",
    "data/sample/1.ans": "3\n",
    "submissions/accepted/a.py": "print(3)\n",
}
PLAIN = {
    "statement.md": "# Addé\nTime limit: 1.5 s\nTwo numbers.\n",
    "sample.in": "1 2\n",
    "sample.out": "3\n",
}
