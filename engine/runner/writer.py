"""The engine's way to the store: writes share a commit, and wait when the database cannot."""

import asyncio
import contextlib
import os
import time
from collections.abc import Callable
from typing import Any, NamedTuple, TypeVar

from upsolve.data.errors import UpsolveError
from upsolve.data.runs import Reply, Sample
from upsolve.data.text import count
from upsolve.engine.runner.spool import ReplySpool, UnsavedReply
from upsolve.store import Store, StoreError, is_locked

Made = TypeVar("Made")

BLOCK_S = 0.05  # the longest that a lock may hold up the event loop
_GATHER_S, _GATHER_VERDICTS_S = 0.002, 0.03
_FLOOD = 4
_RETRY_S = 0.25
_GRACE_S = 1.0  # shorter trouble is only another writer's turn
_PATIENCE_S, _PATIENCE_WITH_LOCKS_S = 30, 300


class Write(NamedTuple):
    work: Callable[[], Any]  # touches only the store, as it may be rolled back and done again
    done: asyncio.Future[Any]
    held: UnsavedReply | None
    vital: bool


class StoreWriter:
    def __init__(self, store: Store, spool: ReplySpool) -> None:
        self.store, self._spool = store, spool
        self.error: StoreError | None = None  # why what is waiting has not been written
        self._since = 0.0
        self._given_up: StoreError | None = None
        self._waiting: list[Write] = []
        self._wanted = asyncio.Event()
        self._replied = False  # until then it only judges, and verdicts can wait for company

    async def read(self, work: Callable[[], Made]) -> Made:
        try:
            return work()
        except StoreError:
            return await self.write(work)

    def write(
        self, work: Callable[[], Made], held: UnsavedReply | None = None, *, vital: bool = True
    ) -> asyncio.Future[Made]:
        """The work is done even if whoever waits for it is cancelled."""
        done = asyncio.get_running_loop().create_future()
        self._waiting.append(Write(work, done, held, vital))
        self._wanted.set()
        return done

    def add_reply(self, sample: Sample, prompt: str, reply: Reply) -> asyncio.Future[Sample]:
        self._replied = True
        held = UnsavedReply(
            sample.run, sample.problem, sample.number, len(sample.verdicts), prompt, reply
        )
        return self.write(lambda: self.store.attempts.add_reply(sample, prompt, reply), held)

    async def serve(self) -> None:
        while True:
            await self._wanted.wait()
            flood = len(self._waiting) >= _FLOOD and not self._replied
            gather_s = _GATHER_VERDICTS_S if flood else _GATHER_S
            self._flush()
            if self.trouble:
                self._spool.keep(self._held())
            await asyncio.sleep(_RETRY_S if self.error else gather_s)

    @property
    def trouble(self) -> str:
        if (error := self.error) and time.monotonic() - self._since > _GRACE_S:
            return (
                f"{self.store.path} cannot be written ({error}). Replies are held, and nothing "
                "new is asked, until it can."
            )
        return ""

    def is_hopeless(self, *, hurry: bool) -> bool:
        """In a hurry, it is enough that the replies are safe somewhere."""
        if not (self.error and self.trouble):
            return False
        patience_s: float = _PATIENCE_WITH_LOCKS_S if is_locked(self.error) else _PATIENCE_S
        with contextlib.suppress(KeyError, ValueError):
            patience_s = float(os.environ["UPSOLVE_PATIENCE_S"])
        if time.monotonic() - self._since > patience_s:
            self._given_up = self.error
        return bool(self._given_up) or (hurry and self._spool.kept == len(self._held()))

    def close(self) -> None:
        """A last try. If that fails, it raises, saying what became of the replies."""
        self._waiting = [it for it in self._waiting if it.vital]
        deadline = time.monotonic() + _GRACE_S
        try:
            while self._waiting and time.monotonic() < deadline:
                self._flush()
                time.sleep(BLOCK_S if self.error else 0)
        finally:
            self._spool.keep(held := self._held())
        if self._waiting or self._given_up:
            fates = []
            if kept := self._spool.kept:
                replies, places = count(kept, "reply", "replies"), self._spool.places
                fates.append(f"Kept {replies} in {places}, for the next resume to take in.")
            if lost := len(held) - kept:
                fates.append(f"Lost {count(lost, 'reply', 'replies')}: no other folder had room.")
            message = f"{self.store.path} could not be written: {self.error or self._given_up}."
            raise UpsolveError(message, " ".join(fates) or "No reply was lost.")

    def _held(self) -> list[UnsavedReply]:
        return [it.held for it in self._waiting if it.held]

    def _flush(self) -> None:
        try:
            with self.store.writing():
                results = [it.work() for it in self._waiting]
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
