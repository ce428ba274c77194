"""A run as one command works on it: its scope, its queues, and what it is doing now."""

import asyncio
from array import array
from dataclasses import dataclass, field
from typing import Any

from upsolve.data.runs import Run, RunStatus, Sample, Step
from upsolve.engine.benchmarks.base import Benchmark
from upsolve.engine.models import is_served
from upsolve.engine.models.base import PartialReply
from upsolve.engine.models.budget import Reservation
from upsolve.engine.models.client import ModelClient
from upsolve.engine.runner.scope import Scope

_READY_DURING_PROBE = 64  # requests made ready while the first one goes alone


class SampleQueue:
    """Samples that wait their turn. They stay in the database: this is eight bytes for each."""

    def __init__(self) -> None:
        self._front, self._back = array("q"), array("q")

    def __len__(self) -> int:
        return len(self._front) + len(self._back)

    def add(self, sample: int) -> None:
        self._back.append(sample)

    def put_back(self, sample: int) -> None:
        self._front.append(sample)

    def take(self) -> int:
        if not self._front:
            self._front, self._back = self._back, self._front
            self._front.reverse()
        return self._front.pop()


@dataclass(slots=True, eq=False)
class ActiveRun:
    run: Run
    scope: Scope
    benchmark: Benchmark[Any]
    client: ModelClient | None  # None if no model was opened
    paused: bool = False
    stopping: bool = False
    tasks: dict[int, asyncio.Task[None]] = field(default_factory=dict)  # by sample
    asking: dict[int, PartialReply] = field(default_factory=dict)  # until the reply is stored
    judging: set[int] = field(default_factory=set)
    testing: set[int] = field(default_factory=set)  # agents' trial runs
    calls_as_text: int = 0  # replies to this command whose calls the server did not recognise
    not_yet_scored: list[Sample] = field(default_factory=list)  # until any prompt gets a reply
    in_batches: set[int] = field(default_factory=set)  # until their rows are collected
    reservations: dict[int, Reservation] = field(default_factory=dict)  # for those in batches
    collecting: set[int] = field(default_factory=set)  # while a batch's reply is being stored
    _fresh: SampleQueue = field(default_factory=SampleQueue)
    _repairs: SampleQueue = field(default_factory=SampleQueue)
    _unjudged: SampleQueue = field(default_factory=SampleQueue)
    _trials: SampleQueue = field(default_factory=SampleQueue)

    @property
    def asks_in_batches(self) -> bool:
        return self.run.execution.batch and is_served(self.run.config.model)

    def enqueue(self, sample: Sample) -> None:
        is_asked = sample.step is Step.ASK and sample.id in self.in_batches
        if self.scope.holds(sample) and not is_asked:
            to_ask = self._repairs if sample.turns else self._fresh
            queues = {Step.ASK: to_ask, Step.TOOLS: self._trials, Step.JUDGE: self._unjudged}
            queues[sample.step].add(sample.id)

    def release_rejections(self) -> None:
        """Queue the samples whose rejections can now be scored."""
        while self.not_yet_scored and self.client and self.client.streak.settings_work:
            self.enqueue(self.not_yet_scored.pop())

    def queue(self, step: Step) -> SampleQueue | None:
        """Where its next sample for this step comes from. Those under way go first."""
        if self.stopping:
            return None
        if step is Step.JUDGE:
            return self._unjudged or None
        if step is Step.TOOLS:
            return self._trials or None
        if not self.client or self.client.halted.is_set():
            return None
        return self._repairs or self._fresh or None

    def is_ready(self, step: Step) -> bool:
        if self.paused or not self.queue(step) or (step is Step.ASK and self.asks_in_batches):
            return False
        probing = step is Step.ASK and self.client and self.client.probing
        return not probing or len(self.asking) < _READY_DURING_PROBE

    def busy(self, step: Step) -> int:
        return len(self.asking if step is Step.ASK else self.on_workers(step))

    def on_workers(self, step: Step) -> set[int]:
        return self.judging if step is Step.JUDGE else self.testing

    def stop(self) -> None:
        """Start nothing more. Replies in flight are still awaited and stored."""
        self.stopping = True
        if self.client:
            self.client.halt()
        for sample in self.judging | self.testing:
            self.tasks[sample].cancel()

    def status(self) -> RunStatus:
        return RunStatus(
            asking=tuple(sorted(self.asking)),
            judging=tuple(sorted(self.judging)),
            testing=tuple(sorted(self.testing)),
            queued=len(self._unjudged) + len(self._trials),
            paused=self.paused,
            stopping=self.stopping,
            trouble=self.client.trouble if self.client else "",
        )
