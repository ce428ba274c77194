"""The line of each key in a settings file, for error messages."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field

from upsolve.data.readers.leniency import fold

_JSON_TOKEN = re.compile(r'"((?:[^"\\]|\\.)*+)"\s*+(:?)|[{}]')


@dataclass(slots=True)
class KeyLines:
    """A key's line, and those of the keys under it. A whole file's line is 0."""

    line: int = 0
    nested: dict[str, "KeyLines"] = field(default_factory=dict)

    def add(self, key: str, line: int) -> "KeyLines":
        added = self.nested[fold(key)] = KeyLines(line)
        return added

    def find(self, keys: Iterable[str]) -> "KeyLines":
        """The entry of a nested key, or else of the nearest key around it."""
        found = self
        for key in map(fold, keys):
            if key not in found.nested:
                break
            found = found.nested[key]
        return found


def json_key_lines(text: str) -> KeyLines:
    """For a text that is known to be one JSON object."""
    root = latest = KeyLines()
    open_objects: list[KeyLines] = []
    for number, line in enumerate(text.split("\n"), 1):
        for token in _JSON_TOKEN.finditer(line):
            if token[0] == "{":
                open_objects.append(latest)
            elif token[0] == "}":
                latest = open_objects.pop()
            elif token[2]:
                latest = open_objects[-1].add(token[1], number)
    return root
