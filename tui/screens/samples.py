"""The samples that a figure rests on."""

from collections.abc import Sequence
from typing import NamedTuple

from rich.text import Text
from textual.app import ComposeResult

from upsolve.data.runs import Entry, Run, Sample
from upsolve.data.text import count, one_line
from upsolve.engine.scores import SampleFilter, matching_samples
from upsolve.store import Store
from upsolve.tui.drawing.figures import fit, named
from upsolve.tui.screens.base import View
from upsolve.tui.widgets.label import Label
from upsolve.tui.widgets.scrolling import Listing

_COUNTS_AS = {True: "✓ passed ", False: "✗ failed ", None: "· missing"}


class Found(NamedTuple):
    run: Run
    entry: Entry
    sample: Sample
    passed: bool | None


class Samples(View):
    AUTO_FOCUS = "Listing"

    def __init__(self, runs: Sequence[Run], sample_filter: SampleFilter, about: str) -> None:
        super().__init__()
        self._runs, self._pick, self._about = runs, sample_filter, about
        self._found: list[Found] = []
        self._listing = Listing(self._line, empty="Reading…")

    def body(self) -> ComposeResult:
        yield Label(id="columns")
        yield self._listing

    def on_mount(self) -> None:
        def find(store: Store) -> list[Found]:
            found = []
            for run in self._runs:
                entries = {entry.id: entry for entry in store.problems.entries(run.id)}
                behind = matching_samples(store, run, self._pick)
                found += [Found(run, entries[it.problem], it, passed) for it, passed in behind]
            return found

        def done(found: list[Found]) -> None:
            self._found, self._listing.empty = found, "No sample fits."
            self.redraw()

        self.with_store(find, done, self._listing.show_error)

    def redraw(self) -> None:
        self._listing.show(list(filter(self._fits, self._found)) if self.filter else self._found)
        self.entitle(self._about, count(len(self._listing.items), "sample"))
        titles = self._columns(self.size.width - 2, "problem", "model", "sample")
        self.query_one("#columns", Label).put(Text(f"counts as {titles}attempts"))

    def _fits(self, found: Found) -> bool:
        run, entry, sample, passed = found
        return self.filter.fits(
            [*sample.verdicts, sample.fault],
            *(entry.id, entry.title, entry.difficulty, *entry.categories),
            *(run.label, _COUNTS_AS[passed]),
        )

    def _columns(self, width: int, problem: str, model: str, sample: str) -> str:
        return (
            f"{fit(problem, min(width // 3, 48))} {fit(model, min(width // 6, 24))} {sample:>6}  "
        )

    def _line(self, found: Found, width: int) -> Text:
        (run, entry, sample, passed), ink = found, self.ink
        text = Text.assemble(
            (_COUNTS_AS[passed], {True: ink.good, False: ink.bad, None: ink.faint}[passed]),
            " " + self._columns(width, named(entry), one_line(run.label), str(sample.number)),
        )
        for mark in (*sample.verdicts, *filter(None, [sample.fault])):
            text.append(f"{mark or '?'} ", ink.verdict(mark))
        return text

    def on_listing_chosen(self, chosen: Listing.Chosen) -> None:
        run, entry, sample, _ = chosen.item
        attempt = None
        if self._pick.retried:
            attempt = sample.verdicts.index(self._pick.retried) + 1
        elif self._pick.score.startswith("pass@"):
            attempt = 1
        self.app.open_problem(run.id, entry.id, sample.number, attempt)
