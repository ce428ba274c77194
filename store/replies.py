"""Conversations: their messages, and a row for each reply. Each write also updates the sample."""

import time
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import msgspec
from msgspec.structs import replace

from upsolve.data.messages import Message, Part, ToolResult
from upsolve.data.runs import TOO_LONG, TRUNCATED, Reply, Sample
from upsolve.store.connection import Connection, placeholders, to_json
from upsolve.store.samples import Samples

_FIELDS = tuple(name for name in Reply.__struct_fields__ if name not in ("message", "server"))
_COLUMNS = ", ".join(_FIELDS)
_PARTS = msgspec.json.Decoder(tuple[Part, ...])


class Turn(NamedTuple):
    attempt: int | None  # None if it submits no answer
    sent: list[Message]  # since the reply before it
    reply: Reply
    at: float

    @property
    def prompt(self) -> str:
        return "\n\n".join(message.text for message in self.sent)


class NewAnswer(NamedTuple):
    """A sample of one reply, which no model is asked for."""

    problem: str
    number: int
    label: str
    place: int  # among all the answers, over all shards
    reply: Reply


class ReplyStats(NamedTuple):
    replies: int
    first_at: float | None
    truncated: int
    too_long: int  # never made, as the context had no room
    final: int  # those, and refusals


class Usage(NamedTuple):
    problem: str
    input: int
    output: int
    unmetered: int  # replies that lack either count


class Replies:
    def __init__(self, connection: Connection, samples: Samples) -> None:
        self._db, self._samples = connection, samples

    def add(
        self,
        sample: Sample,
        sent: Sequence[Message],
        reply: Reply,
        *,
        submits: bool = True,
        at: float | None = None,
    ) -> Sample:
        """Store a turn, after those messages `sent` for it that are not stored yet."""
        counts = sample.tokens, reply.input_tokens, reply.output_tokens
        known = [count for count in counts if count is not None]
        verdicts = (*sample.verdicts, None) if submits else sample.verdicts
        turn, attempt = sample.turns + 1, len(verdicts) if submits else None
        with self._db.writing():
            self._insert(sample.id, turn, attempt, at or time.time(), reply)
            self._insert_messages(sample.id, turn, [*sent, reply.message])
            self._db.execute("DELETE FROM drafts WHERE sample = ?", sample.id)
            return self._samples.save(
                replace(
                    sample,
                    verdicts=verdicts,
                    turns=turn,
                    open_calls=len(reply.message.tool_calls),
                    closed=bool(reply.final),
                    fault=None,
                    tokens=sum(known) if known else None,
                )
            )

    def add_tool_result(self, sample: Sample, result: ToolResult) -> Sample:
        """Store a result before it is sent, as part of the next turn."""
        with self._db.writing():
            self._insert_messages(sample.id, sample.turns + 1, [Message("tool", (result,))])
            return self._samples.save(replace(sample, open_calls=sample.open_calls - 1))

    def add_answers(self, run: int, answers: Sequence[NewAnswer]) -> None:
        self._samples.add_answered(run, (answer[:4] for answer in answers))
        query = "SELECT id FROM samples WHERE run = ? AND problem = ? AND number = ?"
        now = time.time()
        for answer in answers:
            sample = self._db.value(query, run, answer.problem, answer.number)
            self._insert(sample, 1, 1, now, answer.reply)
            self._insert_messages(sample, 1, [answer.reply.message])

    def _insert(self, sample: int, turn: int, attempt: int | None, at: float, reply: Reply) -> None:
        self._db.execute(
            f"INSERT INTO replies (sample, turn, attempt, at, server, {_COLUMNS})"
            f" VALUES (?, ?, ?, ?, ?, {placeholders(_FIELDS)})",
            sample,
            turn,
            attempt,
            at,
            self._db.text_id(reply.server),
            *(getattr(reply, name) for name in _FIELDS),
        )

    def _insert_messages(self, sample: int, turn: int, messages: Sequence[Message]) -> None:
        for message in messages:
            self._db.execute(
                "INSERT INTO messages VALUES (?1, ?2,"
                " (SELECT count(*) FROM messages WHERE sample = ?1 AND turn = ?2), ?3, ?4)",
                sample,
                turn,
                message.role,
                self._db.text_id(to_json(message.parts)),
            )

    def conversation(self, sample: int) -> list[Message]:
        return self._messages("sample = ?", sample)

    def dropped(self, sample: Sample) -> int:
        """How many of the oldest turns were left out of the sample's last request."""
        query = "SELECT dropped FROM replies WHERE sample = ? AND turn = ?"
        return int(self._db.value(query, sample.id, sample.turns))

    def turns(self, sample: int) -> list[Turn]:
        return self._turns("sample = ?", sample)

    def of_attempt(self, sample: int, attempt: int) -> Turn:
        return self._turns("sample = ? AND attempt = ?", sample, attempt)[0]

    def _turns(self, condition: str, sample: int, *values: int) -> list[Turn]:
        rows = self._db.execute(
            "SELECT turn, attempt, at, coalesce((SELECT text FROM texts WHERE id = server), ''),"
            f" {_COLUMNS} FROM replies WHERE {condition} ORDER BY turn",
            sample,
            *values,
        ).fetchall()
        turns = []
        for turn, attempt, at, server, *fields in rows:
            *sent, message = self._messages("sample = ? AND turn = ?", sample, turn)
            reply = Reply(message, server=server, **dict(zip(_FIELDS, fields, strict=True)))
            turns.append(Turn(attempt, sent, reply, at))
        return turns

    def _messages(self, condition: str, *values: int) -> list[Message]:
        rows = self._db.execute(
            "SELECT role, text FROM messages CROSS JOIN texts ON texts.id = parts"
            f" WHERE {condition} ORDER BY turn, position",
            *values,
        )
        return [Message(role, _PARTS.decode(parts)) for role, parts in rows]

    def stats(self, run: int) -> ReplyStats:
        row = self._db.execute(
            "SELECT count(*), min(at),"
            f" count(*) FILTER (WHERE finish COLLATE NOCASE IN ({placeholders(TRUNCATED)})),"
            " count(*) FILTER (WHERE finish = ?), count(*) FILTER (WHERE final != '')"
            " FROM replies JOIN samples ON samples.id = sample WHERE run = ?",
            *TRUNCATED,
            TOO_LONG,
            run,
        ).fetchone()
        return ReplyStats(*row)

    def servers(self, run: int) -> dict[str, int]:
        """By URL, how many replies came from there, in the order of first use."""
        rows = self._db.execute(
            "SELECT (SELECT text FROM texts WHERE id = server), count(*) FROM samples"
            " CROSS JOIN replies ON sample = samples.id WHERE run = ? AND server"
            " GROUP BY server ORDER BY min(at)",
            run,
        )
        return dict(rows)

    def usage_by_problem(self, run: int) -> list[Usage]:
        """A rejected prompt is free, though 0.1.0 stored no counts for it."""
        rows = self._db.execute(
            "SELECT problem, coalesce(sum(input_tokens), 0), coalesce(sum(output_tokens), 0),"
            " count(*) FILTER (WHERE input_tokens + output_tokens ISNULL"
            " AND final NOT LIKE 'The prompt %') FROM samples"
            " CROSS JOIN replies ON sample = samples.id WHERE run = ? GROUP BY problem",
            run,
        )
        return [Usage(*row) for row in rows]

    def tokens_by_attempt(self, run: int) -> Iterator[tuple[str, int, int, int | None]]:
        """Problem, sample, attempt and tokens, problem by problem."""
        return self._db.execute(
            "SELECT problem, sample, attempt, input_tokens + output_tokens FROM samples"
            " CROSS JOIN replies ON sample = samples.id WHERE run = ? AND attempt ORDER BY problem",
            run,
        )

    def languages(self, run: int) -> set[str]:
        """Those that a run's replies name. The empty string stands for the run's own."""
        rows = self._db.execute(
            "SELECT DISTINCT language FROM replies JOIN samples ON samples.id = sample"
            " WHERE run = ?",
            run,
        )
        return {language for (language,) in rows}
