"""The Python API's view of a database."""

import logging
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Self

from upsolve.data.command_options import CHOICES
from upsolve.data.errors import UpsolveError
from upsolve.data.files import writable, write_json_lines
from upsolve.data.human_standings import HumanStandings
from upsolve.data.labels import settings_of, value_text
from upsolve.data.readers.standings import read_standings
from upsolve.data.runs import Run
from upsolve.engine import formats, scores
from upsolve.engine.api.plain import File, Runs, listed, one_or_all, plain, results_path
from upsolve.engine.config.options import ALIASES, Options
from upsolve.engine.formats.figure import write_plot
from upsolve.engine.formats.scoresheet import Scoresheet
from upsolve.engine.formats.tables.writing import table_rows
from upsolve.engine.formats.writing import ExportSource
from upsolve.engine.runs import housekeeping
from upsolve.engine.runs.selection import choice_flags, show_chosen
from upsolve.engine.views import summaries
from upsolve.engine.views.attempts import attempt_lines
from upsolve.store import Store

_OF_RUN = ("run", "label", "name", "model", "benchmark", "state", "problems", "samples", "solved")
_QUALITY = ("missing", "env_problems", "truncated", "comparable", "tokens", "cost")

_log = logging.getLogger(__name__)


class Database:
    """Stored runs. A run is named by its id, key, label or model.

    Where a method takes `runs`, none means the latest command's. Its `**choice` may be `tag`, and
    the options that choose problems, such as `difficulty`.
    """

    def __init__(self, store: Store) -> None:
        self._store = store

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._store.close()

    def runs(self, tag: str | Sequence[str] = ()) -> list[dict[str, Any]]:
        """As `upsolve list`."""
        runs = self._store.runs.named([], listed(tag)) if tag else self._store.runs.all()
        return [plain(summaries.summary(self._store, run)) for run in runs]

    def score(
        self,
        run: Runs = (),
        *,
        full: bool = False,
        threshold: float | Sequence[float] = (),
        standings: File | None = None,
        results: File | None = None,
        **choice: Any,
    ) -> dict[str, Any]:
        """As `upsolve score --json`."""
        thresholds = list(map(float, listed(threshold)))
        with self._chosen(run, choice) as (store, runs):
            sheet = Scoresheet(
                store, runs, thresholds=thresholds, full=full, humans=_humans(standings)
            )
            if path := results_path(results, store.path):
                write_json_lines(
                    path, (line for each in runs for line in summaries.result_lines(store, each))
                )
            return one_or_all(sheet.summaries())

    def scores(self, runs: Runs = (), **choice: Any) -> list[dict[str, Any]]:
        """A flat row for each run, with its settings, and each score with its interval."""
        with self._chosen(runs, choice) as (store, found):
            settings, rows = settings_of([run.subject for run in found]), []
            for run in found:
                card = scores.scorecard(store, run)
                summary = summaries.summary_of(store, card)
                row = {name: summary[name] for name in _OF_RUN} | {"tags": ", ".join(run.tags)}
                row |= {
                    name: _cell(value)
                    for name, value in settings[run.id].items()
                    if name not in row
                }
                for metric in card.metrics:
                    low, high = metric.interval or (None, None)
                    row |= {
                        metric.name: metric.value,
                        f"{metric.name}_low": low,
                        f"{metric.name}_high": high,
                    }
                rows.append(row | {name: summary[name] for name in _QUALITY})
        columns = dict.fromkeys(name for row in rows for name in row)
        return [plain(columns | row) for row in rows]

    def table(
        self,
        runs: Runs = (),
        format: str = "markdown",
        *,
        pivot: str = "",
        score: str | Sequence[str] = (),
        **choice: Any,
    ) -> str:
        """What `upsolve score --format markdown`, `csv` or `latex` prints."""
        with self._chosen(runs, choice) as (store, found):
            return Scoresheet(store, found, by=pivot, scores=listed(score)).text(format)

    def compare(self, runs: Runs = (), **choice: Any) -> dict[str, Any]:
        """As `upsolve compare --json`."""
        with self._chosen(runs, choice) as (store, found):
            return plain(summaries.comparisons_of(store, found, scores.compare(store, found)))

    def results(self, run: Runs = (), **choice: Any) -> Iterator[dict[str, Any]]:
        """The lines of `--results`."""
        with self._chosen(run, choice) as (store, runs):
            return iter(
                [plain(line) for each in runs for line in summaries.result_lines(store, each)]
            )

    def rows(self, runs: Runs = (), **choice: Any) -> list[dict[str, Any]]:
        """The rows of `upsolve export`'s table: one for each attempt, with the run's settings."""
        with self._chosen(runs, choice) as (store, found):
            return list(table_rows([ExportSource(store, run) for run in found]))

    def attempts(self, run: int | str, problem: str) -> list[dict[str, Any]]:
        """As `upsolve show RUN PROBLEM`."""
        [found] = self._store.runs.named([run])
        return list(map(plain, attempt_lines(self._store, found, problem)))

    def show(self, run: int | str) -> dict[str, Any]:
        """As `upsolve show RUN --json`."""
        return plain(summaries.whole_run(self._store, *self._store.runs.named([run])))

    def export(self, runs: Runs = (), *, out: File, format: str = "", **choice: Any) -> int:
        """As `upsolve export`. Returns how many samples the format had no way to hold."""
        with self._chosen(runs, choice) as (store, found):
            return formats.export_runs(store, found, format, self._out(out, found))[1]

    def report(
        self,
        runs: Runs = (),
        *,
        out: File,
        max_shown: int | None = None,
        standings: File | None = None,
        **choice: Any,
    ) -> None:
        """As `upsolve report`."""
        from upsolve.engine.formats.report import write_report

        with self._chosen(runs, choice) as (store, found):
            write_report(store, found, self._out(out, found), max_shown, _humans(standings))

    def plot(
        self, runs: Runs = (), *, out: File, x: str = "", score: str = "", **choice: Any
    ) -> None:
        """As `upsolve plot`."""
        with self._chosen(runs, choice) as (store, found):
            for note in write_plot(store, found, self._out(out, found), x, score).notes:
                _log.warning(note)

    def rename(self, run: int | str, label: str) -> None:
        housekeeping.rename(self._store, self._store.runs.named([run], exact=True)[0], label)

    def tag(
        self, runs: Runs, add: str | Sequence[str] = (), remove: str | Sequence[str] = ()
    ) -> None:
        found = self._store.runs.named(listed(runs))
        housekeeping.tag(self._store, found, listed(add), listed(remove))

    def delete(self, runs: Runs) -> int:
        """As `upsolve delete --yes`. Returns how many paid replies were deleted."""
        if not (names := listed(runs)):
            raise UpsolveError("Name the runs to delete.")
        found = self._store.runs.named(names, exact=True)
        replies = housekeeping.paid_replies(self._store, found)
        housekeeping.delete(self._store, found)
        return replies

    def _out(self, out: File, runs: Sequence[Run]) -> Path:
        return writable("out", out, self._store.path, *(run.data.location for run in runs))

    @contextmanager
    def _chosen(self, names: Runs, choice: Mapping[str, Any]) -> Iterator[tuple[Store, list[Run]]]:
        """The named runs, and a store that shows only the chosen problems of them."""
        if unknown := [
            name for name in choice if ALIASES.get(name, name) not in (*CHOICES, "tags")
        ]:
            raise UpsolveError(f"There is no option called {unknown[0]}.")
        command = Options(choice, {}).command
        runs = self._store.runs.named(listed(names), command.tags)
        if not choice_flags(command):
            yield self._store, runs
            return
        with Store(self._store.path) as store:
            for notice in show_chosen(store, runs, command):
                _log.warning(notice)
            yield store, runs


def _humans(standings: File | None) -> HumanStandings | None:
    return read_standings(Path(standings).expanduser()) if standings else None


def _cell(setting: object) -> object:
    return value_text(setting) if isinstance(setting, list | tuple) else setting
