"""Replies and their judgements. Each write also brings the sample up to date."""

import time
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import msgspec
from msgspec.structs import replace

from upsolve.data.runs import Attempt, Event, Judgement, Reply, Sample
from upsolve.data.verdicts import Result, Verdict
from upsolve.store.connection import Connection, slots, to_json
from upsolve.store.samples import Samples

_REPLY = Reply.__struct_fields__
_READ_REPLY = (
    f"SELECT coalesce((SELECT text FROM texts WHERE id = prompt), ''), {', '.join(_REPLY)}"
    " FROM replies WHERE sample = ? AND attempt = ?"
)
_NEWEST = (
    "(SELECT max(id) FROM judgements WHERE sample = r.sample AND attempt = r.attempt AND reply)"
)
_RESULT = msgspec.json.Decoder(Result)


class Figures(NamedTuple):
    passed: int = 0
    total: int = 0
    cpu_s: float = 0.0
    memory_mb: float = 0.0
    summary: str = ""


class Change(NamedTuple):
    problem: str
    sample: int
    attempt: int
    before: Verdict
    after: Verdict


class ReplyStats(NamedTuple):
    replies: int
    first_at: float | None
    truncated: int
    unfit: int  # never made, as the context had no room


class Usage(NamedTuple):
    problem: str
    input: int
    output: int
    unmetered: int  # replies that lack either count


class Attempts:
    def __init__(self, connection: Connection, samples: Samples) -> None:
        self._db, self._samples = connection, samples

    def add_reply(self, sample: Sample, prompt: str, reply: Reply) -> Sample:
        counts = [
            n for n in (sample.tokens, reply.input_tokens, reply.output_tokens) if n is not None
        ]
        with self._db.writing():
            self._db.execute(
                f"INSERT INTO replies (sample, attempt, at, prompt, {', '.join(_REPLY)})"
                f" VALUES (?, ?, ?, ?, {slots(_REPLY)})",
                *(sample.id, len(sample.verdicts) + 1, time.time(), self._db.text_id(prompt)),
                *msgspec.structs.astuple(reply),
            )
            self._db.execute("DELETE FROM drafts WHERE sample = ?", sample.id)
            return self._samples.save(
                replace(
                    sample,
                    verdicts=(*sample.verdicts, None),
                    closed=bool(reply.final),
                    fault=None,
                    tokens=sum(counts) if counts else None,
                )
            )

    def add_given(self, run: int, given: Sequence[tuple[str, int, str, int, Reply]]) -> None:
        """New samples of one reply each: their problem, number, label, place and reply."""
        self._samples.add_answered(run, (it[:4] for it in given))
        now = time.time()
        self._db.each(
            f"INSERT INTO replies (sample, attempt, at, {', '.join(_REPLY)}) VALUES ((SELECT id"
            f" FROM samples WHERE run = ? AND problem = ? AND number = ?), 1, ?, {slots(_REPLY)})",
            ((run, *it[:2], now, *msgspec.structs.astuple(it[4])) for it in given),
        )

    def add_judgement(self, sample: Sample, attempt: int, judgement: Judgement) -> Sample:
        marks = list(sample.verdicts)
        marks[attempt - 1] = verdict = judgement.result.verdict
        flagged = sample.flagged
        if attempt < len(marks) and not verdict.is_fault:
            flagged |= self.reply(sample.id, attempt + 1)[0] != judgement.feedback
        with self._db.writing():
            self._insert(sample, attempt, judgement, of_reply=True)
            return self._samples.save(replace(sample, verdicts=tuple(marks), flagged=flagged))

    def add_fault(self, sample: Sample, fault: Verdict, reason: str) -> Sample:
        judgement = Judgement(code="", language="", result=Result(fault, reason), feedback="")
        with self._db.writing():
            self._insert(sample, len(sample.verdicts) + 1, judgement, of_reply=False)
            return self._samples.save(replace(sample, fault=fault))

    def _insert(self, sample: Sample, attempt: int, made: Judgement, *, of_reply: bool) -> None:
        result = made.result
        self._db.execute(
            "INSERT INTO judgements VALUES (NULL, ?1, ?2, (SELECT id FROM replies"
            " WHERE sample = ?1 AND attempt = ?2 AND ?3), ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
            *(sample.id, attempt, of_reply, time.time(), result.verdict, result.passed),
            *(result.total, result.cpu_s, result.memory_mb, result.summary),
            *(self._db.text_id(made.judge), made.language, made.code, made.feedback),
            to_json(result),
        )

    def reply(self, sample: int, attempt: int) -> tuple[str, Reply]:
        """A reply, after the message that it answers."""
        prompt, *fields = self._db.execute(_READ_REPLY, sample, attempt).fetchone()
        return prompt, Reply(**dict(zip(_REPLY, fields, strict=True)))

    def of_sample(self, sample: int) -> list[Attempt]:
        rows = self._db.execute(
            "SELECT r.attempt, code, j.language, result, feedback, coalesce(texts.text, '')"
            f" FROM replies r LEFT JOIN judgements j ON j.id = {_NEWEST}"
            " LEFT JOIN texts ON texts.id = judge WHERE r.sample = ? ORDER BY r.attempt",
            sample,
        ).fetchall()
        return [
            Attempt(
                number,
                *self.reply(sample, number),
                result
                and Judgement(
                    code=code,
                    language=language,
                    result=_RESULT.decode(result),
                    feedback=feedback,
                    judge=judge,
                ),
            )
            for number, code, language, result, feedback, judge in rows
        ]

    def judged_at(self, sample: int, attempt: int) -> float:
        query = "SELECT max(at) FROM judgements WHERE sample = ? AND attempt = ?"
        return float(self._db.value(query, sample, attempt))

    def figures(self, sample: Sample) -> Figures:
        """Those of the judgement that gave the sample its verdict."""
        if sample.verdict is None:
            return Figures()
        attempt = sample.solved_at or sample.unjudged or sample.attempts
        row = self._db.execute(
            "SELECT passed, total, cpu_s, memory_mb, summary FROM judgements"
            " WHERE sample = ? AND attempt = ? ORDER BY id DESC LIMIT 1",
            *(sample.id, len(sample.verdicts) + 1 if sample.fault else attempt),
        ).fetchone()
        return Figures(*row)

    def fault_reason(self, sample: Sample) -> str:
        result = self._db.value(
            "SELECT result FROM judgements WHERE sample = ? AND verdict = ? ORDER BY id DESC",
            *(sample.id, sample.verdict),
        )
        return _RESULT.decode(result).message if result else ""

    def bought(self, run: int) -> ReplyStats:
        row = self._db.execute(
            "SELECT count(*), min(at), count(*) FILTER (WHERE finish IN ('length', 'model_length'))"
            ", count(*) FILTER (WHERE finish = 'context')"
            " FROM replies JOIN samples ON samples.id = sample WHERE run = ?",
            run,
        ).fetchone()
        return ReplyStats(*row)

    def usage_by_problem(self, run: int) -> list[Usage]:
        rows = self._db.execute(
            "SELECT problem, coalesce(sum(input_tokens), 0), coalesce(sum(output_tokens), 0),"
            " count(*) - count(input_tokens + output_tokens) FROM samples"
            " CROSS JOIN replies ON sample = samples.id WHERE run = ? GROUP BY problem",
            run,
        )
        return [Usage(*row) for row in rows]

    def tokens_by_reply(self, run: int) -> Iterator[tuple[str, int, int, int | None]]:
        """Problem, sample, attempt and tokens, problem by problem."""
        return self._db.execute(
            "SELECT problem, sample, attempt, input_tokens + output_tokens FROM samples"
            " CROSS JOIN replies ON sample = samples.id WHERE run = ? ORDER BY problem",
            run,
        )

    def test_shares(self, run: int) -> Iterator[tuple[int, str, float, bool]]:
        """For each verdict: sample, problem, share of tests passed, and if some were not run."""
        faults = [verdict for verdict in Verdict if verdict.is_fault]
        return self._db.execute(
            "SELECT s.id, problem, iif(verdict = 'AC', 1.0, 1.0 * passed / max(total, 1)),"
            " iif(verdict = 'AC', 0,"
            " coalesce(json_array_length(result, '$.outcomes'), 0) BETWEEN 1 AND total - 1)"
            " FROM samples s CROSS JOIN replies r ON r.sample = s.id"
            f" CROSS JOIN judgements j ON j.id = {_NEWEST}"
            f" WHERE run = ? AND verdict NOT IN ({slots(faults)})",
            *(run, *faults),
        )

    def first_measures(self, run: int) -> dict[int, dict[str, float | str | None]]:
        """By sample, the benchmark's own measures of its first attempt, if it has any."""
        rows = self._db.execute(
            "SELECT s.id, json_extract(result, '$.measures')"
            " FROM samples s CROSS JOIN replies r ON r.sample = s.id AND r.attempt = 1"
            f" CROSS JOIN judgements j ON j.id = {_NEWEST} WHERE run = ?",
            run,
        )
        return {sample: msgspec.json.decode(measures) for sample, measures in rows if measures}

    def languages(self, run: int) -> set[str]:
        """Those that its replies name. The empty string stands for the run's own."""
        rows = self._db.execute(
            "SELECT DISTINCT language FROM replies JOIN samples ON samples.id = sample"
            " WHERE run = ?",
            run,
        )
        return {language for (language,) in rows}

    def judges(self, run: int) -> list[str]:
        """Every description of a judge that gave this run a verdict."""
        rows = self._db.execute(
            "SELECT text FROM texts WHERE id IN (SELECT judge FROM judgements"
            " JOIN samples ON samples.id = sample WHERE run = ?)",
            run,
        )
        return [text for (text,) in rows]

    def last_event(self) -> int:
        return int(self._db.value("SELECT coalesce(max(id), 0) FROM judgements"))

    def events(self, runs: Sequence[int], after: int, most: int) -> list[Event]:
        """The latest verdicts and faults since an event, oldest first."""
        rows = self._db.execute(
            "SELECT j.id, at, run, problem, number, attempt, verdict, summary"
            " FROM judgements j CROSS JOIN samples ON samples.id = sample"
            f" WHERE j.id > ? AND run IN ({slots(runs)}) ORDER BY j.id DESC LIMIT ?",
            *(after, *runs, most),
        ).fetchall()
        return [Event(*row[:6], Verdict(row[6]), row[7]) for row in reversed(rows)]  # type: ignore[call-arg]

    def rejudged(self, run: int, after: int) -> Iterator[Change]:
        """Each attempt judged since an event, with the verdict that it had until then."""
        rows = self._db.execute(
            "SELECT problem, number, new.attempt, old.verdict, new.verdict FROM judgements new"
            " CROSS JOIN samples ON samples.id = new.sample JOIN judgements old ON old.id ="
            " (SELECT max(id) FROM judgements WHERE sample = new.sample AND attempt = new.attempt"
            " AND reply AND id <= ?1) WHERE new.id > ?1 AND new.reply AND run = ?2"
            " ORDER BY samples.id, new.attempt",
            *(after, run),
        )
        return (Change(a, b, c, Verdict(old), Verdict(new)) for a, b, c, old, new in rows)
