"""The starter contest: scripted replies, real verdicts."""

import shlex
from typing import Any

from upsolve.data.cache import Cache
from upsolve.data.errors import UpsolveError
from upsolve.data.starter import AGENT, ATTEMPTS, write_starter
from upsolve.engine.models import REPLAY
from upsolve.engine.runner.runner import Runner
from upsolve.engine.runs.create import start_runs
from upsolve.engine.runs.options import read_options
from upsolve.judges.languages.toolchains import locate, toolchain_for


def start_demo(language: str | None = None, **given: Any) -> Runner:
    """Each demo is a new contest."""
    notices = []
    if language is None:
        try:
            language = "cpp"
            locate(toolchain_for(language, {}))
        except UpsolveError:
            language = "python"
            notices.append("There is no C++ compiler here, so the contest is played in Python.")
    starter = write_starter(Cache.default(), language)
    demo = {"data": starter.problems, "attempts": ATTEMPTS, "concurrency": 12, "new": True}
    jobs = []
    for agent in False, True:
        scripts = [path for name, path in starter.scripts.items() if (name == AGENT) == agent]
        models = [f"{REPLAY}{script}" for script in scripts]
        options = read_options(**demo, **given, language=language, models=models, agent=agent)
        jobs.append(("contest", options))
    runner = start_runs(jobs)
    runner.notices += notices
    return runner


def next_steps(runner: Runner) -> str:
    run = runner.active_runs[0].run
    data, language = shlex.quote(run.data.location), run.config.language
    return (
        "To enter a real model in the same contest:\n"
        f"  upsolve run contest --data {data} --language {language} --model NAME --base-url URL"
    )
