"""A language is known however it is spelled."""

import pytest

from upsolve.data.languages import language_name, language_of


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
