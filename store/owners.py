"""Which process owns a run, and what it is doing."""

import os
import socket
import time

import msgspec

from upsolve.data.errors import UpsolveError
from upsolve.data.messages import Message, assistant
from upsolve.data.runs import Owner, RunStatus
from upsolve.store.connection import Connection, to_json
from upsolve.store.files import command_for
from upsolve.store.processes import is_alive, start_time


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
        host, pid, started, beat_at, status = row
        if not is_alive(host, pid, started, beat_at):
            return None
        return Owner(host, pid, msgspec.json.decode(status, type=RunStatus))

    def live(self) -> dict[int, Owner]:
        """By run."""
        runs = self._db.execute("SELECT run FROM owners").fetchall()
        return {run: owner for (run,) in runs if (owner := self.get(run))}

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
                run,
                *self._me,
                start_time(os.getpid()),
                time.time(),
            )

    def heartbeat(self, run: int, status: RunStatus) -> bool:
        """Write the heartbeat. False if the run has been taken over."""
        with self._db.writing():
            updated = self._db.execute(
                "UPDATE owners SET beat_at = ?, gauges = ? WHERE run = ? AND host = ? AND pid = ?",
                time.time(),
                to_json(status),
                run,
                *self._me,
            )
        return bool(updated.rowcount)

    def request(self, run: int, action: str, sample: int | None) -> None:
        with self._db.writing():
            self._db.execute("INSERT INTO requests VALUES (NULL, ?, ?, ?)", run, action, sample)

    def requests(self, run: int) -> list[tuple[int, str, int | None]]:
        query = "SELECT id, action, sample FROM requests WHERE run = ? ORDER BY id"
        return self._db.execute(query, run).fetchall()

    def drop_request(self, request: int) -> None:
        self._db.execute("DELETE FROM requests WHERE id = ?", request)

    def put_draft(self, sample: int, message: Message) -> None:
        if message != self.draft(sample):
            with self._db.writing():
                query = "INSERT OR REPLACE INTO drafts VALUES (?, ?)"
                self._db.execute(query, sample, to_json(message))

    def draft(self, sample: int) -> Message:
        """What has come so far of a reply that is being followed."""
        stored = self._db.value("SELECT message FROM drafts WHERE sample = ?", sample)
        return msgspec.json.decode(stored, type=Message) if stored else assistant("")

    def release(self, run: int) -> None:
        with self._db.writing():
            self._db.execute(
                "DELETE FROM owners WHERE run = ? AND host = ? AND pid = ?", run, *self._me
            )
