"""A head and two worker nodes on loopback: what a verdict costs the engine, and a lost node.

`python perf/cluster.py driver` or `lost` runs one part.
"""

import contextlib
import os
import sqlite3
import subprocess
import sys
import time
from pathlib import Path
from unittest import mock

import psutil
from measure import UPSOLVE, read_lines, real_data, scratch, write_lines

sys.path.append(str(Path(__file__).parent.parent / "tests" / "support"))
from nodes import QUIET, Cluster

HERE = Path(__file__).resolve().parent
FEW, MANY, IN_FLIGHT = 500, 6500, 256


def judge(folder, name, benchmark, data, answers, *more, meanwhile=lambda db: None):
    """The verdicts, and the CPU seconds of the engine's own process."""
    db, results = folder / f"{name}.db", folder / f"{name}.out"
    command = "judge", benchmark, "--data", data, "--answers", answers, "--db", db
    with open(folder / "log", "w") as log:
        words = [*UPSOLVE, *map(str, command), "--results", results, *more]
        engine = subprocess.Popen(words, stdout=log, stderr=log, env=os.environ | QUIET)
    while (process := psutil.Process(engine.pid)).status() != psutil.STATUS_ZOMBIE:
        meanwhile(db)
        time.sleep(0.2)
    cpu_s = sum(process.cpu_times()[:2])
    if engine.wait():
        sys.exit((folder / "log").read_text()[-2000:])
    return [line["verdict"] for line in read_lines(results)], cpu_s


def by_node(db):
    query = (
        "SELECT json_extract(text, '$.node'), count(*) FROM judgements"
        " JOIN texts ON texts.id = judge GROUP BY 1"
    )
    with (
        contextlib.suppress(sqlite3.Error),
        contextlib.closing(sqlite3.connect(f"file:{db}?mode=ro", uri=True)) as reader,
    ):
        return dict(reader.execute(query))
    return {}


def show_rates(work, rate, baseline):
    print(f"{work:<58} {rate:7,.0f} against {baseline:7,.0f}: {rate / baseline:.2f}x", flush=True)


def driver(folder, cluster):
    """The nodes share the machine, so the rate is what a core of the engine's own would give."""
    command = sys.executable, __file__, "submit", cluster.address
    subprocess.run(command, env=os.environ | QUIET, check=True)
    files = HERE / "nothing.py", write_lines(folder / "problems.jsonl", [{"id": 0}] * 20)
    on_ray, rates = ("--ray", cluster.address, "--workers", str(IN_FLIGHT)), []
    for backend, more in (("ray", on_ray), ("pool", ())):
        spent = []
        for size in (FEW, MANY):
            rows = [{"problem": str(n % 20), "code": f"# {n}"} for n in range(size)]
            answers = write_lines(folder / "answers.jsonl", rows)
            verdicts, cpu_s = judge(folder, f"{backend}{size}", *files, answers, *more)
            assert verdicts == ["AC"] * size
            spent.append(cpu_s)
        rates.append((MANY - FEW) / (spent[1] - spent[0]))
    show_rates("Verdicts for a second of a command's CPU: Ray, the pool", *rates)


def submit(address):
    """Jobs alone, with no store or display. Slow ones would each have a task to themselves."""
    from nothing import Job

    from upsolve.data.config import JudgeConfig
    from upsolve.engine.judge.judge import EngineJudge
    from upsolve.judges.languages.toolchains import toolchain_for

    def rate(jobs):
        before = time.process_time()
        for future in [judge.submit(Job(config.sandbox, python, f"# {n}")) for n in range(jobs)]:
            assert future.result().verdict == "AC"
        return jobs / (time.process_time() - before)

    config = JudgeConfig()
    python = toolchain_for("python", config.toolchains)
    with EngineJudge(IN_FLIGHT, ray=address) as judge:
        rate(FEW)
        grouped = rate(MANY)
        with mock.patch("upsolve.engine.judge.cluster.groups._MAX_JOBS", 1):
            singly = rate(2 * FEW)
    show_rates("Jobs for a second of the driver's CPU: in groups, singly", grouped, singly)


def lost_node(folder, cluster, cses):
    def kill_midway(db):
        if "two" in cluster.nodes and sum(by_node(db).values()) >= 30:
            cluster.kill("two")

    files = "contest", cses / "problems.jsonl", cses / "answers.jsonl"
    on_cluster, _ = judge(folder, "there", *files, "--ray", cluster.address, meanwhile=kill_midway)
    before = sum(os.times()[2:4])
    local, _ = judge(folder, "here", *files)
    per_answer_s = (sum(os.times()[2:4]) - before) / len(local)
    same = sum(a == b for a, b in zip(on_cluster, local, strict=True))
    print(f"CSES, with node two killed midway: {same} of {len(local)} verdicts are the local ones")
    print(
        f"  by node: {by_node(folder / 'there.db')}; {per_answer_s:.2f} s of CPU an answer locally"
    )


def main():
    wanted = sys.argv[1:] or ("lost", "driver")
    os.environ["PYTHONPATH"] = os.pathsep.join(filter(None, [os.getenv("PYTHONPATH"), str(HERE)]))
    with scratch() as folder, contextlib.closing(Cluster()) as cluster:
        cluster.start("head", cpus=0)
        cluster.start("one")
        cluster.start("two")
        if "lost" in wanted and (data := real_data()):
            lost_node(folder, cluster, data / "cses")
        if "driver" in wanted:
            driver(folder, cluster)


if __name__ == "__main__":
    if sys.argv[1:2] == ["submit"]:
        submit(sys.argv[2])
    else:
        main()
