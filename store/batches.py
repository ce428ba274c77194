"""Batches, and their requests whose replies have not been collected."""

from collections.abc import Iterable

import msgspec

from upsolve.data.batches import Batch, BatchRow
from upsolve.data.messages import Message
from upsolve.data.runs import Shortening
from upsolve.store.connection import Connection, placeholders, to_json

_FIELDS = Batch.__struct_fields__
_COLUMNS = ", ".join(_FIELDS)
# A merge can bring in the reply to a row that is still listed here.
_AWAITED = "batch_rows r CROSS JOIN samples s ON s.id = r.sample AND r.turn = s.turns + 1"
_SENT = msgspec.json.Decoder(list[Message])


class Batches:
    def __init__(self, connection: Connection) -> None:
        self._db = connection

    def runs(self) -> list[int]:
        """The runs that have ever had a batch."""
        return [run for (run,) in self._db.execute("SELECT DISTINCT run FROM batches")]

    def open(self, run: int) -> list[Batch]:
        """A run's batches with replies still to collect, oldest first."""
        rows = self._db.execute(
            f"SELECT {_COLUMNS} FROM batches b WHERE run = ?"
            f" AND EXISTS (SELECT 1 FROM {_AWAITED} WHERE r.token = b.token) ORDER BY created_at",
            run,
        )
        return [Batch(**dict(zip(_FIELDS, row, strict=True))) for row in rows]

    def remote_ids(self) -> set[str]:
        return {id for (id,) in self._db.execute("SELECT remote_id FROM batches")}

    def save(self, batch: Batch) -> Batch:
        query = f"INSERT OR REPLACE INTO batches ({_COLUMNS}) VALUES ({placeholders(_FIELDS)})"
        self._db.execute(query, *msgspec.structs.astuple(batch))
        return batch

    def remove(self, token: str) -> None:
        """Forget a batch that the provider never accepted."""
        self._db.execute("DELETE FROM batch_rows WHERE token = ?", token)
        self._db.execute("DELETE FROM batches WHERE token = ?", token)

    def add_rows(self, token: str, rows: Iterable[BatchRow]) -> None:
        for position, sample, turn, sent, shortening in rows:
            self._db.execute(
                "INSERT INTO batch_rows VALUES (?, ?, ?, ?, ?, ?, ?, ?)",
                *(token, position, sample, turn, self._db.text_id(to_json(sent)), *shortening),
            )

    def awaited(self, token: str) -> dict[int, int]:
        """By position, the samples that have no reply yet."""
        query = f"SELECT position, sample FROM {_AWAITED} WHERE token = ?"
        return dict(self._db.execute(query, token))

    def row(self, token: str, position: int) -> BatchRow:
        sample, turn, sent, *shortening = self._db.execute(
            "SELECT sample, turn, text, dropped, shortened, since FROM batch_rows"
            " CROSS JOIN texts ON texts.id = sent WHERE token = ? AND position = ?",
            token,
            position,
        ).fetchone()
        return BatchRow(position, sample, turn, _SENT.decode(sent), Shortening(*shortening))

    def remove_row(self, token: str, position: int) -> None:
        self._db.execute("DELETE FROM batch_rows WHERE token = ? AND position = ?", token, position)
