"""The list of one run's attempts at one problem, with the user's edits of them."""

from typing import NamedTuple

from rich.text import Text

from upsolve.data.messages import assistant
from upsolve.data.problems import Problem
from upsolve.data.runs import Attempt, Judgement, Reply, Run, Sample, Step
from upsolve.data.text import one_line
from upsolve.data.verdicts import Verdict
from upsolve.engine.views.search import Filter
from upsolve.store import Store
from upsolve.tui.drawing.colours import BOLD, palette_of
from upsolve.tui.drawing.tabs import AttemptDetails
from upsolve.tui.widgets.scrolling import Listing


class AttemptKey(NamedTuple):
    """A line of the list of attempts."""

    sample: int  # its id
    attempt: int  # 0 for the sample's heading; past the last reply for the awaited one
    edit: int = 0  # which of the user's edits of that attempt
    turn: int = 0  # an agent's, in which `attempt` is 0 for a call that submits nothing
    call: int = 0


class AttemptList(Listing[AttemptKey]):
    """Opens on the given sample number and attempt, else on the first sample's latest attempt."""

    def __init__(
        self, store: Store, run: Run, problem: Problem, sample: int | None, attempt: int | None
    ) -> None:
        super().__init__(
            self._line, id="attempt-list", can_choose=lambda key: bool(key.attempt or key.turn)
        )
        self.border_title = "Attempts"
        self.add_class("marked")
        self.asking: set[int] = set()  # the samples that have a request in flight
        self._store, self._run, self._problem = store, run, problem
        self._wanted = sample, attempt
        self._samples: dict[int, Sample] = {}
        self._edits: dict[AttemptKey, list[Judgement]] = {}
        self._live = False

    def read_samples(self) -> None:
        owner = self._store.owners.get(self._run.id)
        samples = self._store.samples.of_problem(self._run.id, self._problem.id)
        self._live = bool(owner)
        self._samples = {sample.id: sample for sample in samples}
        self.asking = self._samples.keys() & set(owner.status.asking if owner else ())

    def fill(self, filter: Filter, move_to: AttemptKey | None = None) -> None:
        keys = []
        for sample in self._samples.values():
            matching = [
                key
                for key in self._keys_of(sample)
                if filter.fits([self._verdict(key)], sample.label)
            ]
            if matching and (len(self._samples) > 1 or sample.label):
                keys.append(AttemptKey(sample.id, 0))
            keys += matching
        move_to = move_to or self.current or self._initial_key()
        cursor = keys.index(move_to) if move_to and move_to in keys else self.cursor
        self.show(keys, cursor if cursor != self.cursor else None)

    def add_edit(self, key: AttemptKey, judgement: Judgement) -> AttemptKey:
        edits = self._edits.setdefault(key._replace(edit=0), [])
        edits.append(judgement)
        return key._replace(edit=len(edits))

    def details(self) -> AttemptDetails:
        """Read what is stored about the attempt under the cursor."""
        if not (key := self.current):
            return AttemptDetails(
                run=self._run, problem=self._problem, wait_reason="No attempt fits."
            )
        store, sample = self._store, self._samples[key.sample]
        attempts = store.judgements.attempts(sample.id)
        if key.edit:
            judgement = self._edit(key)
            return AttemptDetails(
                run=self._run,
                problem=self._problem,
                attempt=Attempt(key.attempt, "", Reply(assistant(judgement.code)), judgement),
                earlier=attempts[: key.attempt],
                is_edit=True,
            )
        by_number = dict(enumerate(attempts, 1))
        attempt = by_number.get(key.attempt)
        fault = store.judgements.fault_reason(sample) if sample.fault and not attempt else ""
        wait_reason = fault or f"{self._wait_state(key).capitalize()}…"
        return AttemptDetails(
            run=self._run,
            problem=self._problem,
            attempt=attempt,
            earlier=attempts[: max(key.attempt - 1, 0)],
            following=None if key.turn else by_number.get(key.attempt + 1),
            wait_reason="" if attempt and attempt.judgement else wait_reason,
            draft=None if attempt else store.owners.draft(sample.id),
            profile=store.profiles.get(sample.id, key.attempt),
        )

    def headline(self, judgement: Judgement | None) -> Text:
        """One line on the attempt under the cursor, whose judgement this is."""
        if not (key := self.current):
            return Text()
        sample, verdict, palette = self._samples[key.sample], self._verdict(key), palette_of(self)
        text = Text("Your edit" if key.edit else f"Attempt {key.attempt} of {sample.allowed}")
        state = f"{verdict} {verdict.meaning}" if verdict else self._wait_state(key)
        text.append(": ").append(state, palette.verdict(verdict) + BOLD)
        if key.edit:
            text.append(" (not scored)")
        if judgement and verdict and judgement.result.summary:
            text.append(f" · {one_line(judgement.result.summary)}", palette.faint)
        return text

    def _keys_of(self, sample: Sample) -> list[AttemptKey]:
        keys = []
        for number in range(1, len(sample.verdicts) + 1):
            edits = self._edits.get(AttemptKey(sample.id, number), ())
            keys += [AttemptKey(sample.id, number, edit) for edit in range(len(edits) + 1)]
        if sample.step is Step.ASK or sample.fault:
            keys.append(AttemptKey(sample.id, len(sample.verdicts) + 1))
        return keys

    def _initial_key(self) -> AttemptKey | None:
        number, attempt = self._wanted
        wanted = (sample for sample in self._samples.values() if number in (None, sample.number))
        if not (sample := next(wanted, None)):
            return None
        latest = len(sample.verdicts) + bool(sample.fault)
        return AttemptKey(sample.id, attempt or max(latest, 1))

    def _edit(self, key: AttemptKey) -> Judgement:
        return self._edits[key._replace(edit=0)][key.edit - 1]

    def _verdict(self, key: AttemptKey) -> Verdict | None:
        if key.edit:
            return self._edit(key).result.verdict
        sample = self._samples[key.sample]
        if key.attempt <= len(sample.verdicts):
            return sample.verdicts[key.attempt - 1]
        return sample.fault

    def _wait_state(self, key: AttemptKey) -> str:
        if key.attempt <= len(self._samples[key.sample].verdicts):
            return "judging" if self._live else "unjudged"
        return "thinking" if key.sample in self.asking else "waiting"

    def _line(self, key: AttemptKey, width: int) -> Text:
        sample, palette = self._samples[key.sample], palette_of(self)
        if not (key.attempt or key.turn):
            heading = one_line(sample.label) or f"sample {sample.number}"
            return Text.assemble((heading, palette.faint))
        verdict = self._verdict(key)
        name = " └ edit " if key.edit else f"#{key.attempt} "
        return Text.assemble(name, (verdict or self._wait_state(key), palette.verdict(verdict)))
