"""What a judged program cannot do, under each sandbox."""

import contextlib
import os
import pwd
import shutil
import socket
import subprocess
import sys
import uuid
from pathlib import Path

import psutil
import pytest
from helpers import wait_until
from judging import contest_job, judge, output_of

from upsolve.data.cache import Cache
from upsolve.data.errors import UpsolveError
from upsolve.judges.pool import Pool
from upsolve.judges.sandbox import kernel
from upsolve.judges.sandbox.isolation import visible_paths
from upsolve.judges.worker_context import WorkerContext

SECRET = "swordfish-1729"


@pytest.fixture
def private(tmp_path):
    path = tmp_path / "private.txt"
    path.write_text(SECRET)
    return path


def attempt(context, statement):
    lines = ["import os, socket, signal", "try:", f"    {statement}", "    print('done')"]
    return output_of(context, "\n".join([*lines, "except OSError:", "    print('refused')"]))


def running(marker):
    return [
        process
        for process in psutil.process_iter(["cmdline"])
        if marker in (process.info["cmdline"] or [])
    ]


def test_files_of_the_user_and_the_cache_cannot_be_read(each_context, private):
    blob = each_context.cache.path(each_context.cache.put(b"expected output"))
    for path in (private, blob, __file__, f"/proc/{os.getpid()}/cmdline"):
        assert attempt(each_context, f"open({str(path)!r}).read()") == "refused", path
    assert attempt(each_context, f"os.listdir({str(each_context.cache.root)!r})") == "refused"
    assert attempt(each_context, "open(os.__file__).read()") == "done"


def test_the_environment_does_not_reach_the_program(each_context, monkeypatch):
    monkeypatch.setenv("SOME_KEY", SECRET)
    each_context.close()
    assert SECRET not in output_of(each_context, "import os; print(os.environ)")
    assert attempt(each_context, "open(f'/proc/{os.getppid()}/environ').read()") == "refused"


def test_a_program_can_write_only_in_its_own_folder(each_context, private):
    before = private.stat()
    for statement in (
        f"open({str(private)!r}, 'w')",
        f"os.truncate({str(private)!r}, 0)",
        f"os.open({str(private)!r}, os.O_RDONLY | os.O_TRUNC)",
        f"os.unlink({str(private)!r})",
        f"open({str(private.with_name('new'))!r}, 'w')",
        "open(__file__, 'w')",
        "os.write(os.open('/dev/stdin', os.O_WRONLY), b'x')",
    ):
        assert attempt(each_context, statement) == "refused", statement
    attempt(each_context, f"os.chmod({str(private)!r}, 0o777); os.utime({str(private)!r}, (1, 1))")
    assert private.stat() == before
    assert attempt(each_context, "open('mine', 'w').write('x')") == "done"


def test_root_cannot_change_the_devices_that_it_is_shown(each_context):
    if os.geteuid() or not each_context.isolation.private_mounts:
        pytest.skip("only root owns them, and Landlock lets no mode be changed")
    code = "import os; print(os.statvfs('/dev/null').f_flag & os.ST_RDONLY)"
    assert output_of(each_context, code) == "1"


def test_servers_on_this_machine_are_out_of_reach(each_context, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with socket.create_server(("127.0.0.1", 0)) as tcp, socket.socket(socket.AF_UNIX) as local:
        local.bind("s")
        local.listen()
        for statement in (
            f"socket.create_connection({tcp.getsockname()!r}, 2)",
            f"socket.socket(socket.AF_UNIX).connect({str(tmp_path / 's')!r})",
        ):
            assert attempt(each_context, statement) == "refused"


def test_a_program_cannot_hold_memory_that_nothing_counts(each_context):
    assert attempt(each_context, "os.memfd_create('hoard')") == "refused"


def test_a_program_has_no_capabilities(each_context):
    code = """import ctypes, struct
sets = ctypes.create_string_buffer(24)
print(ctypes.CDLL(None).capget(struct.pack("Ii", 0x20080522, 0), sets), any(sets.raw))
"""
    assert output_of(each_context, code) == "0 False"


def test_the_cache_and_the_data_are_hidden_even_inside_a_toolchain(each_context, tmp_path):
    for name in ("tool/library", "tool/cache/answer", "tool/data/answer"):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).touch()
    tool = tmp_path / "tool"
    code = f"""
for name in "library", "cache/answer", "data/answer":
    try: open({str(tool)!r} + "/" + name); print(name)
    except OSError: pass
"""
    context = WorkerContext(
        each_context.isolation.name, Cache(tool / "cache"), [str(tool / "data")]
    )
    with contextlib.closing(context):
        assert output_of(context, code, toolchain={"readable": [str(tool)]}) == "library"


def test_nothing_outlives_the_verdict(each_context):
    marker = f"600.{uuid.uuid4().int % 10**9}"
    code = f"""
import os, time
if os.fork() == 0:
    os.setsid()
    if os.fork() == 0:
        os.execv("/bin/sleep", ["sleep", {marker!r}])
    os._exit(0)
time.sleep(0.2)
print("ok")
"""
    assert judge(each_context, code).verdict == "AC"
    assert not running(marker)


def test_a_program_cannot_signal_anything_but_itself(each_context):
    with subprocess.Popen(["sleep", "600"]) as bystander:
        try:
            for target in (bystander.pid, "os.getppid()", 0):
                attempt(each_context, f"os.kill({target}, signal.SIGKILL)")
            assert bystander.poll() is None
        finally:
            bystander.kill()
    assert judge(each_context, "print('ok')").verdict == "AC"


@pytest.mark.parametrize("abi", [1, 4])
def test_an_older_landlock_is_made_up_for(abi, shared_cache, private, monkeypatch):
    if kernel.landlock_abi() < abi:
        pytest.skip("the kernel's Landlock is older still")
    monkeypatch.setattr(kernel, "landlock_abi", lambda: abi)
    context = WorkerContext("landlock", shared_cache)
    try:
        assert attempt(context, f"os.kill({os.getpid()}, 0)") == "refused"
        assert attempt(context, f"os.open({str(private)!r}, os.O_TRUNC)") == "refused"
        assert attempt(context, f"os.truncate({str(private)!r}, 0)") == "refused"
        assert judge(context, "while True: pass", time_limit_s=0.1).verdict == "TLE"
    finally:
        context.close()


def test_an_include_of_a_private_file_leaks_nothing(each_context, private):
    for code in (f'#include "{private}"\n', f'asm(".include \\"{private}\\""); int main() {{}}'):
        result = judge(each_context, code, "cpp")
        assert result.verdict == "CE"
        assert "swordfish" not in result.message


def test_no_file_passes_from_one_test_to_the_next(each_context):
    code = """
import os, tempfile
print("dirty" if os.listdir(".") or os.path.exists(tempfile.gettempdir() + "/x") else "ok")
open(tempfile.gettempdir() + "/x", "w").close()
os.makedirs("a/b")
os.mkdir("a/locked", 0)
os.symlink("/usr", "link")
"""
    assert judge(each_context, code, tests=[("", "ok")] * 3).verdict == "AC"


def test_killing_the_worker_kills_the_program_and_clears_up(each_context, tmp_path, monkeypatch):
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    marker = f"600.{uuid.uuid4().int % 10**9}"
    code = f"import os; os.execv('/bin/sleep', ['sleep', {marker!r}])"
    name = each_context.isolation.name
    with Pool(each_context.cache, (), 1) as pool:
        future = pool.submit(contest_job(each_context.cache, code, sandbox=name, time_limit_s=600))
        for _ in range(2):  # the pool tries once more
            [program] = wait_until(lambda: running(marker))
            next(
                parent
                for parent in program.parents()
                if "upsolve.judges.worker" in parent.cmdline()
            ).kill()
            wait_until(lambda gone=program: gone not in running(marker))
        assert "died" in str(future.exception())
    wait_until(lambda: not list(tmp_path.iterdir()))


def test_with_no_sandbox_judging_is_refused_unless_told(shared_cache, monkeypatch):
    monkeypatch.setattr(kernel, "landlock_abi", lambda: 0)
    monkeypatch.setattr(shutil, "which", lambda *_, **__: None)
    with pytest.raises(UpsolveError, match="--sandbox none"):
        assert WorkerContext("auto", shared_cache).isolation
    assert WorkerContext("none", shared_cache).isolation.name == "none"


def test_a_private_folder_inside_a_visible_one_is_left_out(tmp_path):
    for name in ("lib/code", "lib/deep/cache", "lib/deep/other"):
        (tmp_path / name).mkdir(parents=True)
    paths = visible_paths([str(tmp_path / "lib")], [str(tmp_path / "lib/deep/cache")])
    mine = sorted(
        os.path.relpath(path, tmp_path) for path in paths if path.startswith(str(tmp_path))
    )
    assert mine == ["lib/code", "lib/deep/other"]


@pytest.mark.skipif(os.geteuid() != 0, reason="the tests above already ran as an ordinary user")
def test_all_of_this_holds_for_an_ordinary_user(as_nobody):
    files = __file__, Path(__file__).with_name("test_monitor.py")
    done = as_nobody("-m", "pytest", "-q", "-p", "no:cacheprovider", *files)
    assert done.returncode == 0, done.stdout + done.stderr
    assert " passed" in done.stdout


@pytest.fixture
def as_nobody(tmp_path):
    """Runs Python as `nobody`, with root's private folders replaced by ones that it can enter."""
    if not shutil.which("bwrap") or not shutil.which("setpriv"):
        pytest.skip("needs bubblewrap and setpriv to become another user")
    project = Path(__file__).parents[3]
    needed = {Path(sys.prefix), Path(sys.base_prefix), project}
    shut = {
        parent for path in needed for parent in path.parents if not parent.stat().st_mode & 0o001
    }
    words = ["bwrap", "--dev-bind", "/", "/", "--cap-add", "ALL"]
    for folder in sorted(shut | {Path("/tmp")}):
        words += ["--perms", "1777", "--tmpfs", folder]
    for path in sorted(needed):
        words += [word for parent in reversed(path.parents) for word in ("--dir", parent)]
        words += ["--ro-bind", path, path]
    user = pwd.getpwnam("nobody")
    words += ["setpriv", f"--reuid={user.pw_uid}", f"--regid={user.pw_gid}", "--clear-groups"]
    words += ["--inh-caps=-all", "--ambient-caps=-all"]
    env = {"PATH": "/usr/bin:/bin", "HOME": "/tmp", "CI": os.environ.get("CI", "")}
    return lambda *arguments: subprocess.run(
        [*words, sys.executable, *arguments], cwd=project, env=env, capture_output=True, text=True
    )
