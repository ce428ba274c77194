"""One declaration gives an option all of its uses."""

import json
import os
import shutil

import pytest
from helpers import spawn
from manual import PROJECT, example

from upsolve.data.command_options import OPTIONS
from upsolve.data.config import JudgeConfig, RunConfig
from upsolve.data.errors import UpsolveError
from upsolve.engine.config.comparability import caveats, differences
from upsolve.engine.config.flags import parse_flags


def test_the_manuals_example_option_needs_only_its_line(upsolve, tmp_path, sums, server):
    source = tmp_path / "src"
    ignored = shutil.ignore_patterns("__pycache__")
    config = (
        shutil.copytree(PROJECT / "src/upsolve", source / "upsolve", ignore=ignored)
        / "data/config.py"
    )
    line = example("architecture.md", "text", 1).strip()
    config.write_text(
        config.read_text().replace("    benchmark: str\n", f"    benchmark: str\n    {line}\n")
    )

    def changed(*words):
        return spawn(*words, env=os.environ | {"PYTHONPATH": str(source)}).communicate()[0]

    model = "--model", "m", "--base-url", server.url, "--no-judge", "--json"
    upsolve("run", "contest", "--data", sums, *model)
    (saved := tmp_path / "run.toml").write_text(f'benchmark = "contest"\ndata = "{sums}"\nseed = 7')
    runs = [
        json.loads(changed("run", *words, *model))["run"]
        for words in (
            ["contest", "--data", sums],
            ["contest", "--data", sums, "--seed", 7],
            [saved],
        )
    ]
    assert runs == [1, 2, 2]
    assert "seed is not set in run 1 and 7 in run 2" in changed("compare", 1, 2)


@pytest.mark.parametrize(
    ("command", "words"),
    [("resume", "--temperature 1"), ("rejudge", "--budget 5"), ("judge", "--model m")],
)
def test_a_command_refuses_an_option_that_it_would_ignore(command, words):
    with pytest.raises(UpsolveError, match="No such option"):
        parse_flags(command, words.split(), OPTIONS.values())


def test_compilers_paths_differ_between_runs_but_not_between_shards():
    here = JudgeConfig(toolchains={"cpp": {"compiler": "/opt/g++"}})
    assert [difference.name for difference in differences(JudgeConfig(), here)] == ["toolchains"]
    assert differences(JudgeConfig(), here, across_machines=True) == []
    flagged, config = (
        JudgeConfig(toolchains={"cpp": {"flags": "-O0"}}),
        RunConfig(benchmark="contest"),
    )
    assert caveats(config, [JudgeConfig(), here]) == []
    assert caveats(config, [here, flagged]) == ["its verdicts differ in --flags"]
