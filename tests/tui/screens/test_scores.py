"""The scores never leave a blank screen unexplained."""

from screens import opened
from stored import stored

from upsolve.store import Store


async def test_a_filter_that_leaves_no_score_says_so(db):
    with Store(db, create=True) as store:
        stored(store, {"A": ["AC"]})
    async with opened(db, [1]) as person:
        await person.press("s")
        await person.sees("pass@1")
        await person.press("slash z z")
        await person.sees("No line fits the filter")
