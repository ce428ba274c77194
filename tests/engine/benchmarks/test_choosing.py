"""Of several blocks, the last whole solution counts, and no lesser piece that follows it."""

import itertools
import re

import pytest
from helpers import read_lines

from upsolve.data.complexity import find_class
from upsolve.engine.benchmarks.extraction import (
    extract_assertion,
    extract_function,
    extract_program,
)
from upsolve.judges.languages.toolchains import toolchain_for

PYTHON = """import sys
def solve(n):
    return n * 2
def main():
    n = int(sys.stdin.readline())
    print(solve(n))
main()"""
CPP = """#include <iostream>
int solve(int n) { return n * 2; }
int main() {
    int n;
    std::cin >> n;
    std::cout << solve(n);
}"""
RUST = """fn solve(n: i64) -> i64 { n * 2 }
fn main() {
    let mut s = String::new();
    std::io::stdin().read_line(&mut s).unwrap();
    println!("{}", solve(s.trim().parse().unwrap()));
}"""
FIRST = {"python": PYTHON, "cpp": CPP, "rust": RUST}
READ = '#include <cstdio>\nint main() { int n; scanf("%d", &n); putchar(n); }'
FUNCTION = "def solve(x):\n    total = 0\n    for _ in 'ab':\n        total += x\n    return total"


def block(code, tag="python"):
    return f"```{tag}\n{code}\n```\n"


def program(reply, language="python"):
    return (extract_program(reply, language, toolchain_for(language, {}).entry) or "").strip()


def function(reply):
    return extract_function(reply, "solve", "def solve(x):\n", ()).strip()


@pytest.mark.parametrize(
    ("language", "piece"),
    [
        ("python", "def main():\n    n = int(sys.stdin.readline())\n    print(solve(n))"),
        ("python", "print(solve(int(input())))"),
        ("python", "n = int(input())\n...\nprint(answer)"),
        ("python", "n = int(input())\n# ... as above\nprint(result)"),
        ("python", "def solve(n):\n    pass\nprint(solve(int(input())))"),
        ("python", "# read the input\n# print twice as much\npass"),
        ("python", "read input into n\nprint twice n"),
        ("python", "import subprocess\nprint(subprocess.run(['./a'], input='1').stdout)"),
        ("python", ">>> print(input())\n3\n3"),
        ("python", "m = input()\na = [...]\nprint(a)"),
        ("python", "m = input()\n<double it>\nprint(<answer>)"),
        ("python", "m = input()\n# double it\nprint(answer)"),
        ("cpp", "int main() {\n    std::cin >> m;\n    // double it\n    std::cout << r;\n}"),
        ("cpp", "int main();"),
        ("cpp", "int main() { ... }"),
        ("cpp", "int main() {\n    int n;\n    std::cin >> n;\n    std::cout << solve(n);\n}"),
        ("cpp", "#include <iostream>\nint main() {\n    std::cout << 2 * 4;\n}"),
        ("cpp", CPP.replace("return n * 2;", "/* as above */")),
        ("cpp", CPP.replace("std::cout << solve(n);", "// ... rest of the code")),
        ("cpp", CPP.replace("int n;", 'std::istringstream s("4"); std::cin.rdbuf(s.rdbuf());')),
        ("rust", "fn main()"),
        ("rust", "fn main() { assert_eq!(solve(2), 4); }"),
        ("rust", RUST.replace("n * 2", "todo!()").replace(".unwrap()", "")),
        ("rust", RUST.partition("\n")[2]),
    ],
)
def test_a_later_piece_does_not_replace_the_program(language, piece):
    first = FIRST[language]
    assert program(block(first, language) + block(piece, language), language) == first
    assert program(block(piece, language) + block(first, language), language) == first


@pytest.mark.parametrize(
    ("language", "later"),
    [
        ("python", "print(input())"),
        ("python", "print(int(sys.stdin.readline()))"),
        ("python", "print(int(input())"),
        ("python", "# YOUR CODE HERE\nprint(input())"),
        ("python", "try:\n    print(input())\nexcept EOFError:\n    ..."),
        ("python", "def log(*a): pass\nprint(input(), '...')"),
        ("python", PYTHON.replace("n * 2", "n")),
        ("cpp", READ),
        ("cpp", f"#define debug(...)\n{READ}"),
        ("cpp", READ.replace("int n;", "int n; if (n) { /* nothing */ }")),
        ("cpp", READ.replace("putchar(n);", "putchar(n)")),
        ("cpp", READ.partition("\n")[2]),
        ("rust", RUST.partition("\n")[2].replace("solve(", "i64::abs(")),
    ],
)
def test_a_later_whole_program_replaces_it_even_if_shorter_or_broken(language, later):
    assert program(block(FIRST[language], language) + block(later, language), language) == later


def test_a_program_may_be_corrected_by_dropping_a_line():
    noisy = PYTHON.replace("    print(", "    print(n)\n    print(")
    assert program(block(noisy) + block(PYTHON)) == PYTHON


@pytest.mark.parametrize("language", FIRST)
def test_a_repeat_may_be_cut_off_anywhere(language):
    code = FIRST[language]
    for end in range(len(code)):
        assert program(f"{block(code, language)}```{language}\n{code[:end]}", language) == code


@pytest.mark.parametrize(
    "form",
    [
        "```markdown\nSee:\n```python\nCODE\n```\nDone.\n```",
        "````\nSee:\n```python\nCODE\n```\n````\nDone.",
        "~~~md\n```\nCODE\n```\n~~~",
        "````python\n```python\nCODE\n```\n````",
        "`````python\nCODE\n```\nIt prints\n```\n2\n```",
        "~~~python\nCODE\n```\nDone.",
        "```python\nCODE\n``\nDone.",
        "Here is the code ```python\nCODE\n```",
        "```src/main.py\nCODE\n```",
        "```python:c.py\nCODE\n```",
        "```markdown\nCODE\n```",
        "```java\nCODE\n```\nThe key line:\n```python\nreturn n * 2\n```",
        "CODE\n\nRun it with\n```sh\npython main.py\n```",
        "```python\nprint(input())\n```\nThat is wrong. Corrected:\n\nCODE",
        "CODE\n\nTo repeat:\n\nimport sys\ndef solve(n):\n    ret",
        "<answer>CODE</answer>",
    ],
)
def test_odd_fences(form):
    assert program(form.replace("CODE", PYTHON)) == PYTHON


@pytest.mark.parametrize(("language", "other"), list(itertools.permutations(FIRST, 2)))
def test_a_program_that_is_really_in_another_language_is_passed_over(language, other):
    assert program(block(FIRST[other], other), language) == ""
    assert program(block(FIRST[language], other), language) == FIRST[language]


@pytest.mark.parametrize(
    "piece",
    [
        "def solve(x: int) -> int",
        "def solve(x):\n    # add it twice\n    return total",
        "def solve(x):\n    total = ...\n    return total",
        "def solve(x):\n    '''Doubles.'''\n    raise NotImplementedError",
        "def solve(x):\n    total = 0",
        "solve = timed(solve)",
    ],
)
def test_a_later_piece_does_not_replace_the_function(piece):
    assert function(block(FUNCTION) + block(piece)) == FUNCTION


def test_a_repeat_of_a_function_may_be_cut_off_anywhere():
    for end in range(len(FUNCTION)):
        assert function(f"{block(FUNCTION)}```python\n{FUNCTION[:end]}") == FUNCTION


@pytest.mark.parametrize("piece", ["def solve(x):\n    ...", FUNCTION[:35]])
def test_nor_does_one_with_no_fences(piece):
    assert function(f"{FUNCTION}\n\nOnce more:\n\n{piece}") == FUNCTION


def test_a_bare_body_may_be_followed_by_a_fenced_trial():
    body = FUNCTION.partition("\n")[2]
    assert function(f"{body}\n\nTry it:\n{block('print(solve(1))')}") == FUNCTION


def test_an_untagged_program_in_another_language_replaces_nothing():
    assert program(block(CPP, "cpp") + block(RUST, ""), "cpp") == CPP


def test_a_later_shorter_function_replaces_it():
    later = "def solve(x):\n    return x"
    assert function(block(FUNCTION) + block(later)) == later


def test_a_function_survives_a_demonstration_that_never_ends():
    assert function(f"```python\n{FUNCTION}\n" + "print(solve(1))\n" * 30_000) == FUNCTION


@pytest.mark.parametrize("tags", ["{}\n", "[ANSWER]{}[/ANSWER]\n"])
@pytest.mark.parametrize(
    ("later", "value"),
    [
        ("assert f(1) == ??", "[2]"),
        ("assert f(1) == ...", "[2]"),
        ("assert f(1) == [...]", "[2]"),
        ("assert f(1) == <value>", "[2]"),
        ("assert f(x) == expected", "[2]"),
        ("assert f(5) == [10]", "[2]"),
        ("assert f( 1 ) == [3]", "[3]"),
        ("assert f(1) == '...'", "'...'"),
    ],
)
def test_which_assertion_counts(tags, later, value):
    reply = tags.format("assert f(1) == [2]") + tags.format(later)
    assert extract_assertion(reply, call=False, given="f(1)") == value


@pytest.mark.parametrize("tags", ["{}\n", "[ANSWER]\n{}\n[/ANSWER]\n"])
@pytest.mark.parametrize(
    ("call", "side", "given"), [(False, "[12]", "f(1)"), (True, "f(1)", "[12]")]
)
def test_a_repeat_of_an_assertion_may_be_cut_off_anywhere(tags, call, side, given):
    whole = tags.format("assert f(1) == [12]")
    for end in range(len(whole)):
        assert extract_assertion(whole + whole[:end], call=call, given=given) == side


def test_the_form_of_a_class_does_not_replace_the_class():
    assert find_class("O(n), in the form O(...)") == "O(n)"


def test_a_real_program_replaces_another_for_the_same_problem(real_data):
    by_problem = {}
    for row in read_lines(real_data / "livecodebench/answers.jsonl"):
        code = program(row["reply"])
        if re.search(toolchain_for("python", {}).entry, code):
            by_problem.setdefault(row["problem"], []).append(code)
    pairs = [pair for codes in by_problem.values() for pair in itertools.permutations(codes, 2)]
    assert len(pairs) > 150
    assert [later for first, later in pairs if program(block(first) + block(later)) != later] == []


@pytest.mark.parametrize(("language", "tag"), list(itertools.permutations(FIRST, 2)))
def test_a_later_program_under_the_wrong_tag_replaces_the_first(language, tag):
    first, later = FIRST[language], FIRST[language].replace("n * 2", "n + n")
    assert program(block(first, language) + block(later, tag), language) == later
    assert program(block(first, tag) + block(later, language), language) == later


def test_a_later_function_under_the_wrong_tag_replaces_the_first():
    later = "def solve(x):\n    return x"
    assert function(block(FUNCTION) + block(later, "java")) == later


@pytest.mark.parametrize(
    ("tag", "form"),
    [("diff", "{}\n+int m;"), ("sh", "cat > a.cpp <<EOF\n{}\nEOF"), ("python", 'f("""\n{}""")')],
)
def test_a_block_that_only_quotes_the_program_replaces_nothing(tag, form):
    assert program(block(CPP, "cpp") + block(form.format(CPP), tag), "cpp") == CPP
