"""A plain folder's limits, tests and checker are found, or else it is refused."""

import pytest
from packages import FOLDER
from samples import PLAIN

from upsolve.data.errors import UpsolveError


def test_a_plain_folder(read, cache):
    page = (
        "# Sum\n**Time limit:** 500 ms\nMemory limit: 64 MB\n\nAdd.\n\n"
        "## Sample Input 1\n```\n1 2\n```\n## Sample Output 1\n```\n3\n```\n"
    )
    files = {"README.md": page, "tests/README.md": "", "tests/sample1.in": "1 2\r\n"}
    files |= {"tests/sample1.ans": "3\n".encode("utf-16")}
    files |= {f"tests/{name}": "" for name in ("10.in", "10.out", "2.in", "2.out")}
    problem = read(files)
    assert (problem.id, problem.title, problem.statement) == ("sum", "Sum", "Add.")
    assert (problem.time_limit, problem.memory_mb, problem.notes) == (0.5, 64, ())
    assert [test.name for test in problem.tests] == ["tests/sample1", "tests/2", "tests/10"]
    assert problem.examples == (("1 2\n", "3\n"),)
    sample = problem.tests[0]
    assert (cache.read(sample.input), cache.read(sample.answer)) == (b"1 2\n", b"3\n")


def test_a_plain_input_needs_an_answer(read):
    with pytest.raises(UpsolveError, match=r"2\.in has no"):
        read(FOLDER | {"2.in": ""})


def test_a_plain_interactor_comes_first_and_keeps_its_samples_secret(read):
    files = {"check.cpp": "", "interactor.cpp": "", "testlib.h": "", "sample.in": "7"}
    problem = read(FOLDER | files)
    programs = [list(program) for program in problem.checker.programs]
    assert programs == [["testlib.h", "interactor.cpp"], ["testlib.h", "check.cpp"]]
    assert not problem.examples and not any(test.example for test in problem.tests)


def test_a_limit_in_a_statement_is_never_ignored(read_zip):
    [problem] = read_zip(PLAIN | {"statement.md": "# Sum\rTime limit:\xa03\xa0s\rAdd."})
    assert (problem.title, problem.time_limit) == ("Sum", 3)
    with pytest.raises(UpsolveError, match=r"statement\.md: .*'Time limit: 1,5 s' is not clear"):
        read_zip(PLAIN | {"statement.md": "Add.\nTime limit: 1,5 s\n"})


@pytest.mark.parametrize("line", ["Time limit: 3 s", "**Time limit:** 3 s", "## Time limit: 3 s"])
def test_a_limit_is_read_however_it_is_marked_up(read, line):
    problem = read(FOLDER | {"statement.md": f"# Sum\n{line}\nAdd."})
    assert (problem.time_limit, problem.statement) == (3, "Add.")


@pytest.mark.parametrize("name", ["checker.pas", "Checker.exe", "interactor"])
def test_a_checker_that_cannot_be_used_is_not_ignored(read, name):
    assert name in read(FOLDER | {name: ""}).unsupported


def test_other_programs_beside_a_usable_checker_do_no_harm(read):
    assert not read(FOLDER | {"checker.py": "", "check.cpp": "", "solve.py": ""}).unsupported


@pytest.mark.parametrize(
    "names", ["hidden.zip", "tests.json", "cases.yaml", "q1.txt a1.txt", "data/x.dat data/x.diff"]
)
def test_what_may_hold_the_hidden_tests_is_never_ignored(read, names):
    others, name = dict.fromkeys(names.split(), "1"), min(names.split())
    sample = {"statement.md": "Add.", "sample.in": "1 2", "sample.out": "3"}
    assert name in read(sample | others).unsupported
    problem = read(FOLDER | others)
    assert not problem.unsupported and name in " ".join(problem.notes)


def test_other_files_that_may_matter_are_used_or_named(read):
    names = ["evaluator.cpp", "meta.json", "subtasks.txt", "validator.py"]
    notes = read(FOLDER | dict.fromkeys([*names, "solve.py", "figure1.png"], "")).notes
    assert sorted(note.split()[0] for note in notes if not note.startswith("no ")) == names
    assert list(read(FOLDER | {"check_output.py": ""}).checker.programs[0]) == ["check_output.py"]
    assert "2.in.gz" in read(FOLDER | {"2.in.gz": "", "2.out.gz": ""}).unsupported


@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
def test_a_test_is_stored_with_line_feeds(read, cache, end):
    [test] = read(FOLDER | {"1.in": f"1{end}2{end}"}).tests
    assert cache.read(test.input) == b"1\n2\n"
