"""The list of an agent's turns at one problem: a line for each tool call."""

import dataclasses
import functools
from typing import Any

from rich.text import Text

from upsolve.data.runs import Judgement, Sample, Step
from upsolve.data.text import one_line
from upsolve.data.verdicts import Verdict
from upsolve.engine.views.conversations import CallView, TurnView, conversation
from upsolve.engine.views.search import Filter
from upsolve.tui.drawing.colours import BOLD, palette_of
from upsolve.tui.drawing.tabs import AttemptDetails
from upsolve.tui.widgets.attempts import AttemptKey, AttemptList


class TurnList(AttemptList):
    """On a sample's last line, the cursor follows the conversation as it grows."""

    def __init__(self, *arguments: Any) -> None:
        super().__init__(*arguments)
        self.border_title = "Turns"
        self._turns = functools.lru_cache(maxsize=512)(self._read_turns)

    def fill(self, filter: Filter, move_to: AttemptKey | None = None) -> None:
        if (key := self.current) and not move_to:
            own = [other for other in self.items if other.sample == key.sample]
            keys = self._keys_of(self._samples[key.sample])
            same_call = (other for other in keys if other._replace(attempt=key.attempt) == key)
            move_to = keys[-1] if key == own[-1] and keys else next(same_call, None)
        super().fill(filter, move_to)

    def details(self) -> AttemptDetails:
        details, key = super().details(), self.current
        if not key or key.edit:
            return details
        turns = self._turns(self._samples[key.sample])
        turn = turns[key.turn - 1] if key.turn <= len(turns) else None
        draft = None if turn else details.draft
        return dataclasses.replace(
            details, turns=turns[: key.turn], call=self._call(key), draft=draft
        )

    def headline(self, judgement: Judgement | None) -> Text:
        if not (key := self.current) or key.edit:
            return super().headline(judgement)
        sample, call, palette = self._samples[key.sample], self._call(key), palette_of(self)
        text = Text(f"Turn {key.turn} of {sample.max_turns}: ")
        if call:
            text.append(call.title + (f" of {sample.allowed}" if call.attempt else ""), BOLD)
        if verdict := self._verdict(key):
            text.append(
                f"{', ' if call else ''}{verdict} {verdict.meaning}",
                palette.verdict(verdict) + BOLD,
            )
        elif not (call and call.result):
            text.append(f"{', ' if call else ''}{self._wait_state(key)}", palette.verdict(None))
        outcome = judgement.result.summary if judgement and verdict else call and call.outcome
        return text.append(f" · {one_line(outcome)}" if outcome else "", palette.faint)

    def _read_turns(self, sample: Sample) -> list[TurnView]:
        return conversation(self._store, sample)[: sample.turns]

    def _call(self, key: AttemptKey) -> CallView | None:
        turns = self._turns(self._samples[key.sample])
        return turns[key.turn - 1].calls[key.call] if 0 < key.turn <= len(turns) else None

    def _keys_of(self, sample: Sample) -> list[AttemptKey]:
        keys = []
        for turn, calls in self._turns(sample):
            for position, call in enumerate(calls):
                key = AttemptKey(sample.id, call.attempt or 0, turn=turn.number, call=position)
                keys += [key._replace(edit=n) for n in range(len(self._edits.get(key, ())) + 1)]
        if sample.step is Step.ASK or sample.fault:
            keys.append(AttemptKey(sample.id, 0, turn=sample.turns + 1))
        return keys

    def _initial_key(self) -> AttemptKey | None:
        if not (wanted := super()._initial_key()):
            return None
        keys = self._keys_of(self._samples[wanted.sample])
        named = [key for key in keys if key.attempt == self._wanted[1]]
        return (named or keys)[-1]

    def _verdict(self, key: AttemptKey) -> Verdict | None:
        if key.edit:
            return super()._verdict(key)
        call = self._call(key)
        return call.verdict if call else self._samples[key.sample].fault

    def _wait_state(self, key: AttemptKey) -> str:
        if not (call := self._call(key)):
            return "thinking" if key.sample in self.asking else "waiting"
        if self._samples[key.sample].step is Step.DONE:
            return "not run"
        if not self._live:
            return "waiting"
        return "judging" if call.attempt else "testing"

    def _line(self, key: AttemptKey, width: int) -> Text:
        if key.edit or not key.turn:
            return super()._line(key, width)
        call, verdict, palette = self._call(key), self._verdict(key), palette_of(self)
        text = Text("   " if key.call else f"{key.turn:>2} ", palette.faint)
        if call and not verdict and call.result:
            name = call.name if call.code else "mistake"
            return Text.assemble(text, (name, "" if call.code else palette.bad))
        state = f"#{key.attempt} {verdict}" if call and verdict else verdict
        return Text.assemble(text, (state or self._wait_state(key), palette.verdict(verdict)))
