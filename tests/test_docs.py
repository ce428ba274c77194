"""The manual stays true: its commands parse, its links lead somewhere and its examples work."""

import re
import shlex
import sys
import types
from pathlib import Path

import click
import pytest
from helpers import write_lines

from upsolve.cli.main import upsolve as root
from upsolve.engine.benchmarks import BENCHMARKS, Listing

PROJECT = Path(__file__).parent.parent
PAGES = {path: path.read_text() for path in (PROJECT / "README.md", *PROJECT.glob("docs/*.md"))}


def blocks(text, language):
    return re.findall(rf"^```{language}\n(.*?)^```", text, re.MULTILINE | re.DOTALL)


def example(page, language):
    return blocks(PAGES[PROJECT / "docs" / page], language)[0]


COMMANDS = sorted(
    {
        line
        for text in PAGES.values()
        for block in blocks(text, "(?:sh|bash|console)")
        for line in block.replace("\\\n", " ").splitlines()
        if line.startswith("upsolve ")
    }
)


@pytest.mark.parametrize("line", COMMANDS)
def test_a_command_in_the_manual_parses(line):
    words = shlex.split(re.split(r" [|>&]", line)[0], comments=True)[1:]
    command, context = root, click.Context(root)
    while isinstance(command, click.Group) and words and not words[0].startswith("-"):
        _, command, words = command.resolve_command(context, words)
        context = click.Context(command, context)
    assert not command.make_context(command.name, words, context).args


@pytest.mark.parametrize("name", root.list_commands(click.Context(root)))
def test_every_command_is_in_the_manual(name):
    assert any(re.search(rf"upsolve {name}\b", text) for text in PAGES.values())


def test_links_lead_to_files_and_the_readme_lists_every_page():
    for path, text in PAGES.items():
        for target in re.findall(r"\]\((?!https?:|#)([^)#]+)", text):
            assert (path.parent / target).exists(), (path.name, target)
        assert path.name == "README.md" or f"docs/{path.name}" in PAGES[PROJECT / "README.md"]


def test_the_example_benchmark_is_played_and_repaired(upsolve, server, tmp_path, monkeypatch):
    module = types.ModuleType("upsolve.engine.benchmarks.riddles")
    monkeypatch.setitem(sys.modules, module.__name__, module)
    monkeypatch.setitem(BENCHMARKS, "riddles", Listing("riddles:Riddles"))
    exec(example("architecture.md", "python"), vars(module))
    data = write_lines(tmp_path / "riddles", [{"id": 1, "question": "Six sevens?", "answer": 42}])
    server.reply_with("It is 41", "It is 42")
    model = "--model", "m", "--base-url", server.url, "--attempts", 2
    scores = upsolve("run", "riddles", "--data", data, *model, "--json").json["scores"]
    assert (scores["pass@1"], scores["refine@2"]) == (0, 1)


def test_the_example_language_is_judged(upsolve, sums, tmp_path):
    (tmp_path / "toolchains.toml").write_text(example("judging.md", "toml"))
    codes = "my ($a, $b) = split ' ', <STDIN>; print $a + $b;", "print (;"
    answers = [{"problem": "a", "code": code, "language": "perl"} for code in codes]
    files = "--answers", write_lines(tmp_path / "answers", answers), "--data", sums
    ran = upsolve(
        "judge", "contest", *files, "--toolchains", tmp_path / "toolchains.toml", "--json"
    )
    assert ran.json["verdicts"] == {"AC": 1, "CE": 1}
