"""One command's work on its runs, carried out in a thread of its own."""

import asyncio
import contextlib
import resource
import threading
import time
from pathlib import Path

from upsolve.data.errors import UpsolveError
from upsolve.data.runs import Gauges
from upsolve.engine.entrant import Entrant
from upsolve.engine.grading import Grader
from upsolve.engine.scheduling import Scheduler
from upsolve.store import Store, StoreError

_TICK_S = 0.1
_BEAT_S = 2.0


class Session:
    """Its runs are already claimed. Displays learn of its progress from the store."""

    def __init__(
        self, db: Path, grader: Grader, entrants: list[Entrant], notices: list[str], since: int
    ) -> None:
        self.db, self.entrants, self.notices = db, entrants, notices
        self.runs = [entrant.run for entrant in entrants]
        self.since = since  # the last event before this command
        self.stopping = self.aborting = False
        self.dropped = 0
        self._grader = grader
        self._failure: BaseException | None = None
        self._ended = threading.Event()

    def start(self) -> None:
        threading.Thread(target=self._run, name="engine", daemon=True).start()

    def stop(self, *, now: bool = False) -> None:
        """Start no more, and wait for the replies in flight unless `now`. Safe in any thread."""
        self.stopping = True
        self.aborting |= now

    @property
    def in_flight(self) -> int:
        return sum(entrant.asker.in_flight for entrant in self.entrants if entrant.asker)

    def wait(self, timeout_s: float | None = None) -> bool:
        """True once it has ended."""
        return self._ended.wait(timeout_s)

    def check(self) -> None:
        """Raise whatever ended it early."""
        failure = self._failure
        while isinstance(failure, BaseExceptionGroup):
            failure = failure.exceptions[0]
        if isinstance(failure, StoreError):
            raise UpsolveError(f"{self.db} could not be written: {failure}.") from failure
        if failure:
            raise failure

    def unfinished(self, store: Store) -> int:
        """How many samples this command should have dealt with, and has not."""
        return sum(
            entrant.wants(sample)
            for entrant in self.entrants
            for sample in store.samples.of_run(entrant.run)
        )

    def _run(self) -> None:
        try:
            _raise_open_file_limit()
            with Store(self.db) as store, self._grader.pool:
                try:
                    asyncio.run(self._play(store))
                finally:
                    for run in self.runs:
                        store.owners.release(run)
        except BaseException as failure:
            self._failure = failure
        finally:
            self._ended.set()

    async def _play(self, store: Store) -> None:
        scheduler = Scheduler(store, self._grader, self.entrants)
        playing = asyncio.create_task(scheduler.play())
        shown: dict[int, Gauges] = {}
        beaten = 0.0
        try:
            while not (await asyncio.wait([playing], timeout=_TICK_S))[0]:
                if playing.done():
                    break
                scheduler.serve_viewers()
                for entrant in self.entrants:
                    if self.stopping and not entrant.stopping:
                        entrant.stop()
                if self.aborting:
                    self.dropped = self.in_flight
                    return
                if time.monotonic() - beaten > _BEAT_S:
                    beaten, shown = time.monotonic(), {}
                    store.sync()
                for entrant in self.entrants:
                    if (gauges := entrant.gauges()) != shown.get(entrant.run):
                        shown[entrant.run] = gauges
                        if not store.owners.beat(entrant.run, gauges):
                            entrant.stop()
            await playing
        finally:
            playing.cancel()
            await asyncio.wait([playing])
            for entrant in self.entrants:
                if entrant.asker:
                    await entrant.asker.model.close()


def _raise_open_file_limit() -> None:
    """Each request in flight holds a descriptor."""
    hard = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    with contextlib.suppress(ValueError, OSError):
        resource.setrlimit(resource.RLIMIT_NOFILE, (hard, hard))
