"""Load on the machine must not decide a time limit."""

import os

import pytest
from helpers import FIXTURES
from judging import Turn

from upsolve.judges.cores import Cores
from upsolve.judges.pool import Pool
from upsolve.judges.sandbox.monitor import Usage


@pytest.mark.parametrize(
    ("rerun_factor", "times_s", "verdict"),
    [
        (1.5, [2.0], None),
        (1.5, [2.1, 1.9], None),
        (1.5, [3.0, 2.1], "TLE"),
        (1.5, [3.1], "TLE"),
        (1, [2.1], "TLE"),
    ],
)
def test_only_a_near_miss_is_run_again_alone_and_that_run_counts(
    rerun_factor, times_s, verdict, monkeypatch
):
    cores, turns, left = Cores(None), [], list(times_s)
    turn = cores.turn
    monkeypatch.setattr(cores, "turn", lambda alone=False: turns.append(alone) or turn())
    usage, kill_at_s = cores.run_with_limit(
        2, lambda kill_at: (Usage(0, left.pop(0), 1, None), kill_at), rerun_factor
    )
    assert (usage.verdict, usage.cpu_s, kill_at_s) == (verdict, times_s[-1], 2 * rerun_factor)
    assert turns == [False, True][: len(times_s)]


def test_alone_means_that_no_other_worker_is_judging(shared_cache, tmp_path, monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(FIXTURES.parent / "support"), prepend=os.pathsep)
    with Pool(shared_cache, (), 3) as pool:
        for future in [pool.submit(Turn(tmp_path / "log", n % 8 == 7)) for n in range(32)]:
            future.result()
    lines = (tmp_path / "log").read_text().split()
    assert lines.count("in-alone") == 4
    for index, line in enumerate(lines):
        if line == "in-alone":
            assert lines[index + 1] == "out-alone"
            assert lines[:index].count("in-shared") == lines[:index].count("out-shared")
