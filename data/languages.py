"""The names of programming languages, as people and files spell them."""

import re
from pathlib import PurePosixPath

_SPELLINGS = {
    "cpp": r"(gnu)?(c\+\+|g\+\+|\+\+|cpp|cxx|cc|cplusplus)(\d\d|\d[a-z])?",
    "python": r"(c?python|py)(3(\.?\d+)*)?",
    "java": r"java\d*",
    "rust": r"rust(\d{4})?|rs",
    "c": r"(gnu)?c(\d\d)?",
}
_SUFFIXES = {
    **dict.fromkeys((".cpp", ".cc", ".cxx", ".c++", ".C"), "cpp"),
    **dict.fromkeys((".py", ".py3"), "python"),
    ".java": "java",
    ".rs": "rust",
    ".c": "c",
}


def language_name(text: str) -> str:
    """The canonical name of a built-in language. Any other is only lower-cased."""
    name = text.strip().lower()
    compact = re.sub(r"[\s_-]", "", name)
    return next(
        (language for language, pattern in _SPELLINGS.items() if re.fullmatch(pattern, compact)),
        name,
    )


def language_of(filename: str) -> str | None:
    suffix = PurePosixPath(filename).suffix
    return _SUFFIXES.get(suffix) or _SUFFIXES.get(suffix.lower())
