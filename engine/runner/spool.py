"""Replies that the database would not take, kept in a file until it will."""

import contextlib
import os
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import msgspec

from upsolve.data.cache import Cache, fingerprint
from upsolve.data.files import replacing
from upsolve.data.runs import Reply, Run
from upsolve.store import Store


class UnsavedReply(NamedTuple):
    run: int
    problem: str
    sample: int
    after: int  # replies of that sample
    prompt: str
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
    def kept(self) -> int:
        return sum(replies for _, replies in self._files.values())

    @property
    def places(self) -> str:
        return ", ".join(str(path) for path, _ in self._files.values())

    def keep(self, held: Sequence[UnsavedReply]) -> None:
        for run in {it.run for it in held}:
            replies = [it for it in held if it.run == run]
            before, known = self._files.get(run, (None, 0))
            for path in self._paths(run) if len(replies) > known else ():
                with contextlib.suppress(OSError):
                    with replacing(path) as file:
                        file.write(msgspec.json.encode(replies))
                    self._files[run] = path, len(replies)
                    if before and before != path:
                        before.unlink()
                    break

    def take_in(self, store: Store) -> int:
        """Store what an earlier command kept. Once that is committed, call `discard`."""
        taken = 0
        for held in (it for run in self._names for it in self._found(run)):
            for sample in store.samples.of_problem(held.run, held.problem):
                if (sample.number, len(sample.verdicts)) == (held.sample, held.after):
                    store.attempts.add_reply(sample, held.prompt, held.reply)
                    taken += 1
        return taken

    def clear(self) -> None:
        if self._files:
            self.discard()

    def discard(self) -> None:
        self._files.clear()
        for path in (it for run in self._names for it in self._paths(run)):
            with contextlib.suppress(OSError):
                path.unlink()

    def _paths(self, run: int) -> list[Path]:
        return [folder / self._names[run] for folder in self._folders]

    def _found(self, run: int) -> Iterator[UnsavedReply]:
        for path in self._paths(run):
            with contextlib.suppress(OSError, msgspec.DecodeError):
                if path.lstat().st_uid == os.getuid():  # anyone can write to the temporary folder
                    yield from msgspec.json.decode(path.read_bytes(), type=list[UnsavedReply])
