import json

import pyarrow
import pyarrow.parquet
import pytest
from helpers import RIGHT, read_lines, write_lines
from hypothesis import given, settings
from hypothesis import strategies as st

from upsolve.data.errors import UpsolveError
from upsolve.data.readers.contest import read_problems
from upsolve.data.readers.contest.training.values import dumps, loads

TESTS = json.dumps({"inputs": ["1 2"], "outputs": ["3"]})
COUNTS = {
    "apps.jsonl": 24,
    "apps-folders": 5,
    "apps-mapcoder.jsonl": 14,
    "taco-areal.jsonl": 5,
    "rllm-code_contests.json": 12,
    "rllm-code_contests-singular.json": 10,
    "rllm-codeforces.json": 12,
    "rllm-leetcode.json": 14,
    "rllm-livecodebench.json": 12,
    "nemo-gym.jsonl": 5,
    "verl-converted.parquet": 14,
}


def apps_row(id, solutions, tests=TESTS):
    texts = {"input_output": tests, "solutions": json.dumps(solutions) if solutions else ""}
    return {"problem_id": id, "question": f"Add {id}.", **texts}


@pytest.mark.parametrize("name", COUNTS)
def test_real_rows_are_read(name, real_data, shared_cache):
    problems = list(read_problems(real_data / "training" / name, shared_cache))
    assert len(problems) == COUNTS[name]
    assert all(problem.tests and problem.statement and not problem.notes for problem in problems)


@pytest.mark.parametrize(
    ("time", "memory", "limits"),
    [
        ("1 second", "256 megabytes", (1, 256)),
        ("0.5 - 2 seconds", "50000 bytes", (2, 1024)),
        (None, None, (6, 1024)),
    ],
)
def test_tacos_limits_are_prose(time, memory, limits, tmp_path, shared_cache):
    row = {"question": "q", "input_output": TESTS, "time_limit": time, "memory_limit": memory}
    row |= {"name": None, "tags": "['Math']", "date": None}
    [problem] = read_problems(write_lines(tmp_path / "taco.jsonl", [row]), shared_cache)
    assert (problem.time_limit, problem.memory_mb, problem.categories) == (*limits, ("Math",))


def test_open_r1s_generated_tests_are_added(tmp_path, shared_cache):
    row = {"id": "7/A", "description": "d", "official_tests": [{"input": "1", "output": "1"}]}
    generated = [{"problem_id": id, "input": "2", "output": "2"} for id in ("7/A", "7/B")]
    table = pyarrow.Table.from_pylist(generated)
    pyarrow.parquet.write_table(table, tmp_path / "test_cases_0007.parquet")
    [problem] = read_problems(write_lines(tmp_path / "rows.jsonl", [row]), shared_cache)
    assert [case.name for case in problem.tests] == ["official/1", "generated/1"]


@settings(max_examples=15)
@given(st.recursive(st.integers() | st.text() | st.none() | st.booleans(), st.lists))
def test_values_survive_beside_a_huge_integer(value):
    assert loads(dumps({"a": [value, -(10**5000)]})) == {"a": [value, -(10**5000)]}


def test_check_keeps_the_rows_that_a_reference_passes(upsolve, tmp_path):
    rows = [
        apps_row(1, ["print(0)", RIGHT]),
        apps_row(2, ["print(0)"]),
        apps_row(3, []),
        apps_row(4, [RIGHT], tests=""),
    ]
    data, kept = write_lines(tmp_path / "apps.jsonl", rows), tmp_path / "kept.jsonl"
    assert "Kept 1 row" in upsolve("check", "contest", "--data", data, "--keep", kept).err
    assert read_lines(kept) == rows[:1]
    reasons = {
        line["problem"]: line["reason"]
        for line in read_lines(tmp_path / "kept.jsonl.dropped.jsonl")
    }
    assert "1 WA" in reasons["2"] and "no reference" in reasons["3"] and "no tests" in reasons["4"]


def test_check_keeps_parquet_and_folders_as_they_were(upsolve, tmp_path):
    rows = [
        {
            "prompt": [{"role": "user", "content": ability}],
            "ability": ability,
            "reward_model": {"ground_truth": truth},
            "extra_info": {"index": 0, "reference": RIGHT},
        }
        for ability, truth in (("math", "42"), ("code", TESTS))
    ]
    table, data = pyarrow.Table.from_pylist(rows), tmp_path / "prime.parquet"
    pyarrow.parquet.write_table(table, data)
    ran = upsolve("check", "contest", "--data", data, "--keep", tmp_path / "kept.parquet")
    assert ran.status == 0 and "left out 1 row" in ran.err
    assert pyarrow.parquet.read_table(tmp_path / "kept.parquet").to_pylist() == rows[1:]

    for name, code in (("0001", "print(0)"), ("0002", RIGHT)):
        (folder := tmp_path / "apps" / name).mkdir(parents=True)
        (folder / "question.txt").write_text("Add.")
        (folder / "input_output.json").write_text(TESTS)
        (folder / "solutions.json").write_text(json.dumps([code]))
    upsolve("check", "contest", "--data", tmp_path / "apps", "--keep", tmp_path / "kept")
    assert [path.parent.name for path in tmp_path.glob("kept/*/*")] == ["0002"] * 3


def test_keys_and_keywords_inside_a_row_may_be_in_any_case(tmp_path, cache):
    def problem(spelt):
        tests = [{spelt("input"): [1], spelt("output"): 2, spelt("fn_name"): "f"}]
        tests[0][spelt("type")] = spelt("function_call")
        row = {
            "prompt": [{spelt("role"): spelt("user"), spelt("content"): "Add."}],
            "reward_model": {"ground_truth": json.dumps({spelt("test_cases"): tests})},
        }
        maths = row | {spelt("ability"): "math"}
        [read] = read_problems(write_lines(tmp_path / "rows.jsonl", [row, maths]), cache)
        return read

    assert problem(str.upper) == problem(str) and problem(str).checker.function == "f"


@pytest.mark.parametrize(
    ("text", "cause"),
    [("[" * 100_000, "nested too deeply"), (f"[{'1,' * 10**7}1]", "10,000,000")],
    ids=["deep", "long"],
)
def test_json_inside_a_field_has_limits(tmp_path, cache, text, cause):
    path = write_lines(tmp_path / "rows.jsonl", [{"question": "Add.", "input_output": text}])
    with pytest.raises(UpsolveError, match=f"line 1: `input_output` .*{cause}"):
        list(read_problems(path, cache))
