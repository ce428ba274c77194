"""Reads a TOML file of settings."""

import tomllib
from pathlib import Path
from typing import Any

from upsolve.data.errors import UpsolveError
from upsolve.data.nesting import MAX_DEPTH
from upsolve.data.text import read_text

MAX_BYTES = 4 << 20


def read_toml(path: Path) -> tuple[dict[str, Any], str]:
    """Its tables, and its text, in which to find the line of a key."""
    text = read_text(path, MAX_BYTES)
    try:
        tables = tomllib.loads(text)
    except tomllib.TOMLDecodeError as error:
        hint = "It may be cut off midway." if "end of document" in str(error) else ""
        raise UpsolveError(f"{path} is not valid TOML: {error}.", hint) from None
    except RecursionError:
        tables = None
    if tables is None or _is_deeper(tables, MAX_DEPTH):
        raise UpsolveError(f"{path} is nested too deeply: over {MAX_DEPTH} levels.")
    return tables, text


def _is_deeper(value: object, levels: int) -> bool:
    """tomllib takes dotted keys of any length, which would overflow the stack later."""
    if not isinstance(value, dict | list):
        return False
    items = value.values() if isinstance(value, dict) else value
    return not levels or any(_is_deeper(item, levels - 1) for item in items)
