"""The starter contest: scripted replies, real verdicts."""

from collections.abc import Sequence
from typing import Any

from upsolve.data.cache import Cache
from upsolve.data.errors import UpsolveError
from upsolve.data.starter import AGENT, ATTEMPTS, write_starter
from upsolve.engine.models import REPLAY
from upsolve.engine.runner.runner import Runner
from upsolve.engine.runs.create import start_runs
from upsolve.engine.runs.options import read_options
from upsolve.judges.languages.toolchains import locate, toolchain_for


def start_demo(language: str | None = None, models: Sequence[str] = (), **given: Any) -> Runner:
    """Each scripted demo is a new contest. Real `models` play it once, as in any run."""
    notices = []
    if language is None:
        try:
            language = "cpp"
            locate(toolchain_for(language, {}))
        except UpsolveError:
            language = "python"
            notices.append("There is no C++ compiler here, so the contest is played in Python.")
    starter = write_starter(Cache.default(), language)
    given |= {"data": starter.problems, "attempts": ATTEMPTS, "language": language}
    jobs = [("contest", read_options(**given, models=models))] if models else []
    for agent in () if models else (False, True):
        paths = [path for name, path in starter.scripts.items() if (name == AGENT) == agent]
        scripted = {"models": [f"{REPLAY}{path}" for path in paths], "concurrency": 12, "new": True}
        jobs.append(("contest", read_options(**given | scripted, agent=agent)))
    runner = start_runs(jobs)
    runner.notices += notices
    return runner


def next_steps(runner: Runner) -> str:
    run = runner.active_runs[0].run
    if not run.execution.script:
        return ""
    language = "" if run.config.language == "cpp" else f" --language {run.config.language}"
    return f"To enter a real model: upsolve demo{language} --model openai:NAME"
