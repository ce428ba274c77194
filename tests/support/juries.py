"""Small packages with points, graders, managers and several passes."""

import json

from helpers import read_lines, write_lines

ADD = "a, b = map(int, input().split())\nprint(a + b)\n"
SMALL_ONLY = "a, b = map(int, input().split())\nprint(a + b if a < 10 else 0)\n"
LARGE_ONLY = "a, b = map(int, input().split())\nprint(a + b if a >= 10 else 0)\n"


def write(folder, files):
    for name, content in files.items():
        path = folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return folder


def judged(upsolve, data, answers, *options):
    """The lines of --results for these answers: each a problem, code and perhaps a language."""
    keys = "problem", "code", "language"
    rows = [{"language": "python"} | dict(zip(keys, answer, strict=False)) for answer in answers]
    path, out = write_lines(data.parent / "answers.jsonl", rows), data.parent / "out.jsonl"
    ran = upsolve("judge", "contest", "--data", data, "--answers", path, "--results", out, *options)
    assert ran.status in (0, 1), ran.err
    return read_lines(out)


def earned(lines):
    return [(line["verdict"], line.get("score")) for line in lines]


def sum_tests(**inputs):
    """By path with `__` for `/`, the two numbers of each test."""
    files = {}
    for name, (a, b) in inputs.items():
        stem = f"data/{name.replace('__', '/')}"
        files |= {f"{stem}.in": f"{a} {b}\n", f"{stem}.ans": f"{a + b}\n"}
    return files


SUBTASKS = {
    "problem.yaml": "type: scoring\nlimits: {time_limit: 2}",
    "problem_statement/problem.md": "# Sum\nAdd.",
    "data/testdata.yaml": "on_reject: continue\nrange: 0 100\ngrader_flags: ignore_sample",
    "data/secret/testdata.yaml": "grader_flags: first_error accept_if_any_accepted",
    "data/secret/small/testdata.yaml": "on_reject: break\naccept_score: 30\ngrader_flags: min",
    "data/secret/wide/testdata.yaml": "on_reject: break\naccept_score: 70\ngrader_flags: min",
    **sum_tests(sample__1=(1, 1), secret__small__1=(2, 3), secret__small__2=(4, 4)),
    **sum_tests(secret__wide__1=(7070, 1), secret__wide__2=(9090, 1)),
}

CMS_CHECKER = """import sys
answer, output = (open(path).read().split() for path in sys.argv[2:4])
print(1.0 if answer == output else 0.5 if output == ["half"] else 0.0)
"""
TESTLIB_CHECKER = """import sys
output, answer = (open(path).read().split() for path in sys.argv[2:4])
if output == ["half"]:
    print("points 50", file=sys.stderr)
    sys.exit(7)
sys.exit(output != answer)
"""


def cms_task(kind, subtasks, tests, **parameters):
    keys = {f"task_type_parameters_{kind}_{key}": value for key, value in parameters.items()}
    task = {"code": "sum", "name": "Sum", "time_limit": 1, "memory_limit": 256 << 20}
    task |= {"task_type": kind, "task_type_params": json.dumps(keys)}
    files = {"problem.json": json.dumps(task), "statement.md": "Add."}
    for number, (score, names) in enumerate(subtasks):
        files[f"subtasks/0{number}-s.json"] = json.dumps({"score": score, "testcases": names})
    for name, (test_input, answer) in tests.items():
        files |= {f"tests/{name}.in": test_input, f"tests/{name}.out": answer}
    return files


def polygon(tests, groups="", assets='<checker name="std::wcmp.cpp"/>', judging=""):
    """Each test is its attributes and its two numbers."""
    files = {"statements/english/problem-properties.json": '{"legend": "Add.", "notes": null}'}
    for number, (_, a, b) in enumerate(tests, 1):
        files |= {f"tests/{number:02}": f"{a} {b}\r\n", f"tests/{number:02}.a": f"{a + b}\r\n"}
    listed = "".join(f"<test {attributes}/>" for attributes, *_ in tests)
    files["problem.xml"] = f"""<?xml version="1.0" encoding="utf-8"?>
        <problem short-name="sum"><judging {judging}><testset name="tests">
        <time-limit>1500</time-limit><memory-limit>268435456</memory-limit>
        <tests>{listed}</tests><groups>{groups}</groups></testset></judging>
        <assets>{assets}</assets></problem>"""
    return files
