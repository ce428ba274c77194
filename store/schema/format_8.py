"""Format 8: studies."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from sqlite_utils import Database


def studies(db: "Database") -> None:
    db.executescript("""
        ALTER TABLE labels RENAME COLUMN label TO name;
        ALTER TABLE labels ADD COLUMN renamed TEXT NOT NULL DEFAULT '';
        ALTER TABLE labels ADD COLUMN study TEXT NOT NULL DEFAULT '';
        CREATE TABLE tags (
            run INTEGER NOT NULL REFERENCES runs,
            tag TEXT NOT NULL,
            PRIMARY KEY (run, tag)
        ) WITHOUT ROWID;
        -- So that no later run gets one of these numbers.
        CREATE TABLE deleted_runs (id INTEGER PRIMARY KEY);
    """)
    db.execute("PRAGMA user_version = 8")
