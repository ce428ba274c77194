"""What the profiler found out about stored attempts."""

import msgspec

from upsolve.data.profiles import Profile
from upsolve.store.connection import Connection, to_json


class Profiles:
    def __init__(self, connection: Connection) -> None:
        self._db = connection

    def get(self, sample: int, attempt: int) -> Profile | None:
        query = "SELECT profile FROM profiles WHERE sample = ? AND attempt = ?"
        judged = (
            "SELECT json_extract(result, '$.profile') FROM judgements"
            " WHERE sample = ? AND attempt = ? AND reply ORDER BY id DESC"
        )
        found = self._db.value(query, sample, attempt) or self._db.value(judged, sample, attempt)
        return msgspec.json.decode(found, type=Profile) if found else None

    def put(self, sample: int, attempt: int, profile: Profile) -> None:
        with self._db.writing():
            self._db.execute(
                "INSERT OR REPLACE INTO profiles VALUES (?, ?, ?)",
                sample,
                attempt,
                to_json(profile),
            )
