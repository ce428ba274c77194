"""What is inferred from example inputs, and that grown inputs keep to it."""

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from upsolve.judges.complexity.inputs import layouts
from upsolve.judges.complexity.inputs.columns import FAMILIES
from upsolve.judges.complexity.inputs.describing import describe, meanings
from upsolve.judges.complexity.inputs.generator import write
from upsolve.judges.complexity.inputs.shapes import infer_shapes

SHAPES = {
    "37": "n",
    "12 18": "n, m",
    "4\n9 12 7 30": "n; n integers",
    "9 12 7 30 5 8": "n integers",
    "[9, 12, 7, 30, 5, 8]": "n integers",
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
    "3\n9 8 70\n2\n50 6\n0": "2 test cases, each: n; n integers",
}


def shape_of(*examples, cases_grow=False):
    return next(infer_shapes(examples, cases_grow, False)).shapes[0]


def grown(example, family="random", size=16):
    return layouts.split(write(shape_of(example), family, {"n": size, "m": size}))


@pytest.mark.parametrize("example", SHAPES)
def test_shape_is_inferred_and_grown_inputs_keep_it(example):
    shape = shape_of(example)
    assert describe(shape) == SHAPES[example]
    for family in FAMILIES:
        lines = layouts.split(write(shape, family, {"n": 16, "m": 8}))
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
    assert text == "[1000, 1001, 1002]\n"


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
    for shapes, per_case in infer_shapes(texts, False, False):
        for shape in filter(None, [*shapes, per_case]):
            describe(shape), meanings(shape)
            for family in FAMILIES:
                write(shape, family, {"n": 2, "m": 8})
                write(shape, family, {"n": 8, "m": 2})
