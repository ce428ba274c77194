"""Odd text keeps all its words on a page, although colours and diffs are given up."""

import random
import re

from upsolve.tui.drawing import source
from upsolve.tui.drawing.colours import Palette
from upsolve.tui.drawing.deadline import give_up_after
from upsolve.tui.drawing.page import Page

PALETTE = Palette.of("red " * 6, "blue " * 6, "default", "white")


def test_a_regular_expression_is_interrupted():
    reached = []
    with give_up_after(0.01):
        reached.append("start")
        re.fullmatch("(a+)+b", "a" * 80)
        reached.append("end")
    assert reached == ["start"]


def test_code_is_coloured_as_far_as_the_lexer_gets():
    code = "return 1;\nint total" + " " * 20_000 + "\nreturn 2;"
    text = source.highlighted(code, "cpp", "default")
    assert text.plain == code
    assert text.spans[0][:2] == (0, len("return"))
    assert text.spans[-1].end < len(code)


def test_a_diff_that_takes_too_long_shows_the_changed_stretch(monkeypatch):
    monkeypatch.setattr(source, "_LIMIT_S", 0.001)
    draw = random.Random(1)
    old, new = ([str(draw.randrange(120)) for _ in range(20_000)] for _ in "ab")
    lines = source.changes(["top", "a", *old, "a", "end"], ["top", "b", *new, "b", "end"])
    assert lines[0].startswith("@@ from line 2")
    assert lines[1:] == [f"-{line}" for line in ("a", *old, "a")] + [
        f"+{line}" for line in ("b", *new, "b")
    ]


def test_a_text_of_very_many_lines_shows_its_ends():
    page = Page(PALETTE, 80)
    page.text("first\r\n" + "\n" * 90_000 + "last\r\n")
    shown = [line.plain for line in page.lines if line]
    assert shown == ["first", "... 85002 lines cut ...", "last"]
