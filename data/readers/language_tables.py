"""Reads a TOML file that has a table of settings for each language."""

import re
from pathlib import Path
from typing import Any

import msgspec

from upsolve.data.errors import UpsolveError
from upsolve.data.languages import language_name
from upsolve.data.readers.leniency import fold
from upsolve.data.readers.rows import Row
from upsolve.data.readers.toml_files import read_toml
from upsolve.data.suggestions import did_you_mean


def read_language_tables(path: Path, record: type[msgspec.Struct]) -> dict[str, dict[str, Any]]:
    """The fields of `record` that each table sets, by the language's canonical name."""
    document, text = read_toml(path)

    def where(key: str) -> str:
        match = re.search(rf"""(?m)^[ \t\["']*{re.escape(key)}["' \t]*[]=]""", text)
        line = match and text.count("\n", 0, match.start()) + 1
        return f"{path}, line {line}" if line else str(path)

    names = record.__struct_fields__
    unset = [(field.name, field.type, msgspec.UNSET) for field in msgspec.structs.fields(record)]
    partial = msgspec.defstruct("Partial", unset)
    tables = {}
    for title, table in document.items():
        if not isinstance(table, dict):
            raise UpsolveError(f"{where(title)}: {title} belongs under a language, such as [cpp].")
        if (language := language_name(title)) in tables:
            raise UpsolveError(f"{where(title)}: {language} is given twice.")
        if unknown := [key for key in table if fold(key) not in map(fold, names)]:
            key = unknown[0]
            hint = did_you_mean(key.lower(), names) or f"Choose from {', '.join(names)}."
            raise UpsolveError(f"{where(key)}: unknown field `{key}`.", hint)
        settings = Row(table, f"{where(title)}, [{title}]").parse(partial)
        tables[language] = msgspec.json.decode(msgspec.json.encode(settings))  # without the unset
    return tables
