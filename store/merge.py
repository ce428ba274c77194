"""Copies runs from one database into another. Columns and further tables come from the schema."""

import contextlib
from collections.abc import Iterator, Mapping
from pathlib import Path

from upsolve.store.connection import Connection
from upsolve.store.runs import NEXT_ID

_COPIED_BY_NAME = ("texts", "runs", "problems", "samples", "replies", "messages", "judgements")
_ONLY_WHILE_LIVE = ("owners", "requests", "drafts")
_SAME_JUDGEMENT = "a.attempt = b.attempt AND a.at = b.at AND a.verdict = b.verdict"
_SAMPLES = "temp.samples_map m CROSS JOIN"


class ReplyConflict(Exception):
    """The two databases hold different replies for this problem, sample and turn."""


class Merge:
    """For each table with ids, `temp.TABLE_map` leads from the other database's ids to ours.

    A sample's `ours_ahead` is 0 unless we hold work on it that the other database lacks. Then it
    is 1, or 2 if the other database also brings judgements that we lacked.
    """

    def __init__(self, connection: Connection) -> None:
        self._db = connection

    @contextlib.contextmanager
    def reading(self, other: Path) -> Iterator[None]:
        """One transaction, in which `copy` may be called once."""
        self._db.execute("ATTACH ? AS other", str(other))
        try:
            with self._db.writing():
                yield
        finally:
            self._db.execute("DETACH other")

    def add_run(self, run: int) -> int:
        columns, values = self._columns("runs", command="0")
        cursor = self._db.execute(
            f"INSERT INTO main.runs (id, {columns}) SELECT {NEXT_ID}, {values} FROM other.runs a"
            " WHERE id = ?",
            run,
        )
        assert cursor.lastrowid
        return cursor.lastrowid

    def copy(self, runs: Mapping[int, int]) -> None:
        """Add what these runs have in the other database and lack here. May raise ReplyConflict."""
        for table in ("runs", "texts", "samples", "replies"):
            self._db.execute(f"DROP TABLE IF EXISTS temp.{table}_map")
            self._db.execute(
                f"CREATE TEMP TABLE {table}_map (old INTEGER PRIMARY KEY, new INTEGER NOT NULL,"
                " ours_ahead INTEGER NOT NULL DEFAULT 0)"
            )
        self._db.execute_many(
            "INSERT INTO temp.runs_map (old, new) VALUES (?, ?)", iter(runs.items())
        )
        self._add("texts")
        self._map("texts", "other.texts a CROSS JOIN main.texts b USING (hash)")
        self._add("problems")
        self._add("samples", changed="0")
        self._map(
            "samples",
            "other.samples a CROSS JOIN temp.runs_map r ON r.old = a.run CROSS JOIN main.samples b"
            " ON b.run = r.new AND b.problem = a.problem AND b.number = a.number",
        )
        self._find_where_ours_are_ahead()
        self._copy_replies()
        self._copy_judgements()
        for table in self._further_tables():
            columns, values = self._columns(table)
            self._db.execute(
                f"INSERT OR IGNORE INTO main.{table} ({columns}) SELECT {values}"
                f" FROM other.{table} a EXCEPT SELECT {columns} FROM main.{table}"
            )
        self._update_samples_and_problems()

    def _find_where_ours_are_ahead(self) -> None:
        self._db.execute(
            "UPDATE temp.samples_map AS m SET ours_ahead = 1 WHERE"
            " (SELECT count(*) FROM main.messages WHERE sample = m.new)"
            " > (SELECT count(*) FROM other.messages WHERE sample = m.old)"
            " OR (SELECT count(*) FROM main.attempts WHERE sample = m.new)"
            " > (SELECT count(*) FROM other.attempts WHERE sample = m.old)"
            " OR EXISTS (SELECT 1 FROM main.judgements b WHERE b.sample = m.new AND NOT EXISTS"
            f" (SELECT 1 FROM other.judgements a WHERE a.sample = m.old AND {_SAME_JUDGEMENT}))"
        )

    def _copy_replies(self) -> None:
        pairs = (
            f"{_SAMPLES} other.replies a ON a.sample = m.old"
            " CROSS JOIN main.replies b ON b.sample = m.new AND b.turn = a.turn"
        )
        if conflicts := self._db.execute(
            f"SELECT problem, number, a.turn FROM {_SAMPLES} other.messages a ON a.sample = m.old"
            " CROSS JOIN main.messages b ON b.sample = m.new AND b.turn = a.turn"
            " CROSS JOIN temp.texts_map t ON t.old = a.parts CROSS JOIN main.samples s"
            " ON s.id = m.new WHERE a.role = 'assistant' AND b.role = 'assistant'"
            " AND t.new != b.parts LIMIT 1"
        ).fetchall():
            raise ReplyConflict(*conflicts[0])
        self._add(
            "messages",
            "JOIN temp.samples_map m ON m.old = a.sample WHERE NOT EXISTS"
            " (SELECT 1 FROM main.replies b WHERE b.sample = m.new AND b.turn = a.turn)",
        )
        self._add("replies")
        self._map("replies", pairs)

    def _copy_judgements(self) -> None:
        before = self._db.value("SELECT coalesce(max(id), 0) FROM main.judgements")
        self._add(
            "judgements",
            "JOIN temp.samples_map m ON m.old = a.sample WHERE NOT EXISTS (SELECT 1 FROM"
            f" main.judgements b WHERE b.sample = m.new AND {_SAME_JUDGEMENT}) ORDER BY a.id",
        )
        # Where both sides have judged, the newest must count, and that goes by id.
        both = self._db.execute(
            f"SELECT j.id FROM {_SAMPLES} main.judgements j ON j.sample = m.new WHERE ours_ahead"
            " AND EXISTS (SELECT 1 FROM main.judgements WHERE sample = m.new AND id > ?)"
            " ORDER BY j.at",
            before,
        ).fetchall()
        self._db.execute_many(
            "UPDATE main.judgements SET id = (SELECT max(id) + 1 FROM main.judgements)"
            " WHERE id = ?",
            iter(both),
        )
        self._db.execute(
            "UPDATE temp.samples_map AS m SET ours_ahead = 2 WHERE ours_ahead"
            " AND EXISTS (SELECT 1 FROM main.judgements WHERE sample = m.new AND id > ?)",
            before,
        )

    def _update_samples_and_problems(self) -> None:
        """A sample sums up its attempts, so it comes from the side that knows of more."""
        last = self._db.value("SELECT coalesce(max(changed), 0) FROM main.samples")
        columns, values = self._columns("samples", allowed=None, max_turns=None)
        self._db.execute(
            f"UPDATE main.samples AS s SET ({columns}) = ({values}) FROM temp.samples_map m"
            " JOIN other.samples a ON a.id = m.old WHERE s.id = m.new AND (NOT ours_ahead"
            " OR a.turns > s.turns)"
        )
        self._db.execute(
            "UPDATE main.samples AS s SET changed = ? + m.old, allowed = max(a.allowed, s.allowed),"
            " max_turns = max(a.max_turns, s.max_turns),"
            " verdicts = iif(NOT ours_ahead OR (ours_ahead = 1 AND s.verdicts != a.verdicts),"
            " s.verdicts, coalesce((SELECT group_concat(verdict, ' ') FROM"
            " (SELECT coalesce((SELECT verdict FROM main.judgements WHERE sample = r.sample"
            " AND attempt = r.attempt AND reply ORDER BY id DESC), '?') AS verdict"
            " FROM main.attempts r WHERE r.sample = s.id ORDER BY r.attempt)), ''))"
            " FROM temp.samples_map m JOIN other.samples a ON a.id = m.old WHERE s.id = m.new",
            last,
        )
        columns, values = self._columns("problems", run=None, samples=None, attempts=None)
        self._db.execute(
            f"UPDATE main.problems AS p SET ({columns}) = ({values}) FROM other.problems a"
            " JOIN temp.runs_map r ON r.old = a.run WHERE p.run = r.new AND p.id = a.id"
            " AND NOT EXISTS (SELECT 1 FROM other.samples s CROSS JOIN temp.samples_map m"
            " ON m.old = s.id WHERE s.run = a.run AND s.problem = a.id AND ours_ahead)"
        )
        self._db.execute(
            "UPDATE main.problems AS p SET samples = max(p.samples, a.samples),"
            " attempts = max(p.attempts, a.attempts) FROM other.problems a"
            " JOIN temp.runs_map r ON r.old = a.run WHERE p.run = r.new AND p.id = a.id"
        )

    def _add(self, table: str, rest: str = "WHERE true", **instead: str) -> None:
        columns, values = self._columns(table, **instead)
        self._db.execute(
            f"INSERT INTO main.{table} ({columns}) SELECT {values} FROM other.{table} a {rest}"
            " ON CONFLICT DO NOTHING"
        )

    def _map(self, table: str, pairs: str) -> None:
        self._db.execute(f"INSERT INTO temp.{table}_map (old, new) SELECT a.id, b.id FROM {pairs}")

    def _columns(self, table: str, **instead: str | None) -> tuple[str, str]:
        """A table's columns less its own id, and their values for a row `a` of the other's."""
        targets = dict(
            self._db.execute(
                'SELECT "from", "table" FROM pragma_foreign_key_list(?, \'main\')'
                " WHERE \"table\" != 'problems'",
                table,
            )
        ) | {"run": "runs"}
        values: dict[str, str | None] = {
            name: f'(SELECT new FROM temp.{targets[name]}_map WHERE old = a."{name}")'
            if name in targets
            else f'a."{name}"'
            for (name,) in self._db.execute(
                "SELECT name FROM pragma_table_info(?, 'main')"
                " WHERE NOT (name = 'id' AND type = 'INTEGER')",
                table,
            )
        }
        columns = {f'"{name}"': value for name, value in (values | instead).items() if value}
        return ", ".join(columns), ", ".join(columns.values())

    def _further_tables(self) -> list[str]:
        """The tables that refer to a run, a problem, a sample or a reply."""
        rows = self._db.execute(
            "SELECT DISTINCT t.name FROM main.sqlite_master t,"
            " pragma_foreign_key_list(t.name, 'main') WHERE t.type = 'table'"
        )
        return [name for (name,) in rows if name not in _COPIED_BY_NAME + _ONLY_WHILE_LIVE]
