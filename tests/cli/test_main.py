"""What holds for every command: its help, its completion and its start."""

import re
import subprocess
import sys

import click
import pytest
from helpers import spawn

from upsolve.cli.main import upsolve as root


@pytest.mark.parametrize(
    ("module", "absent"),
    [("cli.main", "upsolve.store openai rich numpy msgspec"), ("cli.driver", "textual openai")],
)
def test_heavy_imports_wait_until_they_are_needed(module, absent):
    probe = f"import sys, upsolve.{module}; print(*sys.modules)"
    loaded = subprocess.run(
        [sys.executable, "-c", probe], capture_output=True, check=True, text=True
    )
    assert set(absent.split()).isdisjoint(loaded.stdout.split())


def commands(group=root, *path):
    context = click.Context(group)
    for name in group.list_commands(context):
        yield (*path, name)
        if isinstance(command := group.get_command(context, name), click.Group):
            yield from commands(command, *path, name)


@pytest.mark.parametrize("words", list(commands()), ids=" ".join)
def test_every_help_has_an_example_and_every_command_takes_the_common_flags(upsolve, words):
    common = ("--db", "x.db", "--headless") * (words != ("compat",))
    ran = upsolve(*words, *common, "--help")
    assert ran.status == 0
    assert f"\n  upsolve {' '.join(words)}" in ran.out


@pytest.mark.parametrize(
    ("typed", "offered"),
    [
        ("upsolve rej", ["plain,rejudge"]),
        ("upsolve run crux", ["plain,cruxeval-input", "plain,cruxeval-output"]),
        ("upsolve run study", ["file,study"]),
        ("upsolve judge contest --answers an", ["file,an"]),
        ("upsolve resume --sandbox l", ["plain,landlock"]),
        ("upsolve run contest --temp", ["plain,--temperature"]),
        ("upsolve pl", ["plain,plot"]),
        ("upsolve plot --x te", ["plain,temperature"]),
        ("upsolve score --pivot ben", ["plain,benchmark"]),
        ("upsolve export --format par", ["plain,parquet"]),
        ("upsolve import x --benchmark live", ["plain,livecodebench"]),
        ("upsolve serve --data pro", ["file,pro"]),
        ("upsolve delete --y", ["plain,--yes"]),
    ],
)
def test_the_shell_completes_names_choices_and_paths(upsolve, monkeypatch, typed, offered):
    monkeypatch.setenv("_UPSOLVE_COMPLETE", "bash_complete")
    monkeypatch.setenv("COMP_WORDS", typed)
    monkeypatch.setenv("COMP_CWORD", str(typed.count(" ")))
    assert upsolve().out.split() == offered


def test_a_reader_that_leaves_early_gets_no_traceback(play, server):
    play("--limit", 1, "--attempts", 1)
    with spawn("score") as process:
        process.stdout.close()
        assert (process.stderr.read(), process.wait()) == ("", 0)


def test_the_help_groups_commands_by_job_and_begins_with_everyday_options(upsolve):
    listed = upsolve("--help").out
    assert re.search(r"\nJudge code:\n  judge +Judge answers", listed)
    assert all(listed.count(f"\n  {name} ") == 1 for name in root.commands)
    options = upsolve("run", "--help").out
    assert re.search(
        r"\nEveryday options:\n  --model .*--base-url .*\nMore options:", options, re.S
    )
    assert options.count("\n  --base-url ") == 1
