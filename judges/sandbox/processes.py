"""What a tree of processes is using, read from /proc. psutil would scan the whole machine."""

import os
from collections.abc import Iterator
from typing import NamedTuple

_LISTS_CHILDREN = os.path.exists("/proc/thread-self/children")
_BUSY_STATES = b"R", b"D"


class Snapshot(NamedTuple):
    cpu_s: float
    memory_mb: float
    tasks: int
    busy: bool  # some thread is running or waiting for a core or the disk, or the server is


def memory_kills() -> int:
    """How many processes the kernel has killed for lack of memory since it started."""
    return int((_read("/proc/vmstat").partition(b"\noom_kill ")[2].split() or [b"0"])[0])


def children(pid: int) -> list[int]:
    if _LISTS_CHILDREN:
        lists = (_read(f"/proc/{pid}/task/{thread}/children") for thread in _threads(pid))
        return [int(child) for listed in lists for child in listed.split()]
    all_pids = filter(str.isdigit, os.listdir("/proc"))
    return [int(other) for other in all_pids if _stat(other)[1:2] == [b"%d" % pid]]


def descendants(pid: int) -> Iterator[int]:
    parents = [pid]
    while parents:
        found = children(parents.pop())
        yield from found
        parents += found


def read(server_pid: int, max_tasks: int, max_mb: int) -> Snapshot:
    """The usage of the server's descendants. Counting stops once `max_tasks` is exceeded."""
    ticks = tasks = 0
    alive = busy = False
    pages: dict[int, int] = {}
    for pid in descendants(server_pid):
        if fields := _stat(pid):
            ticks += sum(map(int, fields[11:15]))
            tasks += int(fields[17])
            pages[pid] = int(fields[21])
            if tasks > max_tasks:
                break
            alive = (
                alive or fields[0] != b"Z" or fields[17] != b"1"
            )  # the main thread may end first
            busy = busy or _is_busy(pid, fields)
    # With nothing alive, the server has yet to start the program or to reap it.
    busy = busy or not alive
    page_kb = os.sysconf("SC_PAGE_SIZE") // 1024
    memory_kb = max(pages.values(), default=0) * page_kb
    # Dividing up shared pages is slow, so it is done only when it can decide a verdict.
    if 1 < len(pages) <= max_tasks and sum(pages.values()) * page_kb > max_mb * 1024:
        memory_kb = max(memory_kb, sum(_pss_kb(pid) for pid in _without_vfork_children(pages)))
    return Snapshot(ticks / os.sysconf("SC_CLK_TCK"), memory_kb / 1024, tasks, busy)


def _is_busy(pid: int, fields: list[bytes]) -> bool:
    """Whether any of a process's threads is running, or waiting for a core or the disk."""
    if fields[0] in _BUSY_STATES or fields[17] == b"1":
        return fields[0] in _BUSY_STATES
    threads = (_stat(f"{pid}/task/{thread}") for thread in _threads(pid))
    return any(thread and thread[0] in _BUSY_STATES for thread in threads)


def _without_vfork_children(pids: dict[int, int]) -> Iterator[int]:
    """Leave out a child that still borrows its parent's memory, between vfork and exec."""
    forked_only = 0x40
    for pid in pids:
        if fields := _stat(pid):
            parent = _stat(int(fields[1]))
            if not (int(fields[6]) & forked_only and parent[:1] == [b"D"]):
                yield pid


def _pss_kb(pid: int) -> int:
    """Resident memory, with pages that several processes share divided among them."""
    _, found, rest = _read(f"/proc/{pid}/smaps_rollup").partition(b"\nPss:")
    return int(rest.split()[0]) if found else 0


def _stat(pid: int | str) -> list[bytes]:
    """The fields after the name, which may itself hold spaces and brackets."""
    return _read(f"/proc/{pid}/stat").rpartition(b")")[2].split()


def _threads(pid: int) -> list[str]:
    try:
        return os.listdir(f"/proc/{pid}/task")
    except OSError:
        return []


def _read(path: str) -> bytes:
    try:
        with open(path, "rb", buffering=0) as file:
            return file.readall()
    except OSError:  # the process has just ended
        return b""
