"""Decides which samples are in play, and carries out what viewers request."""

import asyncio
import functools
import time
from collections import defaultdict
from collections.abc import Sequence

from upsolve.data.runs import Sample, Step
from upsolve.engine.judge.judge import Judge
from upsolve.engine.models.base import PartialReply
from upsolve.engine.runner import control
from upsolve.engine.runner.active_run import ActiveRun
from upsolve.engine.runner.control import Action
from upsolve.engine.runner.loop import Loop
from upsolve.engine.runner.writer import StoreWriter

_STEPS = Step.ASK, Step.JUDGE
_AT_ONCE = 4  # requests begun in a turn of the event loop; long turns would starve the judges


class Scheduler:
    """A sample has a task only during a step, so a backlog of judging never holds up asking."""

    def __init__(self, writer: StoreWriter, grader: Judge, entrants: Sequence[ActiveRun]) -> None:
        self._writer, self._store, self._pool = writer, writer.store, grader.pool
        self._entrants = list(entrants)
        self._concurrency = max(it.plan.concurrency for it in entrants)
        self._turns = {step: list(entrants) for step in _STEPS}  # whoever waited longest first
        self._changed = asyncio.Event()
        self._loop = Loop(writer, grader, entrants, self._changed.set)
        self._edits: dict[int, list[Action]] = defaultdict(list)  # for samples that are in play
        self._followed: dict[int, float] = {}
        self._tasks = asyncio.TaskGroup()

    async def play(self) -> None:
        for entrant in self._entrants:
            unfinished = functools.partial(self._store.samples.unfinished, entrant.run)
            for sample in await self._writer.read(unfinished):
                entrant.enqueue(sample)
        async with self._tasks:
            while any(it.tasks or any(map(it.line, _STEPS)) for it in self._entrants):
                self._changed.clear()
                if not self._writer.error:
                    self._fill(Step.ASK, self._concurrency)
                    self._fill(Step.JUDGE, 2 * self._pool.workers)  # so no worker is ever idle
                await (asyncio.sleep(0) if self._changed.is_set() else self._changed.wait())

    def _fill(self, step: Step, slots: int) -> None:
        """A free slot goes to the run that holds the fewest, so a stuck one cannot take all."""
        turns = self._turns[step]
        free = slots - sum(it.busy(step) for it in turns)
        now = min(free, _AT_ONCE) if step is Step.ASK else free
        for _ in range(now):
            ready = (it for it in turns if it.is_ready(step))
            if not (entrant := min(ready, key=lambda it: it.busy(step), default=None)):
                return
            turns.remove(entrant)
            turns.append(entrant)
            self._start(entrant, step)
        if free > now:
            self._changed.set()

    def _start(self, entrant: ActiveRun, step: Step) -> None:
        line = entrant.line(step)
        assert line
        if (sample := line.take()) in entrant.tasks:  # an edit lined it up twice
            self._changed.set()
            return
        if step is Step.ASK:
            entrant.asking[sample] = PartialReply()
        else:
            entrant.judging.add(sample)
        entrant.tasks[sample] = task = self._tasks.create_task(self._play(entrant, step, sample))
        task.add_done_callback(functools.partial(self._end, entrant, sample))

    def _end(self, entrant: ActiveRun, sample: int, task: asyncio.Task[None]) -> None:
        if entrant.tasks.get(sample) is task:
            del entrant.tasks[sample]
            entrant.asking.pop(sample, None)
            entrant.judging.discard(sample)
            self._changed.set()

    async def _play(self, entrant: ActiveRun, step: Step, sample_id: int) -> None:
        writer, store = self._writer, self._store
        sample = await writer.read(lambda: store.samples.get(sample_id))
        moved = await self._loop.step(entrant, sample) if sample.step is step else sample
        if entrant.plan.until_solved and moved and moved.step is Step.DONE:
            opening = sample.run, sample.problem, entrant.plan
            if following := await writer.write(lambda: store.samples.open_next(*opening)):
                entrant.enqueue(following)
        while actions := self._edits.pop(sample_id, None):
            moved = await writer.write(functools.partial(self._edit, sample_id, actions))
        self._end(entrant, sample_id, entrant.tasks[sample_id])
        if moved:
            entrant.enqueue(moved)

    def serve_viewers(self) -> None:
        self._changed.set()
        for entrant in self._entrants:
            for request, action, sample in self._store.owners.requests(entrant.run):
                self._carry_out(entrant, request, Action(action), sample)
        now = time.monotonic()
        self._followed = {it: until for it, until in self._followed.items() if until > now}
        for entrant in self._entrants:
            for sample in self._followed.keys() & entrant.asking.keys():
                draft = entrant.asking[sample]
                self._store.owners.draft(sample, "".join(draft.text), "".join(draft.reasoning))

    def _carry_out(
        self, entrant: ActiveRun, request: int, action: Action, sample: int | None
    ) -> None:
        """If the database cannot be written, the request stays there for a later turn."""
        in_play, woken = [], []
        with self._store.writing():
            self._store.owners.drop_request(request)
            match action:
                case Action.PAUSE | Action.CONTINUE:
                    entrant.paused = action is Action.PAUSE
                case Action.STOP:
                    entrant.stop()
                case Action.FOLLOW:
                    self._followed[sample or 0] = time.monotonic() + control.FOLLOW_S
                case _:
                    for each in control.affected(self._store, entrant.run, sample):
                        if each.id in entrant.tasks:
                            in_play.append(each.id)
                            continue
                        edited = self._edit(each.id, [action])
                        if edited.step is not each.step or each.has_fault:
                            woken.append(edited)
        for sample_id in in_play:
            self._edits[sample_id].append(action)
        for each in woken:
            entrant.enqueue(each)

    def _edit(self, sample_id: int, actions: Sequence[Action]) -> Sample:
        sample = self._store.samples.get(sample_id)
        edited = functools.reduce(control.edited, actions, sample)
        return sample if edited == sample else self._store.samples.save(edited)
