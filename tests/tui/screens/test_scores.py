"""The scores are legible, and never leave a blank screen unexplained."""

from functools import partial

from screens import opened
from stored import stored

from upsolve.engine.views.charts import Series, log_chart
from upsolve.store import Store
from upsolve.tui.drawing.colours import Palette
from upsolve.tui.drawing.page import Page


async def test_a_filter_that_leaves_no_score_says_so(db):
    with Store(db, create=True) as store:
        stored(store, {"A": ["AC"]})
    async with opened(db, [1]) as person:
        await person.press("s")
        await person.sees("pass@1")
        await person.press("slash z z")
        await person.sees("No line fits the filter")


def test_curves_are_drawn_in_the_themes_colours():
    palette = Palette.of(
        "#000001 #000002 #000003 #000004 #000005 #000006", "white " * 6, "default", "white"
    )
    page = Page(palette, 60)
    page.chart(partial(log_chart, [Series(label, [1, 8], [1, 8]) for label in "ab"]))
    colours = {span.style.color for line in page.lines for span in line.spans} - {None}
    assert colours == {palette.fault.color, palette.accent.color}


async def test_a_column_that_does_not_fit_is_left_out_rather_than_cut(db):
    with Store(db, create=True) as store:
        for name in ("a-long-name", "another-name"):
            stored(store, {"A": ["AC"] * 10}, name, samples=10, attempts=2, price=(1, 2))
    async with opened(db, [1, 2], (80, 24)) as person:
        await person.press("s")
        await person.sees("A wider terminal shows")
        assert person.lines[3].split()[4:] == [*["100.0%"] * 5, "1/1"]
