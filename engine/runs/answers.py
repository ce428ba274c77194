"""`judge` and `check`: runs whose answers are given, and not asked for."""

import dataclasses
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Literal

from msgspec.structs import replace

from upsolve.data.errors import UpsolveError
from upsolve.data.identity import answers_hash
from upsolve.data.imported import ProvidedAnswer
from upsolve.data.messages import assistant
from upsolve.data.readers.answers import Answer
from upsolve.data.runs import Reply
from upsolve.data.suggestions import suggest
from upsolve.data.text import count
from upsolve.engine.config.options import Options
from upsolve.engine.runner.runner import Runner
from upsolve.engine.runner.scope import Scope
from upsolve.engine.runs.builder import RunBuilder, shard_of
from upsolve.engine.runs.create import WHERE_SOLUTIONS_GO, with_config, with_data_variant
from upsolve.engine.runs.resolved import DataSet, ResolvedRun, RunRequest
from upsolve.engine.runs.selection import select, unsupported_notices
from upsolve.judges.languages.toolchains import known_languages


def start_judge(name: str, options: Options) -> Runner:
    """Judge answers that were made elsewhere."""
    with RunBuilder(options) as builder:
        request = builder.request(name)
        benchmark, location = request.benchmark, request.source.location
        files = benchmark.answer_files
        if not options.command.answers:
            raise UpsolveError("No answers were given.", "Add --answers with a file of them.")
        path = Path(options.command.answers).expanduser()
        unnamed = files.read_unnamed(path)
        read = [] if unnamed else list(files.read(path))
        data = builder.read(benchmark, request.source)
        chosen = {
            problem.id
            for problem in select(data.problems, options.command, location, builder.notices)
        }
        if unnamed:
            read = _paired(unnamed, sorted(chosen), path)
        languages = known_languages(benchmark.judge_config.toolchains)
        ids = {files.plain_id(problem.id): problem.id for problem in data.problems}
        answers, unknown = [], []
        for answer in read:
            id = answer.problem if answer.problem in data.keys else None
            if (id := id or ids.get(files.plain_id(answer.problem))) is None:
                unknown.append(answer)
            elif id in chosen:
                answers.append(ProvidedAnswer(id, _reply(answer, languages)))
        if unknown and answers and files.may_exceed_data:
            builder.notices.append(
                f"Left out {count(len(unknown), 'answer')} to problems that are not in the "
                f"chosen data, such as {unknown[0].problem}."
            )
        elif unknown:
            raise UpsolveError(
                f"{unknown[0].where}: {location} has no problem {unknown[0].problem!r}.",
                suggest(unknown[0].problem, data.keys),
            )
        if not answers:
            raise UpsolveError(f"{path} has no answer to the chosen problems.")
        return _start(builder, request, data, answers, "answers", path.name)


def _paired(programs: Sequence[list[str]], ids: Sequence[str], path: Path) -> list[Answer]:
    if len(programs) != len(ids):
        raise UpsolveError(
            f"{path} answers {count(len(programs), 'problem')} and names none, so it cannot be"
            f" paired with the {len(ids):,} that are chosen.",
            "Choose the problems that it was made for.",
        )
    return [
        Answer(id, code, True, None, f"{path}, entry {number}", {})
        for number, (id, codes) in enumerate(zip(ids, programs, strict=True), 1)
        for code in codes
    ]


def _reply(answer: Answer, languages: Sequence[str]) -> Reply:
    if answer.language and answer.language not in languages:
        raise UpsolveError(
            f"{answer.where}: there is no language called {answer.language!r}.",
            f"Choose from {', '.join(languages)}.",
        )
    return Reply(assistant(answer.text), is_code=answer.is_code, language=answer.language or "")


def start_check(name: str, options: Options) -> Runner:
    """Judge the data set's own solutions, on every test."""
    with RunBuilder(options) as builder:
        request = builder.request(name, options.with_values(all_tests=True))
        benchmark, location = request.benchmark, request.source.location
        data = builder.read(benchmark, request.source)
        chosen = select(data.problems, options.command, location, builder.notices)
        builder.notices += unsupported_notices(chosen, bool(options.command.problems))
        problems = [problem for problem in chosen if not problem.unsupported]
        answers = []
        for problem in problems:
            builder.notices += [f"{problem.id}: {note}" for note in problem.notes]
            for solution in problem.solutions:
                if not benchmark.can_run(solution.language):
                    builder.notices.append(
                        f"{problem.id}: skipped {solution.name}, as there is no compiler for "
                        f"{solution.language} here."
                    )
                    continue
                code = builder.cache.read(solution.code).decode(errors="replace")
                reply = Reply(assistant(code), is_code=True, language=solution.language)
                answers.append(ProvidedAnswer(problem.id, reply, solution.name))
        if not answers:
            hint = "\n".join([WHERE_SOLUTIONS_GO, *builder.notices[:10]])
            raise UpsolveError(f"{location} has no solutions of its own that can run here.", hint)
        if lacking := len(problems) - len({answer.problem for answer in answers}):
            without = count(lacking, "problem")
            builder.notices.append(f"Not checked, for lack of a solution: {without}.")
        return _start(builder, request, data, answers, "solutions", "own solutions")


def _start(
    builder: RunBuilder,
    request: RunRequest,
    data: DataSet,
    answers: Sequence[ProvidedAnswer],
    source: Literal["answers", "solutions"],
    name: str,
) -> Runner:
    counts = Counter(answer.problem for answer in answers)
    request = with_config(request, source=source, model=answers_hash(answers), prompt="")
    target = replace(request.target, attempts=1, samples=max(counts.values()))
    request = with_data_variant(dataclasses.replace(request, target=target), data)
    benchmark = request.benchmark
    answered = [problem for problem in data.problems if problem.id in counts]
    prepared = builder.prepare(benchmark, builder.in_shard(answered, shard_of(builder.options)))
    problems = {problem.id: problem for problem in prepared}
    languages = {
        answer.reply.language or benchmark.language(problems[answer.problem])
        for answer in answers
        if answer.problem in problems
    }
    builder.self_test(benchmark, languages)
    resolved = ResolvedRun(
        request=request,
        name=request.config.name or name,
        scope=Scope(
            problems=frozenset(problems),
            asks=False,
            judges=builder.judges,
            rejudges=source == "solutions",  # the question is what they earn here and now
        ),
        problems=prepared,
        data=data,
        answers=answers,
    )
    return builder.claim([resolved])
