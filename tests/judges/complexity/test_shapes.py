"""What is inferred from example inputs, and that grown inputs keep to it."""

import json
import re
from itertools import islice

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from upsolve.judges.complexity.inputs import layouts
from upsolve.judges.complexity.inputs.alternatives import alternatives
from upsolve.judges.complexity.inputs.candidates import candidates, matches
from upsolve.judges.complexity.inputs.columns import FAMILIES
from upsolve.judges.complexity.inputs.describing import describe, meanings
from upsolve.judges.complexity.inputs.generator import write
from upsolve.judges.complexity.inputs.lines import split
from upsolve.judges.complexity.inputs.literals import as_json_lines
from upsolve.judges.complexity.inputs.statements import Constraints, examples_in
from upsolve.judges.complexity.meters.measurement import Measurement
from upsolve.judges.complexity.meters.solutions import Method, method_to_call

SHAPES = {
    "37": "n",
    "12 18": "n, m",
    "4\n9 12 7 30": "n; n integers",
    "9 12 7 30 5 8": "n integers",
    "(9, 12, 7, 30, 5, 8)": "n integers",
    "4 4\n1 2\n3 2\n4 3\n4 1": "n, m; m lines of (edges or ranges within n)",
    "4 2\n9 12 7 30": "n, a number up to n; n integers",
    "4\n2 4 1 3": "n; n values of a permutation",
    "5\n2 5 1 2 2": "n; n indices up to n",
    "5\n1 1 2 2": "n; n-1 parents",
    "6\n2 5 11 12 20 31": "n; n sorted integers",
    "3\n1.5 0.25 2.0": "n; n decimals",
    "abcab\nxyz": "n characters; m characters",
    "1011001": "n characters",
    "5\n01101": "n; n characters",
    "the cat sat on it": "n words",
    "3\npear\nfig\nplum": "n; n lines of (words)",
    "2 4\n..#.\n#...": "n, m; n lines of m characters",
    "2 4\n10 20 7 9\n8 30 6 5": "n, m; n lines of m integers",
    "4\n1 2\n1 3\n3 4": "n; n-1 lines of (edges or ranges within n)",
    "4 5\n1 2 9\n4 3 7\n2 4 30\n1 3 8\n3 2 11": (
        "n, m; m lines of (edges or ranges within n, integers)"
    ),
    "3\n5 20\n7 9\n1 30": "n; n lines of (intervals)",
    "4\npush 50\npush 7\npop\npush 9": "n; n lines of push (integers) or pop",
    "3\n2 50 60\n1 7\n4 9 8 7 30": "n; n lines of m, then m integers",
    "2\n3\n9 8 70\n2\n50 6": "2 test cases, each: n; n integers",
    "3 2\n11 25 32 47 58": "n, m; n+m integers",
    "3 5\n" + "31 18 52 " * 5: "n, m; n*m integers",
    "4\n11 50 40\n70 18\n60": "n; n-1 lines of up to n-1 integers",
    "3\n90 2 50 60\n80 1 7\n70 4 9 8 7 30": "n; n lines of integers, m, then m integers",
    "4 eve\nann bob\nbob cat\nann dan\ncat eve": "n, a name; n lines of (edges between names)",
    "3\n9 8 70\n2\n50 6\n0": "2 test cases, each: n; n integers",
}


def readings(examples, runs={}, method=None, statement="", cases_grow=False):  # noqa: B006
    constraints = Constraints(statement, method.parameters if method else ())
    return candidates(matches(examples, runs, method), None, constraints, cases_grow)


def shape_of(*examples, **more):
    return next(readings(examples, **more)).shape


def grown(example, family="random", size=16, **more):
    return split(write(shape_of(example, **more), family, {"n": size, "m": size}))


@pytest.mark.parametrize("example", SHAPES)
def test_shape_is_inferred_and_grown_inputs_keep_it(example):
    shape = shape_of(example)
    assert describe(shape) == SHAPES[example]
    for family in FAMILIES:
        lines = split(write(shape, family, {"n": 16, "m": 8}))
        assert layouts.read(shape.layout, lines)


@pytest.mark.parametrize("family", FAMILIES)
def test_every_family_keeps_the_promises_of_the_example(family):
    assert sorted(map(int, grown("4\n2 4 1 3", family)[1])) == list(range(1, 17))
    values = list(map(int, grown("6\n2 5 11 12 20 31", family)[1]))
    assert values == sorted(values)
    edges = grown("4\n1 2\n1 3\n3 4", family)[1:]
    assert sorted(int(child) for _, child in edges) == list(range(2, 17))
    cells = "".join(row for [row] in grown("3 4\nS..#\n.#..\n...T", family)[1:])
    assert (cells.count("S"), cells.count("T")) == (1, 1)


def test_commas_and_brackets_are_kept():
    text = write(shape_of("[9, 12, 7, 30, 5, 8]"), "ascending", {"n": 3})
    assert text == "[9997, 9998, 9999]\n"


def test_a_few_malformed_tests_are_outvoted():
    tests = ["3\n9 8 70", "2\n50 6", "4\n7 7 9 20", "1\n44", "5\n1 2"]
    assert describe(shape_of(*tests)) == "n; n integers"


def test_the_number_of_test_cases_can_be_a_size():
    shape = shape_of("2\n3\n9 8 70\n2\n50 6", cases_grow=True)
    assert meanings(shape)["n"] == "the number of test cases"


TOKENS = st.sampled_from(
    ["0", "1", "2", "3", "4", "-1", "17", "2.5", "a", "abc", "#.", "()", "007"]
)


@settings(max_examples=40)
@example([[["0"], ["0"], ["1", "0"]], [["1"]]])  # a tag whose width differs between examples
@given(st.lists(st.lists(st.lists(TOKENS, max_size=4), max_size=6), min_size=1, max_size=2))
def test_any_example_is_grown_or_refused(examples):
    texts = ["\n".join(map(" ".join, lines)) for lines in examples]
    for candidate in islice(readings(texts), 6):
        for shape in filter(None, candidate[:2]):
            can_be_written(shape)


def can_be_written(shape):
    describe(shape), meanings(shape)
    others = [other for _, other in islice(alternatives(shape), 0, None, 5)]
    pairs = [*((shape, family) for family in FAMILIES), *((other, "random") for other in others)]
    return [
        write(each, family, sizes)
        for each, family in pairs
        for sizes in ({"n": 2, "m": 8}, {"n": 8, "m": 2})
    ]


SCALARS = st.sampled_from([0, 1, 2, 3, -4, 17, 2.5, True, None, "", "a", "ab c", 'a"', "01"])
VALUES = st.recursive(SCALARS, lambda inner: st.lists(inner, max_size=3), max_leaves=9)


@settings(max_examples=80)
@given(st.lists(VALUES, min_size=1, max_size=3))
def test_any_arguments_grow_into_as_many_json_values(arguments):
    example = "".join(json.dumps(argument) + "\n" for argument in arguments)
    for candidate in readings([example], method=Method("f", ("a",) * len(arguments))):
        for text in can_be_written(candidate.shape):
            assert len([json.loads(line) for line in text.splitlines()]) == len(arguments)


def test_the_places_that_read_the_lines_decide_between_layouts():
    example = "2\nabc\ncde\nefg\nghi\n"
    starts = [token.start() for token in re.finditer(r"\S+", example)]
    for call_stacks, shape in (
        ([1, 2, 3, 2, 3], "2 test cases, each: n characters; n characters"),
        ([1, 2, 2, 2, 2], "n; 2n lines of (words)"),
    ):
        run = Measurement(call_stacks=dict(zip(starts, call_stacks, strict=True)))
        assert describe(shape_of(example, runs={example: run})) == shape


def test_blank_lines_between_cases_are_kept():
    text = write(shape_of("2\n\n3\n9 8 70\n\n2\n50 6"), "equal", {"n": 2})
    assert text == "2\n" + "\n2\n5500 5500\n" * 2


@pytest.mark.parametrize(
    "example",
    ['nums = [2,7], s = "a=b", on = true', "[2, 7]\n'a=b'\nTrue", '[2, 7]\n"a=b"\ntrue\n'],
)
def test_arguments_are_read_as_statements_give_them(example):
    assert as_json_lines(example) == '[2, 7]\n"a=b"\ntrue\n'


@pytest.mark.parametrize(
    ("language", "code", "name"),
    [
        ("python", "class Solution:\n def go(self, x): ...\n def top(self): self.go(1)", "top"),
        ("python", "def add(a): return a\ndef top(a): return add(a)", "top"),
        ("python", "def top(a): ...\ntop(input())", None),
        ("python", "read = input\ndef top(): read()\ntop()", None),
        ("python", "def top(input, open): return input[open]", "top"),
        ("cpp", "class Solution { void go() {} // top()\n public: int top() { go(); } };", "top"),
        ("java", "class Solution { public static void main(String[] a) {} }", None),
    ],
)
def test_the_method_to_call_is_the_one_that_no_other_calls(language, code, name):
    assert getattr(method_to_call(code, language), "name", None) == name


def test_a_statement_gives_examples_and_promises():
    statement = (
        "Input\n\nThe first line contains integers $n$ and $k$ ($1 \\le k \\le 10^9$).\n"
        "The values are distinct, and are given in increasing order.\n\nOutput\n\nA number.\n\n"
        "Sample Input 1\n\n3 2\n10 20 70\n\nSample Output 1\n\n4\n"
    )
    [example] = examples_in(statement)
    assert describe(shape_of(example)) == "n, a number up to n; n integers"
    assert describe(shape_of(example, statement=statement)) == "n, m; n sorted distinct integers"
    assert len(set(grown(example, "equal", statement=statement)[1])) == 16
    small = statement.replace("10^9", "3")
    assert grown(example, statement=small)[0] == ["16", "3"]
