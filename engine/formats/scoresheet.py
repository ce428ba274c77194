"""The scores of some runs, in each of the forms that `upsolve score` gives."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import Any

from upsolve.data.errors import UpsolveError
from upsolve.data.human_standings import HumanStandings
from upsolve.data.runs import Run
from upsolve.engine.formats.latex import latex_table
from upsolve.engine.formats.markdown import markdown_tables
from upsolve.engine.formats.score_rows import csv_text, pivot_rows, score_rows
from upsolve.engine.scores import scorecard, tables
from upsolve.engine.scores.humans import human_rank, human_tables
from upsolve.engine.scores.pivot import BENCHMARK, Pivot, pivot
from upsolve.engine.scores.standings import Place, contests, standings
from upsolve.engine.views import summaries
from upsolve.store import Store


class Scoresheet:
    """With `by` or `scores`, its tables and rows are those of a pivot table."""

    def __init__(
        self,
        store: Store,
        runs: Sequence[Run],
        *,
        thresholds: Sequence[float] = (),
        full: bool = False,
        humans: HumanStandings | None = None,
        by: str = "",
        scores: Sequence[str] = (),
    ) -> None:
        self._store, self._full, self._humans = store, full, humans
        self._by, self._scores, self._is_pivot = by or BENCHMARK, scores, bool(by or scores)
        self.cards = [
            scorecard(store, run, thresholds=thresholds, full=full or bool(scores)) for run in runs
        ]
        self.human_ranks = [human_rank(store, run, humans) for run in runs] if humans else []

    def summaries(self) -> list[dict[str, Any]]:
        found = {card.run.id: summaries.summary_of(self._store, card) for card in self.cards}
        for card in self.cards if self._full else ():
            found[card.run.id] |= summaries.details_of(card)
        for place in self._places:
            found[place.card.run.id] |= {"rank": place.rank, "rejected": place.rejected}
            found[place.card.run.id]["mean_solved"] = float(place.standing.solved)
        for rank in self.human_ranks:
            found[rank.run.id]["human_rank"] = rank.fields
        return list(found.values())

    def tables(self) -> Iterator[tables.Table]:
        if self._is_pivot:
            yield self._pivot.table()
        else:
            yield from (tables.of_standings(*contest) for contest in self._standings.items())
            if self._full or not self._standings:
                yield from (table for card in self.cards for table in tables.of_run(card))
        yield from human_tables(self._humans, self.human_ranks) if self._humans else ()

    def rows(self) -> Iterator[Sequence[object]]:
        if self._is_pivot:
            return pivot_rows(self._pivot)
        return score_rows(self.cards, {place.card.run.id: place.rank for place in self._places})

    def text(self, format: str) -> str:
        match format.lower():
            case "latex":
                return latex_table(self._pivot)
            case "markdown":
                return markdown_tables(self.tables())
            case "csv":
                return csv_text(self.rows())
        raise UpsolveError(
            f"There is no format {format!r}.", "Choose from markdown, csv and latex."
        )

    @cached_property
    def _pivot(self) -> Pivot:
        return pivot(self.cards, self._by, self._scores)

    @cached_property
    def _standings(self) -> dict[str, list[Place]]:
        grouped = contests(self.cards) if len(self.cards) > 1 else {}
        return {title: standings(self._store, cards) for title, cards in grouped.items()}

    @property
    def _places(self) -> Iterator[Place]:
        return (place for places in self._standings.values() for place in places)
