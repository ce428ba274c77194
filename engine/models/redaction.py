"""Keeps an API key that a server echoes out of what is stored, without altering an answer."""

import re
import string
from typing import Any

import msgspec

from upsolve.data.messages import Message
from upsolve.data.text import storable

REDACTED = "[key]"

_SHORTEST_IN_ERRORS = 4
_SHORTEST_SECRET = 8
# A number that fits 64 bits, a short word or name, or one or two characters repeated.
_ORDINARY = re.compile(r"-?[\d.]{1,19}|[A-Za-z_]{1,15}|(..?)\1+.?")
_ALPHABETS = " ".join(
    (string.digits + string.ascii_lowercase, string.digits * 4 + "abcdef", "abcdef" + string.digits)
)


def redact_error(text: str, key: str) -> str:
    """Remove the key from an error. An error is never judged, so even a short key goes."""
    return text.replace(key, REDACTED) if len(key) >= _SHORTEST_IN_ERRORS else text


def redact_reply(text: str, key: str) -> str:
    """Remove the key from a reply.

    A placeholder such as 12345678 may be part of a right answer, so it goes only after "Bearer".
    """
    if len(key) < _SHORTEST_SECRET or key not in text:
        return text
    if _ORDINARY.fullmatch(key) or key.lower() in _ALPHABETS:
        return text.replace(f"Bearer {key}", f"Bearer {REDACTED}")
    return text.replace(key, REDACTED)


def redact_message(message: Message, key: str) -> Message:
    """Remove the key from every part, and make all of its text storable."""

    def clean(value: Any) -> Any:
        if isinstance(value, dict):
            return {storable(name): clean(entry) for name, entry in value.items()}
        if isinstance(value, list | tuple):
            return list(map(clean, value))
        return redact_reply(storable(value), key) if isinstance(value, str) else value

    return msgspec.convert(clean(msgspec.to_builtins(message)), Message)


def redact_partial(text: str, key: str) -> str:
    """Redact a reply that is still arriving, and hold back an end that may begin the key."""
    text = redact_reply(text, key)
    begun = (size for size in range(len(key) - 1, 0, -1) if text.endswith(key[:size]))
    return text[: len(text) - next(begun, 0)]
