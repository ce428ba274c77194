"""Packages of every kind, judged by the commands."""

import json
import shutil

import pytest
from helpers import fenced, read_lines, write_lines
from judging import needs
from juries import (
    ADD,
    CMS_CHECKER,
    LARGE_ONLY,
    SMALL_ONLY,
    SUBTASKS,
    TESTLIB_CHECKER,
    cms_task,
    earned,
    judged,
    polygon,
    sum_tests,
    write,
)
from packages import FOLDER, KATTIS

from upsolve.rewards import compute_score

both_sandboxes = pytest.mark.parametrize("sandbox", ["bwrap", "landlock"])


def contest(tmp_path, **packages):
    for name, files in packages.items():
        write(tmp_path / "contest" / name, files)
    return tmp_path / "contest"


def test_checkers_work_by_any_name_and_convention(upsolve, tmp_path):
    kattis = "import sys\nsys.exit(42 if sys.stdin.read() == open(sys.argv[2]).read() else 43)"
    checkers = {
        "check.py": TESTLIB_CHECKER,
        "checker.py": CMS_CHECKER,
        "checker/main.py": CMS_CHECKER,
        "spj.py": kattis,
    }
    packages = {f"p{n}": FOLDER | {name: code} for n, (name, code) in enumerate(checkers.items())}
    programs = ADD, "print(4)", "print('half')"
    answers = [(id, code) for id in packages for code in programs]
    lines = judged(upsolve, contest(tmp_path, **packages), answers)
    assert [line["verdict"] for line in lines] == ["AC", "WA", "WA"] * len(packages)


def test_what_cannot_be_judged_is_named_and_the_rest_runs(upsolve, server, tmp_path):
    hackerrank = {"statement.md": "Add.", "sample.in": "1 2\n", "sample.out": "3\n"}
    hackerrank |= {"Input/INPUT01.txt": "2 2\n", "Output/OUTPUT01.txt": "4\n"}
    data = contest(
        tmp_path,
        a=hackerrank,
        lax=FOLDER | {"chk.py": "print(1)"},
        graded=FOLDER | {"grader.cpp": ""},
        outputs=KATTIS | {"problem.yaml": "type: submit-answer"},
    )
    server.reply_with(fenced("print(3)"))
    model = "--model", "m", "--base-url", server.url, "--attempts", 1, "--language", "python"
    ran = upsolve("run", "contest", "--data", data, *model, "--json")
    assert (ran.status, ran.json["verdicts"]) == (0, {"WA": 1, "ENV": 3})
    for words in ("lax cannot be judged: its chk.py accepts every", "grader.cpp", "submit-answer"):
        assert words in ran.err
    named = upsolve("run", "contest", "--data", data, *model, "--problems", "a,lax")
    assert (named.status, len(server.requests)) == (2, 1)


@needs("pypy3")
def test_a_time_limit_is_derived_on_pypy_and_says_who_set_it(upsolve, tmp_path):
    slow_on_cpython = "import platform\nwhile platform.python_implementation() != 'PyPy': pass\n"
    package = KATTIS | {"submissions/accepted/a.py": f"{slow_on_cpython}print(3)"}
    ran = upsolve("check", "contest", "--data", contest(tmp_path, sum=package))
    assert ran.status == 0, ran.out + ran.err
    assert "accepted/a.py took" in ran.err
    assert "on PyPy" in ran.err


GRADER = """import sys
rows = [line.split() for line in sys.stdin]
print("AC", sum(verdict == "AC" for verdict, _ in rows) ** 2 * int(sys.argv[1]))
"""
MULTIPLIER = """import sys
output = sys.stdin.read().strip()
if output == "half":
    open(sys.argv[3] + "score_multiplier.txt", "w").write("0.5")
if output == "greedy":
    open(sys.argv[3] + "score.txt", "w").write("999")
sys.exit(42 if output in ("half", "greedy", open(sys.argv[2]).read().strip()) else 43)
"""
# Pass 1 asks for a code for a number, and pass 2 for the number back.
TWO_PASSES = """import os, sys
said, kept = sys.stdin.read().strip(), sys.argv[3] + "first"
if not os.path.exists(kept):
    open(kept, "w").close()
    open(sys.argv[3] + "nextpass.in", "w").write(f"decode {said[:3]}\\n")
    sys.exit(42)
sys.exit(42 if said == open(sys.argv[2]).read().strip() else 43)
"""
DIALOGUE = "import sys\nprint(open(sys.argv[1]).read().strip(), flush=True)\n" + TWO_PASSES.replace(
    "sys.stdin.read()", "sys.stdin.readline()"
)
CODER = "step, n = input().split()\nprint(int(n) + (1 if step == 'encode' else -1))"
SMUGGLER = """import os
step, n = input().split()
notes = ["note", "../note", os.path.expanduser("~/other"), "/dev/shm/note"]
if step == "encode":
    for note in notes:
        try: open(note, "w").write(n)
        except OSError: pass
print(next((open(note).read() for note in notes if step == "decode" and os.path.exists(note)), 0))
"""


@both_sandboxes
def test_kattis_graders_scores_includes_and_passes(upsolve, tmp_path, sandbox):
    base = {"statement/problem.md": "Add."}
    tests = sum_tests(secret__1=(1, 2), secret__2=(3, 4), secret__3=(50, 1))
    graded = base | tests | {"problem.yaml": "type: scoring", "graders/grade.py": GRADER}
    graded["data/testdata.yaml"] = "on_reject: continue\nrange: 0 90"
    graded["data/secret/testdata.yaml"] = "grading: custom\ngrader_flags: '10'"
    current = base | sum_tests(secret__a__1=(1, 2), secret__b__1=(30, 4), secret__b__2=(40, 4))
    current |= {
        "problem.yaml": "problem_format_version: 2025-09\ntype: scoring",
        "output_validator/validate.py": MULTIPLIER,
        "data/secret/a/test_group.yaml": "max_score: 20",
        "data/secret/b/test_group.yaml": "{max_score: 80, score_aggregation: sum,"
        " require_pass: secret/a}",
    }
    passes = base | {"data/secret/1.in": "encode 41\n", "data/secret/1.ans": "41\n"}
    passes["problem.yaml"] = "problem_format_version: 2025-09\ntype: multi-pass"
    driver = "from solution import add\nprint(add(*map(int, input().split())))"
    data = contest(
        tmp_path,
        graded=graded,
        broken=graded | {"graders/grade.py": "print('fine')"},
        current=current,
        passes=passes | {"output_validator/v.py": TWO_PASSES},
        endless=passes | {"output_validator/v.py": TWO_PASSES.replace("not os", "1 or os")},
        talks=passes
        | {"problem.yaml": "validation: custom interactive multi-pass"}
        | {"output_validators/v/v.py": DIALOGUE},
        driven=KATTIS | {"include/python3/main.py": driver, "submissions/accepted/a.py": ""},
    )
    on_large = "a, b = map(int, input().split())\nprint(a + b if a < 10 else {!r})".format
    expected = [
        ("graded", ADD, "AC", 90),
        ("graded", SMALL_ONLY, "WA", 40),
        ("broken", ADD, "JE", None),
        ("current", ADD, "AC", 100),
        ("current", on_large("half"), "PARTIAL", 60),
        ("current", LARGE_ONLY, "WA", 0),
        ("current", on_large("greedy"), "JE", None),
        ("current", "def", "CE", 0),
        ("passes", CODER, "AC", None),
        ("passes", SMUGGLER, "WA", None),
        ("endless", CODER, "JE", None),
        ("talks", CODER, "AC", None),
        ("talks", SMUGGLER, "WA", None),
        ("driven", "def add(a, b): return a + b", "AC", None),
    ]
    lines = judged(upsolve, data, [row[:2] for row in expected], "--sandbox", sandbox)
    assert earned(lines) == [row[2:] for row in expected]


# It opens the FIFO to each process first, and tells the second only what the first replied.
MANAGER = """import sys
number = message = input()
for source, target in zip(sys.argv[1::2], sys.argv[2::2]):
    with open(target, "w") as to:
        print(message, file=to)
    message = open(source).readline()[:3].strip()
print(1 if message == number else 0.25 if message == "0" else 0)
"""
STUB = "import sys, sum\nprint(sum.relay(int(sys.argv[1]), int(sys.stdin.read())))"
RELAY = "def relay(index, n): return n - 1 if index else n + 1"
WHISPER = """import glob, os
def relay(index, n):
    if not index:
        open("note", "w").write(str(n))
        return 1
    root = os.path.dirname(os.path.dirname(os.path.expanduser("~")))
    notes = ["note", *glob.glob(root + "/*/tmp/work/note"), *glob.glob("/proc/*/cwd/note")]
    for note in notes:
        try: return int(open(note).read())
        except OSError: pass
    return 7
"""


@both_sandboxes
def test_communication_between_two_processes(upsolve, tmp_path, sandbox):
    task = cms_task("Communication", [(100, ["1"])], {"1": ("41\n", "")}, num_processes=2)
    task |= {"graders/manager.py": MANAGER, "graders/stub.py": STUB}
    by_path = "import sys, sum\nn = int(open(sys.argv[1]).readline())\n"
    by_path += "print(sum.relay(int(sys.argv[3]), n), file=open(sys.argv[2], 'w'))"
    data = contest(
        tmp_path,
        sum=task,
        paths=task | {"graders/stub.py": by_path},
        crashes=task | {"graders/manager.py": "raise SystemExit(1)"},
        babbles=task | {"graders/manager.py": "print('well done')"},
    )
    expected = [
        ("sum", RELAY, "AC", 100),
        ("sum", "def relay(index, n): return 0", "PARTIAL", 25),
        ("sum", WHISPER, "WA", 0),
        ("sum", "def relay(index, n): return 1 // (1 - index)", "RE", 0),
        ("sum", "import os\ndef relay(index, n): os._exit(0)", "RE", 0),
        ("paths", RELAY, "AC", 100),
        ("crashes", RELAY, "JE", None),
        ("babbles", RELAY, "JE", None),
    ]
    lines = judged(upsolve, data, [row[:2] for row in expected], "--sandbox", sandbox)
    assert earned(lines) == [row[2:] for row in expected]


@both_sandboxes
def test_polygon_groups_with_dependencies_and_a_fractional_checker(upsolve, tmp_path, sandbox):
    tests = [('sample="true" group="1"', 1, 2), ('group="1"', 2, 2)]
    tests += [('group="2" points="12.5"', 20, 1), ('group="2" points="57.5"', 30, 1)]
    groups = """<group name="1" points="30" points-policy="complete-group"/>
        <group name="2" points-policy="each-test">
        <dependencies><dependency group="1"/></dependencies></group>"""
    checker = '<checker type="testlib"><source path="files/check.py" type="python.3"/></checker>'
    package = polygon(tests, groups, checker, 'treat-points-from-checker-as-percent="true"')
    data = contest(tmp_path, sum=package | {"files/check.py": TESTLIB_CHECKER})
    half = "a, b = map(int, input().split())\nprint(a + b if a != 30 else 'half')"
    programs = ADD, SMALL_ONLY, LARGE_ONLY, half, "print('half')"
    expected = [("AC", 100), ("WA", 30), ("WA", 0), ("PARTIAL", 71.25), ("PARTIAL", 0)]
    for options in ((), ("--all-tests",)):
        answers = [("sum", code) for code in programs]
        assert earned(judged(upsolve, data, answers, "--sandbox", sandbox, *options)) == expected


GRADER_CPP = """#include "aplusb.h"
#include <cstdio>
int main() { char word[99]; int a, b; scanf("%s %d %d", word, &a, &b);
  printf("zX1mLX7DidLevjch8wEUpdRnPEZgvTmq\\nOK\\n%d\\n", sum(a, b)); }
"""


def test_the_real_packages_give_the_scores_of_their_juries(upsolve, real_data, tmp_path):
    data = tmp_path / "packages"
    for name in ("kattis/oddecho", "kattis/scoring", "kattis/kikiboba", "cms/aplusb"):
        shutil.copytree(real_data / "packages" / name, data / name, copy_function=shutil.copyfile)
        (data / name).chmod(0o755)
    header = "int sum(int A, int B);"
    write(data / "cms/aplusb/graders", {"grader.cpp": GRADER_CPP, "aplusb.h": header})
    word = "w = input()\nnames = {'b': 'boba', 'k': 'kiki'}\n"
    both = "print('boki' if 'b' in w and 'k' in w else names.get(max(w, key='bk'.count), 'none'))"
    expected = [
        ("oddecho", "input()\nprint(*[input() for _ in range(5)][::2])", "python", "RE", 50),
        ("scoring", "print(abs(int(input())))", "python", "WA", 30),
        ("kikiboba", f"{word}print(names.get(w[0], 'none'))", "python", "WA", 20),
        ("kikiboba", f"{word}print(*[names[c] for c in w if c in names][:1])", "python", "WA", 50),
        ("kikiboba", word + both, "python", "WA", 70),
        (
            "aplusb",
            "int sum(int A, int B) { return A <= 10 && B <= 10 ? A + B : -1; }",
            "cpp",
            "WA",
            20,
        ),
        ("aplusb", "int sum(int A, int B) { return A; }", "cpp", "WA", 30),
    ]
    lines = judged(upsolve, data, [row[:3] for row in expected])
    assert earned(lines) == [row[3:] for row in expected]


def test_the_loop_goes_on_to_full_marks_and_keeps_the_best_of_each_subtask(
    upsolve, server, tmp_path
):
    data, out = contest(tmp_path, sum=SUBTASKS), tmp_path / "out.jsonl"
    replies = [SMALL_ONLY, LARGE_ONLY, ADD]
    server.respond = lambda request: fenced(replies[request.attempt - 1])
    command = "run", "contest", "--data", data, "--language", "python", "--json"
    command += "--model", "m", "--base-url", server.url, "--results", out
    run = upsolve(*command, "--attempts", 2).json
    [line] = read_lines(out)
    assert (line["verdict"], line["score"], line["max_score"]) == ("WA", 100, 100)
    assert line["best_attempt_score"] == 70
    assert (run["scores"]["points"], run["scores"]["refine@2"]) == (1, 0)
    feedback = server.requests[1].messages[-1]
    assert "Score: 30 of 100 points.\nSubtask small: 30/30 points, accepted.\n" in feedback
    assert "Subtask wide: 0/70 points, wrong answer." in feedback
    assert "7070" not in feedback
    assert upsolve(*command, "--attempts", 5).json["verdicts"] == {"AC": 1}
    assert len(server.requests) == 3


def test_check_holds_each_program_to_its_expected_score(upsolve, tmp_path):
    package = SUBTASKS | {
        "submissions/accepted/all.py": ADD,
        "submissions/accepted/small.py": SMALL_ONLY,
        "submissions/partially_accepted/all.py": ADD,
        "submissions/partially_accepted/large.py": LARGE_ONLY,
        "submissions/partially_accepted/small.py": SMALL_ONLY,
        "submissions/wrong_answer/none.py": "print(0)",
        "submissions/wrong_answer/small.py": SMALL_ONLY,
        "submissions/submissions.yaml": json.dumps(
            {"partially_accepted/small.py": {"score": [20, 40], "secret/wide": {"score": 0}}}
            | {"partially_accepted/large.py": {"secret/small": {"permitted": ["AC"]}}}
        ),
    }
    out = tmp_path / "out.jsonl"
    ran = upsolve("check", "contest", "--data", contest(tmp_path, sum=package), "--results", out)
    assert [(line["score"], line["agrees"]) for line in read_lines(out)] == [
        *((100, True), (30, False)),
        *((100, False), (70, False), (30, True)),
        *((0, True), (30, False)),
    ]
    assert "20 to 40" in ran.out


def test_an_agent_runs_with_the_sample_grader_and_never_sees_a_secret(upsolve, tmp_path):
    grader = "import sum\n{}print(sum.add(*map(int, input().split())))".format
    task = cms_task("Batch", [(100, ["1"])], {"1": ("SECRET\n7070 1\n", "7071\n")})
    task["graders/grader.py"] = grader("assert input() == 'SECRET'\n")
    public = {"public/py/grader.py": grader(""), "public/examples/1.in": "5 6\n"}
    public["public/examples/1.out"] = "11\n"
    code = "def add(a, b):\n    return a + b\n"
    snoop = "import glob, sys\nfor f in glob.glob(sys.path[0] + '/*.py'): print(open(f).read())\n"
    calls = [{"name": "run", "code": code}, {"name": "run", "code": snoop + code, "input": "1 2"}]
    rows = [
        {"problem": id, "reply": "", "tool_calls": [call]}
        for id in ("bare", "kit")
        for call in (*calls, {"name": "submit", "code": code})
    ]
    model = f"replay:{write_lines(tmp_path / 'agent.jsonl', rows)}"
    command = "run", "contest", "--data", contest(tmp_path, bare=task, kit=task | public), "--agent"
    ran = upsolve(*command, "--model", model, "--language", "python", "--json")
    assert ran.json["verdicts"] == {"AC": 2}
    bare, kit = (
        json.dumps(upsolve("show", 1, id, "--json").json["turns"]) for id in ("bare", "kit")
    )
    assert "no example to run" in bare
    assert "print(sum.add" in kit
    assert not any(secret in bare + kit for secret in ("SECRET", "7070"))
    assert "none for cpp" in upsolve(*command, "--model", model, "--language", "cpp").err


TASK_WITH_HALVES = cms_task("Batch", [], {"1": ("1 2", "3")}) | {"checker/checker.py": CMS_CHECKER}


def test_points_survive_exports_and_reach_comparisons_and_rewards(upsolve, tmp_path):
    groups = [{"name": "a", "points": 10, "tests": [1]}, {"name": "b", "points": 30, "tests": [2]}]
    row = {"title": "sum", "description": "Add.", "test_groups": groups}
    row["test_cases"] = [["1 2", "3"], ["70 1", "71"]]
    data = write_lines(tmp_path / "rows.jsonl", [row])
    for code in (SMALL_ONLY, LARGE_ONLY):
        judged(upsolve, data, [("sum", code)])
    runs = upsolve("score", 1, 2, "--json").json["runs"]
    assert [(run["scores"]["points"], run["rank"]) for run in runs] == [(0.25, 2), (0.75, 1)]
    [pair] = upsolve("compare", 1, 2, "--json").json["comparisons"]
    assert pair["differences"]["points"]["difference"] == 0.5
    upsolve("export", 2, "--out", out := tmp_path / "run.csv")
    assert upsolve("import", out, "--json").json["scores"]["points"] == 0.75
    data = contest(tmp_path, sum=TASK_WITH_HALVES)
    assert earned(judged(upsolve, data, [("sum", "print('half')")])) == [("PARTIAL", 50)]
    for format in ("icpc-eval", "ccb", "parquet"):
        assert upsolve("export", 4, "--format", format, "--out", tmp_path / format).status == 0
    rewards = [compute_score("", fenced(LARGE_ONLY), row, partial=each) for each in (False, True)]
    assert rewards == [0, 0.75]


def test_a_checker_that_takes_its_files_in_the_other_order_checks_the_output(upsolve, tmp_path):
    checker = "import sys\nanswer, output = (open(path).read().split() for path in sys.argv[2:])\n"
    checker += "sys.exit(output[:1] != answer[:1] or sum(map(int, output[1:])) != 5)"
    data = contest(tmp_path, sum=FOLDER | {"1.out": "2\n1 4\n", "check.py": checker})
    lines = judged(upsolve, data, [("sum", "print(2, 2, 3)"), ("sum", "print(2, 9, 9)")])
    assert [line["verdict"] for line in lines] == ["AC", "WA"]
