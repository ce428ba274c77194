"""Profiles one program: a file, or an attempt of a stored run."""

import contextlib
import math
import os
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, get_args

from upsolve.data.cache import Cache
from upsolve.data.config import JudgeConfig
from upsolve.data.errors import JudgeError, UpsolveError
from upsolve.data.languages import language_of
from upsolve.data.profiles import Profile, Rules
from upsolve.data.text import read_text
from upsolve.engine.api.plain import File
from upsolve.engine.benchmarks.stored import benchmark_for
from upsolve.engine.judge.judge import EngineJudge
from upsolve.engine.runs.options import read_options
from upsolve.judges.complexity.job import CPU_LIMIT_S, LANGUAGES, Generator, Language, ProfileJob
from upsolve.judges.languages.toolchains import Overrides, toolchain_for
from upsolve.store import Store, command_for, database_path

_ANSWER_SUFFIXES = (".ans", ".out", ".a")


def profile(
    program: File,
    inputs: File | Sequence[File] = (),
    *,
    statement: File | None = None,
    generator: File | None = None,
    sizes: int = 1,
    rules: Rules = "standard",
    cpu_limit: float = CPU_LIMIT_S,
    **options: Any,
) -> Profile:
    """Profile a program on `inputs`, which are example files or folders of them.

    `options` choose the sandbox and the compiler.
    """
    language = _language(Path(program))
    files = [inputs] if isinstance(inputs, str | os.PathLike) else inputs
    if not (files or generator or statement):
        raise UpsolveError(
            "The profiler needs an example input, from which it makes larger ones.",
            "Give --input EXAMPLE, --statement FILE or --generator FILE.",
        )
    if rules not in get_args(Rules):
        raise UpsolveError(f"--rules cannot be {rules!r}.", "Choose standard or bigobench.")
    if not 0 < cpu_limit < math.inf:
        raise UpsolveError(f"--cpu-limit cannot be {cpu_limit}.", "Give a number of seconds.")
    cache = Cache.default()
    given = read_options(**options)
    judge_config = given.judge_config(JudgeConfig(), language, cache)
    job = ProfileJob(
        sandbox=judge_config.sandbox,
        code=read_text(Path(program)),
        language=language,
        toolchain=toolchain_for(language, judge_config.toolchains),
        examples=tuple(text for file in files for text in _examples(Path(file).expanduser())),
        statement=read_text(Path(statement)) if statement else "",
        generator=_generator(Path(generator), sizes, judge_config.toolchains)
        if generator
        else None,
        rules=rules,
        cpu_limit_s=cpu_limit,
    )
    with _judge_errors_as_user_errors(), EngineJudge(1, ray=given.command.ray) as judge:
        return judge.submit(job).result()


def profile_attempt(
    db: File | None, run: str, problem: str, sample: int = 0, attempt: int | None = None
) -> Profile:
    """Profile a stored attempt, and store the profile so that the app shows it too."""
    from upsolve.engine.judge.inspector import AttemptInspector
    from upsolve.engine.views.attempts import samples_of

    with Store(database_path(db)) as store:
        [found] = store.runs.named([run])
        judged = [
            (candidate, candidate_attempt.number, candidate_attempt.judgement)
            for candidate in samples_of(store, found, problem)
            if candidate.number == sample
            for candidate_attempt in store.judgements.attempts(candidate.id)
            if attempt in (None, candidate_attempt.number)
            and candidate_attempt.judgement
            and candidate_attempt.judgement.code
        ]
        if not judged:
            raise UpsolveError(
                f"Run {found.id} has no judged code for that sample and attempt of {problem}.",
                f"`{command_for(store.path, 'show', found.id, problem)}` lists the attempts.",
            )
        chosen, number, judgement = judged[-1]
        problem_type = benchmark_for(found.config, found.judge_config).problem_type
        stored = store.problems.get(found.id, chosen.problem, problem_type)
        with _judge_errors_as_user_errors():
            result = AttemptInspector(store.path, found, stored, set()).profile(judgement)
        store.profiles.put(chosen.id, number, result)
    return result


@contextlib.contextmanager
def _judge_errors_as_user_errors() -> Iterator[None]:
    try:
        yield
    except JudgeError as error:
        raise UpsolveError(f"The profile could not be made: {error}.") from error


def _language(program: Path) -> Language:
    found = language_of(program.name)
    for language in LANGUAGES:
        if language == found:
            return language
    what = f"{found.title()} programs" if found else "Files of this kind"
    raise UpsolveError(
        f"{program}: {what} cannot be profiled.",
        "The profiler takes Python (.py), C++ (.cpp) and Java (.java), or RUN PROBLEM.",
    )


def _examples(path: Path) -> list[str]:
    paths = [path]
    if path.is_dir():
        paths = sorted(file for file in path.rglob("*") if file.is_file() and file.name[0] != ".")
        inputs = [file for file in paths if file.suffix == ".in"]
        paths = inputs or [file for file in paths if file.suffix not in _ANSWER_SUFFIXES]
    texts = [text for text in map(read_text, paths) if text.strip()]
    if not texts:
        raise UpsolveError(f"{path} is empty.", "An example is one whole input of the program.")
    return texts


def _generator(path: Path, sizes: int, toolchains: Overrides) -> Generator:
    if (language := language_of(path.name)) is None:
        raise UpsolveError(f"{path}: the generator's language does not show in its extension.")
    if sizes not in (1, 2):
        raise UpsolveError(f"--sizes cannot be {sizes}.", "A generator takes one size or two.")
    return Generator(read_text(path), toolchain_for(language, toolchains), 1 if sizes == 1 else 2)
