"""A TOML file with a table of settings for each language, as people write one."""

import difflib
import re
import tomllib
from pathlib import Path
from typing import Any

import msgspec

from upsolve.data.errors import UpsolveError
from upsolve.data.languages import language_name
from upsolve.data.readers.rows import Row
from upsolve.data.text import read_text


def read_language_tables(path: Path, record: type[msgspec.Struct]) -> dict[str, dict[str, Any]]:
    """By each language's usual name, those of the record's fields that its table sets."""
    text = read_text(path)
    try:
        written = tomllib.loads(text)
    except tomllib.TOMLDecodeError as error:
        cut = " It may be cut off midway." if "end of document" in str(error) else ""
        raise UpsolveError(f"{path} is not valid TOML: {error}.{cut}") from None
    except RecursionError:
        raise UpsolveError(f"{path} is nested too deeply.") from None

    def where(key: str) -> str:
        found = re.search(rf"""(?m)^[ \t\["']*{re.escape(key)}["' \t]*[]=]""", text)
        line = found and text.count("\n", 0, found.start()) + 1
        return f"{path}, line {line}" if line else str(path)

    names = record.__struct_fields__
    unset = [(it.name, it.type, msgspec.UNSET) for it in msgspec.structs.fields(record)]
    partial = msgspec.defstruct("Partial", unset)
    tables = {}
    for title, table in written.items():
        if not isinstance(table, dict):
            raise UpsolveError(f"{where(title)}: {title} belongs under a language, such as [cpp].")
        if (language := language_name(title)) in tables:
            raise UpsolveError(f"{where(title)}: {language} is given twice.")
        for key in (it for it in table if not any(map(Row({it: ""}, "").has, names))):
            near = difflib.get_close_matches(key.lower(), names, 1)
            hint = f"Did you mean {near[0]}?" if near else f"Choose from {', '.join(names)}."
            raise UpsolveError(f"{where(key)}: unknown field `{key}`.", hint)
        given = Row(table, f"{where(title)}, [{title}]").parse(partial)
        tables[language] = msgspec.json.decode(msgspec.json.encode(given))  # without the unset
    return tables
