"""Past a limit comes a refusal in bounded memory, and nothing leads outside its folder."""

import gzip
import io
import tracemalloc
import warnings
import zipfile

import pyarrow
import pyarrow.parquet
import pytest
from helpers import RIGHT, read_lines, sum_row, write_lines
from samples import CODE_CONTESTS, PACKAGE, PLAIN

from upsolve.data.cache import Cache
from upsolve.data.errors import UpsolveError
from upsolve.data.problems import TimeRule
from upsolve.data.readers import answers, json_rows, tree
from upsolve.data.readers.contest import read_problems
from upsolve.data.readers.rows import read_rows
from upsolve.data.verdicts import Verdict


def zipped(entries):
    with zipfile.ZipFile(packed := io.BytesIO(), "w") as archive:
        for name, content in entries:
            with warnings.catch_warnings(action="ignore"):  # of a repeated name
                archive.writestr(name, content)
    return packed.getvalue()


@pytest.fixture
def read(tmp_path):
    def read(content):
        content = zipped(content.items()) if isinstance(content, dict) else content
        (tmp_path / "sum.zip").write_bytes(content)
        return list(read_problems(tmp_path / "sum.zip", Cache(tmp_path / "cache")))

    return read


@pytest.mark.parametrize(
    ("start", "filler", "cause"),
    [
        (b'{"a": "', b"x", "longer than 20,000,000 characters"),
        (b'{"a": "', b'\\"', "longer than 20,000,000 characters"),
        (b'{"a": [', b"0,", "more than 1,000 strings"),
        (b'{"a": ', b"[", "nested too deeply"),
        (b"", b" ", "blanks"),
        (b"", b"\0", "not a JSON object"),
    ],
)
def test_a_gzip_bomb_is_refused_in_bounded_memory(tmp_path, monkeypatch, start, filler, cause):
    for name, small in (("_HELD_BYTES", 1), ("MAX_VALUES", 1000), ("MAX_BLANK_CHARS", 1000)):
        monkeypatch.setattr(json_rows, name, small)
    monkeypatch.setattr(json_rows, "_BLOCK_BYTES", 1 << 16)
    (tmp_path / "bomb").write_bytes(gzip.compress(start) + gzip.compress(filler * 10**6) * 4000)
    tracemalloc.start()
    try:
        with pytest.raises(UpsolveError, match=f"bomb, line 1: .*{cause}"):
            list(read_rows(tmp_path / "bomb", most_chars=20_000_000))
        assert tracemalloc.get_traced_memory()[1] < 2_000_000
    finally:
        tracemalloc.stop()


def test_a_line_that_breaks_off_in_a_long_row_is_named(tmp_path, monkeypatch):
    monkeypatch.setattr(json_rows, "_BLOCK_BYTES", 8)
    (tmp_path / "rows").write_text('{}\n{"a": "' + "x" * 50 + "\n" + '{"a": 1}\n' * 50)
    with pytest.raises(UpsolveError, match=r"line 2: .*cut off inside a string"):
        list(read_rows(tmp_path / "rows", most_chars=100))


def test_a_huge_parquet_row_is_refused(tmp_path):
    pyarrow.parquet.write_table(pyarrow.table({"a": ["x" * 5000]}), tmp_path / "rows")
    with pytest.raises(UpsolveError, match="row 1: the row holds more than 1,000 bytes"):
        list(read_rows(tmp_path / "rows", most_chars=1000))


def test_a_huge_answer_is_refused(tmp_path):
    row = {"problem": "a", "reply": "x" * (answers.MAX_ANSWER_CHARS + 1)}
    with pytest.raises(UpsolveError, match="line 1: the answer is longer than 16,000,000"):
        list(answers.read_answers(write_lines(tmp_path / "answers", [row])))


def laughs(form):
    levels = (f"k{n + 1}: &k{n + 1} {form % ', '.join([f'*k{n}'] * 9)}\n" for n in range(30))
    return "k0: &k0 {a: b}\n" + "".join(levels)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        (laughs("[%s]"), "expands to more than"),
        (laughs("{<<: [%s]}"), "expands to more than"),
        ("name: &a [*a]", "expands to more than"),
        ("name: " + "[" * 600, "nested too deeply"),
        ("#" * 300_000, "longer than"),
        ("limits:\n  memory: 1\n  memory: 2", "line 3: `memory` is given twice"),
        ("limits:\n  memroy: 1", "Did you mean `memory`"),
        ("limit:\n  memory: 1", "Did you mean `limits`"),
        ("limits: {memory: 1, Memory: 2}", "disagree"),
    ],
    ids=lambda it: it[:20],
)
def test_unclear_or_endless_yaml_is_refused(read, settings, message):
    with pytest.raises(UpsolveError, match=rf"problem\.yaml.*{message}"):
        read(PACKAGE | {"problem.yaml": settings})


@pytest.mark.parametrize("name", ["../a", "/a", "a/../../b", "..\\a", "C:\\a", ".."])
def test_no_entry_leads_outside_its_archive(read, name):
    with pytest.raises(UpsolveError, match="leads outside"):
        read(PLAIN | {name: ""})


def test_an_entry_may_not_be_repeated_with_other_contents(read):
    assert read(zipped([*PLAIN.items(), *PLAIN.items()]))
    with pytest.raises(UpsolveError, match=r"holds sample\.out twice"):
        read(zipped([*PLAIN.items(), ("sample.out", "4\n")]))


def test_names_in_utf8_are_read_even_if_the_archive_does_not_say_so(read):
    packed = zipped((f"XY/{name}", text) for name, text in PLAIN.items())
    assert read(packed.replace(b"XY/", "é/".encode()))[0].id == "é"


def test_archives_within_an_archive_share_its_limit(read, monkeypatch):
    inner = zipped(PLAIN.items())
    monkeypatch.setattr(tree, "MAX_UNPACKED_BYTES", 2 * len(inner) + 70)
    with pytest.raises(UpsolveError, match=r"b\.zip unpacks to more than"):
        read({"a.zip": inner, "b.zip": inner})
    monkeypatch.setattr(tree, "MAX_ENTRY_BYTES", 10)
    with pytest.raises(UpsolveError, match=r"statement\.md unpacks to more than"):
        read(inner)


def test_a_limit_in_a_statement_is_never_passed_over(read):
    [problem] = read(PLAIN | {"statement.md": "# Sum\rTime limit:\xa03\xa0s\rAdd."})
    assert (problem.title, problem.time_limit) == ("Sum", 3)
    with pytest.raises(UpsolveError, match=r"statement\.md: .*'Time limit: 1,5 s' is not clear"):
        read(PLAIN | {"statement.md": "Add.\nTime limit: 1,5 s\n"})


def test_an_id_is_never_a_path(upsolve, tmp_path, monkeypatch):
    ids = ["../../escaped", str(tmp_path / "escaped"), "a\0b", "x" * 300]
    (work := tmp_path / "a" / "b").mkdir(parents=True)
    monkeypatch.chdir(work)
    data = write_lines(work / "data", map(sum_row, ids))
    given = write_lines(work / "answers", ({"problem": it, "code": RIGHT} for it in ids))
    ran = upsolve(
        "judge", "contest", "--data", data, "--answers", given, "--language", "python", "--json"
    )
    assert ran.json["verdicts"] == {"AC": 4}
    assert not list(tmp_path.rglob("escaped*"))


def test_a_codecontests_row_with_no_tests_is_skipped(upsolve, tmp_path):
    rows = [CODE_CONTESTS | {"name": "a", "public_tests": {}}, CODE_CONTESTS | {"name": "b"}]
    data = "--data", write_lines(tmp_path / "data", rows), "--language", "python"
    given = write_lines(tmp_path / "answers", ({"problem": it, "code": RIGHT} for it in "ab"))
    for command, *more in (("judge", "--answers", given), ("run", "--model", f"replay:{given}")):
        ran = upsolve(command, "contest", *data, *more, "--results", tmp_path / "out")
        assert "no tests" in ran.err
        assert [it["verdict"] for it in read_lines(tmp_path / "out")] == ["ENV", "AC"]


def test_a_submission_can_be_kept_out_of_the_time_limit(read):
    files = PACKAGE | {"problem.yaml": "", "submissions/accepted/slow.py": "pass"}
    rules = "submissions/submissions.yaml"
    [problem] = read(files | {rules: "accepted/slow.py: {use_for_time_limit: false}"})
    assert [it.sets_time_limit for it in problem.solutions] == [True, False]
    assert isinstance(problem.time_limit, TimeRule)
    assert read(files | {rules: "accepted: {use_for_time_limit: False}"})[0].time_limit == 10


@pytest.mark.parametrize(
    ("expected", "fitting", "not_fitting"),
    [
        ("CORRECT, TIMELIMIT", ["AC", "AC TLE"], ["AC WA"]),
        ("wrong-answer,RUN_ERROR", ["AC WA", "RE TLE"], ["AC", "TLE"]),
    ],
)
def test_domjudge_comments_say_what_a_submission_may_get(read, expected, fitting, not_fitting):
    code = f"/* @EXPECTED_RESULTS@: {expected} */\nint main() {{}}"
    [problem] = read(PACKAGE | {"submissions/mixed/a.cpp": code})
    solution = problem.solutions[1]
    seen = [{Verdict(it) for it in each.split()} for each in fitting + not_fitting]
    assert list(map(solution.fits, seen)) == [True] * len(fitting) + [False] * len(not_fitting)
    assert not solution.sets_time_limit
