import pytest
from hypothesis import given
from hypothesis import strategies as st

from upsolve.engine.extraction import extract_program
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
