"""Turns waiting samples into a batch's rows, and its results into replies and faults.

Rows pass through files and the store a few at a time, so memory does not grow with a batch.
"""

import asyncio
import dataclasses
import functools
from collections.abc import Iterable, Iterator
from itertools import islice
from typing import IO, TYPE_CHECKING, NamedTuple

from msgspec.structs import replace

from upsolve.data.batches import Batch, BatchRow
from upsolve.data.runs import Reply, Sample, Shortening, Step
from upsolve.data.verdicts import Verdict
from upsolve.engine.models.base import FatalProviderError, ModelRequest, Rejected, RequestFailed
from upsolve.engine.models.client import ModelClient, NotYetScored
from upsolve.engine.runner.active_run import ActiveRun
from upsolve.engine.runner.loop import Loop
from upsolve.engine.runner.writer import StoreWriter

if TYPE_CHECKING:  # they import an HTTP client
    from upsolve.engine.models.batch_apis import BatchApi, RowResult
    from upsolve.engine.models.remote import RemoteModel

_ROWS_IN_A_COMMIT = 128


class Limits(NamedTuple):
    rows: int
    bytes: int


class _Collected(NamedTuple):
    row: BatchRow
    outcome: Reply | Exception | None  # None: ask again in the next round


class BatchRows:
    def __init__(
        self,
        active: ActiveRun,
        writer: StoreWriter,
        loop: Loop,
        model: "RemoteModel",
        api: "BatchApi",
    ) -> None:
        assert active.client
        self._active, self._writer, self._store, self._loop = active, writer, writer.store, loop
        self._client: ModelClient = active.client
        self._model, self._api = model, api
        self._shortenings: dict[int, Shortening] = {}  # of rejected rows, for the next round
        self._adapted: set[int] = set()

    async def fill(self, batch: Batch, file: IO[bytes], limits: Limits) -> Batch:
        """Write and store rows, until no sample waits or a limit or the budget is reached."""
        active, tracker, rows = self._active, self._client.tracker, list[BatchRow]()
        while (queue := active.queue(Step.ASK)) and batch.requests + len(rows) < limits.rows:
            id, position = queue.take(), batch.requests + len(rows)
            sample = await self._writer.read(functools.partial(self._store.samples.get, id))
            if id in active.in_batches or id in active.tasks or sample.step is not Step.ASK:
                continue  # an edit queued it twice
            request, new = await self._loop.request(active, sample)
            if outcome := self._client.confirmed(request):
                stored = await self._writer.add_reply(sample, new, outcome)
                await self._go_on(stored, outcome)
                continue
            if shortening := self._shortenings.get(id):
                request = dataclasses.replace(request, shortening=shortening)
            line = self._api.line(batch.token, position, request)
            fits = not position or file.tell() + len(line) <= limits.bytes
            if not fits or (tracker and not (reservation := tracker.reserve(request))):
                queue.put_back(id)
                break
            if tracker and reservation:
                active.reservations[id] = reservation
            file.write(line)
            active.in_batches.add(id)
            rows.append(BatchRow(position, id, sample.turns + 1, new, request.shortening))
            if len(rows) == _ROWS_IN_A_COMMIT:
                batch, rows = await self._store_rows(batch, rows), []
        return await self._store_rows(batch, rows) if rows else batch

    async def reserve(self, batch: Batch, positions: Iterable[int]) -> None:
        """Count rows that an earlier command submitted against this command's budget."""
        assert self._client.tracker
        for position in positions:
            read = functools.partial(self._store.batches.row, batch.token, position)
            row = await self._writer.read(read)
            request = await self._loop.request_sent(self._active, row)
            self._active.reservations[row.sample] = self._client.tracker.reserve_sent(request)
            await asyncio.sleep(0)

    async def _store_rows(self, batch: Batch, rows: list[BatchRow]) -> Batch:
        def work() -> Batch:
            self._store.batches.add_rows(batch.token, rows)
            return self._store.batches.save(replace(batch, requests=batch.requests + len(rows)))

        return await self._writer.write(work)

    async def release(self, batch: Batch) -> None:
        """Forget a batch of which nothing was run, and queue its samples again."""
        store, active = self._store, self._active
        awaited = await self._writer.read(lambda: store.batches.awaited(batch.token))
        await self._writer.write(lambda: store.batches.remove(batch.token))
        for id in awaited.values():
            active.in_batches.discard(id)
            if self._client.tracker and (reservation := active.reservations.pop(id, None)):
                self._client.tracker.record(reservation, None, whole=False)
            active.enqueue(await self._writer.read(functools.partial(store.samples.get, id)))

    async def collect(self, batch: Batch, results: IO[bytes], why_missing: str) -> None:
        """Store each row's outcome. Replies come first: they show that the settings work."""
        awaited = await self._writer.read(lambda: self._store.batches.awaited(batch.token))
        has_replies = False

        def rows(*, succeeded: bool) -> Iterator[tuple[int, "RowResult | str"]]:
            nonlocal has_replies
            for result in self._api.results(results):
                if result.token == batch.token and (result.status == 200) == succeeded:
                    has_replies |= succeeded
                    if awaited.pop(result.position, None):
                        yield result.position, result.not_run or result

        await self._collect(batch, rows(succeeded=True), has_replies=False)
        if awaited:
            await self._collect(batch, rows(succeeded=False), has_replies=has_replies)
        await self._collect(batch, ((row, why_missing) for row in awaited), has_replies=False)

    async def _collect(
        self, batch: Batch, results: Iterable[tuple[int, "RowResult | str"]], *, has_replies: bool
    ) -> None:
        active, left = self._active, iter(results)
        while some := list(islice(left, _ROWS_IN_A_COMMIT)):
            collected = []
            for position, result in some:
                if has_replies:  # the errors are together only because they were sorted
                    self._client.streak.end()
                collected.append(await self._read(batch, position, result))
            stored = await self._writer.write(functools.partial(self._put, batch, collected))
            for (row, outcome), sample in zip(collected, stored, strict=True):
                active.in_batches.discard(row.sample)
                active.collecting.discard(row.sample)
                if isinstance(outcome, Reply):
                    await self._go_on(sample, outcome)
                elif outcome is None or sample.step is Step.JUDGE:
                    active.enqueue(sample)
                elif isinstance(outcome, NotYetScored):
                    active.not_yet_scored.append(sample)
                if isinstance(outcome, FatalProviderError) and not self._client.halted.is_set():
                    await self._loop.stop(active, str(outcome))
        active.release_rejections()

    async def _read(self, batch: Batch, position: int, result: "RowResult | str") -> _Collected:
        active, store, client = self._active, self._store, self._client
        row = await self._writer.read(lambda: store.batches.row(batch.token, position))
        active.collecting.add(row.sample)
        while task := active.tasks.get(row.sample):  # it is being judged again
            await asyncio.wait([task])
        request = await self._loop.request_sent(active, row)
        reservation = active.reservations.pop(row.sample, None)
        self._shortenings.pop(row.sample, None)
        try:
            if isinstance(result, str):
                raise RequestFailed(result)
            reply = self._model.read(request, result.status, result.body)
        except (RequestFailed, FatalProviderError) as error:
            client.record_failure(request, reservation, error, batch=True)
            if isinstance(error, Rejected):
                return _Collected(row, self._rejected(row, request, error))
            return _Collected(row, error)
        return _Collected(row, client.record_reply(request, reservation, reply, batch=True))

    def _rejected(
        self, row: BatchRow, request: ModelRequest, rejection: Rejected
    ) -> Reply | Exception | None:
        if row.sample not in self._adapted and self._model.translator.adapts_to(rejection):
            self._adapted.add(row.sample)
            return None
        try:
            outcome_or_shorter = self._client.after_rejection(request, rejection)
        except (RequestFailed, FatalProviderError) as error:
            return error
        if isinstance(outcome_or_shorter, Reply):
            return outcome_or_shorter
        self._shortenings[row.sample] = outcome_or_shorter.shortening
        return None

    def _put(self, batch: Batch, collected: list[_Collected]) -> list[Sample]:
        """A row goes in the commit that stores its outcome, so no kill repeats or loses it."""
        store, samples = self._store, []
        for row, outcome in collected:
            sample = before = store.samples.get(row.sample)
            if isinstance(outcome, Reply):
                sample = store.replies.add(sample, row.sent, outcome)
                if before.fault is Verdict.ENV:
                    sample = store.samples.save(replace(sample, fault=before.fault))
            elif outcome and sample.step is Step.ASK:
                sample = store.judgements.add_fault(sample, Verdict.API, str(outcome))
            store.batches.remove_row(batch.token, row.position)
            samples.append(sample)
        return samples

    async def _go_on(self, stored: Sample, reply: Reply) -> None:
        if following := await self._loop.after_reply(self._active, stored, reply):
            self._active.enqueue(following)
