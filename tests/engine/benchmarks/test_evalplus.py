import gzip
import json

import pytest
from helpers import LONG, fenced, read_lines, write_lines
from server import Calls, run_call, submit_call
from tools import ADD, plus_row

from upsolve.data.readers import downloads
from upsolve.engine.benchmarks.evalplus import HumanEvalPlus

ONLY_BASE = "def task_func(a, b):\n    return abs(a) + b\n"
ANSWERS = {
    ADD: "AC",
    "    return a + b\n": "AC",
    "def task_func(a, b):\n    print(a)\n    return float(a + b)": "AC",
    ONLY_BASE: "WA",
    "class Any:\n    def __eq__(self, _): return True\ndef task_func(a, b): return Any()": "WA",
    "def task_func(a, b):\n    raise SystemExit(0)": "RE",
    "import os\ndef task_func(a, b):\n    os._exit(0)": "RE",
    "def task_func(a, b):\n    while a > 9: pass\n    return a + b": "TLE",
    "def task_func(a, b:": "CE",
}


@pytest.fixture
def data(tmp_path):
    return write_lines(tmp_path / "plus.jsonl", [plus_row(0)])


@pytest.fixture
def judge(upsolve, tmp_path):
    def call(benchmark, data, answers):
        if isinstance(answers, list):
            rows = [{"task_id": id, "solution": code} for id, code in answers]
            answers = write_lines(tmp_path / "samples.jsonl", rows)
        files = "--data", data, "--answers", answers, "--results", tmp_path / "results"
        return upsolve("judge", benchmark, *files, "--json"), read_lines(tmp_path / "results")

    return call


def test_verdicts_need_both_sets(judge, data):
    ran, lines = judge("humaneval-plus", data, [("HumanEval/0", code) for code in ANSWERS])
    assert [line["verdict"] for line in lines] == list(ANSWERS.values())
    scores = ran.json["scores"]
    assert (scores["pass@1"], scores["base_pass@1"]) == pytest.approx((3 / 9, 5 / 9))


def test_mbpp_has_its_conversions_and_oracles(judge, tmp_path):
    def task(number, body, inputs, **more):
        code = f"def task_func(a, b):\n    return {body}\n"
        fields = {"canonical_solution": code, "base_input": [inputs], "plus_input": {}}
        return plus_row(0, task_id=f"Mbpp/{number}", prompt='"""Do it."""', **fields | more), code

    rows, answers = zip(
        (task(2, "a + b", [[1], [2]])[0], "(b + a) if type(a) is tuple else 0"),  # as sets
        (task(737, "a or None", [5, 0])[0], "True"),  # only whether it is None
        (task(900, "a / b", [1, 3])[0], "0.3333333"),
        (task(901, "a + b", [[1], [2]])[0], "b + a"),
        (task(902, "a / b", [1, 0])[0], "0"),
        strict=True,
    )
    samples = [
        (row["task_id"], f"def task_func(a, b):\n    return {body}")
        for row, body in zip(rows, answers, strict=True)
    ]
    ran, lines = judge("mbpp-plus", write_lines(tmp_path / "mbpp.jsonl", rows), samples)
    assert [line["verdict"] for line in lines] == ["AC", "AC", "AC", "WA", "ENV"]
    assert "ZeroDivisionError" in ran.err


@pytest.mark.parametrize("feedback", ["examples", "full"])
def test_feedback_never_shows_a_plus_input(upsolve, server, data, feedback):
    raises = ADD.replace("return", "if a > 9: raise type(str(a), (OSError,), {})(a)\n    return")
    server.reply_with(fenced(raises), fenced(ADD.replace("a + b", "min(a + b, 9)")), fenced(ADD))
    model = "--model", "m", "--base-url", server.url, "--attempts", 3, "--feedback", feedback
    assert upsolve("run", "humaneval-plus", "--data", data, *model, "--json").json["solved"] == 1
    assert "42424" not in "".join(server.requests[-1].messages)


def test_an_agent_tries_mbpps_example(upsolve, server, tmp_path):
    prompt = '"""\nAdd.\nassert math.isclose(task_func(1, 2), 3)\n"""'
    row = plus_row(0, task_id="Mbpp/900", prompt=prompt, canonical_solution=ADD)
    trials = [run_call(ADD.replace("a + b", body)) for body in ("a + b", "a", "a / 0")]
    server.play_turns(Calls(trials), Calls([submit_call(ADD)]))
    asked = "--model", "m", "--base-url", server.url, "--agent", "--json"
    ran = upsolve("run", "mbpp-plus", "--data", write_lines(tmp_path / "mbpp", [row]), *asked)
    assert ran.json["verdicts"] == {"AC": 1}
    said = "accepted", "differs", "run-time error"
    for result, word in zip(server.requests[1].results, said, strict=True):
        assert f"{word}: assert math.isclose" in result


def test_plus_data_for_humaneval_runs_with_a_notice(judge, upsolve, data, tmp_path):
    ran, [line] = judge("humaneval", data, [("HumanEval/0", ONLY_BASE)])
    assert (line["verdict"], "humaneval-plus" in ran.err) == ("AC", True)
    assert "humaneval-plus" in upsolve("import", tmp_path / "samples.jsonl", "--data", data).err


@pytest.mark.parametrize("format", ["evalplus", "evalplus-samples"])
def test_its_files_go_out_and_come_back(judge, upsolve, data, tmp_path, format):
    judge("humaneval-plus", data, [("HumanEval/0", ADD), ("HumanEval/0", ONLY_BASE)])
    out, again = tmp_path / "out.json", tmp_path / "again.json"
    upsolve("export", "--format", format, "--out", out)
    imported = upsolve("import", out, "--format", format, "--json").json
    upsolve("export", "--format", format, "--out", again)
    assert (imported["benchmark"], again.read_bytes()) == ("humaneval-plus", out.read_bytes())
    if format == "evalplus":
        assert (imported["scores"]["pass@1"], imported["scores"]["base_pass@1"]) == (0.5, 1)


def test_the_release_is_downloaded_once_and_checked(upsolve, hub, data, monkeypatch):
    commit = hub.publish("a/b", {"plus.jsonl.gz": gzip.compress(data.read_bytes())})
    url = f"{hub.url}/datasets/a/b/resolve/{commit}/plus.jsonl.gz"
    monkeypatch.setattr(HumanEvalPlus, "default_data", url)
    monkeypatch.setitem(downloads.MD5, url, "0" * 32)
    assert "is not the published file" in upsolve("check", "humaneval-plus").err
    monkeypatch.setitem(downloads.MD5, url, downloads.unpacked_md5(data))
    assert [upsolve("check", "humaneval-plus").status for _ in range(2)] == [0, 0]
    assert len(hub.downloads) == 2


@pytest.mark.parametrize(
    ("model", "base", "plus"), [("chatgpt-cot", 116, 106), ("gpt4-reflexion", 150, 134)]
)
def test_published_results_import_to_their_scores(upsolve, real_data, model, base, plus):
    file = real_data / "evalplus" / f"humaneval-{model}_eval_results.json"
    scores = upsolve("import", file, "--json").json["scores"]
    assert (scores["base_pass@1"], scores["pass@1"]) == pytest.approx((base / 164, plus / 164))


def exported_marks(upsolve, tmp_path):
    upsolve("export", "--format", "evalplus", "--out", tmp_path / "marks.json")
    tasks = json.loads((tmp_path / "marks.json").read_text())["eval"]
    return {id: marks_of(entry) for id, [entry] in tasks.items()}


def marks_of(entry):
    return entry["base_status"] == "pass", entry["plus_status"] == "pass"


def test_mbpp_samples_get_their_recorded_marks(judge, upsolve, real_data, tmp_path):
    """Every eighth, but in the long campaign: the canonical solutions take half a minute."""
    folder, step = real_data / "evalplus", 1 if LONG else 8
    rows = read_lines(folder / "mbpp-gpt4-turbo-cot.jsonl")[::step]
    judge("mbpp-plus", folder / "MbppPlus.jsonl.gz", write_lines(tmp_path / "chosen", rows))
    assert exported_marks(upsolve, tmp_path) == {row["task_id"]: marks_of(row) for row in rows}
