"""Speeds up a static C++ link, by doing once the part that every program with <iostream> shares.

The prelinked object holds only the library members that such a program would have taken anyway. If
the program defines one of their names, the link fails, and the plain command is used.
"""

import contextlib
import functools
import os
import re
import subprocess

from upsolve.data.cache import Cache, fingerprint, is_intact, write_entry
from upsolve.judges.languages import cpp
from upsolve.judges.languages.toolchains import Installed
from upsolve.judges.sandbox.box import Box
from upsolve.judges.sandbox.monitor import run_tool

_ORDINARY_FLAG = re.compile(r"-static|-std=\S+|-O\w?|-D\S+|-W[\w=-]+")  # no other libraries
_LIBRARIES = "libstdc++.a", "libgcc.a", "libgcc_eh.a", "libc.a"
_FILES = {
    # The start files define these two. Weak ones keep libc's own from being taken.
    "seed.cpp": b"""#include <iostream>
        extern "C" {
        __attribute__((weak)) void* __dso_handle;
        __attribute__((weak)) void _dl_relocate_static_pie() {}
        }""",
    # Much of a link's time goes on 10,000 small sections.
    "merge.ld": b"""SECTIONS {
        .text : { *(.text .text.*) }
        .rodata : { *(.rodata .rodata._Z*) }
        .data.rel.ro : { *(.data.rel.ro*) }
        .gcc_except_table : { *(.gcc_except_table*) }
        .bss : { *(.bss*) }
        }""",
    "trial.cpp": b"int main() {}",
}
_PRELINK = (
    "{compiler} {flags} -r -o runtime.o seed.cpp"
    " -Wl,-u,__libc_start_main,-S,--force-group-allocation,-T,merge.ld,--start-group"
    " -lstdc++ -lgcc -lgcc_eh -lc -Wl,--end-group"
)
_TRIAL = "{compiler} {flags} trial.cpp runtime.o"  # if none can link, each would be compiled twice


def runtime_objects(cache: Cache, box: Box, installed: Installed, source: bytes) -> list[str]:
    """The prelinked runtime, if it suits this source. It is built on first need."""
    flags = installed.toolchain.flags.split()
    if not (
        "-static" in flags
        and all(map(_ORDINARY_FLAG.fullmatch, flags))
        and "clang" not in installed.version
        and os.uname().machine == "x86_64"
        and {"iostream", cpp.ALL_HEADERS}.intersection(cpp.opening_includes(source))
    ):
        return []
    stamps = [os.stat(path).st_mtime_ns for path in _library_paths(installed.compiler)]
    key = fingerprint([installed.compiler, installed.version, flags, stamps, _FILES, _PRELINK])
    runtime = cpp.cache_folder(cache) / key / "runtime.o"
    if not is_intact(runtime):
        box.load({})
        box.put(_FILES)
        trial = [*installed.command(_TRIAL), *cpp.quick_options(installed)]
        failed = run_tool(box, installed.command(_PRELINK)) or run_tool(box, trial)
        write_entry(runtime, b"" if failed else box.read_file("runtime.o") or b"")
    with contextlib.suppress(OSError):  # the cache may have been cleared
        os.utime(runtime.parent)
        if runtime.stat().st_size:
            return [str(runtime)]
    return []


@functools.cache
def _library_paths(compiler: str) -> list[bytes]:
    commands = ([compiler, f"-print-file-name={name}"] for name in _LIBRARIES)
    paths = (subprocess.run(command, capture_output=True).stdout.strip() for command in commands)
    return list(filter(os.path.exists, paths))
