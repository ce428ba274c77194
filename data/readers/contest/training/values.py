"""Values in training rows: JSON inside text, and integers too long for Python's `json`."""

import json
from decimal import Decimal
from typing import Any

from upsolve.data.errors import UpsolveError
from upsolve.data.readers.json_rows import MAX_VALUES, has_too_many_values
from upsolve.data.readers.literals import NOT_LITERAL, long_literal


def loads(text: str) -> Any:
    try:
        return json.loads(text)
    except json.JSONDecodeError:
        raise
    except ValueError:  # over 4,300 digits. Lifting that limit would lift it for the whole process
        return json.loads(text, parse_int=_integer)


def _integer(digits: str) -> int | Decimal:
    return int(digits) if len(digits) < 4000 else Decimal(digits)


def dumps(value: Any) -> str:
    try:
        return json.dumps(value, default=_as_list)
    except ValueError:
        match value:
            case int() | Decimal():
                return f"{Decimal(value):f}"
            case dict():
                pairs = (f"{json.dumps(str(key))}: {dumps(item)}" for key, item in value.items())
                return f"{{{', '.join(pairs)}}}"
            case list() | tuple():
                return f"[{', '.join(map(dumps, value))}]"
        raise


def _as_list(value: Any) -> Any:
    if not hasattr(value, "tolist"):  # as NumPy's values have
        raise ValueError(f"a test holds a {type(value).__name__}, which JSON cannot")
    return value.tolist()


def nested(value: Any, field: str, where: str) -> Any:
    """A field that may have been stored as JSON or as a Python literal. Empty text gives None."""
    if not isinstance(value, str):
        return value
    if not value.strip():
        return None
    if has_too_many_values(value):
        raise UpsolveError(
            f"{where}: `{field}` holds more than {MAX_VALUES:,} strings, brackets and commas."
        )
    try:
        parsed = loads(value.lstrip("\ufeff"))
    except RecursionError:
        raise UpsolveError(f"{where}: `{field}` is nested too deeply.") from None
    except ValueError as error:
        if (parsed := long_literal(value.strip())) is NOT_LITERAL:
            raise UpsolveError(f"{where}: `{field}` is not valid JSON: {error}.") from None
    return nested(parsed, field, where)  # some files encode it twice
