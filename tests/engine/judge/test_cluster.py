"""Judging on Ray: the same verdicts, whatever happens to a node."""

import contextlib
import importlib.util
import json
import os
import signal
from pathlib import Path

import psutil
import pytest
from helpers import RIGHT, Ran, read_lines, spawn, sum_row, wait_until, write_lines
from nodes import QUIET, Cluster, free_port

from upsolve.store import Store

pytestmark = pytest.mark.skipif(
    not importlib.util.find_spec("ray"), reason="needs Ray: install the cluster extra"
)

KEY = "sk-never-on-a-node"
ADD = '#include <stdio.h>\nint main() { long a, b; scanf("%ld %ld", &a, &b); printf("%ld", a+b); }'
DAWDLE = "#include <unistd.h>\n" + ADD.replace("long a", "usleep(150000); long a")


@pytest.fixture(scope="module")
def cluster():
    """The head has no compiler."""
    with contextlib.closing(Cluster()) as cluster:
        cluster.start("head", PATH="/nowhere")
        cluster.start("one")
        yield cluster


def start(*arguments):
    return spawn(*arguments, env=os.environ | QUIET | {"OPENAI_API_KEY": KEY})


def finish(process):
    out, err = process.communicate(timeout=300)
    return Ran(process.returncode, out, err)


def judges_of(db):
    if not db.exists():
        return []
    with Store(db) as store:
        return [json.loads(text) for text in store.judgements.environments(1)]


def judge_workers(processes):
    found = []
    for process in processes:
        with contextlib.suppress(psutil.Error):
            found += [process] * ("upsolve.judges.worker" in process.cmdline())
    return found


def test_a_lost_node_costs_no_verdict(cluster, upsolve, db, tmp_path):
    rows = [sum_row(str(n), test_cases=[[f"{n} 1\n", f"{n + 1}\n"]]) for n in range(4)]
    codes = DAWDLE, ADD.replace("a+b", "a"), "int main(", "int main() { return 3; }"
    answers = [
        {"problem": row["id"], "code": f"{code} // {n}"}
        for n in range(2)
        for row in rows
        for code in codes
    ]
    command = "judge", "contest", "--language", "c"
    command += "--data", write_lines(tmp_path / "data.jsonl", rows)
    command += "--answers", write_lines(tmp_path / "answers.jsonl", answers)
    cluster.start("two")
    judging = start(*command, "--ray", cluster.address, "--results", tmp_path / "ray.jsonl")
    wait_until(lambda: judging.poll() or any(judge["node"] == "two" for judge in judges_of(db)))
    assert judging.poll() is None, finish(judging).err
    cluster.kill("two")
    ran = finish(judging)
    assert ran.status == 0, ran.err
    assert "takes no C jobs" in ran.err
    assert {judge["node"] for judge in judges_of(db)} == {"one", "two"}
    assert all(judge["compiler"] and judge["sandbox"] != "none" for judge in judges_of(db))
    upsolve(*command, "--db", tmp_path / "here.db", "--results", tmp_path / "here.jsonl")
    there, here = (
        [(line["verdict"], line["passed"]) for line in read_lines(tmp_path / f"{name}.jsonl")]
        for name in ("ray", "here")
    )
    assert there == here
    assert {verdict for verdict, _ in here} == {"AC", "WA", "CE", "RE"}
    blobs = {
        node: len([*(cluster.folder / node).glob("cache/blobs/*/*")]) for node in ("head", "one")
    }
    assert blobs["head"] == 0 < blobs["one"]


def test_no_fit_node_is_one_error_before_any_request(cluster, server, sums, db):
    command = "run", "contest", "--data", sums, "--model", "m", "--base-url", server.url
    ran = finish(start(*command, "--compiler", "no-such-cc", "--ray", cluster.address))
    assert (ran.status, server.requests, db.exists()) == (2, [], False)
    assert "No node of the Ray cluster can judge C++" in ran.err
    assert "no-such-cc was not found" in ran.err


def test_stopping_leaves_nothing_and_no_key_travels(cluster, tmp_path):
    data = write_lines(tmp_path / "data.jsonl", [sum_row("a", time_limit_ms=600_000)])
    script = [{"problem": "a", "code": "import time; time.sleep(500)"}]
    model = "--model", f"replay:{write_lines(tmp_path / 'script.jsonl', script)}", "--api-key", KEY
    command = "run", "contest", "--data", data, "--language", "python", *model
    running = start(*command, "--ray", cluster.address)
    db = Path(os.environ["UPSOLVE_DB"])

    def workers():
        return judge_workers(cluster.family("head") + cluster.family("one"))

    wait_until(
        lambda: running.poll() or (db.exists() and any(worker.children() for worker in workers()))
    )
    busy = [
        process for worker in workers() for process in (worker, *worker.children(recursive=True))
    ]
    running.send_signal(signal.SIGTERM)
    assert finish(running).status == 130
    wait_until(
        lambda: not any(process.is_running() and process.status() != "zombie" for process in busy),
        20,
    )
    assert [
        path for name in ("head", "one") for path in cluster.folder.glob(f"{name}/tmp/ups*")
    ] == []
    files = (path for path in cluster.folder.rglob("*") if path.is_file())
    assert [file for file in files if KEY.encode() in file.read_bytes()] == []


def test_a_local_cluster_profiles_and_ends(tmp_path):
    (tmp_path / "sum.py").write_text(f"input()\n{RIGHT}")
    (tmp_path / "1.in").write_text("5\n3 1 4 1 5\n")
    command = "profile", tmp_path / "sum.py", "--input", tmp_path / "1.in", "--json"
    profiling = start(*command, "--ray", "local")
    parent = psutil.Process(profiling.pid)
    wait_until(lambda: profiling.poll() or judge_workers(parent.children(recursive=True)))
    family = parent.children(recursive=True)
    for process in family:
        with contextlib.suppress(psutil.Error):
            assert KEY not in process.environ().values()
    assert finish(profiling).json["time"] == "O(n)"
    wait_until(
        lambda: (
            not any(process.is_running() and process.status() != "zombie" for process in family)
        ),
        20,
    )


@pytest.mark.parametrize("address", ["127.0.0.1:{}", "nonsense"])
def test_a_wrong_address_fails_at_once(sums, address):
    address = address.format(free_port())
    ran = finish(start("run", "contest", "--data", sums, "--model", "reference", "--ray", address))
    assert (ran.status, ran.err.count("Error: --ray")) == (2, 1)
