"""Runs written straight into a store, for tests of what is made of them."""

from upsolve.data.problems import ContestProblem
from upsolve.data.runs import Judgement, Plan, Reply, RunConfig
from upsolve.data.verdicts import Outcome, Result, Verdict


def stored(store, samples, /, name="m", *, about=None, usage=(10, 5), settings=None, **plan):
    """`samples` gives each problem a list such as ["WA AC", "API"]. A final `!` is a cut reply."""
    plan = Plan(**plan)
    with store.writing():
        made = RunConfig(**{"benchmark": "contest", "model": name} | (settings or {}))
        run = store.runs.create(made, name)
        store.runs.update(store.runs.get(run), plan, "data")
        store.runs.group([run])
        for position, (id, its) in enumerate(samples.items()):
            fields = {"title": id, "statement": id, "time_limit": 1.0, "memory_mb": 64, "tests": ()}
            problem = ContestProblem(id=id, **fields | (about or {}).get(id, {}))
            store.runs.enter(run, problem, position, "")
            store.samples.add(run, id, range(len(its)), plan.attempts)
            for sample, marks in zip(store.samples.of_problem(run, id), its, strict=True):
                for number, mark in enumerate(marks.split(), 1):
                    sample = _attempt(store, sample, number, mark, usage)
    return store.runs.get(run)


def _attempt(store, sample, number, mark, usage):
    verdict = Verdict(mark.rstrip("!"))
    if verdict in (Verdict.API, Verdict.ENV):
        return store.attempts.add_fault(sample, verdict, "the reason")
    finish = "length" if mark.endswith("!") else "stop"
    reply = Reply(text="reply", finish=finish, input_tokens=usage[0], output_tokens=usage[1])
    result = Result(verdict, total=1, outcomes=(Outcome("1", verdict, 0, 0),))
    code = f"code of {sample.problem}/{sample.number}/{number}"
    judgement = Judgement(code=code, language="python", result=result, feedback="again")
    return store.attempts.add_judgement(
        store.attempts.add_reply(sample, "again", reply), number, judgement
    )
