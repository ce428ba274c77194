"""Processes that are killed, doubled, cut off or hostile, and a server that goes away."""

import contextlib
import fcntl
import os
import pty
import select
import signal
import subprocess
import sys
import termios
import time

import psutil
import pytest
from helpers import RIGHT, wait_until
from trial import ATTEMPTS, CONCURRENCY, LONG, clean_results

HALF_WRITTEN = """
import pathlib, sys
from upsolve.data.files import replacing
with replacing(pathlib.Path(sys.argv[1])) as file:
    file.write(b"half"), file.flush(), print(flush=True), sys.stdin.read()
"""
FORK = "os.fork() or (time.sleep(60), os._exit(0))"
FILL = "open(str(n), 'wb').write(bytes(2**20))"
HOSTILE = {
    f"import os, time\nfor _ in range(200): {FORK}\nos.wait()": "RE",
    f"import os, time\n{FORK}\n{RIGHT}": "AC",
    "import time; time.sleep(60)": "TLE",
    "for _ in range(300): print('x' * 2**20)": "OLE",
    f"import time\nfor n in range(300): {FILL}\ntime.sleep(60)": "OLE",
}


def send(processes, number):
    for process in processes:
        with contextlib.suppress(psutil.Error):
            process.send_signal(number)


def test_the_engine_is_killed(trial):
    trial.midway(command := trial.run())
    trial.release()
    time.sleep(trial.draw.uniform(0, 0.03))
    command.kill()
    trial.ends(command, -signal.SIGKILL)
    wait_until(lambda: not trial.processes() and not any(trial.tmp.iterdir()))
    trial.comes_out_clean(may_lose=CONCURRENCY)


def test_every_process_is_killed_at_once(trial):
    trial.midway(command := trial.run())
    wait_until(lambda: trial.is_judged)  # a worker that is starting has short-lived folders
    writing = [sys.executable, "-c", HALF_WRITTEN, trial.cache / "blobs/00/blob"]
    with subprocess.Popen(writing, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as writer:
        writer.stdout.readline()
        live = {*trial.tmp.iterdir(), *trial.cache.glob("blobs/00/.part-*")}
        trial.ends(trial.run(), 2)  # it sweeps, and must leave what is in use
        assert len(live) > 1 and all(path.exists() for path in live)
        send(everyone := trial.processes(), signal.SIGSTOP)
        send(everyone, signal.SIGKILL)
    trial.ends(command, -signal.SIGKILL)
    wait_until(lambda: not trial.processes())
    assert all(path.exists() for path in live)
    trial.comes_out_clean(may_lose=CONCURRENCY)


def test_judge_workers_are_killed(trial):
    trial.midway(command := trial.run())
    workers = psutil.Process(command.pid).children()
    trial.release()
    time.sleep(trial.draw.uniform(0, 0.03))
    send(workers, signal.SIGKILL)
    assert workers
    trial.ends(command, 0)
    trial.comes_out_clean()


def test_the_server_goes_away_and_comes_back(trial):
    """In the short campaign, one retry would long be used up by the time that it is back."""
    trial.midway(command := trial.run(*([] if LONG else ["--retries", 1])))
    trial.server.close()
    trial.release()
    trial.hear(command, "Trying again")
    time.sleep(65 if LONG else 3)
    trial.serve(trial.server.server_port)
    assert "API" not in trial.ends(command, 0)
    trial.comes_out_clean()


def test_the_same_command_is_started_twice(trial):
    commands = trial.run(), trial.run()
    [refused] = wait_until(lambda: [process for process in commands if process.poll() is not None])
    [owner] = set(commands) - {refused}
    assert f"already being worked on by process {owner.pid}" in trial.ends(refused, 2)
    trial.release()
    trial.ends(owner, 0)
    trial.comes_out_clean()


@pytest.mark.parametrize("more", [[], ["--json"]], ids=["table", "json"])
def test_both_pipes_are_closed(trial, more):
    command = trial.run(*more, stdout=subprocess.PIPE, stderr=subprocess.PIPE)
    trial.midway(command)
    command.stdout.close()
    command.stderr.close()
    trial.release()
    trial.ends(command, 0)
    trial.comes_out_clean()


def test_it_starts_with_no_streams_at_all(trial):
    trial.release()
    trial.ends(trial.run(prefix=["sh", "-c", 'exec "$@" <&- >&- 2>&-', "sh"]), 0)
    trial.comes_out_clean()


@pytest.mark.parametrize("more", [[], ["--headless"]], ids=["app", "bar"])
def test_the_terminal_is_closed(trial, more):
    trial.environment["TERM"] = "xterm"
    ours, theirs = pty.openpty()
    streams = dict.fromkeys(("stdin", "stdout", "stderr"), theirs)
    command = trial.run(*more, **streams, preexec_fn=lambda: fcntl.ioctl(0, termios.TIOCSCTTY, 0))
    os.close(theirs)

    def drawn_midway():
        return select.select([ours], [], [], 0)[0] and os.read(ours, 1 << 16) and trial.is_midway

    wait_until(drawn_midway)
    os.close(ours)
    wait_until(lambda: trial.is_stopping or command.poll() is not None)
    trial.release()
    trial.ends(command, 130)
    trial.comes_out_clean()


@pytest.mark.parametrize("sandbox", ["auto", "landlock"] if LONG else ["auto"])
def test_programs_fork_sleep_flood_and_fill(trial, sandbox, require_sandbox):
    require_sandbox(sandbox)
    expected = {result[0]: result for result in clean_results()}
    for problem, code in zip(trial.draw.sample(list(expected), len(HOSTILE)), HOSTILE, strict=True):
        trial.programs[problem] = code
        expected[problem] = problem, 1 if HOSTILE[code] == "AC" else ATTEMPTS, HOSTILE[code]
    trial.release()
    trial.ends(trial.run("--sandbox", sandbox), 0)
    trial.comes_out_clean(expected=list(expected.values()))
