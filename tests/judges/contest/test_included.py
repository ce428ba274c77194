"""Whose fault it is when an answer and the jury's grader do not compile together."""

import shutil

import pytest
from judging import judge

from upsolve.data.readers.contest.programs import included_code
from upsolve.judges.languages.toolchains import toolchain_for

JAVA = "class grader { public static void main(String[] a) { System.out.println(sum.one()); %s } }"
RUST = 'mod sum; fn main() { println!("{}", sum::one()); %s }'


@pytest.mark.parametrize(
    ("language", "name", "grader", "flaw", "right", "lacking"),
    [
        (
            *("java", "grader.java", JAVA, 'int x = "";'),
            *("class sum { static int one() { return 1; } }", "class sum {}"),
        ),
        ("rust", "grader.rs", RUST, 'let _: i32 = "";', "pub fn one() -> i32 { 1 }", "fn two() {}"),
    ],
    ids=["java", "rust"],
)
def test_only_a_broken_grader_is_a_fault(context, language, name, grader, flaw, right, lacking):
    toolchain = toolchain_for(language, {})
    if not shutil.which(toolchain.compiler):
        pytest.skip(f"{toolchain.compiler} is not installed")
    for extra, code, verdict in (("", lacking, "CE"), (flaw, right, "JE")):
        included = included_code(language, {name: (grader % extra).encode()}, context.cache, "sum")
        result = judge(context, code, language, included=included)
        assert result.verdict == verdict, result
