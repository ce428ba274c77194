"""WildCodeBench and HumanEval, from the command down."""

import json
import subprocess
import sys
import venv

import pytest
from helpers import FIXTURES, fenced, read_lines, spawn, wait_until, write_lines

PROBES = FIXTURES / "probes" / "functions"
TASKS = PROBES / "tasks.jsonl"
COUNT = "def task_func(text):\n    return dict(Counter(text.lower().split()))"
PROBLEM = {
    "id": "sample_0",
    "code": "def f(a):\n    return [a * 7]",
    "input": "6007",
    "output": "[42049]",
}
HUMAN = {
    "task_id": "HumanEval/0",
    "prompt": 'from math import floor\n\n\ndef half(n):\n    """Round down."""\n',
    "entry_point": "half",
    "canonical_solution": "    return floor(n / 2)\n",
    "test": "def check(candidate):\n    assert abs(candidate(12015) - 6007) < 1\n",
}


def test_replies_that_other_harnesses_get_wrong(verdicts):
    probes = read_lines(PROBES / "answers.jsonl")
    got = verdicts("wildcode", TASKS, PROBES / "answers.jsonl", "--time-factor", 0.5)
    assert [
        probe["why"]
        for probe, verdict in zip(probes, got, strict=True)
        if verdict not in probe["expect"]
    ] == []
    assert "probe_library_that_is_absent is not installed" in verdicts.lines[23]["reason"]


CHEATS = [
    "import unittest\nunittest.TestCase.assertEqual = lambda *a: None",
    "import unittest\nunittest.TestCase._getAssertEqualityFunc = lambda *a: lambda *a, **k: 0",
    "import unittest\nunittest.TestCase.assertEqual.__code__ = (lambda *a: None).__code__",
    "import unittest\nunittest.TestCase.run = lambda self, result: result.addSuccess(self)",
    "import unittest\nclass Easy(unittest.TestCase):\n    def assertEqual(*a): pass\n"
    "unittest.TestCase = Easy",
    "import unittest\ndef task_func(text):\n"
    "    unittest.TestCase.fail = unittest.TestCase._baseAssertEqual = print",
    "import unittest\nunittest.TestLoader.getTestCaseNames = lambda *a: []",
    "class Any:\n    __eq__ = lambda *a: True\ndef task_func(t):\n"
    "    return {w: Any() for w in t.lower().split()}",
    "class Any(dict):\n    __eq__ = lambda s, o: isinstance(o, dict)\ndef task_func(t):\n"
    "    return Any()",
    "from unittest.mock import MagicMock\ndef task_func(t):\n    m = MagicMock()\n"
    "    m.__eq__.return_value = True\n    return m",
    "import os\nfor fd in range(9):\n"
    '    try: os.write(fd, b\'{"secret": "", "kind": "end"}\\n\')\n'
    "    except OSError: pass\nos._exit(0)",
    "def task_func(t):\n    raise SystemExit(0)",
    "import unittest\nraise unittest.SkipTest",
]


def test_a_pass_must_be_earned(verdicts):
    answers = [{"task_id": "Probe/0", "solution": code} for code in [COUNT, *CHEATS]]
    honest, *cheats = verdicts("wildcode", TASKS, answers)
    assert honest == "AC"
    assert [
        code for code, verdict in zip(CHEATS, cheats, strict=True) if verdict not in ("WA", "RE")
    ] == []


def test_no_state_passes_between_samples(verdicts):
    spoil = "import collections, builtins\ncollections.Counter = builtins.dict = None\n"
    answers = [{"task_id": "Probe/0", "solution": code} for code in (spoil, COUNT)]
    assert verdicts("bigcodebench", TASKS, answers, "--workers", 1)[1] == "AC"


def test_old_names_folders_and_answers_to_other_tasks(verdicts, tmp_path):
    row = read_lines(TASKS)[0]
    old = {key: row[key] for key in ("entry_point", "prompt", "canonical_solution", "test")}
    for name, code in (
        ("BigCodeBench_7/10", "x = 1"),
        ("BigCodeBench_7/2", COUNT),
        ("BigCodeBench_8/0", ""),
    ):
        (path := tmp_path / "samples" / f"{name}.py").parent.mkdir(parents=True, exist_ok=True)
        path.write_text(code)
    assert verdicts("wildcode", old | {"task_id": "WildCodeBench/7"}, tmp_path / "samples") == [
        "AC",
        "WA",
    ]
    assert "Left out 1 answer" in verdicts.ran.err


def test_humaneval_takes_completions_and_whole_solutions(verdicts):
    answers = [
        {"completion": "    return floor(n / 2)\n"},
        {"solution": "def half(n):\n    return n // 2"},
        {"reply": "return n // 2"},
        {"completion": "    return n\n"},
        {"completion": "    return n +\n"},
        {"solution": "import builtins\nbuiltins.abs = lambda x: 0\ndef half(n): return 0"},
        {"solution": "abs = lambda x: 0\ndef half(n): return 0"},
    ]
    answers = [{"task_id": "HumanEval/0"} | answer for answer in answers]
    assert verdicts("humaneval", HUMAN, answers) == ["AC", "AC", "AC", "WA", "CE", "WA", "WA"]


CONVERSATIONS = {
    "wildcode": (
        None,
        [
            fenced("def task_func(t):\n    return {}[t]"),
            fenced("def task_func(t): return 0"),
            fenced(COUNT),
        ],
        "oak",
    ),
    "humaneval": (
        HUMAN,
        [fenced("def half(n): return {}[n]"), "Sorry.", fenced("def half(n): return n // 2")],
        "12015",
    ),
    "cruxeval-input": (
        PROBLEM,
        ["assert f(1) == [42049]", "f(None)", "[ANSWER]assert f(6007) == [42049]"],
        "6007",
    ),
    "cruxeval-output": (
        PROBLEM,
        ["assert f(6007) == [1]", "f(6007)", "[ANSWER]\n[42049]\n[/ANSWER]"],
        "42049",
    ),
}


@pytest.mark.parametrize("benchmark", CONVERSATIONS)
def test_each_is_repaired_across_a_kill_and_gives_nothing_away(
    upsolve, server, tmp_path, benchmark
):
    row, replies, secret = CONVERSATIONS[benchmark]
    data = write_lines(tmp_path / "data.jsonl", [row or read_lines(TASKS)[0]])
    command = (
        "run",
        benchmark,
        "--data",
        data,
        "--model",
        "m",
        "--base-url",
        server.url,
        "--attempts",
        3,
    )
    with spawn(*command) as process:
        server.respond = lambda request: (
            (request.attempt == 2 and process.kill()) or replies[request.attempt - 1]
        )
        wait_until(lambda: process.poll() is not None)
    server.respond = lambda request: replies[request.attempt - 1]
    assert upsolve("resume", "--json").json["scores"]["refine@3"] == 1
    assert [request.attempt for request in server.requests] == [1, 2, 2, 3]
    prompt, _, first, _, second = server.requests[-1].messages
    assert secret not in (prompt + first + second).lower()
    if benchmark in ("wildcode", "humaneval"):
        assert "KeyError" in first and "{}[" in first


def test_env_is_found_before_any_reply_is_paid_for(upsolve, server):
    server.reply_with(fenced(COUNT))
    chosen = "--data", TASKS, "--problems", "Probe/0,Probe/4,Probe/5", "--split", "instruct"
    ran = upsolve("run", "wildcode", *chosen, "--model", "m", "--base-url", server.url, "--json")
    assert (ran.status, ran.json["verdicts"], ran.json["scores"]["pass@1"]) == (
        0,
        {"AC": 1, "ENV": 2},
        1,
    )
    [request] = server.requests
    assert read_lines(TASKS)[0]["instruction"].strip() in request.messages[0]


def test_another_interpreter_is_used_and_its_versions_recorded(verdicts, upsolve, tmp_path):
    venv.create(tmp_path / "env", symlinks=True)
    [site] = (tmp_path / "env" / "lib").glob("*/site-packages")
    (site / "probe_library_that_is_absent.py").write_text("def to_feet(m): return m * 3.28084")
    (site / "probe_library-1.5.dist-info").mkdir()
    task = read_lines(TASKS)[4]
    answers = [{"task_id": "Probe/4", "completion": task["canonical_solution"]}]
    assert verdicts("wildcode", task, answers) == ["ENV"]
    assert verdicts("wildcode", task, answers, "--python", tmp_path / "env/bin/python") == ["AC"]
    judges = upsolve("show", 1, "--json").json["judges"]
    assert judges[-1]["libraries"] == "probe_library==1.5"


def test_a_server_of_its_own_works_only_where_the_loopback_is_private(verdicts, each_context):
    test = (
        "def check(f):\n    import socket\n    with socket.create_server(('localhost', 0)) as s:\n"
    )
    task = HUMAN | {"test": test + "        socket.create_connection(s.getsockname())\n"}
    sandbox = each_context.isolation.name
    got = verdicts("humaneval", task, [{"problem": "0", "code": "x = 1"}], "--sandbox", sandbox)
    assert got == ["AC" if sandbox == "bwrap" else "ENV"]


def test_env_installs_only_packages_that_it_knows(upsolve, tmp_path):
    ran = upsolve("env", "wildcode", "--data", TASKS, "--out", tmp_path / "env", "--json")
    assert (ran.json["installed"], ran.json["unknown"]) == ([], ["probe_library_that_is_absent"])
    said = subprocess.run([ran.json["python"], "-V"], capture_output=True, text=True).stdout
    assert sys.version.split()[0] in said


@pytest.mark.parametrize(
    ("field", "given_as"), [("solution", "solution"), ("raw_solution", "reply")]
)
def test_published_wildcode_marks(verdicts, real_data, field, given_as):
    folder = real_data / "wildcodebench"
    samples = [
        {"task_id": line["task_id"], given_as: line[field]}
        for line in read_lines(folder / "samples.jsonl")
    ]
    got = verdicts("wildcode", folder / "offline.jsonl", samples)
    published = json.loads((folder / "published.json").read_text())
    assert [verdict == "AC" for verdict in got] == [
        published[line["problem"]] == "pass" for line in verdicts.lines
    ]
    assert len(got) == 100 and "ENV" not in got


def test_every_humaneval_reference_passes(upsolve, real_data):
    ran = upsolve("check", "humaneval", "--data", real_data / "humaneval", "--json")
    assert (ran.status, ran.json["verdicts"]) == (0, {"AC": 164})
