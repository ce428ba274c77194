"""The judge as an object: no database, any thread or event loop, and a memo that keeps no fault."""

import asyncio
from concurrent.futures import ThreadPoolExecutor

import pytest
from helpers import RIGHT, WRONG, fenced, sum_row, write_lines

from upsolve.data.config import JudgeConfig, RunConfig
from upsolve.data.messages import assistant
from upsolve.data.runs import Reply
from upsolve.engine.benchmarks.stored import benchmark_for
from upsolve.engine.judge import judge as judge_module
from upsolve.engine.judge.judge import EngineJudge
from upsolve.judges.pool import Pool
from upsolve.judges.selftest import JobWithProvenance


@pytest.fixture
def contest():
    return benchmark_for(RunConfig(benchmark="contest", language="python"), JudgeConfig())


@pytest.fixture
def jobs(monkeypatch):
    """The programs that really went to a worker."""
    sent, submit = [], Pool.submit

    def recording(pool, job):
        if isinstance(job, JobWithProvenance):
            sent.append(job.job.code)
        return submit(pool, job)

    monkeypatch.setattr(Pool, "submit", recording)
    return sent


def test_threads_and_event_loops_share_one_judge(contest, sums, jobs, db):
    problem = next(contest.read(sums))

    def grade(number):
        reply = Reply(assistant(fenced([RIGHT, WRONG][number % 2])))
        if number % 3:
            return judge.grade(contest, problem, reply)
        return asyncio.run(judge.grade_async(contest, problem, reply))

    with EngineJudge(2) as judge, ThreadPoolExecutor(8) as threads:
        judgements = list(threads.map(grade, range(24)))
    assert [judgement.result.verdict for judgement in judgements] == ["AC", "WA"] * 12
    assert (len(jobs), judgements[0].config, db.exists()) == (2, JudgeConfig(), False)


def test_a_checkers_crash_is_not_remembered(contest, tmp_path, jobs):
    crashing = sum_row("a", type="spj", spj_code="int main() { __builtin_trap(); }")
    [problem] = contest.read(write_lines(tmp_path / "data", [crashing]))
    with EngineJudge(1) as judge:
        judgements = [judge.grade(contest, problem, Reply(assistant(fenced(RIGHT)))) for _ in "12"]
    assert [judgement.result.verdict for judgement in judgements] == ["JE", "JE"]
    assert (len(jobs), judgements[0].config) == (2, None)


def test_the_memo_is_bounded(contest, sums, jobs, monkeypatch):
    monkeypatch.setattr(judge_module, "_MEMO_SIZE", 3)
    problem = next(contest.read(sums))
    with EngineJudge(1) as judge:
        for number in (0, 1, 0, 2, 3, 0):
            judge.grade(contest, problem, Reply(assistant(f"print({number})"), is_code=True))
    assert jobs == [f"print({number})" for number in (0, 1, 2, 3, 0)]


async def test_a_caller_who_gives_up_cancels_nobody_elses_job(contest, sums):
    arguments = contest, next(contest.read(sums)), Reply(assistant(fenced(RIGHT)))
    with EngineJudge(1) as judge:
        first, second = (asyncio.create_task(judge.grade_async(*arguments)) for _ in "12")
        await asyncio.sleep(0)
        first.cancel()
        assert (await second).result.verdict == "AC"
