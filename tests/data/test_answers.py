import json

import pytest

from upsolve.data.errors import UpsolveError
from upsolve.data.languages import language_name, language_of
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


@pytest.mark.parametrize(
    ("name", "spellings"),
    [
        ("cpp", ["C++", "cpp17", "GNU C++20", "g++", "c++2a"]),
        ("python", ["Python3", "py", "python 3.11"]),
        ("java", ["Java", "java17"]),
        ("rust", ["rs", "Rust"]),
        ("c", ["C", "c11"]),
        ("python2", ["Python2"]),
        ("javascript", [" JavaScript "]),
    ],
)
def test_languages_have_one_name(name, spellings):
    assert {language_name(spelling) for spelling in spellings} == {name}


def test_a_file_name_gives_the_language():
    names = ["a/b.cc", "b.C", "b.c", "B.PY", "b.py2", "cpp"]
    assert list(map(language_of, names)) == ["cpp", "cpp", "c", "python", None, None]
