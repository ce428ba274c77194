"""Checks bodies against the types of the `openai` and `anthropic` libraries."""

import collections.abc
import functools
import pkgutil
import types
import typing

import typing_extensions


@functools.cache
def named(name):
    return pkgutil.resolve_name(name)


@functools.cache
def _fields(kind):
    return typing_extensions.get_type_hints(kind, include_extras=True)


def fits(value, kind):
    """Whether a request fits a TypedDict. pydantic would let unknown keys and iterables pass."""
    origin, arguments = typing.get_origin(kind), typing.get_args(kind)
    if origin in (typing.Required, typing.NotRequired, typing.Annotated):
        return fits(value, arguments[0])
    if origin in (typing.Union, types.UnionType):
        return any(fits(value, option) for option in arguments)
    if origin is typing.Literal:
        return value in arguments
    if typing_extensions.is_typeddict(kind):
        fields = _fields(kind)
        required = {name for name in fields if typing.get_origin(fields[name]) is typing.Required}
        has_keys = isinstance(value, dict) and required <= value.keys() <= fields.keys()
        return has_keys and all(fits(value[name], fields[name]) for name in value)
    if origin in (dict, collections.abc.Mapping):
        return isinstance(value, dict) and all(fits(v, arguments[1]) for v in value.values())
    if origin:
        return isinstance(value, list) and all(fits(entry, arguments[0]) for entry in value)
    return isinstance(value, int | float if kind is float else kind)


def valid(name, body):
    """A response, once the library's model of it has accepted it."""
    named(name).model_validate(body)
    return body
