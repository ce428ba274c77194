"""Reads a TOML file of settings."""

import tomllib
from pathlib import Path
from typing import Any

from upsolve.data.errors import UpsolveError
from upsolve.data.text import read_text

MAX_BYTES = 4 << 20


def read_toml(path: Path) -> tuple[dict[str, Any], str]:
    """Its tables, and its text, in which to find the line of a key."""
    text = read_text(path, MAX_BYTES)
    try:
        return tomllib.loads(text), text
    except tomllib.TOMLDecodeError as error:
        hint = "It may be cut off midway." if "end of document" in str(error) else ""
        raise UpsolveError(f"{path} is not valid TOML: {error}.", hint) from None
    except RecursionError:
        raise UpsolveError(f"{path} is nested too deeply.") from None
