"""One command's work on its runs, carried out in a thread of its own."""

import asyncio
import contextlib
import functools
import threading
import time
from pathlib import Path

from upsolve.data.runs import RunStatus
from upsolve.engine.judge.judge import Judge
from upsolve.engine.runner.active_run import ActiveRun
from upsolve.engine.runner.scheduler import Scheduler
from upsolve.engine.runner.spool import ReplySpool
from upsolve.engine.runner.writer import BLOCK_S, StoreWriter
from upsolve.store import Store, StoreError

_TICK_S = 0.1
_BEAT_S = 2.0


class Runner:
    """Its runs are already claimed. Displays learn of its progress from the store."""

    def __init__(
        self,
        db: Path,
        grader: Judge,
        spool: ReplySpool,
        entrants: list[ActiveRun],
        notices: list[str],
        since: int,
    ) -> None:
        self.db, self.entrants, self.notices = db, entrants, notices
        self.runs = [entrant.run for entrant in entrants]
        self.since = since  # the last event before this command
        self.stopping = self.aborting = False
        self.dropped = 0
        self.trouble = ""  # with the database, which therefore cannot tell of it
        self._grader, self._spool = grader, spool
        self._failure: BaseException | None = None
        self._loop: asyncio.AbstractEventLoop | None = None
        self._ended = threading.Event()

    def start(self) -> None:
        threading.Thread(target=self._run, name="engine", daemon=True).start()

    def stop(self, *, now: bool = False) -> None:
        """Start no more, and wait for the replies in flight unless `now`. Safe in any thread."""
        self.stopping = True
        self.aborting |= now
        if self._loop:
            with contextlib.suppress(RuntimeError):  # it has ended
                self._loop.call_soon_threadsafe(self._stop_entrants)

    def _stop_entrants(self) -> None:
        for entrant in self.entrants:
            if self.stopping and not entrant.stopping:
                entrant.stop()

    @property
    def in_flight(self) -> int:
        return sum(entrant.client.in_flight for entrant in self.entrants if entrant.client)

    def wait(self, timeout_s: float | None = None) -> bool:
        """True once it has ended."""
        return self._ended.wait(timeout_s)

    def check(self) -> None:
        """Raise whatever ended it early."""
        failure = self._failure
        while isinstance(failure, BaseExceptionGroup):
            failure = failure.exceptions[0]
        if failure:
            raise failure

    def unfinished(self, store: Store) -> int:
        """How many samples this command should have dealt with, and has not."""
        return sum(
            entrant.wants(sample)
            for entrant in self.entrants
            for sample in store.samples.unfinished(entrant.run)
        )

    def _run(self) -> None:
        try:
            with Store(self.db) as store, store.waiting_for_locks(BLOCK_S), self._grader.pool:
                writer = StoreWriter(store, self._spool)
                try:
                    asyncio.run(self._play(writer))
                finally:
                    try:
                        writer.close()
                    finally:
                        self._release(store)
        except BaseException as failure:
            self._failure = failure
        finally:
            self._ended.set()

    def _release(self, store: Store) -> None:
        """If the claim cannot be given up, it still ends with this process."""
        with contextlib.suppress(StoreError), store.waiting_for_locks(_BEAT_S), store.writing():
            for run in self.runs:
                store.owners.release(run)

    async def _play(self, writer: StoreWriter) -> None:
        self._loop = asyncio.get_running_loop()
        self._stop_entrants()
        scheduler = Scheduler(writer, self._grader, self.entrants)
        duties = scheduler.play(), writer.serve(), self._beat(writer), self._obey(writer, scheduler)
        tasks = [asyncio.create_task(duty) for duty in duties]
        try:
            for task in (await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED))[0]:
                task.result()
        finally:
            for task in tasks:
                task.cancel()
            await asyncio.wait(tasks)
            for entrant in self.entrants:
                if entrant.client:
                    await entrant.client.model.close()

    async def _obey(self, writer: StoreWriter, scheduler: Scheduler) -> None:
        """Carry out what the user and viewers ask. It returns if the session must end now."""
        while True:
            await asyncio.sleep(_TICK_S)
            self.trouble = writer.trouble
            if self.aborting:
                self.dropped = self.in_flight
                return
            if not self.in_flight and writer.is_hopeless(hurry=self.stopping):
                return
            if not writer.error:
                with contextlib.suppress(StoreError):
                    scheduler.serve_viewers()

    async def _beat(self, writer: StoreWriter) -> None:
        store, beaten = writer.store, time.monotonic()
        shown: dict[int, RunStatus] = {}
        while True:
            in_play = sum(len(entrant.tasks) for entrant in self.entrants)
            await asyncio.sleep(min(_BEAT_S, _TICK_S * (1 + in_play // 512)))  # gauges list them
            if time.monotonic() - beaten > _BEAT_S:
                beaten, shown = time.monotonic(), {}
                with contextlib.suppress(StoreError):  # the log still has it all
                    store.sync()
            for entrant in self.entrants:
                if (gauges := entrant.status()) != shown.get(entrant.run):
                    shown[entrant.run] = gauges
                    beat = functools.partial(store.owners.beat, entrant.run, gauges)
                    if not await writer.write(beat, vital=False):
                        entrant.stop()
