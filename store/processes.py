"""Whether the process that claimed a run is still alive."""

import socket
import time

import psutil

SILENT_FOR_S = 30  # after which an owner on another machine counts as dead


def is_alive(host: str, pid: int, started: str, beat_at: float) -> bool:
    if host == socket.gethostname():
        return start_time(pid) == started
    return time.time() - beat_at < SILENT_FOR_S


def start_time(pid: int) -> str | None:
    """When a living process began, counted from boot so that setting the clock changes nothing."""
    try:
        process = psutil.Process(pid)
        if process.status() != psutil.STATUS_ZOMBIE:
            return f"{process.create_time() - psutil.boot_time():.2f}"
    except psutil.Error:
        pass
    return None
