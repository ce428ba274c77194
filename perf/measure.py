"""What the measurements share: the CPU time of a whole process tree, and a scratch folder."""

import compileall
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

from upsolve.judges.sandbox.isolation import visible_paths

UPSOLVE = [sys.executable, "-m", "upsolve"]
PR_SET_CHILD_SUBREAPER = 36
_BARE = """
import json, pathlib, subprocess, sys
for step in json.load(sys.stdin):
    for name, text in step.get("files", {}).items():
        pathlib.Path(name).write_text(text)
    given = step.get("input", "").encode()
    done = subprocess.run(step["command"], input=given, capture_output=True)
    assert "output" not in step or done.stdout.decode().split() == step["output"].split(), done
"""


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
    # An installed copy has its bytecode, which a checkout lacks under PYTHONDONTWRITEBYTECODE.
    for folder in ("cli", "tui", "engine", "judges", "store", "data", "src/upsolve"):
        compileall.compile_dir(Path(__file__).parent.parent / folder, quiet=1)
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


def cpu_of_bare(folder, steps):
    """A baseline: each step writes `files`, then runs `command` on `input` as a plain process.

    Published answers are untrusted, so all the steps together sit inside one outer sandbox.
    """
    (work := folder / "baseline").mkdir(exist_ok=True)
    command = [*sandboxed(sys.executable, work, folder / "empty"), "-c", _BARE]
    plan = json.dumps(steps, default=str)
    return cpu_of(lambda: subprocess.run(command, input=plan, text=True, check=True))


def sandboxed(python, work, *readable, **variables):
    """The start of a command that runs a Python in `work`, the only folder that it may change."""
    ask = [python, "-c", "import sys; print(sys.prefix, sys.base_prefix, sep='\\n')"]
    homes = subprocess.check_output(ask, text=True).splitlines()
    words = ["bwrap", "--unshare-all", "--as-pid-1", "--die-with-parent", "--cap-drop", "ALL"]
    words += ["--clearenv", "--proc", "/proc", "--dev", "/dev", "--tmpfs", "/tmp"]
    for name, value in {"PATH": "/usr/bin:/bin", "OPENBLAS_NUM_THREADS": 1, **variables}.items():
        words += ["--setenv", name, str(value)]
    for path in visible_paths([*homes, *map(str, readable)], []):
        words += ["--ro-bind", path, path]
    return [*words, "--bind", work, work, "--chdir", work, python]
