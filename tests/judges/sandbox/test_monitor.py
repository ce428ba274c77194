"""Every limit holds, under each sandbox, and only sleep counts as waiting."""

import signal
import subprocess

import pytest
from helpers import wait_until
from judging import judge

from upsolve.judges.languages.toolchains import locate, toolchain_for
from upsolve.judges.sandbox import SandboxError, processes
from upsolve.judges.sandbox.monitor import Limit, Limits, RunningProgram
from upsolve.judges.sandbox.streams import Stream


@pytest.mark.parametrize(
    ("code", "verdict"),
    [
        ("import os, time\nfor _ in range(8): os.fork()\ntime.sleep(9)", "RE"),
        ("import os, time\nos.fork(); os.fork()\nkeep = b'x' * (90 << 20)\ntime.sleep(9)", "MLE"),
        ("import os\nos.fork()\nwhile True: pass", "TLE"),
        ("import time; time.sleep(20)", "TLE"),
        ("import sys\nwhile True: sys.stderr.write('x' * 65536)", "OLE"),
        ("while True:\n  try: print('x' * 65536)\n  except OSError: pass", "OLE"),
        ("for n in range(40): open(f'f{n}', 'wb').write(b'x' * (16 << 20))", "OLE"),
    ],
    ids=["processes", "shared memory", "shared CPU", "sleep", "errors", "output", "disk"],
)
def test_limits_cover_all_that_a_program_starts(each_context, code, verdict):
    limit_s = 0.3 if verdict == "TLE" else 5
    assert judge(each_context, code, time_limit_s=limit_s).verdict == verdict


def test_the_memory_limit_has_no_slack(context):
    code = "keep = b'x' * (200 << 20); print('ok')"
    used_mb = judge(context, code).memory_mb
    assert judge(context, code, memory_mb=int(used_mb) + 4).verdict == "AC"
    assert judge(context, code, memory_mb=int(used_mb) - 4).verdict == "MLE"


def run(context, code, **limits):
    python = locate(toolchain_for("python", {}))
    box = context.box("run", python)
    box.load({})
    limits = Limits(**{"cpu_s": 20, "idle_s": 20, "memory_mb": 256} | limits)
    with Stream() as stream:
        return RunningProgram(box, [python.compiler, "-c", code], [stream.fd] * 3, limits).wait()


def test_running_is_not_waiting(context):
    assert run(context, "import time\nwhile time.process_time() < 0.4: pass", idle_s=0.2).ok


def test_children_that_have_ended_still_count_towards_the_time(context):
    code = """import os, time
for _ in range(30):
    if not os.fork():
        while time.process_time() < 0.1: pass
        os._exit(0)
    os.wait()
"""
    usage = run(context, code, cpu_s=0.3)
    assert (usage.exceeded, usage.status) == (Limit.CPU, -signal.SIGKILL)


def test_a_program_is_stopped_while_it_fills_the_disk(each_context):
    code = """import contextlib, time
with contextlib.suppress(OSError):
    for n in range(20): open(f'f{n}', 'wb').write(b'x' * (16 << 20))
time.sleep(9)
"""
    assert run(each_context, code).exceeded is Limit.DISK


def test_the_wait_for_a_slow_server_is_not_the_programs_sleep():
    with subprocess.Popen(["cat"], stdin=subprocess.PIPE) as childless:
        assert processes.read(childless.pid, 9, 99).busy
    with subprocess.Popen(["sh", "-c", "cat; true"], stdin=subprocess.PIPE) as parent:
        wait_until(lambda: not processes.read(parent.pid, 9, 99).busy)


def test_a_program_killed_for_the_machines_lack_of_memory_gets_no_verdict(context, monkeypatch):
    killed = "import os; os.kill(os.getpid(), 9)"
    assert judge(context, killed).verdict == "RE"
    kills = processes.memory_kills()
    monkeypatch.setattr(processes, "memory_kills", lambda: kills + 1)
    with pytest.raises(SandboxError, match="out of memory"):
        judge(context, killed)
    assert judge(context, killed).verdict == "RE"
