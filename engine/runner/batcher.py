"""One run's batches: it submits them in rounds, watches them, and finds them again after a kill.

Neither provider takes an idempotency key. So the intent is committed first, and a submission whose
outcome is unknown is never repeated until the provider's list shows that it did not arrive.
"""

import asyncio
import contextlib
import functools
import math
import re
import secrets
import tempfile
import time
from collections.abc import Callable, Coroutine
from typing import IO, TYPE_CHECKING, Any

from msgspec.structs import replace

from upsolve.data.batches import COLLECTING, SUBMITTING, Batch
from upsolve.data.errors import UpsolveError
from upsolve.data.runs import Step
from upsolve.engine.models.base import (
    FatalProviderError,
    Rejected,
    RequestFailed,
    RetryableError,
)
from upsolve.engine.models.client import ModelClient
from upsolve.engine.models.failures import NotFound
from upsolve.engine.models.served import ServedModel
from upsolve.engine.runner.active_run import ActiveRun
from upsolve.engine.runner.batch_rows import BatchRows, Limits
from upsolve.engine.runner.loop import Loop
from upsolve.engine.runner.writer import StoreWriter
from upsolve.store import StoreError, command_for

if TYPE_CHECKING:
    from upsolve.engine.models.batch_apis import BatchApi, RemoteBatch
    from upsolve.engine.models.remote import RemoteModel

ARRIVAL_S = 10.0  # how long a submitted batch may take to show in the provider's list

_LEAST_POLL_S, _MOST_POLL_S, _CANCEL_POLL_S = 1.0, 60.0, 2.0
_CONFIRM_S = 5.0  # how long a stop waits for the provider to confirm a submission
_UPLOAD_S = 3600  # the longest that a submission may have been under way
_BUDGET_WAIT_S = 0.25
_TOO_LARGE = re.compile(r"\(413:|too (large|many)", re.IGNORECASE)
_ROWS_IN_A_TURN = 128  # of the event loop
_DOWNLOADS = 3  # of results that hold fewer rows than the provider counts


class Batcher:
    def __init__(
        self,
        active: ActiveRun,
        writer: StoreWriter,
        loop: Loop,
        tasks: asyncio.TaskGroup,
        changed: Callable[[], None],
    ) -> None:
        assert active.client
        self._active, self._writer, self._store, self._loop = active, writer, writer.store, loop
        self._client: ModelClient = active.client
        self._tasks, self._changed = tasks, changed
        self._submission: asyncio.Task[None] | None = None
        self._watchers: set[asyncio.Task[None]] = set()
        self._cancelling = asyncio.Event()
        self._collecting = self._lost = 0  # lost: submissions in a row that never arrived
        self._most_rows, self._queue_is_full = math.inf, False
        self._not_before = self._stopped_at = 0.0

    @functools.cached_property
    def _model(self) -> "RemoteModel":
        assert isinstance(self._client.model, ServedModel)
        return self._client.model.open()

    @functools.cached_property
    def _api(self) -> "BatchApi":
        from upsolve.engine.models.batch_apis import batch_api  # it imports an HTTP client

        return batch_api(self._model, self._active.run.config.api)

    @functools.cached_property
    def _rows(self) -> BatchRows:
        return BatchRows(self._active, self._writer, self._loop, self._model, self._api)

    @property
    def has_work(self) -> bool:
        return bool(self._submission or self._watchers)

    async def adopt(self) -> None:
        """Take over what earlier commands submitted, with or without `--batch`: it is paid for."""
        batches, writer = self._store.batches, self._writer
        if self._active.scope.cancels:
            self.cancel()
        found = await writer.read(lambda: batches.open(self._active.run.id))
        for batch in found:
            if batch.submitted_at:
                awaited = await writer.read(functools.partial(batches.awaited, batch.token))
                self._active.in_batches.update(awaited.values())
                if self._client.tracker:
                    await self._rows.reserve(batch, awaited)
            else:
                await writer.write(functools.partial(batches.remove, batch.token))
        for batch in found:
            if batch.submitted_at:
                self._watch(batch, None)

    def cancel(self) -> None:
        """Submit no more, and have the provider stop. What it has finished is collected."""
        self._client.halt()
        self._cancelling.set()

    def advance(self) -> None:
        """Submit a batch if a round is due. When the run stops, its batches are left running."""
        active, now = self._active, time.monotonic()
        if active.stopping:
            self._stopped_at = self._stopped_at or now
            for watcher in self._watchers:
                watcher.cancel()
            if self._submission and now > self._stopped_at + _CONFIRM_S:
                self._submission.cancel()
        elif active.asks_in_batches and active.queue(Step.ASK) and now >= self._not_before:
            # Whatever is being collected or judged may add a request to this round.
            is_busy = active.tasks or active.queue(Step.JUDGE) or active.queue(Step.TOOLS)
            must_wait = (
                active.paused or self._writer.error or (self._queue_is_full and self._watchers)
            )
            if not (self._submission or self._collecting or is_busy or must_wait):
                self._submission = self._start(self._submit())

    def _start(self, work: Coroutine[Any, Any, None]) -> asyncio.Task[None]:
        async def stopping_on_failure() -> None:
            try:
                await work
            except (RequestFailed, FatalProviderError, UpsolveError) as error:
                await self._loop.stop(self._active, str(error))
            except OSError as error:
                reason = f"A batch does not fit in {tempfile.gettempdir()}: {error.strerror}."
                await self._loop.stop(self._active, f"{reason} Set TMPDIR to another folder.")

        def ended(task: asyncio.Task[None]) -> None:
            work.close()  # it may have been cancelled before it began
            self._watchers.discard(task)
            self._submission = None if task is self._submission else self._submission
            # Other runs would wait for ever for the budget that an uncollected batch holds.
            while self._client.tracker and self._active.reservations and not self.has_work:
                self._client.tracker.forfeit(self._active.reservations.popitem()[1])
            self._changed()

        task = self._tasks.create_task(stopping_on_failure())
        task.add_done_callback(ended)
        return task

    def _watch(self, batch: Batch, remote: "RemoteBatch | None") -> None:
        self._watchers.add(self._start(self._follow(batch, remote)))

    async def _submit(self) -> None:
        api, server = self._api, self._model.first_server.url
        token, run = secrets.token_hex(12), self._active.run.id
        batch = Batch(token=token, run=run, server=server, created_at=time.time())
        limits = Limits(int(min(api.max_rows, self._most_rows)), api.max_bytes)
        self._queue_is_full = False
        with tempfile.TemporaryFile() as file:
            try:
                batch = await self._rows.fill(batch, file, limits)
            except OSError:
                await self._rows.release(batch)
                raise
            if batch.requests:
                await self._send(batch, file)
            else:
                self._not_before = time.monotonic() + _BUDGET_WAIT_S

    async def _send(self, batch: Batch, file: IO[bytes]) -> None:
        api, client = self._api, self._client
        try:
            if not client.halted.is_set():
                reference = await client.retrying(lambda: api.prepare(batch, file))
                batch = replace(batch, reference=reference)
            if client.halted.is_set():
                await self._release(batch)
                return
            batch = await self._save(batch, state=SUBMITTING, submitted_at=time.time())
            with contextlib.suppress(StoreError):
                self._store.sync()
            remote = await client.retrying(lambda: api.create(batch, file), only=_never_arrived)
        except (RequestFailed, FatalProviderError) as error:
            if (
                batch.submitted_at
                and isinstance(error, RetryableError)
                and not _never_arrived(error)
            ):
                client.trouble = str(error)
                self._watch(await self._save(batch, submitted_at=time.time()), None)
                return
            await self._release(batch)
            is_too_large = isinstance(error, Rejected) and _TOO_LARGE.search(str(error))
            if not (is_too_large and batch.requests > 1):
                hint = " Does this server have a batch API?" * isinstance(error, NotFound)
                raise FatalProviderError(
                    f"The provider did not accept a batch. {error}{hint}"
                ) from error
            self._most_rows = math.ceil(batch.requests / 2)
        else:
            self._lost = 0
            self._watch(await self._update(batch, remote), remote)

    async def _follow(self, batch: Batch, remote: "RemoteBatch | None") -> None:
        if not batch.remote_id:
            if not (remote := await self._find(batch)):
                return
            batch = await self._update(batch, remote)
        try:
            batch, remote = await self._until_over(batch, remote)
            if remote.is_too_much and (batch.requests > 1 or len(self._watchers) > 1):
                await self._make_room(batch)
            else:
                await self._collect(batch, remote)
        except NotFound as error:
            if not self._cancelling.is_set():
                cancel = command_for(self._store.path, "cancel", batch.run)
                raise FatalProviderError(
                    f"Batch {batch.remote_id} or its results cannot be found. Give the key and the"
                    f" server that it was sent with ({batch.server}), or give it up: {cancel}"
                ) from error
            with tempfile.TemporaryFile() as nothing:
                await self._rows.collect(batch, nothing, "The provider no longer has the batch.")
        except (RequestFailed, FatalProviderError) as error:
            message = f"Batch {batch.remote_id} is not collected yet. {error}"
            raise FatalProviderError(message) from error

    async def _find(self, batch: Batch) -> "RemoteBatch | None":
        """Look for an unconfirmed batch. If it never arrived, its samples are queued again."""
        from upsolve.engine.models.batch_apis import Search

        assert batch.submitted_at
        began, client, failure = time.monotonic(), self._client, self._client.trouble
        deadline = began + ARRIVAL_S * (time.time() - batch.submitted_at < _UPLOAD_S)
        if batch.server != self._model.first_server.url and not self._cancelling.is_set():
            raise FatalProviderError(
                f"A batch may have reached {batch.server}. Give that as --base-url, or give the"
                f" batch up with `{command_for(self._store.path, 'cancel', batch.run)}`."
            )
        while True:
            is_last_look = time.monotonic() >= deadline
            known = await self._writer.read(self._store.batches.remote_ids)
            found = await client.retrying(functools.partial(self._api.find, batch, known))
            if not isinstance(found, Search):
                self._lost = 0
                return found
            if found is Search.ABSENT and is_last_look:
                break
            is_absent = found is Search.ABSENT
            await asyncio.sleep(min(self._poll_s(began), _LEAST_POLL_S if is_absent else math.inf))
        await self._release(batch)
        self._lost += bool(failure)
        if self._lost > self._active.run.execution.retries:
            raise FatalProviderError(f"The provider did not accept a batch. {failure}")
        return None

    async def _until_over(
        self, batch: Batch, remote: "RemoteBatch | None"
    ) -> tuple[Batch, "RemoteBatch"]:
        api, client, began, cancelled = self._api, self._client, time.monotonic(), False
        look = functools.partial(api.get, batch.remote_id)
        while not (remote and remote.is_over):
            if remote and self._cancelling.is_set() and not cancelled:
                cancelled = True
                with contextlib.suppress(Rejected):  # it has just ended
                    await client.retrying(functools.partial(api.cancel, batch.remote_id))
            elif remote and cancelled:
                await asyncio.sleep(min(self._poll_s(began), _CANCEL_POLL_S))
            elif remote:
                with contextlib.suppress(TimeoutError):
                    await asyncio.wait_for(self._cancelling.wait(), self._poll_s(began))
            remote = await client.retrying(look, least_wait_s=self._poll_s(began))
            batch = await self._update(batch, remote)
        return batch, remote

    def _poll_s(self, began: float) -> float:
        waited_s = time.monotonic() - began
        growing = min(_MOST_POLL_S, max(_LEAST_POLL_S, waited_s / 10))
        return self._active.run.execution.poll or growing

    async def _make_room(self, batch: Batch) -> None:
        """Wait for our other batches to leave the provider's queue, or else send fewer rows."""
        if len(self._watchers) > 1:
            self._queue_is_full = True
        else:
            self._most_rows = math.ceil(batch.requests / 2)
            # Others may have filled the queue, and then it takes time to empty.
            self._not_before = time.monotonic() + (self._active.run.execution.poll or _MOST_POLL_S)
        await self._release(batch)

    async def _collect(self, batch: Batch, remote: "RemoteBatch") -> None:
        self._collecting += 1
        try:
            await self._save(batch, state=COLLECTING)
            with tempfile.TemporaryFile() as file:
                for _ in range(_DOWNLOADS):
                    await self._client.retrying(lambda: self._api.download(remote, file))
                    if await self._is_whole(remote, file):
                        break
                await self._rows.collect(batch, file, remote.why_missing)
        finally:
            self._collecting -= 1
        self._queue_is_full = False
        await self._api.clean_up(batch)

    async def _is_whole(self, remote: "RemoteBatch", file: IO[bytes]) -> bool:
        """A download can end early without an error, and a missing row would be bought again."""
        rows = 0
        for rows, _ in enumerate(self._api.results(file), 1):
            if not rows % _ROWS_IN_A_TURN:
                await asyncio.sleep(0)
        return rows >= remote.finished

    async def _release(self, batch: Batch) -> None:
        await self._rows.release(batch)
        await self._api.clean_up(batch)

    async def _update(self, batch: Batch, remote: "RemoteBatch") -> Batch:
        now = {"remote_id": remote.id, "state": remote.state, "finished": remote.finished}
        return batch if replace(batch, **now) == batch else await self._save(batch, **now)

    async def _save(self, batch: Batch, **changes: object) -> Batch:
        return await self._writer.write(lambda: self._store.batches.save(replace(batch, **changes)))


def _never_arrived(error: RetryableError) -> bool:
    return error.rate_limited or error.unreachable
