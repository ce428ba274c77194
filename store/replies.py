"""Conversations: their messages, and a row for each reply. Each write also updates the sample."""

import functools
import operator
import time
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import msgspec
from msgspec.structs import replace

from upsolve.data.messages import Message, Part, joined_text
from upsolve.data.runs import TOO_LONG, TRUNCATED, Attempt, Reply, Sample, Shortening, Turn
from upsolve.store.connection import Connection, placeholders, to_json
from upsolve.store.samples import Samples

_FIELDS = tuple(name for name in Reply.__struct_fields__ if name not in ("message", "server"))
_COLUMNS = ", ".join(_FIELDS)
_SERVER = "coalesce((SELECT text FROM texts WHERE id = server), '')"
_FIELDS_OF = operator.attrgetter(*_FIELDS)
_ADD_REPLY = (
    f"INSERT INTO replies (sample, turn, at, server, {_COLUMNS})"
    f" VALUES (?, ?, ?, ?, {placeholders(_FIELDS)})"
)
_ADD_ATTEMPT = "INSERT INTO attempts VALUES (?, ?, ?, ?)"
_PARTS = msgspec.json.Decoder(tuple[Part, ...])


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
    final: int  # the ones too long, and refusals
    shortened: int  # asked for with part of the conversation left out


class Usage(NamedTuple):
    problem: str
    input: int
    output: int
    unmetered: int  # replies that lack either count
    cached: int
    cost: float | None  # of the replies whose cost is known
    unpriced: int  # replies that took tokens, and have no cost


class Replies:
    def __init__(self, connection: Connection, samples: Samples) -> None:
        self._db, self._samples = connection, samples

    def add(
        self, sample: Sample, sent: Sequence[Message], reply: Reply, *, at: float | None = None
    ) -> Sample:
        """Store a turn, after those messages `sent` for it that are not stored yet.

        It is an attempt, unless it is an agent's: that has calls to be answered instead.
        """
        counts = sample.tokens, reply.input_tokens, reply.output_tokens
        known = [count for count in counts if count is not None]
        turn, calls = sample.turns + 1, len(reply.message.tool_calls)
        sample = replace(
            sample,
            turns=turn,
            open_calls=max(1, calls) if sample.max_turns and not reply.final else 0,
            tool_calls=sample.tool_calls + calls,
            closed=bool(reply.final),
            fault=None,
            tokens=sum(known) if known else None,
        )
        with self._db.writing():
            self._db.execute(_ADD_REPLY, *self._row(sample.id, turn, at or time.time(), reply))
            self._insert_messages(sample.id, turn, [*sent, reply.message])
            self._db.execute("DELETE FROM drafts WHERE sample = ?", sample.id)
            return self._samples.save(sample) if sample.max_turns else self.add_attempt(sample)

    def add_attempt(self, sample: Sample, call: int = 0) -> Sample:
        """Make an attempt of the sample's last reply, or of that call in it."""
        attempt = len(sample.verdicts) + 1
        self._db.execute(_ADD_ATTEMPT, sample.id, attempt, sample.turns, call)
        return self._samples.save(replace(sample, verdicts=(*sample.verdicts, None)))

    def add_result(self, sample: Sample, result: Message, seconds: float = 0.0) -> Sample:
        """Answer an agent's next open call. The result is part of the next turn."""
        with self._db.writing():
            self._insert_messages(sample.id, sample.turns + 1, [result])
            open_calls, tool_s = sample.open_calls - 1, sample.tool_s + seconds
            sample = replace(sample, open_calls=open_calls, tool_s=tool_s, fault=None)
            return self._samples.save(sample)

    def copy_turn(self, sample: Sample, turn: Turn) -> Sample:
        """Store a turn of another conversation, with as many of its attempts as are allowed."""
        with self._db.writing():
            query = "DELETE FROM messages WHERE sample = ? AND turn > ?"  # results not yet sent
            self._db.execute(query, sample.id, sample.turns)
            sample = self.add(sample, turn.sent, turn.reply, at=turn.at)
            for call in turn.attempts if sample.max_turns else ():
                if len(sample.verdicts) < sample.allowed:
                    sample = self.add_attempt(sample, call)
            return sample

    def add_answers(self, run: int, answers: Sequence[NewAnswer]) -> None:
        self._samples.add_answered(run, (answer[:4] for answer in answers))
        if not answers:
            return
        rows = self._db.execute("SELECT problem, number, id FROM samples WHERE run = ?", run)
        ids, now = {(problem, number): id for problem, number, id in rows}, time.time()
        replies = [(ids[answer.problem, answer.number], answer.reply) for answer in answers]
        text_id = functools.lru_cache(maxsize=1024)(self._db.text_id)  # samples often agree
        self._db.execute_many(_ADD_REPLY, (self._row(id, 1, now, reply) for id, reply in replies))
        self._db.execute_many(_ADD_ATTEMPT, ((id, 1, 1, 0) for id, _ in replies))
        self._db.execute_many(
            "INSERT INTO messages VALUES (?, 1, 0, 'assistant', ?)",
            iter([(id, text_id(to_json(reply.message.parts))) for id, reply in replies]),
        )

    def _row(self, sample: int, turn: int, at: float, reply: Reply) -> tuple[object, ...]:
        return sample, turn, at, self._db.text_id(reply.server), *_FIELDS_OF(reply)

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

    def unsent(self, sample: Sample) -> list[Message]:
        """The results so far of an agent's last reply."""
        return self._messages("sample = ? AND turn > ?", sample.id, sample.turns)

    def shortening(self, sample: Sample) -> Shortening:
        """What was left out of the sample's last request."""
        row = self._db.execute(
            "SELECT dropped, shortened, min(turn) FROM replies WHERE sample = ?"
            " GROUP BY dropped, shortened ORDER BY 3 DESC LIMIT 1",
            sample.id,
        ).fetchone()
        return Shortening(*row)

    def turns(self, sample: int) -> list[Turn]:
        return self._turns("sample = ?", sample)

    def last_turn(self, sample: Sample) -> Turn:
        return self._turns("sample = ? AND turn = ?", sample.id, sample.turns)[0]

    def attempt(self, sample: int, number: int) -> Attempt:
        """An attempt, without its judgement."""
        rows = self._db.execute(
            "SELECT (SELECT text FROM texts WHERE id = parts), role, call,"
            f" {_SERVER}, {_COLUMNS} FROM attempts CROSS JOIN replies USING (sample, turn)"
            " CROSS JOIN messages USING (sample, turn) WHERE sample = ? AND attempt = ?"
            " ORDER BY position",
            sample,
            number,
        ).fetchall()
        *sent, message = (Message(row[1], _PARTS.decode(row[0])) for row in rows)
        call, *fields = rows[0][2:]
        return Attempt(number, joined_text(sent), _reply(message, *fields), None, call)

    def feedback_sent(self, sample: int, attempt: int) -> str | None:
        """The message that answered an attempt, if one has."""
        rows = self._messages(
            "(sample, turn, position) ="
            " (SELECT sample, turn + 1, call FROM attempts WHERE sample = ? AND attempt = ?)",
            sample,
            attempt,
        )
        return ("" if rows[0].role == "assistant" else rows[0].text) if rows else None

    def _turns(self, condition: str, sample: int, *values: int) -> list[Turn]:
        rows = self._db.execute(
            f"SELECT turn, at, {_SERVER}, {_COLUMNS} FROM replies WHERE {condition} ORDER BY turn",
            sample,
            *values,
        ).fetchall()
        query = "SELECT call, attempt FROM attempts WHERE sample = ? AND turn = ? ORDER BY attempt"
        turns = []
        for turn, at, *fields in rows:
            *sent, message = self._messages("sample = ? AND turn = ?", sample, turn)
            reply = _reply(message, *fields)
            turns.append(Turn(turn, dict(self._db.execute(query, sample, turn)), sent, reply, at))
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
            " count(*) FILTER (WHERE finish = ?), count(*) FILTER (WHERE final != ''),"
            " count(*) FILTER (WHERE dropped OR shortened)"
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
        """Tokens and cost. A rejected prompt is free, though 0.1.0 stored no counts for it."""
        rows = self._db.execute(
            "SELECT problem, coalesce(sum(input_tokens), 0), coalesce(sum(output_tokens), 0),"
            " count(*) FILTER (WHERE input_tokens + output_tokens ISNULL"
            " AND final NOT LIKE 'The prompt %'), coalesce(sum(cached_tokens), 0), sum(cost),"
            " count(*) FILTER (WHERE cost ISNULL AND input_tokens + output_tokens) FROM samples"
            " CROSS JOIN replies ON sample = samples.id WHERE run = ? GROUP BY problem",
            run,
        )
        return [Usage(*row) for row in rows]

    def tokens_by_attempt(self, run: int) -> Iterator[tuple[str, int, int, int | None]]:
        """Problem, sample, attempt and tokens of each reply, problem by problem.

        A reply counts towards the attempt that it makes, or else towards the next one.
        """
        return self._db.execute(
            "SELECT problem, r.sample, iif(max_turns, (SELECT count(*) + 1 FROM attempts a"
            " WHERE a.sample = r.sample AND a.turn < r.turn), turn), input_tokens + output_tokens"
            " FROM samples CROSS JOIN replies r ON r.sample = samples.id WHERE run = ?"
            " ORDER BY problem",
            run,
        )

    def tokens_by_turn(self, run: int) -> Iterator[tuple[str, int, int | None, int]]:
        """Problem, sample, tokens and the attempts made so far, for each reply in order."""
        return self._db.execute(
            "SELECT problem, r.sample, input_tokens + output_tokens, (SELECT count(*) FROM"
            " attempts a WHERE a.sample = r.sample AND a.turn <= r.turn) FROM samples"
            " CROSS JOIN replies r ON r.sample = samples.id WHERE run = ?"
            " ORDER BY problem, number, turn",
            run,
        )

    def languages(self, run: int) -> set[str]:
        """The languages that a run's replies name. The empty string stands for the run's own."""
        rows = self._db.execute(
            "SELECT DISTINCT language FROM replies JOIN samples ON samples.id = sample"
            " WHERE run = ?",
            run,
        )
        return {language for (language,) in rows}


def _reply(message: Message, server: str, *fields: Any) -> Reply:
    values = dict(zip(_FIELDS, fields, strict=True))
    return Reply(message, server=server, is_code=bool(values.pop("is_code")), **values)
