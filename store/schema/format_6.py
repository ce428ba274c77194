"""Format 6: what each reply cost, and batches."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from sqlite_utils import Database


def costs_and_batches(db: "Database") -> None:
    db.executescript("""
        ALTER TABLE replies ADD COLUMN cached_tokens INTEGER;
        ALTER TABLE replies ADD COLUMN cost REAL; -- in dollars, apart from --price; NULL if unknown
        ALTER TABLE discards ADD COLUMN cost REAL;
        CREATE TABLE batches (
            token TEXT PRIMARY KEY,
            run INTEGER NOT NULL REFERENCES runs,
            server TEXT NOT NULL,
            created_at REAL NOT NULL,
            requests INTEGER NOT NULL,
            state TEXT NOT NULL,
            finished INTEGER NOT NULL,
            submitted_at REAL,
            reference TEXT NOT NULL,
            remote_id TEXT NOT NULL
        );
        -- The requests of batches, until their replies are collected.
        CREATE TABLE batch_rows (
            token TEXT NOT NULL,
            position INTEGER NOT NULL,
            sample INTEGER NOT NULL REFERENCES samples,
            turn INTEGER NOT NULL,
            sent INTEGER NOT NULL REFERENCES texts,
            dropped INTEGER NOT NULL,
            shortened INTEGER NOT NULL,
            since INTEGER NOT NULL,
            PRIMARY KEY (token, position)
        ) WITHOUT ROWID;
    """)
    db.execute("PRAGMA user_version = 6")
