import pytest
from hypothesis import given
from hypothesis import strategies as st

from upsolve.engine.extraction import extract_assertion, extract_function, extract_program
from upsolve.judges.toolchains import toolchain_for

CPP = '#include <cstdio>\nint main() {\n    puts("1");\n}'
PYTHON = "n = int(input())\nif n:\n    print(n)"


def extract(reply, language):
    code = extract_program(reply, language, toolchain_for(language, {}).entry)
    return code and code.rstrip("\n")


@pytest.mark.parametrize(("language", "code"), [("cpp", CPP), ("python", PYTHON)])
@pytest.mark.parametrize(
    "form",
    [
        "```LANG\nCODE\n```",
        "Sure:\r\n```LANG\r\nCODE\r\n```\r\nDone.",
        "```\nCODE\n```",
        "~~~LANG\nCODE\n~~~",
        "````LANG title=main\nCODE\n````",
        "Here it is:```LANG\nCODE\n```",
        "```LANG\nCODE```\nThat is all.",
        "```LANG\nCODE",
        "CODE\n```\nIt works.",
        "CODE",
        "Here is my program.\n\nCODE\n\nIt runs in linear time.",
        "```LANG\nmain(input)\n```\nThat was wrong. Instead:\n```LANG\nCODE\n```",
        "```LANG\nCODE\n```\nFor the input\n```\n1 2\n```\nit prints\n```text\n1\n```",
        "```LANG\nCODE\n```\nThe key line:\n```LANG\nx = y;\n```",
        "```LANG\nCODE\n```\nRun it:\n```bash\n./main(input)\n```",
        "<think>\n```LANG\nmain(input)\n```\n</think>\n```LANG\nCODE\n```",
        "main(input) is a draft\n</think>\nCODE",
    ],
)
def test_the_program_is_found(form, language, code):
    assert extract(form.replace("LANG", language).replace("CODE", code), language) == code


@pytest.mark.parametrize("tag", ["c++", "C++", "CPP", "cc", "cpp17", "c"])
def test_spellings_of_the_language(tag):
    assert extract(f"```{tag}\n{CPP}\n```", "cpp") == CPP


def test_a_block_indented_in_a_list():
    block = "".join(f"   {line}\n" for line in f"```py\n{PYTHON}\n```".splitlines())
    assert extract(f"1. The code:\n{block}", "python") == PYTHON


@pytest.mark.parametrize(
    "code", ['s = """\n```\n"""\nprint(input(), s)', 'print(input() == "</think>")']
)
def test_marks_inside_strings_are_part_of_the_program(code):
    assert extract(f"```python\n{code}\n```", "python") == code


@pytest.mark.parametrize(
    "reply",
    [
        "",
        "I cannot solve this (sorry).",
        "The main (and only) idea is to sort.",
        "```cpp\n```",
        "```\n1 2\n```",
        f"```python\n{PYTHON}\n```",
        f"<think>\n```cpp\n{CPP}\n```",
    ],
)
def test_replies_with_no_program(reply):
    assert extract(reply, "cpp") is None


@given(
    st.lists(
        st.sampled_from(
            ["```", "~~~", "cpp", "\n", " ", "<think>", "</think>", '"""', "main(", "a = 1", "."]
        )
    )
)
def test_any_reply_gives_code_or_nothing(parts):
    reply = "".join(parts)
    code = extract(reply, "cpp")
    assert code is None or all(line.strip() in reply for line in code.splitlines())


OPENING = "import math\ndef solve(x):\n"


def function_in(reply):
    """What the extracted code gives for 3, when it is run after the opening."""
    code, names = extract_function(reply, "solve", OPENING, ()), {}
    exec(OPENING + "    pass\n" + code, names)
    return names["solve"](3)


@pytest.mark.parametrize(
    "reply",
    [
        "    return x * 2",
        "return x * 2",
        "y = x * 2\n    return y",
        "```python\ny = x * 2\nreturn y\n```",
        "    return double(x)\n\ndef double(x):\n    return x * 2\n\nprint(solve(input()))",
        "Sure! Here you go.\n\ndef solve(x):\n    return x * 2\n\nThis doubles the number.",
        "```py\ndef solve(x):\n    return x * 2\n```\nIt has the form\n```py\ndef solve(x):\n    ...\n```",
        "```py\ndef solve(x):\n    return K.twice(x)\n```\nwith\n```py\nclass K:\n    twice = lambda x: x * 2\n```",
        "```py\nN = 1\n```\n```py\nN = 2\n```\n```py\ndef g(x): return N * x\n```\n```py\ndef solve(x): return g(x)\n```",
        "```py\nN = 5\ndef solve(x): return 0\n```\nNo:\n```py\nN = 2\ndef solve(x): return N * x\n```",
        "```py\ndef solve(x):\n    return T[x]\nT = {}\nT.update({3: 6})\nassert solve(3) == 7\n```",
        "```py\na, b = 1, 1\nif a:\n    b += a\ndef solve(x):\n    return b * x\n```",
        "```py\ndef solve(x):\n    data = x * 2\n    return data\ndata = open('absent').read()\n```",
        "```py\nimport functools\n@functools.singledispatch\ndef g(x): pass\n@g.register\n"
        "def _(x: int): return x * 2\ndef solve(x): return g(x)\n```",
        "```py\ndef solve(x):\n    return x * 2\ndef main():\n    solve(input())\nmain()\n```",
        "```py\nN = 2\ndef solve(x):\n    return x * N\nfor N in (5, 6):\n    print(solve(N))\n```",
        "```py\nN = 2\ndef solve(x):\n    return x * N\n\n# Example\nN = 5\nprint(solve(1))\n```",
        "```py\nL = [2]\ndef solve(x):\n    return x * L[0]\nif __name__ == '__main__':\n    L[0] = 1 / 0\n```",
        'def solve(x):\n    """Use:\n    ```python\n    solve(1)\n    ```\n    """\n    return x * 2',
        "1. Code:\n   ```python\n   def solve(x):\n       return x * 2\n   ```",
    ],
)
def test_a_function_keeps_what_it_needs_and_loses_its_demonstration(reply):
    assert function_in(reply) == 6


@pytest.mark.parametrize(
    ("reply", "call", "value"),
    [
        ("assert f(1, 'a') == 'b'", "f(1, 'a')", "'b'"),
        ("assert f('==') == ['==']\n[/ANSWER]", "f('==')", "['==']"),
        (
            "[THOUGHT]\nassert f(0) == 0\n[/THOUGHT]\n[ANSWER]\nassert f(1) == 2\n[/ANSWER]",
            "f(1)",
            "2",
        ),
        (
            "[ANSWER]assert f(0) == 0[/ANSWER] No:\n[ANSWER]\n```python\nassert f(1) == 2\n```",
            "f(1)",
            "2",
        ),
        ("So `assert f(1) == (2, 3)` holds.", "f(1)", "(2, 3)"),
        ("Thus\nassert f([1,\n  2]) == {\n 1: 2}  # done\nQED", "f([1,\n  2])", "{\n 1: 2}"),
        ("assert 2 == f(1)", "f(1)", "2"),
        ("<think>assert f(0) == 0</think>The answer: f(1) == 2.5", "f(1)", "2.5"),
        ("assert f('assert 1') == 'assert 2'", "f('assert 1')", "'assert 2'"),
        ("I do not know.", None, None),
    ],
)
def test_both_sides_of_an_assertion(reply, call, value):
    assert [extract_assertion(reply, call=it) for it in (True, False)] == [call, value]


WORDS = [
    "```",
    "python",
    "\n",
    "    ",
    "def solve(x):",
    "return x",
    "x = 1",
    "assert ",
    "f(",
    ")",
    "==",
    "\0",
    "\r",
    "[ANSWER]",
    "@",
]


@given(st.lists(st.sampled_from(WORDS)))
def test_no_reply_breaks_the_extractors(parts):
    reply = "".join(parts)
    found = extract_function(reply, "solve", OPENING, ()), extract_assertion(reply, call=True)
    assert all(it is None or it.strip() for it in found)
