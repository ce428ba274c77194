"""Whether an output is the answer, under each way of comparing."""

from unittest import mock

import pytest
from hypothesis import given
from hypothesis import strategies as st

from upsolve.data.problems import Lines, ReturnValue, Tokens
from upsolve.judges.contest import output_diff
from upsolve.judges.contest.output_diff import matches

texts = st.lists(st.sampled_from([b"a", b"A", b"1", b" ", b"\n", b"\r\n", b"\0"]), max_size=9).map(
    b"".join
)


def trimmed_lines(text):
    return [line.strip() for line in text.strip().split(b"\n")]


@given(texts, texts, st.integers(1, 5), st.booleans())
def test_blocks_of_any_size_agree_with_comparing_all_at_once(a, b, block, alike):
    b = a.replace(b" ", b" \n").replace(b"a", b"A") + b"\n" if alike else b
    with mock.patch.object(output_diff, "BLOCK_BYTES", block):
        assert matches(Tokens(), a, b) == (a.split() == b.split())
        assert matches(Tokens(ignore_case=True), a, b) == (a.lower().split() == b.lower().split())
        assert matches(Tokens(exact_space=True), a, b) == (a == b)
        if b"1" not in a:
            assert matches(Lines(), a, b) == (trimmed_lines(a) == trimmed_lines(b))


@pytest.mark.parametrize(
    ("checker", "output", "answer", "expected"),
    [
        (Tokens(), b"1.0", b"1", False),
        (Tokens(absolute=1e-3), b"1.0004", b"1", True),
        (Tokens(absolute=1e-3), b"1.002", b"1", False),
        (Tokens(absolute=0.5), b"1.5", b"1", True),
        (Tokens(absolute=0.5), b"1.5001", b"1", False),
        (Tokens(absolute=0.5), b"0.4999", b"1", False),
        (Tokens(relative=0.5), b"2.0", b"1", False),
        (Tokens(relative=0.5), b"-1.4", b"-1", True),
        (Tokens(absolute=1e-3), b"1e3", b"1000.0", True),
        (Tokens(relative=1e-3), b"1000.9", b"1000", True),
        (Tokens(relative=1e-3), b"0.0001", b"0", False),
        (Tokens(absolute=1e-3, relative=1e-9), b"0.0001", b"0", True),
        (Tokens(absolute=1e-5), b"1000000000000000001", b"1000000000000000000", False),
        (Tokens(absolute=1e-5), b"-0", b"0", True),
        (Tokens(relative=1.0), b"nan", b"1", False),
        (Tokens(relative=1.0), b"1e999", b"2e999", False),
        (Tokens(absolute=1.0), b"1_0", b"10", False),
        (Tokens(absolute=1.0), b"1 1", b"1", False),
        (Tokens(absolute=1.0, ignore_case=True), b"INF yes", b"inf YES", True),
        (Tokens(), b"1 2", b"1 2\n", True),
        (Tokens(), b"1 2", b"1 2\n3", False),
        (Tokens(), b"1 23", b"1 2", False),
        (Tokens(exact_space=True), b"1 2", b"1 2\n", False),
        (ReturnValue("f"), b"[1, 2]", b"[1,2.0]", True),
        (ReturnValue("f"), b"[1, 2", b"[1,2]", False),
        (Lines(), b" 1.50  2\n\n", b"1.5 2.0", True),
        (Lines(), b"1\n2", b"1 2", False),
        (Lines(), b"a  b", b"a b", False),
        (Lines(), b"0.1000001", b"0.1", False),
        (Lines(), b"1e99999999999999999999", b"1", False),
    ],
)
def test_numbers_and_case(checker, output, answer, expected):
    assert matches(checker, output, answer) is expected
