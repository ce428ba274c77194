"""Runs among the teams of a real contest."""

from collections.abc import Iterator, Sequence

from upsolve.data.runs import Run
from upsolve.engine.scores.humans import human_rank, human_tables
from upsolve.store import Store
from upsolve.tui.screens.scores import Link, ScoreTable, Tables


class Teams(Tables):
    heading = "Among humans"

    def tables(self, store: Store, runs: Sequence[Run]) -> Iterator[ScoreTable]:
        humans = self.app.humans
        assert humans
        ranks = [human_rank(store, run, humans) for run in runs]
        for table in human_tables(humans, ranks, every_team=True):
            yield ScoreTable(table, [Link(runs) for _ in table.rows])
