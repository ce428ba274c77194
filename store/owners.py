"""Which process owns a run, and what it is doing."""

import os
import socket
import time

import msgspec
import psutil

from upsolve.data.errors import UpsolveError
from upsolve.data.runs import Owner, RunStatus
from upsolve.data.text import storable
from upsolve.store.connection import Connection, command_for, to_json

SILENT_FOR_S = 30  # after which an owner on another machine counts as dead


class Owners:
    def __init__(self, connection: Connection) -> None:
        self._db = connection
        self._me = socket.gethostname(), os.getpid()

    def get(self, run: int) -> Owner | None:
        """The run's owner, if that is alive."""
        row = self._db.execute(
            "SELECT host, pid, started, beat_at, gauges FROM owners WHERE run = ?", run
        ).fetchone()
        if row is None:
            return None
        host, pid, started, beat_at, gauges = row
        here = host == self._me[0]
        alive = _started(pid) == started if here else time.time() - beat_at < SILENT_FOR_S
        return Owner(host, pid, msgspec.json.decode(gauges, type=RunStatus)) if alive else None

    def claim(self, run: int) -> None:
        with self._db.writing():
            if owner := self.get(run):
                raise UpsolveError(
                    f"Run {run} is already being worked on by process {owner.pid} on {owner.host}.",
                    f"Follow it with `{command_for(self._db.path, 'watch', run)}`.",
                )
            self._db.execute("DELETE FROM requests WHERE run = ?", run)
            self._db.execute(
                "INSERT OR REPLACE INTO owners VALUES (?, ?, ?, ?, ?, '{}')",
                *(run, *self._me, _started(os.getpid()), time.time()),
            )

    def beat(self, run: int, gauges: RunStatus) -> bool:
        """False if the run has been taken over."""
        with self._db.writing():
            beaten = self._db.execute(
                "UPDATE owners SET beat_at = ?, gauges = ? WHERE run = ? AND host = ? AND pid = ?",
                *(time.time(), to_json(gauges), run, *self._me),
            )
        return bool(beaten.rowcount)

    def request(self, run: int, action: str, sample: int | None) -> None:
        with self._db.writing():
            self._db.execute("INSERT INTO requests VALUES (NULL, ?, ?, ?)", run, action, sample)

    def requests(self, run: int) -> list[tuple[int, str, int | None]]:
        query = "SELECT id, action, sample FROM requests WHERE run = ? ORDER BY id"
        return self._db.execute(query, run).fetchall()

    def drop_request(self, request: int) -> None:
        self._db.execute("DELETE FROM requests WHERE id = ?", request)

    def draft(self, sample: int, text: str, reasoning: str) -> None:
        draft = storable(text), storable(reasoning)
        if draft != self.draft_of(sample):
            with self._db.writing():
                self._db.execute("INSERT OR REPLACE INTO drafts VALUES (?, ?, ?)", sample, *draft)

    def draft_of(self, sample: int) -> tuple[str, str]:
        """The text and the reasoning so far of a reply that is being followed."""
        query = "SELECT text, reasoning FROM drafts WHERE sample = ?"
        return self._db.execute(query, sample).fetchone() or ("", "")

    def release(self, run: int) -> None:
        with self._db.writing():
            self._db.execute(
                "DELETE FROM owners WHERE run = ? AND host = ? AND pid = ?", run, *self._me
            )


def _started(pid: int) -> str | None:
    """When a living process began, counted from boot so that setting the clock changes nothing."""
    try:
        process = psutil.Process(pid)
        if process.status() != psutil.STATUS_ZOMBIE:
            return f"{process.create_time() - psutil.boot_time():.2f}"
    except psutil.Error:
        pass
    return None
