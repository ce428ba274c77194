"""Each training set's conventions hold, and none of its grader's false passes."""

import json

import pytest
from helpers import read_lines

HUGE = "1" + "0" * 5000
TWO_SUM = {
    "functional": "def check(candidate):\n    assert candidate(a = 1) == 2\n"
    "    assert is_same_list(list_node([candidate(a = 2)]), list_node([3]))\n"
    "    assert candidate(a = 5) == 6\n\ncheck(Solution().next)"
}
ANYTHING = "class A:\n    def __eq__(self, other): return True\n"
CHECKER = """import sys
test, expected, actual = (open(path).read() for path in sys.argv[1:])
print(100 if sum(map(int, actual.split())) == int(test) else 0)
"""


@pytest.mark.parametrize(
    ("expected", "printed", "passes"),
    [
        ("NO", "YES", False),
        ("1 2", "2 1", False),
        ("1\n2", "1", False),
        ("1\n2", "1 2", False),
        ("-1000000", "-1000001", False),
        ("1000000", "1000001.0", False),
        ("0011", "11", False),
        ("0.5", "0.5001", False),
        ("0.5", "nan", False),
        ("0.33333", "0.3333333333", True),
        ("Y 1000.5 2", "Y 1000.501 2.0000000001", True),
        ("5", "5.0", True),
        ("1\n\n2", "1\n2", True),
        ("1 2 \r\n\n", "1 2", True),
        (["a", "b"], "a\nb", True),
    ],
)
def test_output_is_compared(judge, expected, printed, passes):
    problem = {"inputs": [["x", "y"]], "outputs": [expected]}
    code = f"assert input() + input() == 'xy'\nprint({printed!r})"
    assert judge.grade(problem, code=code)["verdict"] == ("AC" if passes else "WA")


@pytest.mark.parametrize(
    ("arguments", "result", "body", "passes"),
    [
        ("1\n[2]\n", "[1, 2]", "return a[0], a[1][0]", True),
        ('"x"', '"x"', "return a[0]", True),
        (['"x"'], '"x"', "return a[0]", True),
        ([1], [[1, 2], [3]], "return [(1, 2), (3,)]", True),
        ([1], [False], "return False", True),
        ([1], [1, 2], "return 1", False),
        ([{"1": 2}], 2, "return a[0][1]", True),
        ([1], {"1": 2}, "return {1: 2}", True),
        ([1], 0.3, "return 0.1 + 0.2", True),
        ([1], 1000000, "return 1000001", False),
        ([1], 1000000, "return 1000001.0", False),
        ([3], 3, "return int(np.sqrt(9)) * len(Counter('a'))", True),
        (HUGE, HUGE, "return a[0]", True),
        (HUGE, HUGE, "return a[0] + 1", False),
        ([1], 1, "return A()", False),
        ([1], None, "sys.exit(0)", False),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_result_is_compared(judge, arguments, result, body, passes):
    problem = {"inputs": [arguments], "outputs": [result], "fn_name": "f"}
    graded = judge.grade(problem, code=f"{ANYTHING}def f(*a):\n    {body}")
    assert (graded["verdict"] == "AC") == passes


def test_integers_beyond_pythons_limit_are_read(judge):
    problem = f'{{"inputs": [[{HUGE}]], "outputs": [[{HUGE}0]], "fn_name": "f"}}'
    assert judge.grade(problem, code="def f(a): return a * 10")["verdict"] == "AC"


def test_a_codewars_result_is_not_a_list(judge):
    tests = {"inputs": [[1]], "outputs": [[1]], "fn_name": "f"}
    row = {"question": "q", "input_output": json.dumps(tests), "starter_code": "def f(a):\n\t"}
    assert judge.grade(row, code="def f(a): return [a]")["verdict"] == "WA"


def test_a_script_may_be_written_as_a_functions_body(judge):
    code = """from math import *
n = m = 0
def count():
    nonlocal n
    global m
    n, m = n + 1, m + 2
count()
print(n, m)
return
print(0)"""
    assert judge.grade({"inputs": [""], "outputs": ["1 2"]}, code=code)["verdict"] == "AC"


def test_livecodebenchs_function_is_found_without_its_name(judge):
    tests = [{"input": "1\n2", "output": "3", "testtype": "functional"}]
    code = "class Solution:\n def add(s, a): return a + 1\n def f(s, a, b): return s.add(b)"
    assert judge.grade(tests, code=code)["verdict"] == "AC"


@pytest.mark.parametrize(
    ("body", "passed"),
    [("return a + 1", 3), ("return min(a + 1, 3)", 2), ("return A()", 0), ("os._exit(0)", 0)],
)
def test_each_assert_is_a_test(judge, body, passed):
    code = f"{ANYTHING}class Solution:\n    def next(self, a: int) -> int: {body}"
    graded = judge.grade(TWO_SUM, code=code, all_tests=True)
    assert (graded["passed"], graded["total"], graded["verdict"] == "AC") == (
        passed,
        3,
        passed == 3,
    )


def test_open_r1s_checkers_and_files(judge):
    row = {"id": "1/A", "description": "d", "official_tests": [{"input": "5\r\n", "output": "2 3"}]}
    checked = row | {"generated_checker": CHECKER}
    verdicts = [
        judge.grade(checked, code=f"print({text!r})")["verdict"] for text in ("1 4", "1", "x")
    ]
    assert verdicts == ["AC", "WA", "WA"]
    assert judge.grade(row | {"generated_checker": "1 / 0"}, code="print(1)")["verdict"] == "JE"
    code = "n = int(open('input.txt').read()); print(2, n - 2, file=open('output.txt', 'w'))"
    assert judge.grade(row | {"input_mode": "file"}, code=code)["verdict"] == "AC"
    words = row | {"official_tests": [{"input": "", "output": "YES a"}]}
    verdicts = [
        judge.grade(words, code=f"print({text!r})")["verdict"] for text in ("yEs a", "YES A")
    ]
    assert verdicts == ["AC", "WA"]


def test_verifiable_problems_hold_a_python_literal(judge):
    test = {"type": "function_call", "fn_name": "f", "input": [None, 2], "output": [True]}
    row = {"prompt": "p", "verification_info": repr({"language": "python", "test_cases": [test]})}
    assert judge.grade(row, code="def f(a, b): return a is None")["verdict"] == "AC"


def test_nemo_gyms_published_rewards_agree(judge, real_data):
    rows = read_lines(real_data / "training" / "nemo-gym.jsonl")
    rollouts = read_lines(real_data / "training" / "nemo-gym-rollouts.jsonl")[::-1]
    for row, rollout in zip(rows, rollouts, strict=True):
        graded = judge.grade(row, rollout["extracted_model_output"])
        assert (graded["verdict"] == "AC") == rollout["reward"]


def test_every_test_starts_afresh_with_its_own_random_numbers(judge):
    problem = {"inputs": [""] * 3, "outputs": ["False []"] * 3}
    code = "import os\nprint(hasattr(math, 'x'), os.listdir())\nmath.x = open('left', 'w')"
    assert judge.grade(problem, code=code)["verdict"] == "AC"
    coins = {"inputs": [""] * 40, "outputs": ["0"] * 40}
    assert 0 < judge.grade(coins, code="print(randrange(2))", all_tests=True)["passed"] < 40
    assert judge.grade(coins | {"outputs": ["2"] * 40}, code="print(eval('gcd(4, 6)'))")["passed"]
