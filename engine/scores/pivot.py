"""A study's scores as one table: models down the side, and benchmarks or a setting across."""

import functools
import itertools
import string
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from upsolve.data.errors import UpsolveError
from upsolve.data.labels import Settings, differing, labels_of, setting_text, settings_of
from upsolve.data.shards import missing_shards
from upsolve.data.text import count
from upsolve.engine.scores.names import headlines
from upsolve.engine.scores.records import Metric, Scorecard
from upsolve.engine.scores.standings import contests
from upsolve.engine.scores.tables import Table, percent

BENCHMARK = "benchmark"

_NOT_IN_CAPTION = ("model", "prompt", "data")


class Column(NamedTuple):
    contest: str
    setting: str  # empty in a table by benchmark
    score: str
    cards: dict[str, Scorecard]  # by row
    problems: int  # that any run of its contest has

    @property
    def title(self) -> str:
        return " ".join(filter(None, (self.contest, self.setting, self.score)))


class Cell(NamedTuple):
    card: Scorecard
    metric: Metric | None  # None if the run has no such score
    caveats: tuple[str, ...]


class Pivot(NamedTuple):
    rows: list[str]
    columns: list[Column]
    notes: list[str]  # what each benchmark's runs have in common

    def cell(self, row: str, column: Column) -> Cell | None:
        if not (card := column.cards.get(row)):
            return None
        metric = card.metric(column.score)
        lacks = [] if metric else [f"The run has no {column.score}."]
        return Cell(card, metric, (*lacks, *short_caveats(card, column.problems)))

    def footnotes(self) -> dict[str, str]:
        """A letter for each caveat, in the order of reading."""
        cells = (self.cell(row, column) for row in self.rows for column in self.columns)
        caveats = dict.fromkeys(caveat for cell in cells if cell for caveat in cell.caveats)
        letters = (
            "".join(mark)
            for length in itertools.count(1)
            for mark in itertools.product(string.ascii_lowercase, repeat=length)
        )
        return dict(zip(caveats, letters, strict=False))

    def table(self) -> Table:
        marks = self.footnotes()

        def text(cell: Cell | None) -> str | None:
            if not cell:
                return None
            score = percent(cell.metric.value, cell.metric.interval) if cell.metric else "-"
            return " ".join([str(score), *(marks[caveat] for caveat in cell.caveats)])

        return Table(
            "Scores, with 95% intervals",
            ["model", *(f">{column.title}" for column in self.columns)],
            [
                [row, *(text(self.cell(row, column)) for column in self.columns)]
                for row in self.rows
            ],
            [*self.notes, *(f"{mark}: {caveat}" for caveat, mark in marks.items())],
        )


def pivot(cards: Sequence[Scorecard], by: str = BENCHMARK, scores: Sequence[str] = ()) -> Pivot:
    """Make the table. By default a column has its leading score; a lone one has all headlines."""
    settings = settings_of([card.run.subject for card in cards])
    by = by if by == BENCHMARK else setting_named(by, cards, also=[BENCHMARK])
    require_scores(scores, cards)
    rows, grouped = row_labels(cards, [] if by == BENCHMARK else [by]), contests(cards)
    groups: dict[tuple[str, str], list[Scorecard]] = {}
    for title, contest_cards in grouped.items():
        for card in sorted(
            contest_cards, key=lambda card: value_order(settings[card.run.id].get(by))
        ):
            value = settings[card.run.id].get(by)
            part = f"no {by}" if value is None else setting_text(by, value)
            groups.setdefault((title, "" if by == BENCHMARK else part), []).append(card)
    sizes = {title: problems_among(group) for title, group in grouped.items()}
    columns = [
        Column(title, part, score, {rows[card.run.id]: card for card in group}, sizes[title])
        for (title, part), group in groups.items()
        for score in scores or _usual_scores(grouped[title], alone=len(groups) == 1)
    ]
    notes = [_caption(title, group, settings) for title, group in grouped.items()]
    return Pivot(list(dict.fromkeys(rows.values())), columns, notes)


def row_labels(cards: Sequence[Scorecard], without: Sequence[str]) -> dict[int, str]:
    """Label each run's row with the settings that vary, except `without`, which columns show.

    Renaming one run of a row renames the row, unless another of its runs has a different new name.
    """
    subjects = [card.run.subject for card in cards]
    if "agent" in without:  # an agent's name says that it is one
        subjects = [each._replace(name=each.name.removesuffix(" agent")) for each in subjects]
    variants = {name for subject in subjects for name in subject.config.variant}
    shown = [name for name in differing(subjects, settings_of(subjects)) if name != "model"]
    label = functools.partial(labels_of, shown=shown, without=[*without, *variants, "data"])
    rows = label([subject._replace(renamed="") for subject in subjects])
    new_names = defaultdict[str, set[str]](set)
    for subject in subjects:
        new_names[rows[subject.id]] |= {subject.renamed} - {""}
    return label(
        [
            subject._replace(renamed=min(names))
            if len(names := new_names[rows[subject.id]]) == 1
            else subject
            for subject in subjects
        ]
    )


def varied_settings(cards: Sequence[Scorecard]) -> list[str]:
    """The settings in which runs on one benchmark and data set differ, other than the model."""
    settings = settings_of([card.run.subject for card in cards])
    groups = ([card.run.subject for card in group] for group in contests(cards).values())
    names = (name for group in groups for name in differing(group, settings))
    return [name for name in dict.fromkeys(names) if name not in ("model", "data")]


def setting_named(given: str, cards: Sequence[Scorecard], also: Sequence[str] = ()) -> str:
    settings = settings_of([card.run.subject for card in cards]).values()
    known = {name for own in settings for name in own} - {"model", "data"} | set(also)
    for name in given, given.strip().lower().lstrip("-").replace("-", "_"):
        if name in known:  # a field of --extra-body is spelt in any way
            return name
    choices = ", ".join([*varied_settings(cards), *also])
    raise UpsolveError(f"None of these runs sets {given!r}.", f"Choose from {choices}.")


def require_scores(names: Sequence[str], cards: Sequence[Scorecard]) -> None:
    known = list(dict.fromkeys(name for card in cards for name in card.names))
    if unknown := [name for name in names if name not in known]:
        hint = f"They have {', '.join(known)}." if known else "They have no verdict yet."
        raise UpsolveError(f"None of these runs has the score {unknown[0]!r}.", hint)


def value_order(value: object) -> tuple[int, float, str]:
    """Unset first, then numbers, then efforts from low to high, then text."""
    efforts = "none", "minimal", "low", "medium", "high", "xhigh", "max"
    if isinstance(value, int | float):
        return 1, value, ""
    if value in efforts:
        return 2, efforts.index(value), ""
    return (0, 0, "") if value is None else (3, 0, str(value))


def problems_among(cards: Sequence[Scorecard]) -> int:
    return len({problem for card in cards for problem in card.problem_ids})


def short_caveats(card: Scorecard, problems: int) -> Iterator[str]:
    """A run's caveats as footnotes. `problems` counts those of all runs in its contest."""
    if card.missing:
        yield f"Without {card.missing:,} unfinished of {count(card.samples, 'sample')}."
    if card.env_problems:
        yield f"Without {count(card.env_problems, 'problem')} that could not be judged."
    if card.problems < problems:
        yield f"Over only {card.problems:,} of the {problems:,} problems."
    elif missing_shards(card.run.target.shards):
        yield f"Over only {count(card.problems, 'problem')}."
    if card.truncated:
        yield f"The token limit cut off {card.truncated:,} of {card.cost.replies:,} replies."
    yield from (f"Not comparable, as {caveat}." for caveat in card.caveats)


def _usual_scores(cards: Sequence[Scorecard], *, alone: bool) -> list[str]:
    if alone and (names := headlines(card.names for card in cards)):
        return names
    return [next((metric.name for card in cards if (metric := card.leading)), "pass@1")]


def _caption(title: str, cards: Sequence[Scorecard], settings: Mapping[int, Settings]) -> str:
    first, *others = (settings[card.run.id] for card in cards)
    problems, size = problems_among(cards), cards[0].run.data.size
    parts = [
        f"{problems:,} of {count(size, 'problem')}"
        if problems < size
        else count(problems, "problem")
    ]
    for noun, numbers in (
        ("sample", {card.run.target.samples for card in cards}),
        ("attempt", {card.run.target.attempts for card in cards}),
    ):
        parts.append(f"{f'{min(numbers):,} to ' * (len(numbers) > 1)}{count(max(numbers), noun)}")
    parts += [
        setting_text(name, value)
        for name, value in first.items()
        if name not in (*_NOT_IN_CAPTION, *cards[0].run.config.variant)
        and all(own.get(name) == value for own in others)
    ]
    return f"{title}: {', '.join(parts)}."
