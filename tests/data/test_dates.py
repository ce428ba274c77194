"""The spellings of a problem's date."""

from datetime import date

import pytest
from hypothesis import given
from hypothesis import strategies as st

from upsolve.data.dates import iso_date

DAYS = ["%Y-%m-%dT00:00:00", "%Y/%-m/%-d", "%-d %B %Y", "%d-%b-%Y", "%B %-d, %Y", " %b. %d %Y"]


@given(st.dates(date(1970, 1, 1)), st.sampled_from([str, str.upper]))
def test_every_plain_spelling_gives_the_same_day_or_month(day, case):
    assert {iso_date(case(day.strftime(spelling))) for spelling in DAYS} == {str(day)}
    assert {iso_date(case(day.strftime(s))) for s in ("%Y-%m", "%B %Y", "%b-%Y")} == {str(day)[:7]}


@pytest.mark.parametrize("text", ["01/02/2024", "5 Jan 24", "30 Feb 2024", "Spring 2024", ""])
def test_a_doubtful_date_is_not_guessed(text):
    assert iso_date(text) == ""
