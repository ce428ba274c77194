"""Bends a row's keys and values towards a record's fields, where the meaning is plain."""

import difflib
import math
import re
from contextlib import suppress
from datetime import date
from functools import cache, lru_cache
from typing import Any

from msgspec import Struct
from msgspec import inspect as schema

from upsolve.data.readers.json_rows import DECODER, AmbiguousRow
from upsolve.data.text import storable

_BOOLEANS = {"yes": True, "on": True, "no": False, "off": False}
_WHOLE_NUMBERS = re.compile(r"(.*_)?id|problem|year")  # text that tables keep as 1.0

_type_info = cache(schema.type_info)


def fitted(fields: dict[str, Any], struct: type[Struct], options: bool) -> Any:
    """What cannot be bent is left as it is, for msgspec to refuse."""
    return _fit(fields, _type_info(struct), options)


@lru_cache(maxsize=1024)
def fold(key: object) -> str:
    # A leading underscore stays: a database's `_id` is not the row's `id`.
    return re.sub(r"\s|(?<!^)[_-]", "", str(key)).lower()


def _fit(value: Any, kind: schema.Type, options: bool = False) -> Any:
    match kind, value:
        case schema.StrType(), str():
            return storable(value)
        case schema.StrType(), int() | date() if not isinstance(value, bool):
            return value.isoformat() if isinstance(value, date) else str(value)
        case schema.IntType() | schema.FloatType() | schema.BoolType(), str():
            word = value.strip()
            return _BOOLEANS.get(word.lower(), word) if isinstance(kind, schema.BoolType) else word
        case schema.UnionType(types=kinds), _:
            kinds = tuple(each for each in kinds if not isinstance(each, schema.NoneType))
            if len(kinds) == 1:
                return _fit(value, kinds[0], options)
            return storable(value) if isinstance(value, str) else value
        case schema.StructType(), dict():
            return _fit_fields(value, kind, options)
        case schema.DictType(), dict():
            return {key: _fit(item, kind.value_type) for key, item in value.items()}
        case schema.CollectionType(), list():
            return [_fit(item, kind.item_type) for item in value]
        case schema.TupleType(), list() if len(value) == len(kind.item_types):
            return list(map(_fit, value, kind.item_types))
        case schema.StructType() | schema.DictType() | schema.CollectionType(), str():
            # Tables often keep a nested value as JSON text.
            with suppress(ValueError, RecursionError):
                if isinstance(nested := DECODER.decode(value), dict | list):
                    return _fit(nested, kind)
    return value


def _fit_fields(given: dict[str, Any], struct: schema.StructType, options: bool) -> dict[str, Any]:
    spellings: dict[str, list[str]] = {}
    for key in given:
        spellings.setdefault(fold(key), []).append(key)
    found = {}
    for field in struct.fields:
        name = field.encode_name
        if not (keys := spellings.pop(fold(name), None)):
            continue
        stated = [key for key in keys if not _is_absent(given[key], field.type)]
        for other in (key for key in stated[1:] if given[key] != given[stated[0]]):
            raise AmbiguousRow(f"the keys `{stated[0]}` and `{other}` mean the same, but disagree")
        if stated or field.required:
            value = given[(stated or keys)[0]]
            if isinstance(value, float) and value.is_integer() and abs(value) < 2**53:
                value = int(value) if _WHOLE_NUMBERS.fullmatch(name) else value
            found[name] = _fit(value, field.type, options)
    for folded, keys in spellings.items() if options else ():
        for name in (it.encode_name for it in struct.fields if _is_slip(folded, it.encode_name)):
            raise AmbiguousRow(f"there is no option called `{keys[0]}`", f"Did you mean `{name}`?")
    return found


def _is_absent(value: object, kind: schema.Type) -> bool:
    """Tables fill an empty cell with null, "" or NaN."""
    if value == "":
        meaningful: type[schema.Type] = schema.StrType
    elif isinstance(value, float) and math.isnan(value):
        meaningful = schema.FloatType
    else:
        return value is None
    return not any(isinstance(each, meaningful) for each in getattr(kind, "types", (kind,)))


def _is_slip(folded: str, name: str) -> bool:
    """Letters swapped, or about one too many or too few."""
    name = fold(name)
    return sorted(folded) == sorted(name) or bool(difflib.get_close_matches(folded, [name], 1, 0.9))
