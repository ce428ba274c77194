"""Keeps an API key that a server echoes out of what is stored, without altering an answer."""

import re
import string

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


def redact_partial(text: str, key: str) -> str:
    """Redact a reply that is still arriving, and hold back an end that may begin the key."""
    text = redact_reply(text, key)
    begun = (size for size in range(len(key) - 1, 0, -1) if text.endswith(key[:size]))
    return text[: len(text) - next(begun, 0)]
