"""The server inside a box, which starts one program at a time.

The server's standard input is a packet socket, on which it first sends "ready". A request carries
the program's descriptors and these words, NUL-separated: stack limit, file size limit, working
folder, command. The server sends "orphans" if processes outlive the program, and when all are gone
it sends "WAIT_STATUS PEAK_KB CPU_MICROSECONDS".
"""

import functools
import platform
import shutil
import subprocess
import sys
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from upsolve.data.cache import Cache, fingerprint, read_entry, write_entry
from upsolve.data.files import scratch_folder

_INSIDE = Path(__file__).with_name("inside")


class Server(NamedTuple):
    command: Callable[[str], Sequence[str]]  # given the box's program folder
    files: Mapping[str, bytes] = {}  # put in that folder first
    readable: Sequence[str] = ()
    environment: Mapping[str, str] = {}


def python_server(interpreter: str, preload: Sequence[str] = ()) -> Server:
    """A Python that forks for each program, with the modules of `preload` already imported."""
    source = (_INSIDE / "forkserver.py").read_text()
    return Server(
        lambda program: (interpreter, "-c", source, program, *preload),
        environment={"LD_BIND_NOW": "1"},  # or each fork would look up libc's symbols again
    )


@functools.cache
def package_files(name: str, folder: Path) -> Mapping[str, bytes]:
    """A folder's Python files, laid out as the package `name` for a server to preload."""
    return {f"{name}/{path.name}": path.read_bytes() for path in folder.glob("*.py")}


def native_server(cache: Cache) -> Server:
    """The C launcher, or the Python server on a machine with no C compiler."""
    if binary := _launcher(cache):
        return Server(lambda program: (f"{program}/launcher",), {"launcher": binary})
    parts = "bin", "lib", "lib64", "pyvenv.cfg"
    readable = [f"{home}/{part}" for home in (sys.prefix, sys.base_prefix) for part in parts]
    return python_server(sys.executable)._replace(readable=readable)


def _launcher(cache: Cache) -> bytes | None:
    source = _INSIDE / "launcher.c"
    name = fingerprint([source.read_text(), platform.machine(), platform.libc_ver()])
    path = cache.root / "launchers" / name
    compiler = next(filter(None, map(shutil.which, ("gcc", "g++", "clang", "clang++"))), None)
    if not (binary := read_entry(path)) and compiler:
        with scratch_folder() as folder:
            command = [compiler, "-x", "c", "-O2", "-o", f"{folder}/launcher", str(source)]
            if subprocess.run(command, capture_output=True).returncode == 0:
                write_entry(path, binary := (folder / "launcher").read_bytes())
    return binary
