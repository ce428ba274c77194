"""Judgements. They are only ever added, and the newest counts. Each also updates its sample."""

import time
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import msgspec
from msgspec.structs import replace

from upsolve.data.config import JudgeConfig
from upsolve.data.runs import NEVER_SUBMITTED, Attempt, Event, Judgement, Sample
from upsolve.data.verdicts import FAULTS, Result, Verdict
from upsolve.store.connection import Connection, placeholders, to_json
from upsolve.store.replies import Replies
from upsolve.store.samples import Samples

_NEWEST = (
    "(SELECT max(id) FROM judgements WHERE sample = r.sample AND attempt = r.attempt AND reply)"
)
_RESULT = msgspec.json.Decoder(Result)
_CONFIG = msgspec.json.Decoder(JudgeConfig)


class Totals(NamedTuple):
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


class Judgements:
    def __init__(self, connection: Connection, samples: Samples, replies: Replies) -> None:
        self._db, self._samples, self._replies = connection, samples, replies

    def add(self, sample: Sample, attempt: int, judgement: Judgement) -> Sample:
        verdicts = list(sample.verdicts)
        verdicts[attempt - 1] = verdict = judgement.result.verdict
        flagged = sample.flagged
        if (attempt < len(verdicts) or sample.max_turns) and not verdict.is_fault:
            sent = self._replies.feedback_sent(sample.id, attempt)
            if sent and sample.max_turns:  # an agent is also told what it has left
                sent = sent.rpartition("\n\n")[0]
            flagged |= sent is not None and sent != judgement.feedback
        with self._db.writing():
            self._insert(sample, attempt, judgement, of_reply=True)
            return self._samples.save(replace(sample, verdicts=tuple(verdicts), flagged=flagged))

    def add_fault(self, sample: Sample, fault: Verdict, reason: str) -> Sample:
        """For a fault that comes in place of a reply."""
        judgement = Judgement(code="", language="", result=Result(fault, reason), feedback="")
        with self._db.writing():
            self._insert(sample, len(sample.verdicts) + 1, judgement, of_reply=False)
            return self._samples.save(replace(sample, fault=fault))

    def _insert(self, sample: Sample, attempt: int, judged: Judgement, *, of_reply: bool) -> None:
        result = judged.result
        self._db.execute(
            "INSERT INTO judgements VALUES (NULL, ?1, ?2, (SELECT id FROM attempts JOIN replies"
            " USING (sample, turn) WHERE sample = ?1 AND attempt = ?2 AND ?3),"
            " ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
            sample.id,
            attempt,
            of_reply,
            time.time(),
            result.verdict,
            result.passed,
            result.total,
            result.cpu_s,
            result.memory_mb,
            result.summary,
            self._db.text_id(judged.environment),
            judged.language,
            judged.code,
            judged.feedback,
            to_json(result),
            judged.config and self._db.text_id(to_json(judged.config)),
            judged.revision,
        )

    def attempts(self, sample: int) -> list[Attempt]:
        """A sample's attempts, each with its newest judgement."""
        return [
            Attempt(number, turn.prompt, turn.reply, self.newest(sample, number), call)
            for turn in self._replies.turns(sample)
            for call, number in turn.attempts.items()
        ]

    def newest(self, sample: int, attempt: int) -> Judgement | None:
        row = self._db.execute(
            "SELECT code, language, result, feedback, (SELECT text FROM texts WHERE id = judge),"
            " (SELECT text FROM texts WHERE id = config), revision FROM judgements"
            " WHERE sample = ? AND attempt = ? AND reply ORDER BY id DESC LIMIT 1",
            sample,
            attempt,
        ).fetchone()
        if not row:
            return None
        code, language, result, feedback, environment, config, revision = row
        return Judgement(
            code=code,
            language=language,
            result=_RESULT.decode(result),
            feedback=feedback,
            environment=environment or "",
            config=_CONFIG.decode(config) if config else None,
            revision=revision,
        )

    def scores(self, sample: int) -> list[tuple[int, Result]]:
        """Each judged attempt's number and its newest result, without the tests."""
        rows = self._db.execute(
            "SELECT r.attempt, json_remove(result, '$.outcomes', '$.failure', '$.profile')"
            f" FROM attempts r CROSS JOIN judgements j ON j.id = {_NEWEST}"
            " WHERE r.sample = ? ORDER BY r.attempt",
            sample,
        )
        return [(attempt, _RESULT.decode(result)) for attempt, result in rows]

    def judged_at(self, sample: int, attempt: int) -> float:
        query = "SELECT max(at) FROM judgements WHERE sample = ? AND attempt = ?"
        return float(self._db.value(query, sample, attempt))

    def totals(self, sample: Sample) -> Totals:
        """The figures of the judgement that gave the sample its verdict."""
        if sample.verdict is None:
            return Totals()
        if not (sample.verdicts or sample.fault):
            return Totals(summary=NEVER_SUBMITTED)
        attempt = sample.solved_at or sample.unjudged or sample.attempts
        row = self._db.execute(
            "SELECT passed, total, cpu_s, memory_mb, summary FROM judgements"
            " WHERE sample = ? AND attempt = ? ORDER BY id DESC LIMIT 1",
            sample.id,
            len(sample.verdicts) + 1 if sample.fault else attempt,
        ).fetchone()
        return Totals(*row)

    def fault_reason(self, sample: Sample) -> str:
        query = "SELECT result FROM judgements WHERE sample = ? AND verdict = ? ORDER BY id DESC"
        result = self._db.value(query, sample.id, sample.verdict)
        return _RESULT.decode(result).message if result else ""

    def test_shares(self, run: int) -> Iterator[tuple[int, str, float, bool]]:
        """For each verdict: sample, problem, share of tests passed, and if some were not run."""
        faults = sorted(FAULTS)
        return self._db.execute(
            "SELECT s.id, problem, iif(verdict = 'AC', 1.0, 1.0 * passed / max(total, 1)),"
            " iif(verdict = 'AC', 0,"
            " coalesce(json_array_length(result, '$.outcomes'), 0) BETWEEN 1 AND total - 1)"
            " FROM samples s CROSS JOIN attempts r ON r.sample = s.id"
            f" CROSS JOIN judgements j ON j.id = {_NEWEST}"
            f" WHERE run = ? AND verdict NOT IN ({placeholders(faults)})",
            run,
            *faults,
        )

    def first_measures(self, run: int) -> dict[int, dict[str, float | str | None]]:
        """By sample, the benchmark's own measures of its first attempt, if it has any."""
        rows = self._db.execute(
            "SELECT s.id, json_extract(result, '$.measures')"
            " FROM samples s CROSS JOIN attempts r ON r.sample = s.id AND r.attempt = 1"
            f" CROSS JOIN judgements j ON j.id = {_NEWEST} WHERE run = ?",
            run,
        )
        return {sample: msgspec.json.decode(measures) for sample, measures in rows if measures}

    def configs(self, run: int) -> list[JudgeConfig]:
        """The judge options that a run's newest judgements were made under.

        A database has few different ones, so each is looked up rather than every row read.
        """
        ids = self._db.execute("SELECT min(id), max(id) FROM samples WHERE run = ?", run).fetchone()
        following = "SELECT min(config) FROM judgements WHERE config > ?"
        configs, text_id = [], 0
        while text_id := self._db.value(following, text_id):
            text = self._db.value(
                "SELECT (SELECT text FROM texts WHERE id = r.config) FROM judgements r"
                " CROSS JOIN samples s ON s.id = r.sample WHERE r.config = ? AND s.run = ?"
                f" AND r.sample BETWEEN ? AND ? AND r.id = {_NEWEST} LIMIT 1",
                text_id,
                run,
                *ids,
            )
            if text and (config := _CONFIG.decode(text)) not in configs:
                configs.append(config)
        return configs

    def has_older_than(self, run: int, revision: int) -> bool:
        """Whether a verdict that counts was made under earlier judging rules than these."""
        ids = self._db.execute("SELECT min(id), max(id) FROM samples WHERE run = ?", run).fetchone()
        query = (
            "SELECT 1 FROM judgements r CROSS JOIN samples s ON s.id = r.sample"
            " WHERE r.revision = ? AND s.run = ? AND r.sample BETWEEN ? AND ?"
            f" AND r.id = {_NEWEST} LIMIT 1"
        )
        return any(self._db.value(query, older, run, *ids) for older in range(1, revision))

    def environments(self, run: int) -> list[str]:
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
            f" WHERE j.id > ? AND run IN ({placeholders(runs)}) ORDER BY j.id DESC LIMIT ?",
            after,
            *runs,
            most,
        ).fetchall()
        return [
            Event(id, at, run, problem, sample, attempt, Verdict(verdict), detail)
            for id, at, run, problem, sample, attempt, verdict, detail in reversed(rows)
        ]

    def rejudged(self, run: int, after: int) -> Iterator[Change]:
        """Each attempt judged since an event, with the verdict that it had until then."""
        rows = self._db.execute(
            "SELECT problem, number, new.attempt, old.verdict, new.verdict FROM judgements new"
            " CROSS JOIN samples ON samples.id = new.sample JOIN judgements old ON old.id ="
            " (SELECT max(id) FROM judgements WHERE sample = new.sample AND attempt = new.attempt"
            " AND reply AND id <= ?1) WHERE new.id > ?1 AND new.reply AND run = ?2"
            " ORDER BY samples.id, new.attempt",
            after,
            run,
        )
        return (
            Change(problem, sample, attempt, Verdict(before), Verdict(after))
            for problem, sample, attempt, before, after in rows
        )
