"""Runs written straight into a store, for tests of what is made of them."""

from msgspec.structs import replace

from upsolve.data.config import (
    ExecutionOptions,
    RunConfig,
    RunTarget,
)
from upsolve.data.messages import assistant, user
from upsolve.data.problems import ContestProblem
from upsolve.data.runs import Judgement, Reply
from upsolve.data.verdicts import Outcome, Result, Verdict


def stored(
    store, samples, /, name="m", *, about=None, usage=(10, 5), settings=None, price=None, **target
):
    """`samples` gives each problem a list such as ["WA AC", "API"]. A final `!` is a cut reply."""
    target = RunTarget(**target)
    with store.writing():
        made = RunConfig(**{"benchmark": "contest", "model": name} | (settings or {}))
        created, execution = store.runs.create(made, name), ExecutionOptions(price=price)
        store.runs.update(replace(created, target=target, execution=execution, data_hash="data"))
        run = created.id
        store.runs.set_latest([run])
        for position, (id, its) in enumerate(samples.items()):
            fields = {"title": id, "statement": id, "time_limit": 1.0, "memory_mb": 64, "tests": ()}
            problem = ContestProblem(id=id, **fields | (about or {}).get(id, {}))
            store.problems.put(run, problem, position, "")
            store.samples.add(run, id, range(len(its)), target.attempts)
            for sample, marks in zip(store.samples.of_problem(run, id), its, strict=True):
                for number, mark in enumerate(marks.split(), 1):
                    sample = _attempt(store, sample, number, mark, usage)
    return store.runs.get(run)


def _attempt(store, sample, number, mark, usage):
    verdict = Verdict(mark.rstrip("!"))
    if verdict in (Verdict.API, Verdict.ENV):
        return store.judgements.add_fault(sample, verdict, "the reason")
    finish = "length" if mark.endswith("!") else "stop"
    reply = Reply(assistant("reply"), finish=finish, input_tokens=usage[0], output_tokens=usage[1])
    result = Result(verdict, total=1, outcomes=(Outcome("1", verdict, 0, 0),))
    code = f"code of {sample.problem}/{sample.number}/{number}"
    judgement = Judgement(code=code, language="python", result=result, feedback="again")
    return store.judgements.add(
        store.replies.add(sample, [user("again")], reply), number, judgement
    )
