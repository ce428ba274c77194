"""The files of a replaced tool that a run keeps up to date. Only exports and compat use this."""

from typing import Any

from msgspec import Struct


class Extent(Struct, frozen=True, omit_defaults=True):
    """How much of one problem another tool's file holds."""

    samples: int = 0
    attempts: int = 0
    given_up: bool = False  # that tool would not take it up again, whatever its flags


class ToolFiles(Struct, frozen=True, kw_only=True):
    paths: dict[str, str] = {}  # by format
    header: dict[str, Any] = {}  # what the file says of the run as a whole
    samples: int = 1  # what the tool's latest command asked for
    attempts: int = 1
    # The problems that the files are for, each with what a continued file had of it. Empty: all.
    extents: dict[str, Extent] = {}

    def extent(self, problem: str) -> Extent:
        """What the files may hold of a problem. The run may have more, from an earlier command."""
        had = self.extents.get(problem)
        if had is None or had.given_up:
            return had or Extent()
        return Extent(max(had.samples, self.samples), max(had.attempts, self.attempts))
