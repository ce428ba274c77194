"""Problem packages are read as their jury's system would read them."""

from pathlib import Path

import pytest
from helpers import FIXTURES
from packages import KATTIS
from samples import PACKAGE

from upsolve.data.errors import UpsolveError
from upsolve.data.problems import TimeRule, Tokens
from upsolve.data.readers.contest import read_problems
from upsolve.data.verdicts import Verdict

PACKAGES = FIXTURES / "packages"
NEW = "problem_format_version: 2025-09\n"
TESTLIB = "int main(int c, char** v) { registerTestlibCmd(c, v); }"


def billion_laughs(form):
    levels = (f"k{n + 1}: &k{n + 1} {form % ', '.join([f'*k{n}'] * 9)}\n" for n in range(30))
    return "k0: &k0 {a: b}\n" + "".join(levels)


def test_the_fixture_packages(cache):
    guess, share, split = read_problems(PACKAGES, cache)
    assert (guess.checker.interactive, guess.examples, guess.time_limit) == (True, (), 0.5)
    assert "10 guesses" in guess.statement and "<lower" in guess.statement
    assert not any(test.example for test in guess.tests)
    assert b'int("10")' in cache.read(guess.checker.programs[0]["interactor.py"])

    loose = Tokens(ignore_case=True, absolute=1e-4, relative=1e-4)
    exact = Tokens(exact_space=True)
    assert [test.checker for test in share.tests] == [None, loose, loose, exact, exact]

    assert (split.title, split.time_limit, split.output_mb) == ("Split", TimeRule(5), 8)
    assert list(split.checker.programs[0]) == ["cut.cpp", "verdict.h"]
    assert (split.examples, split.tests[0].example) == ((("5\n", "2 3\n"),), True)
    assert [(len(problem.solutions), problem.notes) for problem in (guess, share, split)] == [
        (5, ())
    ] * 3


@pytest.mark.parametrize(
    ("files", "limit"),
    [
        ({"problem.yaml": "limits: {time_multiplier: 3}"}, TimeRule(3)),
        ({"problem.yaml": NEW + "limits:\n  time_resolution: 0.5"}, TimeRule(2, 0.5, 1.5)),
        ({"problem.yaml": (NEW + "limits:\r\n  time_limit: 3").encode("utf-16")}, 3),
        ({".timelimit": "1.5\n"}, 1.5),
        ({".timelimit": "1.5", "domjudge-problem.ini": "timelimit = '4'\r\n"}, 4),
        ({"submissions/accepted/a.py": "print 3"}, 10),
    ],
)
def test_time_limits(read, files, limit):
    assert read(KATTIS | files).time_limit == limit


def test_groups_inherit_the_nearest_flags(read):
    files = {
        "problem.yaml": "validator_flags: case_sensitive",
        "data/secret/a/testdata.yaml": "output_validator_flags: float_absolute_tolerance 1e-6",
        "data/secret/a/b/testdata.yaml": "on_reject: break",
        "data/secret/a/b/2.yaml": "output_validator_args: []",
    } | {f"data/secret/a/b/{name}": "" for name in ("1.in", "1.ans", "2.in", "2.ans")}
    problem = read(KATTIS | files)
    assert problem.checker == Tokens()
    assert [test.checker for test in problem.tests] == [None, Tokens(absolute=1e-6), None]


@pytest.mark.parametrize(
    ("header", "convention"),
    [("#define OK_EXIT_CODE 0", "testlib"), ("#  define OK_EXIT_CODE 42", "kattis")],
)
def test_the_bundled_header_decides_the_convention(read, header, convention):
    files = {
        "problem.yaml": "validation: custom\nvalidator_flags: any 1",
        "output_validators/v/check.cpp": TESTLIB,
        "output_validators/v/testlib.h": header,
    }
    checker = read(KATTIS | files).checker
    assert (checker.convention, checker.args) == (convention, ("any", "1"))


@pytest.mark.parametrize(
    ("saved", "stored"),
    [
        ("# é\r\n".encode("utf-16"), "# é\n".encode()),
        ("# é\r\n".encode("utf-8-sig"), "# é\n".encode()),
        (b"# \xe9\r\n", b"# \xe9\n"),
    ],
)
def test_programs_and_tests_are_decoded_only_if_they_have_a_bom(read, cache, saved, stored):
    problem = read(KATTIS | {"submissions/accepted/a.py": saved, "data/secret/1.in": saved})
    assert cache.read(problem.solutions[0].code) == cache.read(problem.tests[0].input) == stored


def test_yaml_scalars_stay_as_written(read):
    settings = (
        "base: &base {memory: 64}\nlimits: {<<: *base, output: ~}\nname: no\nname: no\n"
        "validation: custom\nvalidator_flags: [0.10, 1e-6, 010, true]"
    )
    problem = read(KATTIS | {"problem.yaml": settings, "output_validators/v.py": ""})
    assert (problem.title, problem.memory_mb, problem.output_mb) == ("no", 64, 8)
    assert problem.checker.args == ("0.10", "1e-6", "010", "true")


def test_a_draft_may_nest_its_validator(read):
    problem = read(KATTIS | {"problem.yaml": NEW, "output_validator/v/v.py": ""})
    assert [list(program) for program in problem.checker.programs] == [["v.py"]]


def test_a_legacy_validator_must_be_asked_for(read):
    assert read(KATTIS | {"output_validators/v.py": ""}).checker == Tokens(ignore_case=True)


@pytest.mark.parametrize(
    ("settings", "kind"),
    [
        (NEW + "type: [interactive, heuristic]", "heuristic"),
        (NEW + "type: submit-answer", "submit-answer"),
    ],
)
def test_other_kinds_are_refused_by_name(read, settings, kind):
    assert kind in read({"problem.yaml": settings}).unsupported


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({"data/secret/1.in": Path("../../../outside")}, "leads outside"),
        ({"data/sample": Path("../..")}, "leads outside"),
        ({"data/secret/loop": Path("../secret")}, "nowhere"),
        ({"problem_statement/problem.tex": Path("../../outside")}, "leads outside"),
        ({"data/secret/2.in": ""}, r"2\.in has no `\.ans`"),
        ({"problem.yaml": "name: a\n\tb: c"}, r"problem\.yaml, line 2"),
        ({"problem.yaml": "validation: custom"}, "there is none"),
        ({"problem.yaml": "validator_flags: float_tolerence 1"}, "unknown validator flag"),
        ({"problem.yaml": "validator_flags: float_tolerance"}, "must be a number"),
        ({"problem.yaml": "limits: {time_limit: 0}"}, "not a positive number"),
    ],
)
def test_bad_packages_are_explained(read, tmp_path, files, message):
    (tmp_path / "outside").write_text("private")
    with pytest.raises(UpsolveError, match=message):
        read(KATTIS | files)


def test_submissions(read):
    files = {
        "submissions.yaml": "odd/*.{py,cc}: {permitted: [AC, TLE], required: [TLE]}",
        "odd/slow.py": "",
        "run_time_error/one/Main.java": "",
        "accepted/a.out": b"\x7fELF\0",
        "accepted/many/a.cpp": "",
        "accepted/many/a.h": "",
        "accepted/old.py": "#!/usr/bin/python2",
        "drafts/a.cpp": "",
    }
    problem = read(KATTIS | {f"submissions/{name}": text for name, text in files.items()})
    right, slow, crash = problem.solutions
    assert (right.name, right.accepted) == ("accepted/a.py", True)
    assert (slow.required, slow.permitted) == ((Verdict.TLE,), (Verdict.AC, Verdict.TLE))
    assert (crash.language, set(crash.required)) == ("java", {"RE", "MLE", "OLE"})
    causes = ["binary", "several files", "Python 2", "no expected verdict"]
    assert all(cause in note for cause, note in zip(causes, problem.notes, strict=True))


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        (billion_laughs("[%s]"), "expands to more than"),
        (billion_laughs("{<<: [%s]}"), "expands to more than"),
        ("name: &a [*a]", "expands to more than"),
        ("name: " + "[" * 600, "nested too deeply"),
        ("#" * 300_000, "longer than"),
        ("limits:\n  memory: 1\n  memory: 2", "line 3: `memory` is given twice"),
        ("limits:\n  memroy: 1", "Did you mean `memory`"),
        ("limit:\n  memory: 1", "Did you mean `limits`"),
        ("limits: {memory: 1, Memory: 2}", "disagree"),
    ],
    ids=lambda value: value[:20],
)
def test_unclear_or_endless_yaml_is_refused(read_zip, settings, message):
    with pytest.raises(UpsolveError, match=rf"problem\.yaml.*{message}"):
        read_zip(PACKAGE | {"problem.yaml": settings})


def test_a_submission_can_be_kept_out_of_the_time_limit(read_zip):
    files = PACKAGE | {"problem.yaml": "", "submissions/accepted/slow.py": "pass"}
    rules = "submissions/submissions.yaml"
    [problem] = read_zip(files | {rules: "accepted/slow.py: {use_for_time_limit: false}"})
    assert [solution.sets_time_limit for solution in problem.solutions] == [True, False]
    assert isinstance(problem.time_limit, TimeRule)
    assert read_zip(files | {rules: "accepted: {use_for_time_limit: False}"})[0].time_limit == 10


@pytest.mark.parametrize(
    ("expected", "fitting", "not_fitting"),
    [
        ("CORRECT, TIMELIMIT", ["AC", "AC TLE"], ["AC WA"]),
        ("wrong-answer,RUN_ERROR", ["AC WA", "RE TLE"], ["AC", "TLE"]),
    ],
)
def test_domjudge_comments_say_what_a_submission_may_get(read_zip, expected, fitting, not_fitting):
    code = f"/* @EXPECTED_RESULTS@: {expected} */\nint main() {{}}"
    [problem] = read_zip(PACKAGE | {"submissions/mixed/a.cpp": code})
    solution = problem.solutions[1]
    seen = [{Verdict(name) for name in verdicts.split()} for verdicts in fitting + not_fitting]
    assert list(map(solution.fits, seen)) == [True] * len(fitting) + [False] * len(not_fitting)
    assert not solution.sets_time_limit


@pytest.mark.parametrize(
    ("names", "refused"),
    [
        ("data/secret/2.IN data/secret/2.ANS", True),
        ("data/secret/input2.txt data/secret/output2.txt", True),
        ("data/secret/2.in.gz", True),
        ("data/secret/testdata.yml", True),
        ("checker.cpp", True),
        ("data/hidden/2.in data/hidden/2.ans", False),
        ("output_validators/ output_validators/v.py", False),
        ("graders/ graders/g.py", False),
    ],
)
def test_files_that_the_format_does_not_use_are_named(read, names, refused):
    problem = read(KATTIS | {name: "" for name in names.split() if not name.endswith("/")})
    assert names.split()[0] in (problem.unsupported if refused else " ".join(problem.notes))
    assert bool(problem.unsupported) == refused


def test_a_key_is_ignored_only_with_a_note_and_only_if_harmless(read):
    others = {
        "data/invalid_input/1.in": "",
        "data/invalid_input/1.ans": "",
        "data/secret/1.out": "",
    }
    [note] = read(KATTIS | others | {"problem.yaml": "colour: red"}).notes
    assert "`colour`" in note
    with pytest.raises(UpsolveError, match="`memory` under `limits`"):
        read(KATTIS | {"problem.yaml": "memory_limit: 64"})
