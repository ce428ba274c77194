"""Prepares a row for `msgspec.convert(strict=False)`, doing only what that cannot.

msgspec parses "4" and "true". It does not match keys in another case, treat an empty cell as
absent, or accept " 4 ", "yes", a number as text or a nested value as JSON text. Each of these
depends on the field's type, at any depth, so the types are walked here.
"""

import difflib
import math
import re
from contextlib import suppress
from datetime import date
from functools import cache, lru_cache
from itertools import product
from typing import Any

from msgspec import Struct
from msgspec import inspect as schema

from upsolve.data.readers.json_rows import DECODER, AmbiguousRow
from upsolve.data.text import storable

_BOOLEANS = {"yes": True, "on": True, "no": False, "off": False}
_WHOLE_NUMBERS = re.compile(r"(.*_)?id|problem|year")  # text that tables keep as 1.0

_type_info = cache(schema.type_info)


def normalize(fields: dict[str, Any], struct: type[Struct], options: bool) -> Any:
    """The row with the struct's keys. A value of the wrong type is left for msgspec to refuse."""
    return _coerce(fields, _type_info(struct), options)


@lru_cache(maxsize=1024)
def fold(key: object) -> str:
    # A leading underscore stays: a database's `_id` is not the row's `id`.
    return re.sub(r"\s|(?<!^)[_-]", "", str(key)).lower()


def respelt(value: Any, *names: str) -> Any:
    """If it is a dictionary, each key that is another spelling of one of `names` gets that name."""
    if not isinstance(value, dict) or all(map(names.__contains__, value)):
        return value
    known = {fold(name): name for name in names if name not in value}
    return {known.get(fold(key), key): item for key, item in value.items()}


def _coerce(value: Any, kind: schema.Type, options: bool = False) -> Any:
    match kind, value:
        case schema.StrType(), str():
            return storable(value)
        case schema.StrType(), date():
            return value.isoformat()
        case schema.StrType(), int() if not isinstance(value, bool):
            return str(value)
        case schema.IntType() | schema.FloatType(), str():
            return value.strip()
        case schema.BoolType(), str():
            return _BOOLEANS.get(value.strip().lower(), value.strip())
        case schema.LiteralType(values=choices), str():
            return next((choice for choice in choices if fold(choice) == fold(value)), value)
        case schema.UnionType(types=members), _:
            members = tuple(member for member in members if not isinstance(member, schema.NoneType))
            if len(members) == 1:
                return _coerce(value, members[0], options)
            return storable(value) if isinstance(value, str) else value
        case schema.StructType(), dict():
            return _match_fields(value, kind, options)
        case schema.DictType(), dict():
            return {key: _coerce(item, kind.value_type) for key, item in value.items()}
        case schema.CollectionType(), list():
            return [_coerce(item, kind.item_type) for item in value]
        case schema.TupleType(), list() if len(value) == len(kind.item_types):
            return list(map(_coerce, value, kind.item_types))
        case schema.StructType() | schema.DictType() | schema.CollectionType(), str():
            # Tables often keep a nested value as JSON text.
            with suppress(ValueError, RecursionError):
                if isinstance(nested := DECODER.decode(value), dict | list):
                    return _coerce(nested, kind)
    return value


def _match_fields(row: dict[str, Any], struct: schema.StructType, options: bool) -> dict[str, Any]:
    spellings: dict[str, list[str]] = {}
    for key in row:
        spellings.setdefault(fold(key), []).append(key)
    matched = {}
    for field in struct.fields:
        name = field.encode_name
        if not (keys := spellings.pop(fold(name), None)):
            continue
        present = [key for key in keys if not _is_absent(row[key], field.type)]
        if others := [key for key in present[1:] if row[key] != row[present[0]]]:
            raise AmbiguousRow(
                f"the keys `{present[0]}` and `{others[0]}` mean the same, but disagree", key=name
            )
        if present or field.required:
            value = row[(present or keys)[0]]
            if isinstance(value, float) and value.is_integer() and abs(value) < 2**53:
                value = int(value) if _WHOLE_NUMBERS.fullmatch(field.name) else value
            try:
                matched[name] = _coerce(value, field.type, options)
            except AmbiguousRow as error:
                error.keys.insert(0, name)
                raise
    if options:
        for (key, *_), field in product(spellings.values(), struct.fields):
            if _is_typo(key, name := field.encode_name):
                raise AmbiguousRow(
                    f"there is no option called `{key}`", f"Did you mean `{name}`?", key=key
                )
    return matched


def _is_absent(value: object, kind: schema.Type) -> bool:
    """Whether this is an empty cell: null, or "" or NaN where the type has no such value."""
    if value == "":
        meaningful: type[schema.Type] = schema.StrType
    elif isinstance(value, float) and math.isnan(value):
        meaningful = schema.FloatType
    else:
        return value is None
    return not any(isinstance(member, meaningful) for member in getattr(kind, "types", (kind,)))


def _is_typo(key: str, name: str) -> bool:
    """Whether `key` is `name` with letters swapped, or with about one too many or too few."""
    key, name = fold(key), fold(name)
    return sorted(key) == sorted(name) or bool(difflib.get_close_matches(key, [name], 1, 0.9))
