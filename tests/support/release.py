"""Freezes this version in tests/fixtures/releases: a database, its JSON and the public interface.

Run it once for each release: `python tests/support/release.py`. An older folder is never rewritten.
"""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

from helpers import BROKEN, COMMAND, FIXTURES, RIGHT, WRONG, fenced, sum_row, write_lines
from interface import flags, judge_results, signatures
from juries import SMALL_ONLY, SUBTASKS
from juries import write as write_package
from provider import Provider
from server import Server, error, run_call, submit_call
from tools import ADD, LINEAR, SUBTRACT, bigo_row, crux_row, human_row, live_row, plus_row, wild_row
from wire import Says

from upsolve import __version__

WORKPLACE = Path("/tmp/upsolve-release")  # a run records where its data was
DATA = {
    "sums": list(map(sum_row, "ab")),
    "wild": [wild_row(0)],
    "human": [human_row(0)],
    "crux": [crux_row(0)],
    "bigo": [bigo_row("1_1", "O(n)")],
    "plus": [plus_row(0)],
    "live": [live_row("abc1_a")],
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
AGENT = [Says(calls=[run_call(WRONG)]), Says(calls=[submit_call(WRONG), submit_call(RIGHT)])]
SUMS = "contest --data sums.jsonl --language python"
# What 0.1.0 cannot do: the words after `run`, and the replies by turn.
NEWER_RUNS = [
    (f"{SUMS} --agent --tag paper", AGENT),
    (f"{SUMS} --agent --api responses --reasoning-effort low", AGENT),
    (f"{SUMS} --agent --api messages --batch --poll 0.05", AGENT),
    ("contest --data points --language python --attempts 1", [fenced(SMALL_ONLY)]),
    ("livecodebench --data live.jsonl", [fenced(RIGHT)]),
    ("humaneval-plus --data plus.jsonl", [fenced(ADD)]),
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
    provider = Provider()
    for words, replies in NEWER_RUNS:
        provider.play_turns(*replies)
        commands.append(["run", *words.split(), "--model", "m"])
        assert upsolve(*commands[-1], "--base-url", provider.url)["state"] == "finished"
    return commands


def write(target):
    for name, rows in DATA.items():
        write_lines(Path(f"{name}.jsonl"), rows)
    write_package(Path("points"), SUBTASKS)
    server = Server()
    commands = play(server)
    answers = write_lines(Path("answers.jsonl"), [{"problem": "a", "code": WRONG}])
    upsolve(
        "judge", "contest", "--data", "sums.jsonl", "--language", "python", "--answers", answers
    )
    upsolve("export", 1, "--out", "exported.csv")
    imported = upsolve("import", "exported.csv", "--name", "imported")["run"]
    upsolve("rename", imported, "A label")
    # Left unfinished: one reply has no verdict, and one request got no reply.
    server.respond = lambda request: (
        fenced(RIGHT) if "<a>" in request.messages[0] else error(500, "down")
    )
    model = "--model", "unfinished", "--base-url", server.url, "--retries", 0, "--no-judge"
    unfinished = upsolve("run", "contest", "--data", "sums.jsonl", "--language", "python", *model)
    queries = [["list"], ["compare", "1", str(imported)], ["score", "--tag", "paper"]]
    for run in map(str, range(1, unfinished["run"] + 1)):
        problems = dict.fromkeys(line["problem"] for line in upsolve("show", run)["results"])
        queries += [["score", run, "--full"], ["show", run]]
        queries += [["show", run, problem] for problem in problems]
    record = {"runs": commands, "unfinished": unfinished["run"]}
    record["said"] = [[words, upsolve(*words)] for words in queries]
    Path("record.json").write_text(json.dumps(record, indent=1) + "\n")
    interface = {"flags": flags(), "python": signatures(), "results": judge_results()}
    Path("interface.json").write_text(json.dumps(interface, indent=1) + "\n")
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
