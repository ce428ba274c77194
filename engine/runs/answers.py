"""`judge` and `check`: runs whose answers are given, and not asked for."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Any, Literal

from msgspec.structs import replace

from upsolve.data.cache import fingerprint
from upsolve.data.errors import UpsolveError
from upsolve.data.runs import Plan, Reply
from upsolve.data.suggestions import suggest
from upsolve.data.text import count
from upsolve.engine.benchmarks.base import Benchmark, benchmark_for
from upsolve.engine.config.options import Options
from upsolve.engine.runner.runner import Runner
from upsolve.engine.runs.builder import RunBuilder
from upsolve.engine.runs.claim import DataSet, ProvidedAnswer, ResolvedRun
from upsolve.engine.runs.create import WHERE_SOLUTIONS_GO
from upsolve.engine.runs.selection import refuse_unsupported, select
from upsolve.judges.languages.toolchains import known_languages


def start_judge(name: str, options: Options) -> Runner:
    """Judge answers that were made elsewhere."""
    with RunBuilder(options) as setup:
        benchmark, plan = setup.benchmark(name)
        if not options.command.answers:
            raise UpsolveError("No answers were given.", "Add --answers with a file of them.")
        path = Path(options.command.answers).expanduser()
        answers = list(benchmark.read_answers(path))
        data = setup.read(benchmark, plan)
        chosen = {problem.id for problem in select(data.problems, options.command, plan.data)}
        languages = known_languages(plan.judging.toolchains)
        given, strangers = [], []
        ids = {benchmark.plain_id(problem.id): problem.id for problem in data.problems}
        for answer in answers:
            if answer.problem not in data.positions:
                known = ids.get(benchmark.plain_id(answer.problem), answer.problem)
                answer = replace(answer, problem=known)
            if answer.problem not in data.positions:
                strangers.append(answer)
            elif answer.problem in chosen:
                if answer.language and answer.language not in languages:
                    raise UpsolveError(
                        f"{answer.where}: there is no language called {answer.language!r}.",
                        f"Choose from {', '.join(languages)}.",
                    )
                language = answer.language or ""
                reply = Reply(text=answer.text, is_code=answer.is_code, language=language)
                given.append(ProvidedAnswer(answer.problem, reply))
        if strangers and given and benchmark.comes_in_parts:
            setup.notices.append(
                f"Left out {count(len(strangers), 'answer')} to problems that are not in the "
                f"chosen data, such as {strangers[0].problem}."
            )
        elif strangers:
            raise UpsolveError(
                f"{strangers[0].where}: {plan.data} has no problem {strangers[0].problem!r}.",
                suggest(strangers[0].problem, data.positions),
            )
        if not given:
            raise UpsolveError(f"{path} has no answer to the chosen problems.")
        return _begin(setup, benchmark, plan, data, given, "answers", path.name)


def start_check(name: str, options: Options) -> Runner:
    """Judge the data set's own solutions, on every test."""
    with RunBuilder(options) as setup:
        benchmark, plan = setup.benchmark(name)
        plan = replace(plan, judging=replace(plan.judging, all_tests=True))
        data = setup.read(benchmark, plan)
        problems = select(data.problems, options.command, plan.data)
        refuse_unsupported(problems)
        given = []
        for problem in problems:
            setup.notices += [f"{problem.id}: {note}" for note in problem.notes]
            for solution in problem.solutions:
                if not benchmark.can_run(solution.language):
                    setup.notices.append(
                        f"{problem.id}: skipped {solution.name}, as there is no compiler for "
                        f"{solution.language} here."
                    )
                    continue
                code = setup.cache.read(solution.code).decode(errors="replace")
                reply = Reply(text=code, is_code=True, language=solution.language)
                given.append(ProvidedAnswer(problem.id, reply, solution.name))
        if not given:
            said = "\n".join([WHERE_SOLUTIONS_GO, *setup.notices[:10]])
            raise UpsolveError(f"{plan.data} has no solutions of its own that can run here.", said)
        if bare := len(problems) - len({it.problem for it in given}):
            setup.notices.append(f"Not checked, for lack of a solution: {count(bare, 'problem')}.")
        return _begin(setup, benchmark, plan, data, given, "solutions", "own solutions")


def _begin(
    setup: RunBuilder,
    benchmark: Benchmark[Any],
    plan: Plan,
    data: DataSet,
    given: Sequence[ProvidedAnswer],
    source: Literal["answers", "solutions"],
    label: str,
) -> Runner:
    counts = Counter(answer.problem for answer in given)
    settings = replace(benchmark.settings, source=source, model=fingerprint(given), prompt="")
    plan = replace(plan, attempts=1, samples=max(counts.values()))
    benchmark = benchmark_for(settings, plan.judging).on(data.problems)
    answered = [problem for problem in data.problems if problem.id in counts]
    problems = {problem.id: problem for problem in setup.prepare(benchmark, plan, answered)}
    ours = (answer for answer in given if answer.problem in problems)
    setup.self_test(
        benchmark,
        {it.reply.language or benchmark.language(problems[it.problem]) for it in ours},
    )
    application = ResolvedRun(
        label=settings.name or label,
        benchmark=benchmark,
        plan=plan,
        problems=list(problems.values()),
        data=data,
        given=given,
        rejudge=source == "solutions",  # the question is what they earn here and now
    )
    return setup.begin([application])
