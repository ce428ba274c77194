"""Writes to the store for the loop: many share a commit, and they wait while it cannot be made."""

import asyncio
import contextlib
import os
import time
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, TypeVar

from upsolve.data.errors import UpsolveError
from upsolve.data.messages import Message
from upsolve.data.runs import Reply, Sample
from upsolve.data.text import count
from upsolve.engine.runner.spool import ReplySpool, UnsavedReply
from upsolve.store import Store, StoreError, is_locked

T = TypeVar("T")

BLOCK_S = 0.05  # the longest that a lock may hold up the event loop
_BATCH_S, _BATCH_VERDICTS_S = 0.002, 0.03
_MANY_WRITES = 4
_RETRY_S = 0.25
_GRACE_S = 1.0  # shorter trouble is only another writer's turn
_PATIENCE_S, _PATIENCE_WITH_LOCKS_S = 30, 300


class Write(NamedTuple):
    work: Callable[[], Any]  # touches only the store, as it may be rolled back and done again
    done: asyncio.Future[Any]
    unsaved: UnsavedReply | None
    required: bool


class StoreWriter:
    def __init__(self, store: Store, spool: ReplySpool) -> None:
        self.store, self._spool = store, spool
        self.error: StoreError | None = None  # why what is waiting has not been written
        self._since = 0.0
        self._given_up: StoreError | None = None
        self._waiting: list[Write] = []
        self._wanted = asyncio.Event()
        self._replied = False  # until then it only judges, and verdicts can wait for a larger batch

    async def read(self, work: Callable[[], T]) -> T:
        try:
            return work()
        except StoreError:
            return await self.write(work)

    def write(
        self, work: Callable[[], T], unsaved: UnsavedReply | None = None, *, required: bool = True
    ) -> asyncio.Future[T]:
        """The work is done even if whoever waits for it is cancelled."""
        done = asyncio.get_running_loop().create_future()
        self._waiting.append(Write(work, done, unsaved, required))
        self._wanted.set()
        return done

    def add_reply(
        self, sample: Sample, sent: Sequence[Message], reply: Reply
    ) -> asyncio.Future[Sample]:
        self._replied = True
        unsaved = UnsavedReply(sample.run, sample.problem, sample.number, sample.turns, sent, reply)
        return self.write(lambda: self.store.replies.add(sample, sent, reply), unsaved)

    async def serve(self) -> None:
        while True:
            await self._wanted.wait()
            only_verdicts = len(self._waiting) >= _MANY_WRITES and not self._replied
            batch_s = _BATCH_VERDICTS_S if only_verdicts else _BATCH_S
            self._flush()
            if self.trouble:
                self._spool.write(self._unsaved())
            await asyncio.sleep(_RETRY_S if self.error else batch_s)

    @property
    def trouble(self) -> str:
        if (error := self.error) and time.monotonic() - self._since > _GRACE_S:
            return (
                f"{self.store.path} cannot be written ({error}). Replies are held, and nothing "
                "new is asked, until it can."
            )
        return ""

    def should_give_up(self, *, hurry: bool) -> bool:
        """Whether to stop waiting. With `hurry`, it is enough that all replies are spooled."""
        if not (self.error and self.trouble):
            return False
        patience_s: float = _PATIENCE_WITH_LOCKS_S if is_locked(self.error) else _PATIENCE_S
        with contextlib.suppress(KeyError, ValueError):
            patience_s = float(os.environ["UPSOLVE_PATIENCE_S"])
        if time.monotonic() - self._since > patience_s:
            self._given_up = self.error
        return bool(self._given_up) or (hurry and self._spool.size == len(self._unsaved()))

    def close(self) -> None:
        """Try the waiting writes once more. If they fail, raise and say where the replies are."""
        self._waiting = [write for write in self._waiting if write.required]
        deadline = time.monotonic() + _GRACE_S
        try:
            while self._waiting and time.monotonic() < deadline:
                self._flush()
                time.sleep(BLOCK_S if self.error else 0)
        finally:
            self._spool.write(unsaved := self._unsaved())
        if self._waiting or self._given_up:
            outcomes = []
            if kept := self._spool.size:
                replies, places = count(kept, "reply", "replies"), self._spool.places
                outcomes.append(f"Kept {replies} in {places}, which `upsolve resume` will store.")
            if lost := len(unsaved) - kept:
                outcomes.append(
                    f"Lost {count(lost, 'reply', 'replies')}: no other folder had room."
                )
            message = f"{self.store.path} could not be written: {self.error or self._given_up}."
            raise UpsolveError(message, " ".join(outcomes) or "No reply was lost.")

    def _unsaved(self) -> list[UnsavedReply]:
        return [write.unsaved for write in self._waiting if write.unsaved]

    def _flush(self) -> None:
        try:
            with self.store.writing():
                results = [write.work() for write in self._waiting]
        except StoreError as error:
            self._since = self._since if self.error else time.monotonic()
            self.error = error
            return
        written, self._waiting, self.error = self._waiting, [], None
        self._wanted.clear()
        self._spool.clear()
        for write, result in zip(written, results, strict=True):
            if not write.done.cancelled():
                write.done.set_result(result)
