import pytest
from helpers import read_lines, write_lines


@pytest.fixture
def verdicts(upsolve, tmp_path):
    def call(benchmark, data, answers, *more):
        if isinstance(data, dict):
            data = write_lines(tmp_path / "data.jsonl", [data])
        if isinstance(answers, list):
            answers = write_lines(tmp_path / "answers.jsonl", answers)
        files = "--data", data, "--answers", answers, "--results", tmp_path / "out"
        call.ran = upsolve("judge", benchmark, *files, "--json", *more)
        assert call.ran.status == 0, call.ran.err
        call.lines = read_lines(tmp_path / "out")
        return [line["verdict"] for line in call.lines]

    return call
