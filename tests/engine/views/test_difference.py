"""The first difference is the one that the checker saw."""

from hypothesis import given
from hypothesis import strategies as st

from upsolve.data.problems import Tokens
from upsolve.engine.views.difference import first_difference


@given(st.lists(st.integers(0, 99), min_size=1), st.data())
def test_the_changed_word_is_the_one_marked(numbers, data):
    at = data.draw(st.integers(0, len(numbers) - 1))
    expected = " ".join(map(str, numbers))
    output = "\n".join(map(str, [*numbers[:at], "odd", *numbers[at + 1 :]]))
    found = first_difference(expected, output, Tokens())
    assert expected[slice(*found.expected)] == str(numbers[at])
    assert output[slice(*found.output)] == "odd"


def test_differences_follow_the_checker():
    assert first_difference("0.5 1", "0.50001 2", Tokens(absolute=1e-3)).output == (8, 9)
    assert first_difference("1 2\n", "1\n", None).output == (1, 1)
    assert (
        first_difference("1 23\n... 9 bytes cut ...\n5", "1 2\n... 9 bytes cut ...\n6", None)
        is None
    )
