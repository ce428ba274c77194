"""Each page's commands are run, in order, in a folder that has the files that they name.

Loopback servers stand in for every model and for the Hub.
"""

import dataclasses
import glob
import json
import os
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from helpers import FIXTURES, RIGHT, fenced, sum_row, write_lines
from manual import PAGES, PROJECT, SUM_IN_CPP, blocks, example
from tools import ADD, LINEAR, bigo_row, ccb_row, crux_row, human_row, live_row, plus_row, wild_row

from upsolve.engine.models.providers import PROVIDERS

COMMAND = re.compile(r"^(?:\$ )?(upsolve .*(?:(?<=\\)\n.*)*)", re.MULTILINE)
GUIDES = sorted(PROJECT.glob("docs/guides/*.md"))
COMMANDS = {
    path.name: commands
    for path, text in PAGES.items()
    if path not in GUIDES and (commands := COMMAND.findall("\n".join(text.split("```")[1::2])))
}
NEED_RUNS = "scores.md", "export-and-import.md"
HARD = [wild_row(number) for number in range(148)]
DATA = {
    "problems.jsonl": [sum_row("A"), sum_row("D")],
    "answers.jsonl": [
        {"problem": "A", "code": SUM_IN_CPP},
        {"problem": "A", "code": RIGHT, "language": "python"},
    ],
    "apps.jsonl": [
        {
            "question": "Add.",
            "input_output": {"inputs": ["1 2"], "outputs": ["3"]},
            "solutions": [RIGHT],
        }
    ],
    "tasks.jsonl": [wild_row(0)],
    "samples.jsonl": [{"task_id": "BigCodeBench/0", "solution": ADD}],
    "X.jsonl": [{"task_id": "BigCodeBench/0", "solution": fenced(ADD)}],
    "cruxeval.jsonl": [crux_row(0)],
    "generations.json": [{"sample_0": ["f(1)"]}],
    "model_generations/m_temp0.2_input/generations.json": [{"sample_0": ["f(1)"]}],
    "time.jsonl": [bigo_row("1_1", "O(n)")],
    "space.jsonl": [bigo_row("1_1", "O(n)", axis="space")],
    "replies.jsonl": [{"problem": "1_1", "reply": fenced(LINEAR)}],
    "HumanEvalPlus.jsonl": [plus_row(0)],
    "config.json": [{"provider": "openai", "model": "m"}],
}
TEXTS = {
    "problems/sum/statement.md": "# Sum\nAdd two numbers.\n",
    "problems/sum/sample.in": "1 2\n",
    "problems/sum/sample.out": "3\n",
    "median.py": "n=int(input())\na=sorted(map(int,input().split()))\nprint(a[n//2])\n",
    "katas.py": example("plug-ins.md", "python"),
    "katas.jsonl": example("plug-ins.md", "json"),
    "example.in": "5\n3 9 1 7 4\n",
}
PUBLISHED = {
    "RUC-AIBOX/ICPC-Eval": ("test", DATA["problems.jsonl"]),
    "deepmind/code_contests": ("test", DATA["problems.jsonl"]),
    "juvi21/cses-fi-competitive-coding-problems": ("sorted_problems", [ccb_row("Sum")]),
    "openai/openai_humaneval": ("test", [human_row(0)]),
    "bigcode/bigcodebench": ("v0.1.4", DATA["tasks.jsonl"]),
    "bigcode/bigcodebench-hard": ("v0.1.4", HARD),
    "livecodebench/code_generation_lite": ("test6", [live_row("abc1_a")]),
    "cruxeval-org/cruxeval": ("test", DATA["cruxeval.jsonl"]),
    "facebook/BigOBench": ("time_complexity_test_set", DATA["time.jsonl"]),
}
ANSWERS = {
    "contest problem in C++": fenced(SUM_IN_CPP, "cpp"),
    "Add two numbers": fenced(RIGHT),
    "two positive integers": fenced("print(1, int(input()) - 1)"),
    "big-O class alone": "O(n)",
    "distinct numbers": fenced(LINEAR),
    "[ANSWER]": "assert f(1) == -1",
    "": fenced(ADD),
}


@pytest.fixture
def stand_ins(server, hub, tmp_path, monkeypatch):
    """It returns the function that points a text's addresses and programs at them."""
    monkeypatch.chdir(tmp_path)
    for name in (*DATA, *TEXTS):
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        write_lines(Path(name), DATA[name]) if name in DATA else Path(name).write_text(TEXTS[name])
    shutil.copytree(FIXTURES / "packages" / "share", "packages/share")
    for repository, (split, rows) in PUBLISHED.items():
        hub.publish(repository, {f"{split}.jsonl": "\n".join(map(json.dumps, rows)).encode()})
    server.respond = lambda request: next(
        ANSWERS[sign] for sign in ANSWERS if sign in request.messages[0]
    )
    for name, provider in PROVIDERS.items():
        monkeypatch.setitem(PROVIDERS, name, dataclasses.replace(provider, base_url=server.url))
        monkeypatch.setenv(provider.key_variable, "a stand-in key")
    monkeypatch.setenv("CLUSTER_KEY", "a stand-in key")
    swaps = {
        r"\\\n": "",
        r"http://[\w.]+:8000/v1|\bURL\b|gpu1,gpu2": server.url,
        r"python3\.10": sys.executable,
        r" > table.tex": "",
        r" --ray HEAD:6379": "",  # tests/engine/judge/test_cluster.py starts a cluster
        r"--model hf:\S+": "--model openai:m",  # as the real one is an opt-in test
        r"--backend vllm": f"--backend vllm --base_url {server.url}",
    }

    def pointed(text):
        for pattern, stand_in in swaps.items():
            text = re.sub(pattern, stand_in, text)
        return text

    Path("study.toml").write_text(pointed(example("data-and-saved-runs.md", "toml")))
    Path("paper.toml").write_text(pointed(example("studies.md", "toml")))
    return pointed


@pytest.mark.parametrize("page", sorted(COMMANDS))
def test_the_commands_of_a_page_succeed(page, upsolve, stand_ins, provider, monkeypatch):
    if page == "judging.md" and not all(map(shutil.which, ("clang++", "pypy3"))):
        pytest.skip("needs clang++ and pypy3")
    if page == "batches.md":
        with_batches = dataclasses.replace(PROVIDERS["openai"], base_url=provider.url)
        monkeypatch.setitem(PROVIDERS, "openai", with_batches)
    if page in NEED_RUNS:
        models = [word for name in "abc" for word in ("--model", f"openai:{name}")]
        upsolve("run", "contest", "--data", "problems.jsonl", *models, "--all-tests")
    for command in COMMANDS[page]:
        words = shlex.split(stand_ins(command), comments=True)[1:]
        ran = upsolve(
            *(argument for word in words for argument in sorted(glob.glob(word)) or [word])
        )
        assert ran.status == 0, f"{command}\n{ran.err}"


@pytest.mark.parametrize("guide", GUIDES, ids=lambda path: path.stem)
def test_a_guide_runs_in_an_empty_folder_and_prints_what_it_shows(guide, stand_ins, tmp_path):
    (folder := tmp_path / "empty").mkdir()
    script = stand_ins("".join(blocks(PAGES[guide], "sh")))
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    ran = subprocess.run(
        ["sh", "-ec", script], cwd=folder, env=os.environ | {"PATH": path}, capture_output=True
    )
    assert ran.returncode == 0, ran.stderr.decode()
    for shown in blocks(PAGES[guide], "text"):
        assert shown.strip() in ran.stdout.decode()


def test_the_readmes_reward_is_what_it_says(tmp_path):
    [code] = blocks(PAGES[PROJECT / "README.md"], "python")
    printed = subprocess.check_output([sys.executable, "-c", code], text=True)
    assert code.endswith(f"# {printed}")
