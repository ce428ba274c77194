"""Answers are found in replies as models really write them."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from upsolve.engine.benchmarks.extraction import (
    extract_assertion,
    extract_function,
    extract_program,
    split_reply,
)
from upsolve.judges.languages.toolchains import toolchain_for

CPP = '#include <cstdio>\nint main() {\n    puts("1");\n}'
PYTHON = "n = int(input())\nif n:\n    print(n)"


def extract(reply, language):
    code = extract_program(split_reply(reply).answer, language, toolchain_for(language, {}).entry)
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
        "<answer>\nCODE\n</answer>",
        "[PYTHON]\nCODE\n[/PYTHON]\nThat is all.",
        "Here is my program.\n\nCODE\n\nIt runs in linear time.",
        "```LANG\nmain(input)\n```\nThat was wrong. Instead:\n```LANG\nCODE\n```",
        "```LANG\nCODE\n```\nFor the input\n```\n1 2\n```\nit prints\n```text\n1\n```",
        "```LANG\nCODE\n```\nThe key line:\n```LANG\nx = y;\n```",
        "```LANG\nCODE\n```\nRun it:\n```bash\n./main(input)\n```",
        "<think>\n```LANG\nmain(input)\n```\n</think>\n```LANG\nCODE\n```",
        "main(input) is a draft\n</think>\nCODE",
        "<think>\n```LANG\nmain(input)\n```</think>```LANG\nCODE\n```",
        "<think>It must print 'YES'</think>Here's one:\n```LANG\nCODE\n```",
        "<think>Use `max`</think>With `max`:\n```LANG\nCODE\n```",
        "```LANG\nCODE\n```\n<think>\n```LANG\nmain(print(input()))\n```\n</think>\nIt holds.",
        "<think>Plan.</think>\n```LANG\nCODE\n```\n<think>Or\n```LANG\nmain(print(input()))",
        "Plan.</think>\nCODE\n[THINK]Check it.[/THINK]",
        "```LANG\nCODE\n```\nIt doesn't print `</think>` or '</think>'.",
    ],
)
def test_the_program_is_found(form, language, code):
    assert extract(form.replace("LANG", language).replace("CODE", code), language) == code


@pytest.mark.parametrize("tag", ["c++", "C++", "CPP", "cc", "cpp17", "c"])
def test_spellings_of_the_language(tag):
    assert extract(f"```{tag}\n{CPP}\n```", "cpp") == CPP


@pytest.mark.parametrize("margin", ["   ", "> ", ">", "  > > "])
def test_a_block_in_a_list_or_a_quotation(margin):
    code = PYTHON.replace("\n", "\n\n", 1)
    block = "".join(f"{margin}{line}".rstrip() + "\n" for line in f"```py\n{code}\n```".split("\n"))
    assert extract(f"1. The code:\n{block}", "python") == code


@pytest.mark.parametrize(
    "code",
    [
        's = """\n```\n"""\nprint(input(), s)',
        's = """\n<think>\n"""\nprint(input(), s)',
        'print(input() == "</think>")',
    ],
)
def test_fences_and_tags_inside_strings_are_part_of_the_program(code):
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
        f"Let me see.\n<think>\n```cpp\n{CPP}\n```",
        f"<think>Plan.</think>\n```cpp\n{CPP}\n```\nNo.</think>I give up.",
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
        "<code>\ndef solve(x):\n    return x * 2\n</code>",
        "def solve(x):\n    '''\n</code>\n'''\n    return x * 2",
        "Sure! Here you go.\n\ndef solve(x):\n    return x * 2\n\nThis doubles the number.",
        "```py\ndef solve(x):\n    return x * 2\n```\nIt has the form\n```py\n"
        "def solve(x):\n    ...\n```",
        "```py\ndef solve(x):\n    return K.twice(x)\n```\nwith\n```py\nclass K:\n"
        "    twice = lambda x: x * 2\n```",
        "```py\nN = 1\n```\n```py\nN = 2\n```\n```py\ndef g(x): return N * x\n```\n```py\n"
        "def solve(x): return g(x)\n```",
        "```py\nN = 5\ndef solve(x): return 0\n```\nNo:\n```py\nN = 2\n"
        "def solve(x): return N * x\n```",
        "```py\ndef solve(x):\n    return T[x]\nT = {}\nT.update({3: 6})\n"
        "assert solve(3) == 7\n```",
        "```py\na, b = 1, 1\nif a:\n    b += a\ndef solve(x):\n    return b * x\n```",
        "```py\ndef solve(x):\n    data = x * 2\n    return data\n"
        "data = open('absent').read()\n```",
        "```py\nimport functools\n@functools.singledispatch\ndef g(x): pass\n@g.register\n"
        "def _(x: int): return x * 2\ndef solve(x): return g(x)\n```",
        "```py\ndef solve(x):\n    return x * 2\ndef main():\n    solve(input())\nmain()\n```",
        "```py\nN = 2\ndef solve(x):\n    return x * N\nfor N in (5, 6):\n    print(solve(N))\n```",
        "```py\nN = 2\ndef solve(x):\n    return x * N\n\n# Example\nN = 5\nprint(solve(1))\n```",
        "```py\nL = [2]\ndef solve(x):\n    return x * L[0]\nif __name__ == '__main__':\n"
        "    L[0] = 1 / 0\n```",
        'def solve(x):\n    """Use:\n    ```python\n    solve(1)\n    ```\n'
        '    """\n    return x * 2',
        "```py\ndef init():\n    global N\n    N = 2\ninit()\ndef solve(x): return N * x\n```",
        "```py\nT = {}\ndef put(): T[3] = 6\ndef fill(): put()\ndef solve(x): return T[x]\n"
        "fill()\n```",
        "```py\nT = []\ndef listed(g): T.append(g)\n@listed\ndef two(): return 2\n"
        "def solve(x): return T[0]() * x\n```",
        "```py\nT = [2]\ndef solve(x): return T[0] * x\ndef main():\n    T[0] = 5\n"
        "    solve(1)\ndef tidy(): T.clear()\nmain()\ntidy()\n```",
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
    assert [extract_assertion(split_reply(reply).answer, call=side) for side in (True, False)] == [
        call,
        value,
    ]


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
    assert all(answer is None or answer.strip() for answer in found)


@pytest.mark.parametrize(("language", "code"), [("cpp", CPP), ("python", PYTHON)])
@pytest.mark.parametrize(
    "form",
    [
        "**Code:** ```LANG\nCODE\n```",
        "Here it is: ```\nCODE\n```",
        "```text\nCODE\n```",
        "[THINK]\n```LANG\nmain(input)\n```\n[/THINK]CODE",
        "```LANG\nCODE\n```\nRun it:\n```\npython main.py < input.txt  (see main())\n```",
        "```LANG\nCODE\n```\nFor speed:\n```LANG\ninput = sys.stdin.readline\n```",
        "Let best = 0 at first.\n\nCODE\n\n**Why:** it is\n1. short\n2. quick, as n <= 5\nO(n)",
        "CODE\r\n\r\nThis reads one number,\r\nand prints it.",
    ],
)
def test_the_program_is_separated_from_the_chat_around_it(form, language, code):
    assert extract(form.replace("LANG", language).replace("CODE", code), language) == code


def test_a_python_program_that_is_indented_as_a_whole():
    assert extract("- ```python\n  print(input())\n  ```", "python") == "print(input())"


@pytest.mark.parametrize(
    "reply",
    [
        "```py\ndef solve(x):\n    return x * 2\n\nsolve()\n```",
        "def solve(x):\r\n    return x * 2\r\n\r\nprint(solve(input()))\r\n",
        "```py\ndef solve(x):\n    return x * 2```\nDone.",
        "```py\ndef solve(x):\n    return x * 2\n\n# Example\nprint(solve([1,",
        "```py\ndef solve(x):\n    return x * 2\n\n>>> solve(3)\n6\n```",
        "```py\ndef solve(x):\n    return x * 2\n```\nThe signature:\n```py\ndef solve(x):\n```",
        "```py\ndef solve(x):\n    ...\n```\nIts body:\n```py\n    return x * 2\n```",
        "```py\ndef solve(x):\n    return sum([x, x])\nsum = 5\nprint(solve(sum))\n```",
        "```py\ndef solve(x):\n    return max(x, 6)\n```\n```py\nmax = 3\nsolve(max)\n```",
        "```py\nimport re\ndef solve(x):\n    return N\n```\nwith\n```py\nN = re.I * 3\n```",
        "```py\ndef solve(x):\n    return x * solve.n\nsolve.n = 2\n```",
        "# Doubles it\ndef solve(x):\n    return x * 2\n```\nThat is all.",
        "    return x * 2\n```\nThat is all.",
        "    return x * 2\n\nThis doubles the number.",
        "    return x * 2\n\n\ndef other(y):\n    return (y +",
        "Here is the body:\n\n    return x * 2",
        "def g(y):\n        return y * 2\n    return g(x)",
        "\t# Double it\n\tif x:\n\t\treturn x * 2",
        '    """Double it."""\n    return x * 2',
        "First a helper.\n\ndef g(y):\n    return y * 2\n\nNow the function itself:\n\n"
        "def solve(x):\n    return g(x)\n\n**Notes**\n1. it doubles",
    ],
)
def test_a_function_survives_what_follows_it(reply):
    assert function_in(reply) == 6


@pytest.mark.parametrize(
    "code",
    [
        "def solve(x):\n    y = x\n\n    return (y +",
        "def solve(x):\n    return g(x)\n\ndef g(y):\n    return (y +",
        "import math\n\ndef solve(x):\n    return (x +",
    ],
)
def test_an_answer_that_is_itself_cut_off_is_not_repaired(code):
    with pytest.raises(SyntaxError):
        function_in(f"```python\n{code}")


@pytest.mark.parametrize(
    ("reply", "call", "found"),
    [
        ("Answer: [1, 2]", False, "[1, 2]"),
        ("It sorts.\n\n**Answer:** 'a b'", False, "'a b'"),
        ("So the output is {1: 2}.", False, "{1: 2}"),
        ("It is $\\boxed{42}$.", False, "42"),
        ("'it is'", False, "'it is'"),
        ("I guess assert f(1) == 2\nNo.\nFinal answer: 3", False, "3"),
        ("Thus assert f(1) == 'a b' holds here.", False, "'a b'"),
        ("So `assert f(1) == 'a`b'`", False, "'a`b'"),
        ("<answer>assert f(1) == 2</answer>", False, "2"),
        ("[ANSWER]2[/ANSWER]\nIt is between [ANSWER] and [/ANSWER].", False, "2"),
        ("assert f(1) == 2\n[/ANSWER]\n[ANSWER]\nassert f(5) == 6", False, "2"),
        ("```py\ndef f(a):\n    assert len(a) == 1\n```\nSo f([1]) == 7", False, "7"),
        ("It runs\n```py\na.pop()\n```\nSo f([1]) == []", False, "[]"),
        ("Say assert f(1) == 2\nassert f(1) == f(1)", False, "f(1)"),
        ("Take f('ab', 1), because f(x) reverses x.", True, "f('ab', 1)"),
        ("It runs\n```py\na.pop()\n```\n**Answer:** `f([1])`", True, "f([1])"),
    ],
)
def test_an_assertion_is_found_in_chat(reply, call, found):
    assert extract_assertion(reply, call=call) == found
