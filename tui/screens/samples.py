"""The samples that a score rests on."""

from collections.abc import Sequence
from typing import NamedTuple

from rich.text import Text
from textual.app import ComposeResult

from upsolve.data.runs import Entry, Run, Sample
from upsolve.data.text import count, one_line
from upsolve.engine.scores import SampleFilter, matching_samples
from upsolve.store import Store
from upsolve.tui.drawing.formatting import fit, problem_name
from upsolve.tui.screens.base import View
from upsolve.tui.widgets.label import Label
from upsolve.tui.widgets.scrolling import Listing

_COUNTS_AS = {True: "✓ passed ", False: "✗ failed ", None: "· missing"}


class SampleRow(NamedTuple):
    run: Run
    entry: Entry
    sample: Sample
    passed: bool | None


class Samples(View):
    AUTO_FOCUS = "Listing"

    def __init__(self, runs: Sequence[Run], sample_filter: SampleFilter, about: str) -> None:
        super().__init__()
        self._runs, self._sample_filter, self._about = runs, sample_filter, about
        self._rows: list[SampleRow] = []
        self._listing = Listing(self._line, empty="Reading…")

    def body(self) -> ComposeResult:
        yield Label(id="columns")
        yield self._listing

    def on_mount(self) -> None:
        def find(store: Store) -> list[SampleRow]:
            rows = []
            for run in self._runs:
                entries = {entry.id: entry for entry in store.problems.entries(run.id)}
                matching = matching_samples(store, run, self._sample_filter)
                rows += [
                    SampleRow(run, entries[sample.problem], sample, passed)
                    for sample, passed in matching
                ]
            return rows

        def done(rows: list[SampleRow]) -> None:
            self._rows, self._listing.empty = rows, "No sample fits."
            self.redraw()

        self.with_store(find, done, self._listing.show_error)

    def redraw(self) -> None:
        self._listing.show(list(filter(self._fits, self._rows)) if self.filter else self._rows)
        self.set_title(self._about, count(len(self._listing.items), "sample"))
        titles = self._columns(self.size.width - 2, "problem", "model", "sample")
        self.query_one("#columns", Label).put(Text(f"counts as {titles}attempts"))

    def _fits(self, row: SampleRow) -> bool:
        run, entry, sample, passed = row
        return self.filter.fits(
            [*sample.verdicts, sample.fault],
            entry.id,
            entry.title,
            entry.difficulty,
            *entry.categories,
            run.label,
            _COUNTS_AS[passed],
        )

    def _columns(self, width: int, problem: str, model: str, sample: str) -> str:
        return (
            f"{fit(problem, min(width // 3, 48))} {fit(model, min(width // 6, 24))} {sample:>6}  "
        )

    def _line(self, row: SampleRow, width: int) -> Text:
        (run, entry, sample, passed), palette = row, self.palette
        text = Text.assemble(
            (
                _COUNTS_AS[passed],
                {True: palette.good, False: palette.bad, None: palette.faint}[passed],
            ),
            " "
            + self._columns(width, problem_name(entry), one_line(run.label), str(sample.number)),
        )
        for verdict in (*sample.verdicts, *filter(None, [sample.fault])):
            text.append(f"{verdict or '?'} ", palette.verdict(verdict))
        return text

    def on_listing_chosen(self, chosen: Listing.Chosen) -> None:
        run, entry, sample, _ = chosen.item
        attempt = None
        if self._sample_filter.retried:
            attempt = sample.verdicts.index(self._sample_filter.retried) + 1
        elif self._sample_filter.score.startswith("pass@"):
            attempt = 1
        self.app.open_problem(run.id, entry.id, sample.number, attempt)
