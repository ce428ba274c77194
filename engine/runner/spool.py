"""Replies that the database would not take, kept in a file until it will."""

import contextlib
import os
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import msgspec

from upsolve.data.cache import Cache, fingerprint
from upsolve.data.files import atomic_write
from upsolve.data.identity import FlatReply
from upsolve.data.messages import Message, user
from upsolve.data.runs import Reply, Run
from upsolve.store import Store


class UnsavedReply(NamedTuple):
    run: int
    problem: str
    sample: int
    after: int  # replies of that sample
    sent: Sequence[Message]
    reply: Reply


class ReplySpool:
    """Each run's file goes in the first folder with room. Only the run's owner touches it."""

    def __init__(self, db: Path, cache: Cache, runs: Sequence[Run]) -> None:
        self._folders = [db.parent, cache.root]
        with contextlib.suppress(OSError):  # no temporary folder has room
            self._folders.append(Path(tempfile.gettempdir()))
        self._names = {
            run.id: f"upsolve-replies-{fingerprint([run.id, run.created_at])[:16]}.json"
            for run in runs
        }
        self._files: dict[int, tuple[Path, int]] = {}  # by run, with how many replies it holds

    @property
    def size(self) -> int:
        return sum(replies for _, replies in self._files.values())

    @property
    def places(self) -> str:
        return ", ".join(str(path) for path, _ in self._files.values())

    def write(self, unsaved: Sequence[UnsavedReply]) -> None:
        for run in {reply.run for reply in unsaved}:
            replies = [reply for reply in unsaved if reply.run == run]
            before, written = self._files.get(run, (None, 0))
            if len(replies) <= written:
                continue
            for path in self._paths(run):
                with contextlib.suppress(OSError):
                    with atomic_write(path) as file:
                        file.write(msgspec.json.encode(replies))
                    self._files[run] = path, len(replies)
                    if before and before != path:
                        before.unlink()
                    break

    def restore(self, store: Store) -> int:
        """Store what an earlier command left here. Once that is committed, call `remove_files`."""
        restored = 0
        for unsaved in (reply for run in self._names for reply in self._read(run)):
            for sample in store.samples.of_problem(unsaved.run, unsaved.problem):
                if (sample.number, sample.turns) == (unsaved.sample, unsaved.after):
                    store.replies.add(sample, unsaved.sent, unsaved.reply)
                    restored += 1
        return restored

    def clear(self) -> None:
        if self._files:
            self.remove_files()

    def remove_files(self) -> None:
        self._files.clear()
        for path in (path for run in self._names for path in self._paths(run)):
            with contextlib.suppress(OSError):
                path.unlink()

    def _paths(self, run: int) -> list[Path]:
        return [folder / self._names[run] for folder in self._folders]

    def _read(self, run: int) -> Iterator[UnsavedReply]:
        for path in self._paths(run):
            with contextlib.suppress(OSError, msgspec.DecodeError):
                if path.lstat().st_uid == os.getuid():  # anyone can write to the temporary folder
                    yield from map(_unsaved_reply, msgspec.json.decode(path.read_bytes()))


def _unsaved_reply(row: object) -> UnsavedReply:
    match row:
        case [int(run), str(problem), int(sample), int(after), str(prompt), flat]:  # from 0.1.0
            reply = msgspec.convert(flat, FlatReply).as_reply()
            return UnsavedReply(run, problem, sample, after, [user(prompt)], reply)
    return msgspec.convert(row, UnsavedReply)
