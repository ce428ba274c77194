"""Answers made elsewhere are taken as given, within limits."""

import json

import pytest
from helpers import write_lines

from upsolve.data.errors import UpsolveError
from upsolve.data.readers import answers
from upsolve.data.readers.answers import read_answers


def answer(tmp_path, **fields):
    (tmp_path / "answers").write_text(json.dumps(fields))
    [only] = read_answers(tmp_path / "answers")
    return only


def test_code_wins_over_reply_even_when_empty(tmp_path):
    found = answer(tmp_path, problem=7, code="", reply="words", language="C++", model="m")
    assert (found.problem, found.text, found.is_code, found.language) == ("7", "", True, "cpp")
    assert found.fields["model"] == "m"


def test_a_reply_is_made_storable(tmp_path):
    found = answer(tmp_path, problem="a", code=None, reply="\ud83d!")
    assert (found.text, found.is_code, found.language) == ("\ufffd!", False, None)


def test_an_answer_needs_some_text(tmp_path):
    with pytest.raises(UpsolveError, match=r"line 1: .*neither `code` nor `reply`"):
        answer(tmp_path, problem="a")


def test_a_huge_answer_is_refused(tmp_path):
    row = {"problem": "a", "reply": "x" * (answers.MAX_ANSWER_CHARS + 1)}
    with pytest.raises(UpsolveError, match="line 1: the answer is longer than 16,000,000"):
        list(answers.read_answers(write_lines(tmp_path / "answers", [row])))
