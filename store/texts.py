"""Long texts, stored once however many rows hold them."""

import hashlib
import sqlite3


def text_id(db: sqlite3.Connection, text: str) -> int | None:
    """A text's id, or None if it is empty. A new text is added, so this needs a transaction."""
    if not text:
        return None
    digest = hashlib.sha256(text.encode()).digest()[:16]
    if known := db.execute("SELECT id FROM texts WHERE hash = ?", [digest]).fetchone():
        return int(known[0])
    return db.execute("INSERT INTO texts VALUES (NULL, ?, ?)", [digest, text]).lastrowid
