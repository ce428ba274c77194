"""Decides which samples are being worked on, and carries out what viewers request."""

import asyncio
import functools
import time
from collections import defaultdict
from collections.abc import Sequence

from upsolve.data.runs import Sample, Step
from upsolve.engine.judge.judge import EngineJudge
from upsolve.engine.models.base import PartialReply
from upsolve.engine.models.served import ServedModel
from upsolve.engine.runner import control
from upsolve.engine.runner.active_run import ActiveRun
from upsolve.engine.runner.batcher import Batcher
from upsolve.engine.runner.control import Action
from upsolve.engine.runner.loop import Loop
from upsolve.engine.runner.writer import StoreWriter

_STEPS = Step.ASK, Step.JUDGE, Step.TOOLS
# Requests begun in a turn of the event loop. Long turns would starve the judges, but with many
# in flight the turns are long in any case, and too few would begin.
_AT_ONCE, _MOST_AT_ONCE = 4, 64


class Scheduler:
    """A sample has a task only during a step, so a backlog of judging never holds up asking."""

    def __init__(
        self, writer: StoreWriter, judge: EngineJudge, active_runs: Sequence[ActiveRun]
    ) -> None:
        self._writer, self._store, self._judge = writer, writer.store, judge
        self._active_runs = list(active_runs)
        self._concurrency = max(active.run.execution.concurrency for active in active_runs)
        self._turns = {step: list(active_runs) for step in _STEPS}  # whoever waited longest first
        self._changed = asyncio.Event()
        self._loop = Loop(writer, judge, self._changed.set)
        self._edits: dict[int, list[Action]] = defaultdict(list)  # until a sample's step ends
        self._followed: dict[int, float] = {}
        self._tasks = asyncio.TaskGroup()
        self._batchers = {
            active: Batcher(active, writer, self._loop, self._tasks, self._changed.set)
            for active in active_runs
            if active.client and isinstance(active.client.model, ServedModel)
        }

    async def run(self) -> None:
        batchers = self._batchers.values()
        async with self._tasks:
            for batcher in batchers:
                await batcher.adopt()
            for active in self._active_runs:
                unfinished = functools.partial(self._store.samples.unfinished, active.run.id)
                for sample in await self._writer.read(unfinished):
                    active.enqueue(sample)
            while any(map(_has_work, self._active_runs)) or any(b.has_work for b in batchers):
                self._changed.clear()
                for batcher in batchers:
                    batcher.advance()
                if not self._writer.error:
                    self._fill(Step.ASK, self._concurrency)
                    self._fill(Step.JUDGE, 2 * self._judge.workers)  # so no worker is ever idle
                    # A submission then waits for at most one trial run on each worker.
                    self._fill(Step.TOOLS, self._judge.workers)
                await (asyncio.sleep(0) if self._changed.is_set() else self._changed.wait())

    def _fill(self, step: Step, slots: int) -> None:
        """A free slot goes to the run that holds the fewest, so a stuck one cannot take all."""
        turns = self._turns[step]
        free = slots - sum(active.busy(step) for active in turns)
        at_once = min(_AT_ONCE + (slots - free) // 8, _MOST_AT_ONCE)
        now = min(free, at_once) if step is Step.ASK else free
        for _ in range(now):
            ready = (active for active in turns if active.is_ready(step))
            if not (active := min(ready, key=lambda run: run.busy(step), default=None)):
                return
            turns.remove(active)
            turns.append(active)
            self._start(active, step)
        if free > now:
            self._changed.set()

    def _start(self, active: ActiveRun, step: Step) -> None:
        queue = active.queue(step)
        assert queue
        sample = queue.take()
        if sample in active.tasks or sample in active.collecting:  # an edit queued it twice
            self._changed.set()
            return
        if step is Step.ASK:
            active.asking[sample] = PartialReply()
        else:
            active.on_workers(step).add(sample)
        active.tasks[sample] = task = self._tasks.create_task(self._take_step(active, step, sample))
        task.add_done_callback(functools.partial(self._end, active, sample))

    def _end(self, active: ActiveRun, sample: int, task: asyncio.Task[None]) -> None:
        if active.tasks.get(sample) is task:
            del active.tasks[sample]
            active.asking.pop(sample, None)
            active.judging.discard(sample)
            active.testing.discard(sample)
            self._changed.set()

    async def _take_step(self, active: ActiveRun, step: Step, sample_id: int) -> None:
        writer, store = self._writer, self._store
        sample = await writer.read(lambda: store.samples.get(sample_id))
        following = await self._loop.step(active, sample) if sample.step is step else sample
        due = {following.id: following} if following else {}
        while actions := self._edits.pop(sample_id, None):
            due[sample_id] = await writer.write(functools.partial(self._edit, sample_id, actions))
        self._end(active, sample_id, active.tasks[sample_id])
        for sample in due.values():
            active.enqueue(sample)
        active.release_rejections()

    def serve_viewers(self) -> None:
        self._changed.set()
        for active in self._active_runs:
            for request, action, sample in self._store.owners.requests(active.run.id):
                self._carry_out(active, request, Action(action), sample)
        now = time.monotonic()
        self._followed = {id: until for id, until in self._followed.items() if until > now}
        for active in self._active_runs:
            for sample in self._followed.keys() & active.asking.keys():
                partial = active.asking[sample]
                self._store.owners.put_draft(sample, draft := partial.redacted(), partial.draft)
                partial.draft = draft

    def _carry_out(
        self, active: ActiveRun, request: int, action: Action, sample: int | None
    ) -> None:
        """If the database cannot be written, the request stays there for a later turn."""
        busy, due = [], []
        with self._store.writing():
            self._store.owners.drop_request(request)
            match action:
                case Action.PAUSE | Action.CONTINUE:
                    active.paused = action is Action.PAUSE
                case Action.STOP:
                    active.stop()
                case Action.CANCEL:
                    if batcher := self._batchers.get(active):
                        batcher.cancel()
                case Action.FOLLOW:
                    self._followed[sample or 0] = time.monotonic() + control.FOLLOW_S
                case _:
                    for stored in control.affected(self._store, active.run.id, sample):
                        if stored.id in active.tasks:
                            busy.append(stored.id)
                            continue
                        edited = self._edit(stored.id, [action])
                        if edited.step is not stored.step or stored.has_fault:
                            due.append(edited)
        if action is Action.REJUDGE:
            self._judge.forget_results()
        for sample_id in busy:
            self._edits[sample_id].append(action)
        for stored in due:
            active.enqueue(stored)

    def _edit(self, sample_id: int, actions: Sequence[Action]) -> Sample:
        sample = self._store.samples.get(sample_id)
        edited = functools.reduce(control.edited, actions, sample)
        return sample if edited == sample else self._store.samples.save(edited)


def _has_work(active: ActiveRun) -> bool:
    return bool(active.tasks) or any(map(active.queue, _STEPS))
