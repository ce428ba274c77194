"""One command's work on its runs, carried out in a thread of its own."""

import asyncio
import contextlib
import functools
import threading
import time
from pathlib import Path

from upsolve.data.errors import UpsolveError
from upsolve.data.runs import RunStatus
from upsolve.engine.judge.judge import EngineJudge
from upsolve.engine.runner.active_run import ActiveRun
from upsolve.engine.runner.scheduler import Scheduler
from upsolve.engine.runner.spool import ReplySpool
from upsolve.engine.runner.writer import BLOCK_S, StoreWriter
from upsolve.store import Store, StoreError

_TICK_S = 0.1
_BEAT_S = 2.0


class Runner:
    """Works on runs that are already claimed. Displays learn of its progress from the store."""

    def __init__(
        self,
        db: Path,
        judge: EngineJudge,
        spool: ReplySpool,
        active_runs: list[ActiveRun],
        notices: list[str],
        since: int,
    ) -> None:
        self.db, self.active_runs, self.notices = db, active_runs, notices
        self.runs = [active.run.id for active in active_runs]
        self.since = since  # the last event before this command
        self.stopping = self.aborting = False
        self.dropped = 0
        self.trouble = ""  # why the database cannot be written, which it cannot itself record
        self._judge, self._spool = judge, spool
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
                self._loop.call_soon_threadsafe(self._stop_runs)

    def _stop_runs(self) -> None:
        for active in self.active_runs:
            if self.stopping and not active.stopping:
                active.stop()

    @property
    def in_flight(self) -> int:
        return sum(active.client.in_flight for active in self.active_runs if active.client)

    def wait(self, timeout_s: float | None = None) -> bool:
        """Return whether the work has ended."""
        return self._ended.wait(timeout_s)

    def check(self) -> None:
        """Raise the error that ended the work early, if there was one."""
        failure = self._failure
        while isinstance(failure, BaseExceptionGroup):
            failure = failure.exceptions[0]
        if failure:
            raise failure

    def unfinished(self, store: Store) -> int:
        """How many samples this command should have dealt with, and has not."""
        return sum(
            active.scope.holds(sample)
            for active in self.active_runs
            for sample in store.samples.unfinished(active.run.id)
        )

    def _run(self) -> None:
        try:
            with Store(self.db) as store, store.waiting_for_locks(BLOCK_S), self._judge:
                writer = StoreWriter(store, self._spool)
                try:
                    asyncio.run(self._work(writer))
                finally:
                    try:
                        writer.close()
                    finally:
                        self._release(store)
                if store.has_moved():
                    raise self._recover_moved(store)
        except BaseException as failure:
            self._failure = failure
        finally:
            self._ended.set()

    def _recover_moved(self, store: Store) -> UpsolveError:
        original, self.db = self.db, store.complete_moved_file()
        return UpsolveError(
            f"{original} was moved or deleted during the run, so the run stopped.",
            f"All of its replies are in {self.db}.",
        )

    def _release(self, store: Store) -> None:
        """If the claim cannot be given up, it still ends with this process."""
        with contextlib.suppress(StoreError), store.waiting_for_locks(_BEAT_S), store.writing():
            for run in self.runs:
                store.owners.release(run)

    async def _work(self, writer: StoreWriter) -> None:
        self._loop = asyncio.get_running_loop()
        self._stop_runs()
        scheduler = Scheduler(writer, self._judge, self.active_runs)
        coroutines = (
            scheduler.run(),
            writer.serve(),
            self._heartbeat(writer),
            self._supervise(writer, scheduler),
        )
        tasks = [asyncio.create_task(coroutine) for coroutine in coroutines]
        try:
            for task in (await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED))[0]:
                task.result()
        finally:
            for task in tasks:
                task.cancel()
            await asyncio.wait(tasks)
            for active in self.active_runs:
                if active.client:
                    await active.client.model.close()

    async def _supervise(self, writer: StoreWriter, scheduler: Scheduler) -> None:
        """Carry out what the user and viewers ask. It returns if the work must end now."""
        while True:
            await asyncio.sleep(_TICK_S)
            self.trouble = writer.trouble
            if not self.stopping and writer.store.has_moved():
                self.stop()
            if self.aborting:
                self.dropped = self.in_flight
                return
            if not self.in_flight and writer.should_give_up(hurry=self.stopping):
                return
            if not writer.error:
                with contextlib.suppress(StoreError):
                    scheduler.serve_viewers()

    async def _heartbeat(self, writer: StoreWriter) -> None:
        store, synced_at = writer.store, time.monotonic()
        shown: dict[int, RunStatus] = {}
        while True:
            busy = sum(len(active.tasks) for active in self.active_runs)
            await asyncio.sleep(min(_BEAT_S, _TICK_S * (1 + busy // 512)))  # a status lists them
            if time.monotonic() - synced_at > _BEAT_S:
                synced_at, shown = time.monotonic(), {}
                with contextlib.suppress(StoreError):  # the log still has it all
                    store.sync()
            for active in self.active_runs:
                if (status := active.status()) != shown.get(active.run.id):
                    shown[active.run.id] = status
                    beat = functools.partial(store.owners.heartbeat, active.run.id, status)
                    if not await writer.write(beat, required=False):
                        active.stop()
