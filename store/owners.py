"""Which process owns a run, and what it is doing."""

import itertools
import os
import socket
import time
from collections import defaultdict

import msgspec

from upsolve.data.errors import UpsolveError
from upsolve.data.messages import Message, ToolCall, assistant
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
        """By run, its owner, if that is alive."""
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

    def put_draft(self, sample: int, message: Message, stored: Message | None) -> None:
        """Write what the message adds to the one `stored` before, or else all of it."""
        if message == stored:
            return
        parts, before = _parts(message), _parts(stored) if stored else []
        with self._db.writing():
            if not 0 < len(before) <= len(parts) or not all(map(str.startswith, parts, before)):
                self._db.execute("DELETE FROM drafts WHERE sample = ?", sample)
                before = []
            starts = itertools.chain(map(len, before), itertools.repeat(0))
            self._db.execute_many(
                "INSERT INTO drafts VALUES (?, ?, ?, ?)",
                (
                    (sample, part, start, text[start:])
                    for part, (text, start) in enumerate(zip(parts, starts, strict=False))
                    if len(text) > start
                ),
            )

    def draft(self, sample: int) -> Message:
        """What has come so far of a reply that is being followed."""
        rows = self._db.execute(  # few rows, as each would wait for the engine's thread
            "SELECT part, json_group_array(text) FROM"
            " (SELECT part, text FROM drafts WHERE sample = ? ORDER BY part, start) GROUP BY part",
            sample,
        )
        parts = defaultdict(
            str, {part: "".join(msgspec.json.decode(texts)) for part, texts in rows}
        )
        names = range(2, max(parts, default=0) + 1, 2)
        calls = (ToolCall("", parts[name], parts[name + 1]) for name in names)
        return Message("assistant", (*assistant(parts[1], parts[0]).parts, *calls))

    def release(self, run: int) -> None:
        with self._db.writing():
            self._db.execute(
                "DELETE FROM owners WHERE run = ? AND host = ? AND pid = ?", run, *self._me
            )


def _parts(message: Message) -> list[str]:
    calls = (text for call in message.tool_calls for text in (call.name, call.arguments))
    return [message.reasoning, message.text, *calls]
