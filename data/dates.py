"""The dates of problems, which data sets spell in several ways."""

import re

_YEAR_FIRST = re.compile(r"(\d{4})(?:[-/.](\d\d?))?(?:[-/.](\d\d?))?(?:$|[T ]\d)")


def iso_date(date: str) -> str:
    """As much of YYYY-MM-DD as a date has. Empty unless it starts with the year."""
    found = _YEAR_FIRST.match(date.strip())
    return "-".join(part.zfill(2) for part in found.groups() if part) if found else ""
