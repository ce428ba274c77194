"""The profiler's accuracy on labelled programs, and its CPU cost in cold interpreter starts.

python perf/complexity.py [SET...] [--only TEXT] [--limit N] [--repeats N] [--data FOLDER]
"""

import argparse
import contextlib
import json
import random
import re
import resource
import statistics
import subprocess
import sys
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import psutil
from complexity_draws import draw, rows_of

from upsolve.data.cache import Cache
from upsolve.data.complexity import parse_class
from upsolve.data.profiles import Profile
from upsolve.judges.complexity.job import ProfileJob
from upsolve.judges.languages.toolchains import toolchain_for
from upsolve.judges.worker_context import WorkerContext

FIXTURES = Path(__file__).parent.parent / "tests/fixtures/complexity"
AXES = "time", "space"
SLOW_S = 6


def tree_cpu_s() -> float:
    """The CPU time of this process, its living descendants, and those that were waited for."""
    total = 0.0
    for process in (psutil.Process(), *psutil.Process().children(recursive=True)):
        with contextlib.suppress(psutil.Error):
            total += sum(process.cpu_times()[:4])
    return total


def cold_start_s(starts: int = 30) -> float:
    before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
    for _ in range(starts):
        subprocess.run([sys.executable, "-c", "pass"], check=True)
    return (sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before) / starts


def programs(name: str, data: Path | None) -> Iterator[dict[str, Any]]:
    if name.startswith("draw"):
        assert data, "a draw needs --data"
        labels = json.loads((FIXTURES / "draws.json").read_text())[name]
        yield from (row | {"time": labels[row["id"]]} for row in draw(data, int(name[4:])))
        return
    if name not in (*AXES, "replies"):
        yield from rows_of(FIXTURES / f"{name}.jsonl")
        return
    assert data, "the sets time, space and replies need --data"
    if name == "replies":
        yield from passing_replies(data)
        return
    for row in rows_of(data / f"bigobench/{name}.jsonl"):
        tests = [test["input"] for group in row["tests"].values() for test in group]
        yield {
            "id": row["solution_id"],
            "code": row["solution_code"],
            "examples": [row["inputs_example"], *tests],
            "more": {"rules": "bigobench", "dataclass_code": row["dataclass_code"]},
            name: row[f"{name}_complexity_inferred"],
        }


def passing_replies(data: Path) -> Iterator[dict[str, Any]]:
    """The passing replies, shuffled for a fair sample, labelled by BigO(Bench)'s profiler."""
    rows = {(axis, row["id"]): row for axis in AXES for row in programs(axis, data)}
    replies = [
        reply
        for reply in rows_of(data / "bigobench/replies.jsonl")
        if reply["published_tests_passed"]
    ]
    random.Random(0).shuffle(replies)
    for reply in replies:
        text = re.sub(r"<think>.*?</think>", "", reply["reply"], flags=re.DOTALL)
        blocks = re.findall(r"```(?:python|py)\n(.*?)```", text, re.DOTALL)
        blocks += re.findall(r"```.*?\n(.*?)```", text, re.DOTALL)
        yield rows[reply["axis"], reply["solution_id"]] | {
            "id": f"#{reply['reply_id']}",
            "code": blocks[0],
            reply["axis"]: reply["published_measured_class"] or "?",
        }


def classify(profile: Profile, axis: str, label: str) -> str:
    found, wanted = parse_class(getattr(profile, axis) or ""), parse_class(label)
    if found and wanted and found.same_as(wanted):
        return "right"
    if found and not wanted:
        return "unlabelled"
    return "unknown" if not found else "lower bound" if profile.lower_bound else "WRONG"


def measure(context: WorkerContext, rows: list[dict[str, Any]], repeats: int) -> None:
    counts: Counter[tuple[str, str]] = Counter()
    costs: dict[str, list[float]] = {}
    for row in rows:
        language = row.get("language", "python")
        job = ProfileJob(
            sandbox="auto",
            code=row["code"],
            language=language,
            toolchain=toolchain_for(language, {}),
            examples=tuple(row["examples"]),
            **row.get("more", {}),
        )
        before = tree_cpu_s()
        profile, *again = (job.run(context) for _ in range(repeats))
        costs.setdefault(language, []).append((tree_cpu_s() - before) / repeats)
        if costs[language][-1] > SLOW_S:
            print(f"  {row['id']} took {costs[language][-1]:.0f} CPU s in {profile.runs} runs")
        if again:
            same = all(
                (repeat.time, repeat.space) == (profile.time, profile.space) for repeat in again
            )
            counts["repeats", "same" if same else "DIFFERENT"] += 1
        for axis in filter(row.get, AXES):
            counts[axis, result := classify(profile, axis, row[axis])] += 1
            if result != "right" or (profile.lower_bound and axis == "time"):
                print(f"  {row['id']} {axis} {result}: {getattr(profile, axis)} for {row[axis]}")
                print(f"    {profile.shape}. {profile.reason}", flush=True)
    print(", ".join(f"{axis} {result} {n}" for (axis, result), n in sorted(counts.items())))
    start_s = cold_start_s()
    for language, spent in costs.items():
        median_s = statistics.median(spent)
        print(
            f"{language}: median {median_s:.2f} CPU s (most {max(spent):.1f}),"
            f" or {median_s / start_s:.0f} cold starts of {1000 * start_s:.0f} ms"
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sets", nargs="*", default=["corpus", "library", "feeding"])
    parser.add_argument("--only", default="", help="ids that contain any of these, with commas")
    parser.add_argument("--limit", type=int, help="programs from each set")
    parser.add_argument("--repeats", type=int, default=1)
    parser.add_argument("--data", type=Path, help="the folder that UPSOLVE_REAL_DATA names")
    args = parser.parse_args()
    with contextlib.closing(WorkerContext("auto", Cache.default())) as context:
        for name in args.sets:
            print(f"{name}:", flush=True)
            rows = programs(name, args.data)
            wanted = [
                row for row in rows if any(part in row["id"] for part in args.only.split(","))
            ]
            measure(context, wanted[: args.limit], args.repeats)


if __name__ == "__main__":
    main()
