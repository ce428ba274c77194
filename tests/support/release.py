"""Writes this version's database into tests/fixtures/releases, with what commands say of it.

Run it once for each release: `python tests/support/release.py`. An older folder is never rewritten.
"""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

from helpers import BROKEN, COMMAND, FIXTURES, RIGHT, WRONG, fenced, sum_row, write_lines
from server import Server, error
from tools import ADD, LINEAR, SUBTRACT, bigo_row, crux_row, human_row, wild_row

from upsolve import __version__

WORKPLACE = Path("/tmp/upsolve-release")  # a run records where its data was
DATA = {
    "sums": list(map(sum_row, "ab")),
    "wild": [wild_row(0)],
    "human": [human_row(0)],
    "crux": [crux_row(0)],
    "bigo": [bigo_row("1_1", "O(n)")],
}
CONTEST = "--language", "python", "--samples", "2", "--temperature", "0.5", "--price", "1,2"
# A benchmark, its data, its replies by attempt, and further options.
RUNS = [
    ("contest", "sums", [fenced(BROKEN), fenced(WRONG), f"<think>Add.</think>{fenced(RIGHT)}"]),
    ("wildcode", "wild", [fenced(SUBTRACT), fenced(ADD)]),
    ("humaneval", "human", [fenced(ADD)]),
    ("cruxeval-input", "crux", ["No idea.", "assert f(1) == -1"]),
    ("cruxeval-output", "crux", ["assert f(1) == 1"]),
    ("bigo-predict", "bigo", ["O(n)"]),
    ("bigo-generate", "bigo", [fenced(LINEAR)]),
    ("bigo-rank", "bigo", [fenced(LINEAR)]),
]


def upsolve(*words):
    ran = subprocess.run([*COMMAND, *map(str, words), "--json"], stdout=subprocess.PIPE)
    return json.loads(ran.stdout)


def play(server):
    """The commands that made runs 1, 2 and so on, less the server's address."""
    commands = []
    for benchmark, data, replies in RUNS:
        server.respond = lambda request, replies=replies: replies[request.attempt - 1]
        command = ["run", benchmark, "--data", f"{data}.jsonl", "--model", "m"]
        command += ["--attempts", str(len(replies)), *(CONTEST if benchmark == "contest" else ())]
        assert upsolve(*command, "--base-url", server.url)["state"] == "finished"
        commands.append(command)
    return commands


def write(target):
    for name, rows in DATA.items():
        write_lines(Path(f"{name}.jsonl"), rows)
    server = Server()
    commands = play(server)
    answers = write_lines(Path("answers.jsonl"), [{"problem": "a", "code": WRONG}])
    upsolve(
        "judge", "contest", "--data", "sums.jsonl", "--language", "python", "--answers", answers
    )
    upsolve("export", 1, "--out", "exported.csv")
    upsolve("import", "exported.csv", "--name", "imported")
    # Left unfinished: one reply has no verdict, and one request got no reply.
    server.respond = lambda request: (
        fenced(RIGHT) if "<a>" in request.messages[0] else error(500, "down")
    )
    model = "--model", "unfinished", "--base-url", server.url, "--retries", 0, "--no-judge"
    unfinished = upsolve("run", "contest", "--data", "sums.jsonl", "--language", "python", *model)
    queries = [["list"], ["compare", "1", "10"]]
    for run in map(str, range(1, unfinished["run"] + 1)):
        problems = dict.fromkeys(line["problem"] for line in upsolve("show", run)["results"])
        queries += [["score", run, "--full"], ["show", run]]
        queries += [["show", run, problem] for problem in problems]
    record = {"runs": commands, "unfinished": unfinished["run"]}
    record["said"] = [[words, upsolve(*words)] for words in queries]
    Path("record.json").write_text(json.dumps(record, indent=1) + "\n")
    Path("upsolve.db").rename("released.db")
    shutil.copytree(WORKPLACE, target, ignore=shutil.ignore_patterns("cache"))


if __name__ == "__main__":
    target = (FIXTURES / "releases" / __version__).absolute()
    if target.exists():
        sys.exit(f"{target} exists. Raise the version first.")
    WORKPLACE.mkdir()
    os.chdir(WORKPLACE)
    os.environ |= {"UPSOLVE_DB": "upsolve.db", "UPSOLVE_CACHE": "cache", "no_proxy": "127.0.0.1"}
    try:
        write(target)
    finally:
        shutil.rmtree(WORKPLACE)
