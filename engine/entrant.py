"""A run as one command works on it: what is wanted of it, and what it is doing now."""

import asyncio
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, contextmanager
from dataclasses import dataclass, field
from typing import Any

from upsolve.data.runs import Gauges, Plan, Sample, Step
from upsolve.engine.benchmarks.base import Benchmark
from upsolve.engine.models.asking import Asker
from upsolve.engine.models.base import Draft


@dataclass(slots=True)
class Entrant:
    run: int
    plan: Plan
    benchmark: Benchmark[Any]
    problems: set[str]
    asker: Asker | None  # None if nothing is to be asked
    judges: bool = True
    stopping: bool = False
    tasks: dict[int, asyncio.Task[None]] = field(default_factory=dict)  # by sample
    asking: dict[int, Draft] = field(default_factory=dict)
    judging: set[int] = field(default_factory=set)
    _for_judges: int = 0
    _unpaused: asyncio.Event | None = None  # exists while it is paused

    def wants(self, sample: Sample) -> bool:
        if sample.problem not in self.problems or sample.number >= self.plan.samples:
            return False
        if sample.step is Step.ASK:
            return self.asker is not None
        return sample.step is Step.JUDGE and self.judges

    def pause(self) -> None:
        self._unpaused = self._unpaused or asyncio.Event()
        if self.asker:
            self.asker.paused = True

    def unpause(self) -> None:
        if self._unpaused:
            self._unpaused.set()
        self._unpaused = None
        if self.asker:
            self.asker.paused = False

    def stop(self) -> None:
        """Start nothing more. Replies in flight are still awaited and stored."""
        self.stopping = True
        if self.asker:
            self.asker.halted.set()
        for sample, task in self.tasks.items():
            if sample not in self.asking:
                task.cancel()

    @asynccontextmanager
    async def turn(self, slots: asyncio.Semaphore) -> AsyncIterator[None]:
        """Hold a slot. While paused, leave it to the other runs."""
        while True:
            async with slots:
                if not (unpaused := self._unpaused):
                    yield
                    return
            await unpaused.wait()

    @asynccontextmanager
    async def judge_turn(self, slots: asyncio.Semaphore, sample: Sample) -> AsyncIterator[None]:
        self._for_judges += 1
        try:
            async with self.turn(slots):
                self.judging.add(sample.id)
                yield
        finally:
            self._for_judges -= 1
            self.judging.discard(sample.id)

    @contextmanager
    def paying(self, sample: Sample, draft: Draft) -> Iterator[None]:
        """A reply may be on its way, so `stop` must not cancel this sample."""
        self.asking[sample.id] = draft
        try:
            yield
        finally:
            del self.asking[sample.id]

    def gauges(self) -> Gauges:
        return Gauges(
            asking=tuple(sorted(self.asking)),
            judging=tuple(sorted(self.judging)),
            queued=self._for_judges - len(self.judging),
            paused=self._unpaused is not None,
            stopping=self.stopping,
            trouble=self.asker.trouble if self.asker else "",
        )
