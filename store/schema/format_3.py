"""Format 3: discarded replies."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from sqlite_utils import Database


def discarded_replies(db: "Database") -> None:
    db.executescript("""
        -- Replies that were begun, and perhaps billed, but could not be used.
        CREATE TABLE discards (
            sample INTEGER NOT NULL REFERENCES samples,
            at REAL NOT NULL,
            reason TEXT NOT NULL,
            input_tokens INTEGER NOT NULL,
            output_tokens INTEGER NOT NULL,
            estimated INTEGER NOT NULL, -- the server reported no usage
            timed_out INTEGER NOT NULL
        );
    """)
    db.execute("PRAGMA user_version = 3")
