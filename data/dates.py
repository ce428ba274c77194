"""The dates of problems, which data sets spell in several ways."""

import re
from contextlib import suppress
from datetime import datetime
from functools import lru_cache

_YEAR_FIRST = re.compile(r"(\d{4})(?:[-/.](\d\d?))?(?:[-/.](\d\d?))?(?:$|[T ]\d)")
_WITH_MONTH_NAME = ("%d %B %Y", "%d %b %Y", "%B %d %Y", "%b %d %Y", "%B %Y", "%b %Y")


@lru_cache(maxsize=4096)
def iso_date(date: str) -> str:
    """As much of YYYY-MM-DD as a date has. Empty unless it starts with the year or names the month.

    01/02/2024 is in January or in February, by country, so neither is guessed.
    """
    if found := _YEAR_FIRST.match(date.strip()):
        return "-".join(part.zfill(2) for part in found.groups() if part)
    words = re.sub(r"[-/.,\s]+", " ", date).strip()
    for spelling in _WITH_MONTH_NAME:
        with suppress(ValueError):
            day = datetime.strptime(words, spelling).date().isoformat()
            return day if "%d" in spelling else day[:7]
    return ""
