"""Format 5: agents."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from sqlite_utils import Database


def agents(db: "Database") -> None:
    db.executescript("""
        ALTER TABLE samples ADD COLUMN max_turns INTEGER NOT NULL DEFAULT 0; -- 0 if no agent's
        ALTER TABLE samples ADD COLUMN tool_calls INTEGER NOT NULL DEFAULT 0;
        ALTER TABLE samples ADD COLUMN tool_s REAL NOT NULL DEFAULT 0;
        ALTER TABLE replies ADD COLUMN shortened INTEGER NOT NULL DEFAULT 0;
        -- Replies still arriving, for the samples that someone follows.
        DROP TABLE drafts;
        CREATE TABLE drafts (
            sample INTEGER PRIMARY KEY REFERENCES samples,
            message TEXT NOT NULL
        );
    """)
    db.execute("PRAGMA user_version = 5")
