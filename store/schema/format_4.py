"""Format 4: each judgement says under which revision of the judging rules it was made."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from sqlite_utils import Database


def judging_revisions(db: "Database") -> None:
    db.executescript("""
        ALTER TABLE judgements ADD COLUMN revision INTEGER;  -- NULL for a fault or an import
        UPDATE judgements SET revision = 1 WHERE reply AND verdict NOT IN ('API', 'JE', 'ENV')
            AND coalesce(judge, 0) NOT IN
            (SELECT id FROM texts WHERE text = '{"marks": "imported"}');
        CREATE INDEX judgements_by_revision ON judgements (revision, sample);
    """)
    db.execute("PRAGMA user_version = 4")
