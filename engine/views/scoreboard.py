"""The standings of some runs, kept up to date from the store. Every display reads this."""

import math
import time
from collections import OrderedDict, deque
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from fractions import Fraction

from upsolve.data.batches import Batch
from upsolve.data.runs import Entry, Event, Owner, Run, RunStatus, Sample, Step
from upsolve.data.verdicts import Verdict
from upsolve.engine.benchmarks.built_in import BUILT_IN
from upsolve.engine.estimators import summarize
from upsolve.engine.scores.points import is_counted, sample_shares
from upsolve.engine.scores.ranking import Standing, standing_on
from upsolve.store import Store

FEED_LINES = 200
_RATE_WINDOW_S = 120


@dataclass(frozen=True, slots=True)
class Cell:
    """One run's samples of one problem."""

    samples: int = 0
    solved: int = 0
    done: int = 0
    failed: int = 0  # samples that have ended unsolved
    first_tries: tuple[int, int] = 0, 0  # those that were accepted, and those with a verdict
    tries: int = 0  # judged attempts, up to each sample's first accepted one
    pending: int = 0  # replies that have no verdict yet
    testing: int = 0  # agents' samples with a trial run to come
    tokens: int = 0
    fault: Verdict | None = None
    latest: Verdict | None = None
    verdicts: frozenset[Verdict] = frozenset()  # of any attempt, and the faults
    standing: Standing = field(default_factory=Standing)
    max_score: float | None = None
    is_counted: bool = False  # towards its run's points

    @property
    def score(self) -> float:
        return float(self.standing.points) * (self.max_score or 0)

    @property
    def known(self) -> int:
        """The samples whose outcome is known."""
        return self.solved + self.failed

    @property
    def pass_at_1(self) -> Fraction:
        return Fraction(self.first_tries[0], self.first_tries[1] or 1)

    @classmethod
    def of(
        cls,
        samples: Sequence[Sample],
        until_solved: bool,
        max_score: float | None = None,
        shares: Sequence[float] = (),
    ) -> "Cell":
        attempts = [verdict for sample in samples for verdict in sample.verdicts[: sample.attempts]]
        judged = [verdict for verdict in attempts if verdict and not verdict.is_fault]
        faults = [
            sample.verdict for sample in samples if sample.verdict and sample.verdict.is_fault
        ]
        # An agent that ends without submitting has a verdict, though it made no try.
        ended = [
            Verdict.NOCODE
            for sample in samples
            if not sample.verdicts and sample.verdict is Verdict.NOCODE
        ]
        independent = samples[:1] if until_solved else samples
        firsts = [summarize(sample).bounds.within(1) for sample in independent]
        return cls(
            samples=len(samples),
            failed=sum(
                is_counted(sample) and sample.verdict is not Verdict.AC for sample in samples
            ),
            first_tries=(firsts.count(True), len(firsts) - firsts.count(None)),
            is_counted=any(is_counted(sample) or any(sample.verdicts) for sample in independent),
            solved=sum(sample.verdict is Verdict.AC for sample in samples),
            done=sum(sample.step is Step.DONE for sample in samples),
            tries=len(judged),
            pending=attempts.count(None),
            testing=sum(sample.step is Step.TOOLS and not sample.fault for sample in samples),
            tokens=sum(sample.tokens or 0 for sample in samples),
            fault=faults[0] if faults else None,
            latest=next(reversed(judged or ended), None),
            verdicts=frozenset(judged + ended + faults),
            standing=standing_on(samples, until_solved, shares),
            max_score=max_score,
        )


_EMPTY = Cell()


@dataclass(slots=True)
class Row:
    """One run's cells and their totals."""

    run: Run
    owner: Owner | None = None
    cells: dict[str, Cell] = field(default_factory=dict)
    asking: set[str] = field(default_factory=set)  # problems
    judging: set[str] = field(default_factory=set)
    batches: list[Batch] = field(default_factory=list)  # not yet collected
    max_scores: dict[str, float | None] = field(default_factory=dict)  # by problem
    rank: int = 1
    standing: Standing = field(default_factory=Standing)
    solved: int = 0  # problems, in any sample
    tries: int = 0
    tokens: int = 0
    samples: int = 0
    done: int = 0
    passes: Fraction = Fraction()  # the sum of its problems' pass@1
    tried: int = 0  # problems that have a pass@1
    counted: int = 0  # problems that count towards its points
    last_change: int = 0  # the number of the last change that was read
    # Problems to read again. Taking a plain dict's first key costs more with each one taken.
    stale: OrderedDict[str, None] = field(default_factory=OrderedDict)

    @property
    def status(self) -> RunStatus:
        return self.owner.status if self.owner else RunStatus()

    def put(self, problem: str, cell: Cell) -> None:
        before = self.cells.get(problem, _EMPTY)
        self.standing += cell.standing - before.standing
        self.solved += bool(cell.solved) - bool(before.solved)
        self.tries += cell.tries - before.tries
        self.tokens += cell.tokens - before.tokens
        self.samples += cell.samples - before.samples
        self.done += cell.done - before.done
        self.passes += cell.pass_at_1 - before.pass_at_1
        self.tried += bool(cell.first_tries[1]) - bool(before.first_tries[1])
        self.counted += cell.is_counted - before.is_counted
        self.cells[problem] = cell


class Scoreboard:
    def __init__(self, store: Store, runs: Sequence[int], *, since: int = 0) -> None:
        self.store = store
        self.rows = [Row(store.runs.get(run)) for run in runs]
        self.problems: dict[str, Entry] = {}
        self.has_points = False
        self._last_event = since
        self._progress: deque[tuple[float, int]] = deque()

    @property
    def live(self) -> bool:
        return any(row.owner for row in self.rows)

    @property
    def behind(self) -> bool:
        return any(row.stale for row in self.rows)

    @property
    def samples(self) -> int:
        return sum(row.samples for row in self.rows)

    @property
    def done(self) -> int:
        return sum(row.done for row in self.rows)

    @property
    def eta_s(self) -> float | None:
        if not self._progress or any(row.batches for row in self.rows):
            return None
        (then, before), (now, done) = self._progress[0], self._progress[-1]
        return (self.samples - done) * (now - then) / (done - before) if done > before else None

    @property
    def headline(self) -> str:
        """The name of the score that stands beside each rank."""
        spec = BUILT_IN.get(self.rows[0].run.config.benchmark)
        return (
            "points" if self.has_points else "1st AC" if spec and spec.own_pass_at_k else "pass@1"
        )

    def headline_of(self, row: Row) -> float | None:
        """As `upsolve score` gives it, but an unfinished sample has the points earned so far."""
        if self.has_points:
            return float(row.standing.points / row.counted) if row.counted else None
        return float(row.passes / row.tried) if row.tried else None

    def refresh(self, most_events: int = FEED_LINES, within_s: float = math.inf) -> list[Event]:
        """Read what has changed, and return the new lines of the feed."""
        ids = [row.run.id for row in self.rows]
        # A deleted run leaves the board. The last one cannot, and `get` then says so.
        left = {
            run.id: run for run in self.store.runs.remaining(ids) or [self.store.runs.get(ids[0])]
        }
        self.rows = [row for row in self.rows if row.run.id in left]
        for row in self.rows:
            row.run = left[row.run.id]
            self._read_changes(row)
        self.catch_up(within_s)
        latest = self.store.judgements.last_event()
        events = self.store.judgements.events(list(left), self._last_event, most_events)
        self._last_event = max([latest, *(event.id for event in events)])
        return events

    def catch_up(self, within_s: float) -> None:
        """Read stale cells for this long. If some are left, the board is `behind`."""
        deadline = time.monotonic() + within_s
        while self.behind and time.monotonic() < deadline:
            for row in self.rows:
                if row.stale:
                    problem, _ = row.stale.popitem(last=False)
                    samples = self.store.samples.of_problem(row.run.id, problem)
                    full = row.max_scores.get(problem)
                    shares = sample_shares(self.store, samples, full)
                    row.put(problem, Cell.of(samples, row.run.target.until_solved, full, shares))
        self.rows.sort(key=lambda row: (row.standing.sort_key, row.run.id))
        ranks: dict[Standing, int] = {}
        for place, row in enumerate(self.rows, 1):
            row.rank = ranks.setdefault(row.standing, place)
        if not self.behind:
            self._progress.append((now := time.monotonic(), self.done))
            while now - self._progress[0][0] > _RATE_WINDOW_S and self._progress[1][1] < self.done:
                self._progress.popleft()

    def label(self, run: int) -> str:
        return next(row.run.label for row in self.rows if row.run.id == run)

    def _read_changes(self, row: Row) -> None:
        run, samples, asking = row.run.id, self.store.samples, row.status.asking
        row.owner = self.store.owners.get(run)
        changed: Iterable[str]
        if row.last_change:
            changed, row.last_change = samples.changed_problems(run, row.last_change)
        else:  # the problems are far fewer than the samples
            row.last_change = samples.last_change(run)
            changed = [entry.id for entry in self.store.problems.entries(run)]
        row.stale |= dict.fromkeys(changed)
        if any(problem not in row.max_scores for problem in changed):
            entries = self.store.problems.entries(run)
            row.max_scores = {entry.id: entry.max_score for entry in entries}
            self.problems |= {entry.id: entry for entry in entries}
            self.has_points |= any(row.max_scores.values())
        if row.status.asking != asking:
            row.asking = samples.problems_of(row.status.asking)
        open_batches = self.store.batches.open(run)
        row.batches = [batch for batch in open_batches if row.owner or batch.submitted_at]
        row.judging = samples.problems_of(row.status.judging)
