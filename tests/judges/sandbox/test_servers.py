"""A program that a server starts must behave as one started afresh."""

import shutil
import subprocess
import sys

import pytest
from judging import judge

from upsolve.data.cache import Cache
from upsolve.judges.sandbox import kernel
from upsolve.judges.sandbox.box import ENVIRONMENT
from upsolve.judges.worker_context import WorkerContext

PROGRAMS = {
    "globals": "print(sorted(globals()), __name__, __spec__, __package__, __doc__)",
    "arguments": "import sys, os; print(len(sys.argv), sys.path[0] == os.path.dirname(__file__))",
    "streams": "import sys\nfor s in sys.stdin, sys.stdout, sys.stderr:"
    " print(s.name, s.mode, s.encoding, s.errors, s.line_buffering, s.isatty())",
    "line ends": "import sys; print(repr(sys.stdin.read()))",
    "size of input": "import os; print(os.read(0, os.fstat(0).st_size))",
    "input by path": "print(open('/dev/stdin').read())",
    "depth": "import sys\ndef f(n):\n try: return f(n + 1)\n except RecursionError: return n\n"
    "print(f(0), sys.getrecursionlimit()); sys.setrecursionlimit(5000); print(f(0))",
    "collector": "import gc; print(gc.isenabled(), gc.get_threshold())",
    "hashes": "print(hash('a'), list({'x', 'y', 'z'}))",
    "unclosed file": "out = open(1, 'w')\ndef f(): pass\nout.write('late')",
    "replaced stdout": "import sys, io\nsys.stdout = io.TextIOWrapper(sys.stdout.buffer); print(1)",
    "finaliser": "class A:\n def __del__(self): print('bye', word)\nword = 1\na = A()",
    "atexit": "import atexit, sys, io, os\nsys.stdout = b = io.StringIO()\n"
    "atexit.register(lambda: os.write(1, b.getvalue().encode())); print(5)",
    "thread": "import threading, time\n"
    "threading.Thread(target=lambda: (time.sleep(0.05), print('late'))).start()",
    "closed stdout": "import sys; print(1); sys.stdout.close()",
    "exit with text": "import sys; print(1); sys.exit('no')",
    "exit with number": "print(1); exit(256)",
    "exception": "print(1); 1 / 0",
    "no future": "def f(a: int): pass\nprint(f.__annotations__)",
    "pickle": "import pickle\nclass A: pass\nprint(type(pickle.loads(pickle.dumps(A()))))",
    "descriptors": "import os; print(os.open(os.devnull, os.O_RDONLY))",
    "loader's settings": "import os; print([name for name in os.environ if name[:3] == 'LD_'])",
    "signals": "import signal; print(signal.getsignal(2), signal.getsignal(13))",
}


@pytest.mark.parametrize("code", PROGRAMS.values(), ids=PROGRAMS)
def test_same_output_and_status_as_a_new_process(context, tmp_path, code):
    given = "1 2\r\né\n"
    (tmp_path / "main.py").write_text(code)
    (tmp_path / "input").write_bytes(given.encode())
    with open(tmp_path / "input") as stdin:
        command = [sys.executable, tmp_path / "main.py"]
        fresh = subprocess.run(command, stdin=stdin, capture_output=True, env=ENVIRONMENT)
    result = judge(context, code, tests=[(given, "\0never")])
    assert result.failure.output == fresh.stdout.decode()
    assert (result.verdict == "RE") == (fresh.returncode != 0)


@pytest.mark.skipif(sys.version_info >= (3, 14), reason="its processes no longer start by forking")
@pytest.mark.parametrize(
    "code",
    [
        "with Pool(2) as pool: print(sum(pool.map(abs, [-100, -300])))",
        "from concurrent.futures import ProcessPoolExecutor\n"
        "with ProcessPoolExecutor(2) as pool: print(sum(pool.map(abs, [-100, -300])))",
        "from multiprocessing.pool import ThreadPool\nprint(ThreadPool(2).apply(abs, [-400]))",
        "queue = Queue(); Process(target=queue.put, args=[400]).start(); print(queue.get())",
        "total, gate = Value('i'), Barrier(2)\ndef add():\n gate.wait()\n for _ in range(200):\n"
        "  with total.get_lock(): old = total.value; os.sched_yield(); total.value = old + 1\n"
        "other = Process(target=add); other.start(); add(); other.join(); print(total.value)",
    ],
    ids=["pool", "executor", "threads", "queue", "shared value"],
)
def test_multiprocessing_works_in_each_sandbox(each_context, code):
    if each_context.isolation.name == "landlock" and kernel.landlock_abi() < kernel.SCOPED_ABI:
        pytest.skip("a pool signals its workers, which needs Linux 6.12")
    code = f"import os\nfrom multiprocessing import *\n{code}"
    result = judge(each_context, code, tests=[("", "400")] * 2)
    assert result.verdict == "AC", result


def test_nothing_passes_from_one_run_to_the_next(context):
    code = "import math, builtins\nprint(hasattr(math, 'x'), hasattr(builtins, 'x'))\n"
    code += "math.x = builtins.x = 1"
    assert judge(context, code, tests=[("", "False False")] * 3).verdict == "AC"


def test_a_traceback_shows_only_the_program(context):
    stderr = judge(context, "x = 1\nx / 0").failure.stderr
    assert stderr.splitlines()[1:3] == ['  File "main.py", line 2, in <module>', "    x / 0"]


def test_native_programs_run_where_the_launcher_cannot_be_built(tmp_path, monkeypatch):
    which = shutil.which
    compilers = "gcc", "g++", "clang", "clang++"
    monkeypatch.setattr(shutil, "which", lambda name: None if name in compilers else which(name))
    context = WorkerContext("auto", Cache(tmp_path))
    shell = {"compiler": "sh", "source": "main.sh", "run": "{compiler} {program}/main.sh"}
    try:
        assert judge(context, "echo ok", "shell", toolchain=shell).verdict == "AC"
    finally:
        context.close()
    assert not (tmp_path / "launchers").exists()
