import json
import os
import sys
from pathlib import Path

import pytest
from helpers import fenced, read_lines, write_lines
from server import error
from tools import ADD, SUBTRACT, load, types_of, wild_row

OLD = "org--m--wildcodebench-nl2c--openai-0-1"
NEW = "bcb_results/org--m--main--bigcodebench-instruct--vllm-0.8-2-sanitized_calibrated"
NEEDS_PROMPT = "def task_func(a, b):\n    return math.floor(a + b)\n"
FAKE_VLLM = """\
#!{python}
import json, os, sys, time
sys.path.insert(0, {support!r})
import server
json.dump([os.getpid(), *sys.argv[1:]], open("vllm.json", "w"))
http = server.ThreadingHTTPServer(("127.0.0.1", int(sys.argv[-1])), server.Handler)
http.requests, http.respond = [], lambda request: {reply!r}
http.serve_forever()
"""


@pytest.fixture
def tool(upsolve, server, tmp_path):
    data = write_lines(tmp_path / "tasks.jsonl", map(wild_row, range(3)))
    server.respond = lambda request: fenced(SUBTRACT if "<1>" in request.messages[0] else ADD)

    def call(step, *more, url=server.url):
        name = step if "." in step else f"wildcode.{step}"
        served = ("--model", "org/m", "--base_url", url)[: 4 if url else 2]
        return upsolve("compat", name, "--data", data, *served * ("generate" in step), *more)

    return call


def samples(*solutions):
    rows = (
        {"task_id": f"WildCodeBench/{n}", "solution": solution}
        for n, solution in enumerate(solutions)
    )
    return write_lines(Path("s.jsonl"), rows)


def test_the_old_pipeline(tool, server):
    old = "--dataset", "wildcodebench"
    ran = tool(
        "generate", *old, "--nl2code", "True", "--greedy", "--backend", "openai", "--tp", "2"
    )
    assert ran.status == 0, ran.err
    assert "--tp has no effect" in ran.err
    assert "In prose" in server.requests[0].messages[0]
    assert server.requests[0].body["temperature"] == 0
    assert tool("sanitize", "--samples", f"{OLD}.jsonl").status == 0
    clean = f"{OLD}-sanitized.jsonl"
    assert read_lines(clean)[0] == {"task_id": "BigCodeBench/0", "solution": ADD}
    assert tool("syncheck", "--samples", clean, *old, "--nsample-check", "1").status == 0
    ran = tool("evaluate", *old, "--samples", clean, "--parallel", "1", "--min-time-limit", "2")
    assert "pass@1:\t0.667" in ran.out and "--min_time_limit has no effect" in ran.err
    results = load(f"{OLD}-sanitized_eval_results.json")
    assert types_of(results) == {"date": str, "eval": dict}
    passed, failed = (results["eval"][f"BigCodeBench/{n}"][0] for n in (0, 1))
    assert passed == {"task_id": "BigCodeBench/0", "solution": ADD, "status": "pass", "details": {}}
    assert failed["status"] == "fail" and "AssertionError" in failed["details"]["test_sum"]
    folder = Path(f"inspect/{OLD}-sanitized_eval_results")
    (folder / "stale").mkdir(parents=True)
    tool("inspect", *old, "--eval-results", f"{OLD}-sanitized_eval_results.json", "--in-place")
    assert sorted(str(path.relative_to(folder)) for path in folder.rglob("*")) == [
        *("BigCodeBench", "BigCodeBench/1", "BigCodeBench/1/complete_0_execution_trace.txt"),
        *(f"BigCodeBench/1/{name}.py" for name in ("completion_0", "ground_truth", "test_case")),
    ]


def test_the_new_evaluate_generates_first(tool, server):
    ran = tool(
        *("bigcodebench.evaluate", "--model", "org/m", "--base_url", server.url, "--json"),
        *("--split", "instruct", "--subset", "full", "--temperature", "0.8", "--n_samples", "2"),
        *("--execution", "gradio", "--pass_k", "1,2,5", "--instruction_prefix", "Please."),
    )
    assert ran.json["samples"] == 6 and "never uploaded" in ran.err
    assert server.requests[0].body["top_p"] == 0.95
    assert server.requests[0].messages[0].startswith("Please.\n")
    assert set(read_lines(f"{NEW}.jsonl")[0]) == {"task_id", "solution", "raw_solution"}
    solution = load(f"{NEW}_eval_results.json")["eval"]["BigCodeBench/0"][1]["solution"]
    assert solution == f"{wild_row(0)['code_prompt']}\n    pass\n{ADD}"
    assert load(f"{NEW}_pass_at_k.json") == {
        "pass@1": 2 / 3,
        "pass@2": 2 / 3,
        "model": "org--m--main",
        "split": "instruct",
        "subset": "full",
        "calibrated": True,
        "gt_pass_rate": 1.0,
        "failed_tasks": [],
    }


def test_resume_asks_only_for_what_the_file_lacks(tool, server):
    more = "--save_path", "s.jsonl", "--n_samples", "2", "--temperature", "1", "--resume"
    before = read_lines(samples(ADD, "kept"))
    for _ in range(2):
        assert tool("generate", *more, "--id_range", "0", "2").status == 0
        assert len(server.requests) == 2
    assert read_lines("s.jsonl")[::2] == before
    tool("generate", *more, "--id_range", "1-3", "--db", "fresh.db")
    assert (len(server.requests), len(read_lines("s.jsonl"))) == (4, 6)


def test_a_gap_left_by_a_fault_is_filled_and_no_sample_is_doubled(tool, server):
    server.reply_with(error(500, "down"), fenced(ADD), fenced(SUBTRACT))
    more = "--save_path", "s.jsonl", "--n_samples", "2", "--resume", "--id_range", "0", "1"
    assert tool("generate", *more, "--retries", "0").status == 1
    assert tool("generate", *more).status == 0
    assert sorted(line["solution"] for line in read_lines("s.jsonl")) == [ADD, SUBTRACT]


def test_without_resume_the_old_samples_are_set_aside(tool):
    before = samples("paid for").read_text()
    tool("generate", "--save_path", "s.jsonl")
    assert Path("s.jsonl.1.bak").read_text() == before


def test_calibration_follows_the_old_and_the_new_flags(tool):
    path, old = samples(NEEDS_PROMPT), ("--dataset", "wildcodebench")
    for more, status in ((old, "fail"), ((), "pass"), (("--calibrated=False",), "fail")):
        tool("evaluate", "--samples", path, *more)
        assert load("s_eval_results.json")["eval"]["BigCodeBench/0"][0]["status"] == status
    tool("evaluate", "--samples", path, *old, "--reprompt")
    assert load("s_reprompt_eval_results.json")["eval"]["BigCodeBench/0"][0]["status"] == "pass"


def test_folders_of_samples(tool):
    for number, text in enumerate((fenced(ADD), "    return a - b\n")):
        Path("run/BigCodeBench_0").mkdir(parents=True, exist_ok=True)
        Path(f"run/BigCodeBench_0/{number}.py").write_text(text)
    tool("sanitize", "--samples", "run/", "--calibrate")
    assert Path("run-sanitized-calibrated/BigCodeBench_0/0.py").read_text() == ADD
    tool("sanitize", "--samples", "run", "--inplace")
    for _ in range(2):
        tool("evaluate", "--samples", "run", "--selective_evaluate", "0")
        entries = load("run/eval_results.json")["eval"]["BigCodeBench/0"]
        assert [entry["status"] for entry in entries] == ["pass", "fail"]


def test_sanitizing_one_task_in_place_keeps_the_others(tool):
    path = samples(fenced(ADD), fenced(ADD))
    tool("sanitize", "--samples", path, "--inplace", "--debug_task", "BigCodeBench/1")
    assert [line["solution"] for line in read_lines(path)] == [fenced(ADD), ADD]


def test_syncheck_lists_each_flaw(tool):
    ran = tool("syncheck", "--samples", samples("", "def f(:"), "--nsample_check", "2", "--verbose")
    assert ran.status == 1
    for said in (
        "/0 has 1 sample, not 2",
        "/2 has no sample",
        "line 1) is empty",
        "invalid syntax",
    ):
        assert said in ran.out


def test_a_task_whose_reference_fails_is_left_out(upsolve, monkeypatch):
    rows = wild_row(0), wild_row(1, canonical_solution="    import no_such_library\n")
    monkeypatch.setenv("BIGCODEBENCH_OVERRIDE_PATH", str(write_lines(Path("t.jsonl"), rows)))
    upsolve("compat", "bigcodebench.evaluate", "--samples", samples(ADD, ADD))
    summary = load("s_pass_at_k.json")
    assert (summary["pass@1"], summary["gt_pass_rate"]) == (1, 0.5)
    assert summary["failed_tasks"] == ["BigCodeBench/1"]
    ran = upsolve("compat", "bigcodebench.evaluate", "--check-gt-only")
    assert "Reference pass rate: 0.500" in ran.out


def test_a_task_id_never_leads_out_of_the_folder(upsolve):
    data = write_lines(Path("t.jsonl"), [wild_row(0, task_id="../../out")])
    Path("r.json").write_text(
        json.dumps({"eval": {"../../out": [{"solution": "", "status": "fail"}]}})
    )
    ran = upsolve("compat", "wildcode.inspect", "--data", data, "--eval_results", "r.json")
    assert ran.status == 2 and not Path("out").exists()


def test_without_vllm_its_command_is_printed(tool, monkeypatch, tmp_path):
    monkeypatch.setenv("PATH", str(tmp_path))
    ran = tool("generate", "--backend", "vllm", "--tp", "4", url=None)
    assert ran.status == 2 and "vllm serve org/m --tensor-parallel-size 4" in ran.err


def test_vllm_is_started_and_stopped(tool, monkeypatch, tmp_path):
    support = str(Path(sys.modules["server"].__file__).parent)
    Path("vllm").write_text(
        FAKE_VLLM.format(python=sys.executable, support=support, reply=fenced(ADD))
    )
    Path("vllm").chmod(0o755)
    monkeypatch.setenv("PATH", f"{tmp_path}:{os.environ['PATH']}")
    ran = tool("generate", "--tp", "2", "--save_path", "s.jsonl", url=None)
    assert ran.status == 0, ran.err
    pid, *words = load("vllm.json")
    assert words[:4] == ["serve", "org/m", "--tensor-parallel-size", "2"]
    assert len(read_lines("s.jsonl")) == 3
    with pytest.raises(ProcessLookupError):
        os.kill(pid, 0)


@pytest.mark.parametrize(
    "step",
    [f"wildcode.{step}" for step in ("sanitize", "syncheck", "inspect")]
    + [f"bigobench.{step}" for step in ("profile", "prediction", "generation", "ranking")],
)
def test_a_required_flag_that_is_missing_is_named(tool, step):
    ran = tool(step)
    assert ran.status == 2 and "Missing option" in ran.err


def test_a_file_has_as_many_samples_as_its_name_says(tool, server):
    for number in (3, 2):
        tool(
            "bigcodebench.generate", "--split=instruct", "--temperature=0.8", "--n_samples", number
        )
    assert (len(read_lines(Path(f"{NEW}.jsonl"))), len(server.requests)) == (6, 9)


def test_parallel_below_one_means_the_default(tool):
    assert tool("evaluate", "--samples", samples(ADD), "--parallel", "-1").status == 0
