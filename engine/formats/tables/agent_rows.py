"""An agent's turns in upsolve's own table, where each row has those that led to its attempt."""

from collections.abc import Iterator

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from upsolve.data.agent_tools import BadCall, SubmitCall, read_call
from upsolve.data.imported import ImportedSample
from upsolve.data.messages import Message
from upsolve.data.runs import Sample, Turn
from upsolve.engine.formats.tables.columns import decode_cell
from upsolve.store import Store


class RowTurns(Struct, frozen=True, omit_defaults=True):
    turns: list[Turn] = []
    unsent: list[Message] = []  # in a sample's last row: the results of its last reply

    @property
    def columns(self) -> dict[str, object]:
        """Usage and seconds are those of all its turns, so that a column's sum is the run's."""
        replies = [turn.reply for turn in self.turns]
        counts = {
            name: [getattr(reply, name) for reply in replies]
            for name in ("input_tokens", "output_tokens", "seconds", "cached_tokens", "cost")
        }
        return {
            **{name: None if None in values else sum(values) for name, values in counts.items()},
            **({} if replies else {"cached_tokens": None, "cost": None}),
            "turns": len(replies),
            "tool_calls": sum(len(reply.message.tool_calls) for reply in replies),
            "conversation": msgspec.json.encode(self).decode(),
        }


def turns_by_row(store: Store, sample: Sample) -> Iterator[RowTurns]:
    """The turns that led to each attempt, and then the turns after the last attempt."""
    waiting: list[Turn] = []
    for turn in store.replies.turns(sample.id):
        waiting.append(turn)
        for _ in turn.attempts:
            yield RowTurns(waiting)
            waiting = []
    yield RowTurns(waiting, store.replies.unsent(sample))


def with_turns(sample: ImportedSample, conversation: str, max_turns: int) -> ImportedSample:
    """Add a row's turns. It raises ValueError if they do not follow from those before them."""
    if not conversation.strip() or max_turns < 1:
        raise ValueError("an agent's row needs its `conversation` and `turns_allowed`")
    row = decode_cell("conversation", conversation, RowTurns)
    turns = [*sample.turns, *row.turns]
    if [turn.number for turn in turns] != list(range(1, len(turns) + 1)):
        raise ValueError("the turns in `conversation` are not numbered 1, 2, 3 and so on")
    if not all(_submits(turn, call) for turn in row.turns for call in turn.attempts):
        raise ValueError("`conversation` has an attempt that is not a call of `submit`")
    if len(row.unsent) > (max(1, len(turns[-1].reply.message.tool_calls)) if turns else 0):
        raise ValueError("`conversation` has more results than calls")
    return replace(sample, max_turns=max_turns, turns=turns, unsent=row.unsent)


def check_attempts(sample: ImportedSample) -> None:
    submissions = sum(len(turn.attempts) for turn in sample.turns)
    if not submissions == len(sample.attempts) <= sample.allowed:
        raise ValueError(
            f"sample {sample.number} of {sample.problem} has {submissions} submissions in"
            f" `conversation`, {len(sample.attempts)} rows for them, and {sample.allowed} allowed"
        )


def _submits(turn: Turn, position: int) -> bool:
    if not (calls := turn.reply.message.tool_calls):
        return position == 0
    try:
        return 0 <= position < len(calls) and isinstance(read_call(calls[position]), SubmitCall)
    except BadCall:
        return False
