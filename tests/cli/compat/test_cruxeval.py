import json
from pathlib import Path

import pytest
from helpers import LONG, write_lines
from tools import crux_row, load

from upsolve.engine.api.correctness import check_correctness


@pytest.fixture
def data(tmp_path):
    return write_lines(tmp_path / "crux.jsonl", map(crux_row, (2, 10)))


@pytest.fixture
def score(upsolve, data):
    return lambda *more: upsolve("compat", "cruxeval", "--data", data, *more)


def generations(path, *answers):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Path(path).write_text(json.dumps({"sample_10": answers, "sample_2": answers}))
    return path


def test_generations_from_a_server_are_scored(upsolve, score, server, data):
    server.reply_with("[ANSWER]assert f(1) == -1[/ANSWER]", "[ANSWER]assert f(1) == 1[/ANSWER]")
    model = "--model", "m", "--base-url", server.url, "--samples", "5", "--no-judge"
    upsolve("run", "cruxeval-output", "--data", data, *model, "--concurrency", "1")
    upsolve("export", "--format", "cruxeval-generations", "--out", "input.json")
    ran = score(
        "--generations_path", "input.json", "--scored_results_path", "s.json", "--mode", "output"
    )
    assert "pass@1: 10.0 pass@5: 50.0" in ran.out
    assert load("s.json") == {
        "raw_generations": load("input.json"),
        "raw_scored_generations": {"sample_2": [True] + [False] * 4, "sample_10": [False] * 5},
        "pass_at_1": pytest.approx(10),
        "pass_at_5": 50.0,
    }


def test_every_answer_keeps_its_mark_and_too_few_give_no_pass_at_5(score):
    path = generations("g.json", "f(1)", "f(2) or True", "-1 # f(", "")
    ran = score("--generations_path", path, "--scored_results_path", "s.json", "--mode", "INPUT")
    assert "pass@1: 25.0 pass@5: n/a" in ran.out
    scored = load("s.json")
    assert scored["raw_scored_generations"]["sample_2"] == [True, False, False, False]
    assert scored["pass_at_5"] is None


def test_a_folder_of_models_gives_the_tables(upsolve, score):
    generations("runs/good_temp0.2_output/generations.json", "-1")
    generations("runs/good_temp0.8_output/generations.json", "-1", "0", "0", "0", "0")
    generations("runs/bad+cot_temp0.2_output/generations.json", "0")
    generations("runs/hot_temp0.8_input/generations.json", *["f(1)"] * 5)
    assert score("--generations_path", "runs").status == 0
    assert Path("evaluation_results/bad+cot_temp0.2_output.json").exists()
    lines = upsolve("compat", "cruxeval.read_results").out.splitlines()
    assert [line for line in lines if line and "---" not in line] == [
        *("### CRUXEval-Input", "| Model | Pass@1 | Pass@5 |", "| hot | n/a | 100.0 |"),
        *("### CRUXEval-Output", "| Model | Pass@1 | Pass@5 |"),
        *("| bad+cot | 0.0 | n/a |", "| good | 100.0 | 100.0 |"),
    ]


def test_the_generations_are_never_overwritten(score):
    path = generations("g.json", "-1")
    assert score("--generations_path", path, "--scored_results_path", path).status == 2


@pytest.mark.parametrize("mode", ["output", *["input"] * LONG])
def test_the_scored_file_equals_the_published_one(upsolve, real_data, mode):
    folder = real_data / "cruxeval"
    ran = upsolve(
        *("compat", "cruxeval", "--data", folder / "cruxeval.jsonl", "--mode", mode),
        *("--generations_path", folder / f"generations_{mode}.json", "--scored_results_path", "s"),
    )
    assert ran.status == 0, ran.err
    assert Path("s").read_bytes() == (folder / f"scored_{mode}.json").read_bytes()


@pytest.mark.parametrize(
    ("code", "ends_well"),
    [
        ("def f(a):\n    print(a)\n    return -a\nassert f(1) == -1", True),
        ("assert 1 == 2", False),
        ("def f(:", False),
        ("while True: pass", False),
        ("import time; time.sleep(60)", False),
        ("import os; os._exit(0)", False),
        ("raise SystemExit(0)", False),
        ("input()", False),
    ],
)
def test_check_correctness(code, ends_well):
    assert check_correctness(code, timeout=0.5) is ends_well
