"""Format 9: drafts that grow by appending."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from sqlite_utils import Database


def drafts_in_pieces(db: "Database") -> None:
    db.executescript("""
        DROP TABLE drafts;
        -- Replies still arriving, for the samples that someone follows. The parts are the
        -- reasoning, the text, and then each call's name and arguments.
        CREATE TABLE drafts (
            sample INTEGER NOT NULL REFERENCES samples,
            part INTEGER NOT NULL,
            start INTEGER NOT NULL,
            text TEXT NOT NULL,
            PRIMARY KEY (sample, part, start)
        ) WITHOUT ROWID;
    """)
    db.execute("PRAGMA user_version = 9")
