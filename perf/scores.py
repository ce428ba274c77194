"""`score` and `list` on a million stored attempts, `show` on 40,000 problems, and how often
intervals cover the truth. `python perf/scores.py million`, `show` or `coverage` runs one part.
"""

import os
import random
import sqlite3
import subprocess
import sys
from collections import Counter

from app import fill as fill_with_verdicts
from measure import UPSOLVE, report, scratch

PROBLEMS, ATTEMPTS = 1140, 5
MOST_MB = 500


def fill(path, wanted):
    """One run. Its rows are written in bulk, as a million judged replies would take hours."""
    from msgspec.structs import replace

    from upsolve.data.config import ExecutionOptions, RunConfig, RunTarget
    from upsolve.data.problems import Problem
    from upsolve.store import Store

    with Store(path, create=True) as store, store.writing():
        created = store.runs.create(RunConfig(benchmark="contest", model="m"), "m")
        target, execution = RunTarget(attempts=ATTEMPTS), ExecutionOptions(price=(1, 4))
        store.runs.update(replace(created, target=target, execution=execution, data_hash="data"))
        run = created.id
        store.runs.set_latest([run])
        for n in range(PROBLEMS):
            about = {"categories": (f"topic {n % 12}",), "date": f"2024-{n % 12 + 1:02}"}
            store.problems.put(run, Problem(id=str(n), title="", statement="", **about), n, "")
    dice = random.Random(1)
    chances = [dice.betavariate(0.6, 1.4) for _ in range(PROBLEMS)]
    db = sqlite3.connect(path)
    db.execute("PRAGMA journal_mode = OFF")
    sample = 0
    while wanted > 0:
        number, problem = divmod(sample, PROBLEMS)
        sample += 1
        verdicts = []
        while len(verdicts) < ATTEMPTS and "AC" not in verdicts:
            passed = dice.random() < chances[problem]
            verdicts.append("AC" if passed else dice.choice(["WA", "WA", "TLE", "RE", "CE"]))
        wanted -= len(verdicts)
        db.execute(
            "INSERT INTO samples (id, run, problem, number, allowed, verdicts, turns, tokens,"
            " changed) VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, 1, ?1)",
            (sample, run, str(problem), number, ATTEMPTS, " ".join(verdicts), len(verdicts)),
        )
        db.executemany(
            "INSERT INTO replies (sample, turn, at, finish, final, is_code, language,"
            " input_tokens, output_tokens, usage, seconds)"
            " VALUES (?1, ?2, 0, 'stop', '', 0, '', ?3, ?4, '', 0)",
            [(sample, n, 500 * n, dice.randrange(900)) for n in range(1, len(verdicts) + 1)],
        )
    db.commit()
    db.execute("PRAGMA journal_mode = WAL")
    db.close()


def usage_of(*arguments):
    child = subprocess.Popen([*UPSOLVE, *map(str, arguments)], stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(child.pid, 0)
    if status:
        sys.exit(f"upsolve {arguments[0]} failed.")
    return usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024


def coverage(trials=1000):
    """Each problem's chance is drawn from a beta distribution whose mean is the true score."""
    import numpy as np

    from upsolve.engine.scores import intervals

    dice = np.random.default_rng(1)
    for problems, samples in ((16, 1), (16, 10), (164, 1), (164, 10)):
        shares = []
        for truth in (0.02, 0.1, 0.3, 0.5, 0.9):
            passes = dice.binomial(samples, dice.beta(truth, 1 - truth, (trials, problems)))
            spans = (intervals.share(Counter((n, samples) for n in run)) for run in passes.tolist())
            shares.append(f"{truth}: {np.mean([low <= truth <= high for low, high in spans]):.1%}")
        print(f"coverage, {problems} problems of {samples} samples, by score: {', '.join(shares)}")


def million():
    with scratch() as folder:
        small, large = folder / "small.db", folder / "large.db"
        fill(small, 100_000)
        fill(large, 1_000_000)
        for command in ("score", "list"):
            (few_s, _), (many_s, mb) = (usage_of(command, "--db", db) for db in (small, large))
            report(f"{command}: a million attempts, against 100,000", many_s, few_s)
            report(f"{command}: peak memory, against the limit", mb, MOST_MB, "MB")


def show():
    with scratch() as folder:
        fill_with_verdicts(db := folder / "wide.db", problems=40_000, samples=1)
        costs = (usage_of(command, 1, "--db", db)[0] for command in ("show", "score"))
        report("show on 40,000 problems, against score", *costs)


if __name__ == "__main__":
    for measure in (million, show, coverage):
        if measure.__name__ in sys.argv or not sys.argv[1:]:
            measure()
