"""Decides which samples are in play, and carries out what viewers request."""

import asyncio
import time
from array import array
from collections import defaultdict
from collections.abc import Iterable, Sequence

from upsolve.data.runs import Sample, Step
from upsolve.engine import control
from upsolve.engine.control import Action
from upsolve.engine.entrant import Entrant
from upsolve.engine.grading import Grader
from upsolve.engine.loop import Loop, open_next_sample
from upsolve.store import Store

_MOST_WAITING = 4096  # samples that wait for a judge, before asking waits too


class Scheduler:
    def __init__(self, store: Store, grader: Grader, entrants: Sequence[Entrant]) -> None:
        self._store = store
        self._entrants = {entrant.run: entrant for entrant in entrants}
        self._loop = Loop(store, grader, self._entrants)
        self._room = asyncio.Semaphore(max(it.plan.concurrency for it in entrants) + _MOST_WAITING)
        self._edits: dict[int, list[Action]] = defaultdict(list)  # for samples that are in play
        self._followed: dict[int, float] = {}
        self._tasks = asyncio.TaskGroup()

    async def play(self) -> None:
        async with self._tasks:
            self._line_up(self._store.samples.in_order(list(self._entrants)))

    def serve_viewers(self) -> None:
        for entrant in self._entrants.values():
            for action, sample in self._store.owners.take_requests(entrant.run):
                self._carry_out(entrant, Action(action), sample)
        now = time.monotonic()
        self._followed = {it: until for it, until in self._followed.items() if until > now}
        for entrant in self._entrants.values():
            for sample in self._followed.keys() & entrant.asking.keys():
                draft = entrant.asking[sample]
                self._store.owners.draft(sample, "".join(draft.text), "".join(draft.reasoning))

    def _carry_out(self, entrant: Entrant, action: Action, sample: int | None) -> None:
        match action:
            case Action.PAUSE:
                entrant.pause()
            case Action.CONTINUE:
                entrant.unpause()
            case Action.STOP:
                entrant.stop()
            case Action.FOLLOW:
                self._followed[sample or 0] = time.monotonic() + control.FOLLOW_S
            case _:
                resting = []
                with self._store.writing():
                    for each in control.affected(self._store, entrant.run, sample):
                        if each.id in entrant.tasks:
                            self._edits[each.id].append(action)
                        else:
                            resting.append(self._edit(each, action))
                self._line_up(resting)

    def _edit(self, sample: Sample, action: Action) -> Sample:
        edited = control.edited(sample, action)
        return sample if edited == sample else self._store.samples.save(edited)

    def _line_up(self, samples: Iterable[Sample]) -> None:
        """Two lines, so that a backlog of judging never holds up asking."""
        waiting = {Step.ASK: array("q"), Step.JUDGE: array("q")}
        for sample in samples:
            if self._entrants[sample.run].wants(sample):
                waiting[sample.step].append(sample.id)
        self._tasks.create_task(self._admit(waiting[Step.ASK], self._loop.requests))
        self._tasks.create_task(self._admit(waiting[Step.JUDGE], self._loop.judges))

    async def _admit(self, samples: Iterable[int], slots: asyncio.Semaphore) -> None:
        """Start each sample once a slot is free, so that those under way always go first."""
        for sample_id in samples:
            await self._room.acquire()
            async with slots:
                sample = self._store.samples.get(sample_id)
            entrant = self._entrants[sample.run]
            if sample.id in entrant.tasks or entrant.stopping:
                self._room.release()
                if all(it.stopping for it in self._entrants.values()):
                    return
                continue
            entrant.tasks[sample.id] = task = self._tasks.create_task(self._play(entrant, sample))
            task.add_done_callback(lambda _: self._room.release())
            await asyncio.sleep(0)  # lets it take the slot

    async def _play(self, entrant: Entrant, sample: Sample) -> None:
        try:
            await self._loop.play(entrant, sample)
        finally:
            del entrant.tasks[sample.id]
        if actions := self._edits.pop(sample.id, None):
            sample = self._store.samples.get(sample.id)
            for action in actions:
                with self._store.writing():
                    sample = self._edit(sample, action)
            self._line_up([sample])
        elif entrant.plan.until_solved and not entrant.stopping:
            following = open_next_sample(self._store, sample.run, sample.problem, entrant.plan)
            self._line_up([following] if following else [])
