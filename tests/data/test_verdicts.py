"""A result's summary says only what was measured."""

from upsolve.data.verdicts import Outcome, Result, Verdict


def test_time_and_memory_are_given_only_if_a_program_ran():
    def summary(cpu_s, memory_mb):
        outcomes = (Outcome("1", Verdict.AC, cpu_s, memory_mb),)
        return Result(Verdict.AC, total=1, outcomes=outcomes).summary

    assert summary(0.25, 9) == "1/1 in 0.25 s, 9 MB"
    assert summary(0, 0) == "1/1 passed"
