"""Every limit holds, under each sandbox, and only sleep counts as waiting."""

import subprocess

import pytest
from helpers import wait_until
from judging import judge

from upsolve.judges.sandbox import processes


@pytest.mark.parametrize(
    ("code", "verdict"),
    [
        ("import os, time\nfor _ in range(8): os.fork()\ntime.sleep(9)", "RE"),
        ("import os, time\nos.fork(); os.fork()\nkeep = b'x' * (90 << 20)\ntime.sleep(9)", "MLE"),
        ("import os\nos.fork()\nwhile True: pass", "TLE"),
        ("import time; time.sleep(60)", "TLE"),
        ("import sys\nwhile True: sys.stderr.write('x' * 65536)", "OLE"),
        ("while True:\n  try: print('x' * 65536)\n  except OSError: pass", "OLE"),
        ("for n in range(40): open(f'f{n}', 'wb').write(b'x' * (16 << 20))", "OLE"),
    ],
    ids=["processes", "shared memory", "shared CPU", "sleep", "errors", "output", "disk"],
)
def test_limits_cover_all_that_it_starts(each_workshop, code, verdict):
    limit_s = 0.3 if verdict == "TLE" else 5
    assert judge(each_workshop, code, time_limit_s=limit_s).verdict == verdict


def test_the_wait_for_a_slow_server_is_not_the_programs_sleep():
    with subprocess.Popen(["cat"], stdin=subprocess.PIPE) as childless:
        assert processes.read(childless.pid, 9, 99).busy
    with subprocess.Popen(["sh", "-c", "cat; true"], stdin=subprocess.PIPE) as parent:
        wait_until(lambda: not processes.read(parent.pid, 9, 99).busy)
