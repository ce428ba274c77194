"""What a replaced tool's command keeps about its files. Running and scoring never read it."""

import json

import msgspec

from upsolve.data.tool_files import Extent, ToolFiles
from upsolve.store.connection import Connection, to_json


class ToolFileStates:
    def __init__(self, connection: Connection) -> None:
        self._db = connection

    def get(self, run: int) -> ToolFiles:
        query = "SELECT paths, header, samples, attempts FROM tool_files WHERE run = ?"
        if not (row := self._db.execute(query, run).fetchone()):
            return ToolFiles()
        paths, header, samples, attempts = row
        extents = self._db.execute("SELECT problem, extent FROM tool_extents WHERE run = ?", run)
        return ToolFiles(
            paths=json.loads(paths),
            header=json.loads(header),
            samples=samples,
            attempts=attempts,
            extents={id: msgspec.json.decode(extent, type=Extent) for id, extent in extents},
        )

    def put(self, run: int, files: ToolFiles) -> None:
        row = run, to_json(files.paths), to_json(files.header), files.samples, files.attempts
        with self._db.writing():
            self._db.execute("INSERT OR REPLACE INTO tool_files VALUES (?, ?, ?, ?, ?)", *row)
            self._db.execute("DELETE FROM tool_extents WHERE run = ?", run)
            self._db.execute_many(
                "INSERT INTO tool_extents VALUES (?, ?, ?)",
                ((run, problem, to_json(extent)) for problem, extent in files.extents.items()),
            )
