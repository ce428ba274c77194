"""The lines of a reply that were judged are found again."""

import pytest

from upsolve.engine.views.judged_lines import judged_lines


@pytest.mark.parametrize(
    ("reply", "code", "lines"),
    [
        ("So:\r\n```\r\na\r\nb\r\n```\r\n```\r\na", "a\nb\n", {2, 3}),
        ("It is [1, 2].\nYes.", "[1, 2]", {0}),
        ("> ```\n> a\n>\n> b\n> ```\n```\nb\n```", "a\n\nb", {1, 2, 3}),
        ("```\nhelper\n```\n```\nmain\ndemo\n```", "helper\n\nmain", {1, 4}),
        ("    return x", "def f(x):\n    return x", {0}),
        ("No.", "", set()),
    ],
)
def test_the_lines_that_were_taken(reply, code, lines):
    assert judged_lines(reply, code) == lines
