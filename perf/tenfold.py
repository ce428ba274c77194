"""Every command and screen at ten times the size, in one dimension at a time.

They run in this process, so that start-up hides nothing, and only its CPU counts. Linear growth
gives at most about 10x. `python perf/tenfold.py turns runs` tries only those dimensions.
"""

import asyncio
import gc
import sys
import time
from pathlib import Path

from click.testing import CliRunner
from measure import scratch, write_lines

from upsolve.cli.main import upsolve

sys.path.append(str(Path(__file__).parent.parent / "tests" / "support"))
from screens import opened

SMALL = {"problems": 2, "tests": 2, "samples": 1, "attempts": 1, "turns": 0, "runs": 2, "chars": 50}
USUAL = {"problems": 400, "tests": 100, "samples": 100, "attempts": 10, "turns": 20, "runs": 10}
USUAL |= {"chars": 40_000}
MOST, NOTICEABLE_S = 13, 0.3
WRONG = "print(0)"


def write_inputs(folder, size):
    """Problems are alike, and so are answers, which leaves the judge little to do."""
    row = {"description": "Add.", "time_limit_ms": 1000, "memory_limit_mb": 256}
    row["test_cases"] = [[f"{n} 1\n", f"{n + 1}\n"] for n in range(size["tests"])]
    ids = [f"p{n}" for n in range(size["problems"])]
    reply = {"reply": "Let me think.\n" * (size["chars"] // 14) + f"```python\n{WRONG}\n```"}
    if size["turns"]:
        reply["tool_calls"] = [{"name": "run", "code": WRONG}]
    data = write_lines(folder / "data.jsonl", [row | {"id": id, "title": id} for id in ids])
    return data, write_lines(folder / "replies.jsonl", [reply | {"problem": id} for id in ids])


def commands(folder, size):
    data, replies = write_inputs(folder, size)
    contest = "contest", "--data", data, "--language", "python", "--all-tests"
    run = "run", *contest, "--model", f"replay:{replies}", "--new"
    run += "--samples", size["samples"], "--attempts", size["attempts"]
    run += ("--agent", "--turns", size["turns"]) if size["turns"] else ()
    runs = range(1, size["runs"] + 1)
    yield from (("run", run) for _ in runs)
    for name in "resume", "rejudge", "watch", "score", "compare":
        yield name, (name, *runs)
    yield "score --full", ("score", *runs, "--full")
    yield "list", ("list",)
    yield "show", ("show", 1)
    yield "show PROBLEM", ("show", 1, "p0")
    yield "report", ("report", *runs, "--out", folder / "report.html")
    yield "plot", ("plot", *runs, "--x", "samples", "--out", folder / "plot.svg")
    for kind in "jsonl", "csv", "parquet":
        yield f"export {kind}", ("export", *runs, "--out", folder / f"out.{kind}")
    yield "import", ("import", folder / "out.jsonl", "--db", folder / "imported.db")
    yield "merge", ("merge", folder / "runs.db", "--db", folder / "merged.db")
    yield "tag", ("tag", *runs, "--add", "paper")
    yield "delete", ("delete", *runs, "--yes", "--db", folder / "merged.db")
    yield "judge", ("judge", *contest, "--answers", replies, "--db", folder / "judged.db")


async def screens(db, size):
    async def timed(name, keys):
        before = time.process_time()
        await person.press(keys)
        await person.until(person.is_loaded)
        costs[f"app: {name}"] = time.process_time() - before

    costs = {}
    for name, runs in ("Home", ()), ("scoreboard", range(1, size["runs"] + 1)):
        before = time.process_time()
        async with opened(db, list(runs), (160, 48)) as person:
            await timed(name, "down")
            costs[f"app: {name}"] = time.process_time() - before
            if runs:
                await timed("scores", "s")
                await person.press("escape")
                await timed("problem", "enter")
                await timed("its tabs", "2 3 4 5 1")
    return costs


def costs_at(folder, size):
    folder.mkdir()
    costs, environment = {}, {"UPSOLVE_DB": str(folder / "runs.db")}
    for name, words in commands(folder, size):
        before = time.process_time()
        result = CliRunner().invoke(upsolve, list(map(str, words)), env=environment)
        costs[name] = costs.get(name, 0) + time.process_time() - before
        if result.exit_code:
            print(f"  {name} failed: {result.exception} {result.output[-300:]}")
    return costs | asyncio.run(screens(folder / "runs.db", size))


def main():
    gc.set_threshold(5000)  # as the command does
    with scratch() as folder:
        costs_at(folder / "imports", SMALL)
        for dimension in sys.argv[1:] or USUAL:
            sizes = USUAL[dimension], 10 * USUAL[dimension]
            usual, large = (
                costs_at(folder / f"{dimension}{size}", SMALL | {dimension: size}) for size in sizes
            )
            print(f"{dimension}: {sizes[1]:,} against {sizes[0]:,}")
            for name, cpu_s in large.items():
                if cpu_s > NOTICEABLE_S:
                    ratio = cpu_s / usual[name]
                    mark = "  GROWS TOO FAST" * (ratio > MOST)
                    print(f"  {name:<20} {cpu_s:6.2f} s {ratio:5.1f}x{mark}", flush=True)


if __name__ == "__main__":
    main()
