import asyncio
import json
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import psutil
import pytest
from helpers import RIGHT, fenced, sum_row, wait_until
from tools import ADD, crux_row, human_row, plus_row, wild_row

import upsolve
from upsolve import UpsolveError

SUMS = {"inputs": ["1 2\n", "5 7\n", "0 0\n"], "outputs": ["3\n", "12\n", "0\n"]}


def test_a_reply_or_code_is_graded(judge):
    assert judge.grade(SUMS, reply=f"<think>hm</think>{fenced(RIGHT)}")["verdict"] == "AC"
    assert judge.grade(json.dumps(sum_row("a")), code=RIGHT)["verdict"] == "AC"
    first, every = (judge.grade(SUMS, code="print(0)", all_tests=flag) for flag in (False, True))
    assert (first["verdict"], first["passed"], every["passed"], every["total"]) == ("WA", 0, 1, 3)
    assert "wrong answer" in first["feedback"] and "3" not in first["feedback"]
    nothing = judge.grade(SUMS, reply="I give up.")
    assert (nothing["verdict"], nothing["total"]) == ("NOCODE", 3)
    arrays = {key: np.array(texts, dtype=object) for key, texts in SUMS.items()}
    assert judge.grade(arrays | {"fn_name": None}, code=RIGHT)["passed"] == 3


def test_rows_of_other_benchmarks_are_graded(judge):
    human = human_row(0)
    assert judge.grade(human, code=human["prompt"] + human["canonical_solution"])["verdict"] == "AC"
    assert judge.grade(wild_row(0), code=ADD)["verdict"] == "AC"
    assert judge.grade(crux_row(0), code="f(1)", benchmark="cruxeval-input")["verdict"] == "AC"


def test_an_evalplus_row_is_judged_on_its_further_inputs(judge):
    only_positive = ADD.replace("a + b", "abs(a) + b")
    mbpp = plus_row(0, task_id="Mbpp/1", prompt="Add.", canonical_solution=ADD)
    del mbpp["test"]
    for row in (plus_row(0), mbpp):
        assert [judge.grade(row, code=code)["verdict"] for code in (ADD, only_positive)] == [
            *("AC", "WA")
        ]


def test_empty_asserts_leave_the_outputs_to_decide(judge):
    assert judge.grade(SUMS | {"assert_case": [""] * 3}, code="print(4)")["verdict"] == "WA"


@pytest.mark.parametrize(
    ("problem", "arguments", "message"),
    [
        (SUMS, {}, "either `reply` or `code`"),
        (SUMS, {"code": "", "language": "cobol"}, "language:"),
        ({"inputs": [], "outputs": []}, {"code": ""}, "no tests"),
        ({"inputs": ["1"], "outputs": []}, {"code": ""}, "1 inputs, but 0 outputs"),
        ({"inputs": ["1"]}, {"code": ""}, "not both lists"),
        ('{"inputs": [', {"code": ""}, "not valid JSON"),
        (None, {"code": ""}, "neither a row nor"),
        (crux_row(0), {"code": ""}, "two ways"),
        ({"solution_id": "1_1", "solution_code": ""}, {"code": ""}, "bigo-generate"),
        ("problems/sum", {"code": ""}, "as a Path"),
        (SUMS | {"assert_case": ["print(f())"] * 3}, {"code": ""}, "both `assert_case` and"),
    ],
)
def test_what_cannot_be_judged_raises(judge, problem, arguments, message):
    with pytest.raises(UpsolveError, match=message):
        judge.grade(problem, **arguments)


def test_a_program_is_run_with_its_files(judge):
    code = (
        "import helper, os, sys\nprint(helper.X, input(), open('in/a').read())\n"
        "open('in/b', 'w').write('b')\n"
        "os.symlink('/etc/passwd', 'link'); os.symlink('/etc', 'etc')\n"
        "sys.exit(3)"
    )
    ran = judge.run(
        code,
        input="typed\n",
        files={"helper.py": b"X = 1", "in/a": b"a"},
        fetch_files=["in/b", "link", "etc/passwd", "missing"],
    )
    assert (ran["stdout"], ran["exit_status"], ran["verdict"]) == ("1 typed a\n", 3, "RE")
    assert ran["files"] == {"in/b": b"b"}
    assert judge.run("print(")["verdict"] == "CE"
    assert judge.run("while True: pass", time_limit=0.05)["verdict"] == "TLE"


def test_threads_and_event_loops_share_it_and_no_test_reaches_the_disk(judge, shared_cache):
    def problem(number):
        return {"inputs": [f"{number} 1000"], "outputs": [f"{number + 1000 + number % 2}"]}

    def grade(number):
        if number % 3:
            return judge.grade(problem(number), code=RIGHT)["verdict"]
        return asyncio.run(judge.grade_async(problem(number), code=RIGHT))["verdict"]

    with ThreadPoolExecutor(8) as threads:
        assert list(threads.map(grade, range(24))) == ["AC", "WA"] * 12
    assert not shared_cache.holds(upsolve.data.cache.MemoryCache(None).put(b"2 1000"))


def test_a_killed_worker_costs_no_verdict_and_a_cancelled_call_frees_its_worker():
    before = set(psutil.Process().children())
    with upsolve.Judge(1, time_limit=500) as judge:
        [worker] = set(psutil.Process().children()) - before
        threading.Timer(0.1, worker.kill).start()
        slow = f"import time; time.sleep(0.1)\n{RIGHT}"
        assert judge.grade(SUMS, code=slow)["verdict"] == "AC"
        with pytest.raises(TimeoutError):
            endless = judge.grade_async(SUMS, code="import time; time.sleep(400)")
            asyncio.run(asyncio.wait_for(endless, 0.3))
        graded = asyncio.run(asyncio.wait_for(judge.grade_async(SUMS, code=RIGHT), 100))
        assert graded["verdict"] == "AC"
    assert set(psutil.Process().children()) == before
    with pytest.raises(UpsolveError, match="closed"):
        judge.grade(SUMS, code=RIGHT)


@pytest.mark.parametrize("sandbox", ["bwrap", "landlock"])
def test_a_script_may_fork_and_be_killed(sandbox, tmp_path):
    script = f"""
import os, sys, upsolve
judge = upsolve.Judge(1, sandbox={sandbox!r}, time_limit=500)
if not (child := os.fork()):
    sys.exit(judge.grade({SUMS}, code={RIGHT!r})["passed"])
status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
print(status, judge.run("print(1)")["stdout"], flush=True)
judge.run("import time; time.sleep(400)")
"""
    with subprocess.Popen([sys.executable, "-c", script], stdout=subprocess.PIPE) as owner:
        try:
            assert owner.stdout.readline() == b"3 1\n"
            family = psutil.Process(owner.pid).children(recursive=True)
        finally:
            owner.kill()

    def is_gone(process):
        try:
            return process.status() == psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return True

    assert family
    wait_until(lambda: all(map(is_gone, family)))


def test_with_no_sandbox_it_raises_at_once(monkeypatch):
    monkeypatch.setenv("PATH", "/nowhere")
    with pytest.raises(UpsolveError, match="Install bubblewrap"):
        upsolve.Judge(1, sandbox="bwrap")
