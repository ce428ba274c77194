"""Speeds up C++ with a precompiled header for the standard includes that a program starts with.

A header holds only what the program itself includes before any other line, so it declares
nothing that the program would have lacked.
"""

import contextlib
import fcntl
import os
import re
import shutil
from pathlib import Path

from msgspec.structs import replace

from upsolve.data.cache import Cache, fingerprint, is_intact, write_entry
from upsolve.judges.languages.toolchains import Installed
from upsolve.judges.sandbox.box import Box
from upsolve.judges.sandbox.monitor import run_tool

_MAX_BYTES = 3 << 30
_WARM_UP = Path(__file__).with_name("inside") / "warm_up.h"
ALL_HEADERS = "bits/stdc++.h"
# Leaving out the headers that are quick to parse lets more programs share a header.
_SLOW = frozenset(
    f"""{ALL_HEADERS} algorithm bitset chrono cmath complex deque format fstream functional iomanip
    iostream iterator list map memory queue random ranges regex set sstream stack string
    unordered_map unordered_set valarray vector""".split()
)
# Parts of bits/stdc++.h that slow every compile even when precompiled, by their include guards.
# They are left out unless the program holds one of the names that they declare, or could make one.
_RARELY_USED = ("_GLIBCXX_FUTURE", "_GLIBCXX_FILESYSTEM", "_GLIBCXX_BITS_SPECFUN_H")
_RARELY_USED_NAMES = re.compile(
    rb"future|promise|packaged_task|async|launch|filesystem|tr1|beta|bessel|neumann|ellint|expint"
    rb"|hermite|laguerre|legendre|riemann_zeta|hyperg|airy|_GLIBCXX|__STDCPP|__cpp|__detail"
    rb"|\#\#|%:|\\\s*\n"
)
_OPENING = re.compile(
    rb"""\s+ | //[^\\\r\n]*(?=[\r\n]) | /\*[^\\]*?\*/
    | \#[ \t]*include[ \t]*<(?P<name>[\w.+/]+)>""",
    re.VERBOSE,
)


def quick_options(installed: Installed) -> list[str]:
    """Options that change how long a compile takes, and not what the program does."""
    options = ["-s", "-Wl,--build-id=none"]
    if "clang" not in installed.version:  # collecting garbage would copy the precompiled header
        options += ["--param=ggc-min-heapsize=400000", "-fno-use-linker-plugin"]
    if os.uname().machine == "x86_64" and shutil.which("ld.gold", path="/usr/bin"):
        options.append("-fuse-ld=gold")
    return options


def opening_includes(source: bytes) -> list[str]:
    """The slow headers that come before any macro, pragma or code."""
    names, position = set(), 0
    while match := _OPENING.match(source, position):
        position = match.end()
        names.add((match["name"] or b"").decode())
    return [ALL_HEADERS] if ALL_HEADERS in names else sorted(names & _SLOW)


def header_text(source: bytes) -> str:
    names = opening_includes(source)
    lines = [f"#include <{name}>\n" for name in names]
    if names == [ALL_HEADERS] and not _RARELY_USED_NAMES.search(source):
        lines[:0] = [f"#define {guard} 1\n" for guard in _RARELY_USED]
    return "".join([*lines, _WARM_UP.read_text()]) if names else ""


def with_headers(cache: Cache, installed: Installed) -> Installed:
    return replace(installed, cached=(str(cache_folder(cache)),))


def cache_folder(cache: Cache) -> Path:
    path = cache.root / "headers"
    path.mkdir(parents=True, exist_ok=True)
    return path


def header_options(cache: Cache, box: Box, installed: Installed, source: bytes) -> list[str]:
    """Compiler options that use a header for this source, which is built on first need."""
    if not (text := header_text(source)):
        return []
    key = fingerprint([installed.compiler, installed.version, installed.toolchain.flags, text])
    header = cache_folder(cache) / key / "opening.h"
    compiled = header.with_suffix(".h.gch")
    if not (is_intact(compiled) and is_intact(header)):
        header.parent.mkdir(exist_ok=True)
        with open(header.parent / "lock", "wb") as lock:
            try:
                fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:  # another worker is building it: quicker to do without
                return []
            if not is_intact(header):
                # Written once and with a fixed time, since clang checks that it has not changed.
                write_entry(header, text.encode())
                os.utime(header, (1, 1))
            if not is_intact(compiled) and not _build(box, installed, header):
                return []
    with contextlib.suppress(OSError):
        os.utime(header.parent)
    return ["-include", str(header)]


def _build(box: Box, installed: Installed, header: Path) -> bool:
    failed = header.with_suffix(".failed")
    if failed.exists():
        return False
    box.load({})
    command = installed.command("{compiler} {flags} -x c++-header -c -o compiled")
    if run_tool(box, [*command, str(header)]) is not None or not (
        compiled := box.read_file("compiled")
    ):
        failed.touch()
        return False
    _prune(header.parent.parent)
    write_entry(header.with_suffix(".h.gch"), compiled)
    return True


def _prune(headers: Path) -> None:
    with contextlib.suppress(OSError):  # another worker may be pruning too
        built = sorted(headers.glob("*/*.gch"), key=lambda path: -path.parent.stat().st_mtime)
        total = 0
        for compiled in built:
            total += compiled.stat().st_size
            if total > _MAX_BYTES:
                shutil.rmtree(compiled.parent)
