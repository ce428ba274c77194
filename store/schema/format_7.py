"""Format 7: points."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from sqlite_utils import Database


def full_marks(db: "Database") -> None:
    db.execute("ALTER TABLE problems ADD COLUMN max_score REAL")  # NULL for a pass-fail problem
    db.execute("PRAGMA user_version = 7")
