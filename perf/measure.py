"""What the measurements share: the CPU time of a whole process tree, and a scratch folder."""

import contextlib
import ctypes
import json
import os
import resource
import subprocess
import sys
import tempfile
import venv
from pathlib import Path

UPSOLVE = [sys.executable, "-m", "upsolve"]
PR_SET_CHILD_SUBREAPER = 36


def cpu_of(work):
    """CPU seconds of this process and all that `work` starts, orphans included."""
    ctypes.CDLL(None).prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
    before = _cpu()
    work()
    with contextlib.suppress(ChildProcessError):
        while True:
            os.wait()
    return _cpu() - before


def _cpu():
    usages = map(resource.getrusage, (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN))
    return sum(usage.ru_utime + usage.ru_stime for usage in usages)


@contextlib.contextmanager
def scratch():
    """A folder, and a cache in it that starts empty."""
    with tempfile.TemporaryDirectory(prefix="upsolve-perf-") as folder:
        os.environ["UPSOLVE_CACHE"] = f"{folder}/cache"
        os.environ["UPSOLVE_DB"] = f"{folder}/upsolve.db"
        yield Path(folder)


def upsolve(*arguments):
    done = subprocess.run(
        [*UPSOLVE, *map(str, arguments), "--json"], capture_output=True, text=True
    )
    if done.returncode:
        sys.exit(done.stderr[-2000:])
    return json.loads(done.stdout)


def real_data():
    if folder := os.environ.get("UPSOLVE_REAL_DATA"):
        return Path(folder)
    print("Rows that need the published data are left out: UPSOLVE_REAL_DATA is not set.")
    return None


def empty_python(folder):
    venv.create(folder / "empty", symlinks=True)
    return folder / "empty" / "bin" / "python"


def write_lines(path, rows):
    path.write_text("".join(json.dumps(row) + "\n" for row in rows))
    return path


def read_lines(path):
    return [json.loads(line) for line in path.read_text().splitlines()]


def report(work, ours, baseline, unit="s"):
    ratio = f"{baseline / ours:.1f}x less" if ours < baseline else f"{ours / baseline:.2f}x as much"
    print(f"{work:<58} {ours:9.2f} {unit} against {baseline:9.2f} {unit}: {ratio}", flush=True)
