"""Replies that were begun, and perhaps billed, but could not be used."""

import time
from typing import NamedTuple

from upsolve.data.runs import Discard
from upsolve.store.connection import Connection


class DiscardTotals(NamedTuple):
    replies: int
    input_tokens: int
    output_tokens: int
    estimated: int
    timed_out: int
    unpriced_tokens: int
    cost: float | None  # of the replies whose cost is known


class Discards:
    def __init__(self, connection: Connection) -> None:
        self._db = connection

    def add(self, sample: int, discard: Discard) -> None:
        self._db.execute(
            "INSERT INTO discards (sample, at, reason, input_tokens, output_tokens, estimated,"
            " timed_out, cost) VALUES (?, ?, ?, ?, ?, ?, ?, ?)",
            sample,
            time.time(),
            *discard,
        )

    def totals(self, run: int) -> DiscardTotals:
        row = self._db.execute(
            "SELECT count(*), total(input_tokens), total(output_tokens), total(estimated),"
            " total(timed_out), total(input_tokens + output_tokens) FILTER (WHERE cost ISNULL),"
            " sum(cost) FROM discards CROSS JOIN samples ON samples.id = sample WHERE run = ?",
            run,
        ).fetchone()
        return DiscardTotals._make([*map(int, row[:-1]), row[-1]])

    def commonest_reason(self, run: int) -> str:
        reason = self._db.value(
            "SELECT reason FROM discards CROSS JOIN samples ON samples.id = sample WHERE run = ?"
            " GROUP BY reason ORDER BY count(*) DESC, reason LIMIT 1",
            run,
        )
        return str(reason or "")
