"""The HTML report: one self-contained page, streamed because it can be large."""

import base64
import hashlib
import time
from collections.abc import Iterator, Sequence
from importlib import resources
from pathlib import Path
from typing import NamedTuple

import jinja2

from upsolve import __version__
from upsolve.data.errors import UpsolveError
from upsolve.data.files import write_file
from upsolve.data.human_standings import HumanStandings
from upsolve.data.runs import Attempt, Entry, Run, Sample
from upsolve.data.text import clip, printable
from upsolve.engine.formats.report import charts
from upsolve.engine.formats.report.leaderboard import leaderboard
from upsolve.engine.scores import Metric, Scorecard, compare, scorecard, tables
from upsolve.engine.scores.humans import human_rank, human_tables
from upsolve.engine.scores.scorecards import tally_of
from upsolve.engine.scores.standings import contests, standings
from upsolve.engine.scores.thresholds import TestsNotRun, threshold_metrics
from upsolve.engine.views import conversations
from upsolve.engine.views.attempts import attempt_sections
from upsolve.engine.views.provenance import provenance_lines
from upsolve.store import Store

MAX_SHOWN = 50_000
_THRESHOLDS = [n / 10 for n in range(1, 11)]
_LONGEST_TEXT = 50_000


class Contest(NamedTuple):
    title: str
    cards: list[Scorecard]
    standings: tables.Table
    curves: list[charts.Curves]
    bars: list[charts.Bars]
    without_thresholds: list[str]  # ids of the runs that did not run every test
    comparisons: list[list[tables.Table]]


class SampleDetails(NamedTuple):
    sample: Sample
    reason: str  # for a fault
    attempts: list[Attempt]
    turns: list[conversations.TurnView]  # an agent's, in place of its attempts


def write_report(
    store: Store,
    runs: Sequence[Run],
    path: Path,
    max_shown: int | None = None,
    humans: HumanStandings | None = None,
) -> None:
    if max_shown and max_shown < 0:
        raise UpsolveError(f"--max-shown cannot be {max_shown}.", "Give 0 or more.")
    write_file(path, _render(store, runs, MAX_SHOWN if max_shown is None else max_shown, humans))


def _render(
    store: Store, runs: Sequence[Run], max_shown: int, humans: HumanStandings | None
) -> Iterator[str]:
    ranks = [human_rank(store, run, humans) for run in runs] if humans else []
    cards = [scorecard(store, run) for run in runs]
    share_shown = min(1, max_shown / max(1, sum(card.cost.replies for card in cards)))
    script = resources.files(__name__).joinpath("filter.js.j2").read_text()
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader(__name__, "."),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters["text"] = lambda text: printable(clip(text, _LONGEST_TEXT))
    environment.globals |= {
        "percent": tables.percent,
        "colours": {
            card.run.id: n
            for contest_cards in contests(cards).values()
            for n, card in enumerate(contest_cards)
        },
    }
    return environment.get_template("report.html.j2").generate(
        version=__version__,
        today=time.strftime("%Y-%m-%d"),
        script=script,
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
        cards=cards,
        leaders=leaderboard(cards),
        contests=[
            _contest(store, title, contest_cards)
            for title, contest_cards in contests(cards).items()
        ],
        human_tables=human_tables(humans, ranks, every_team=True) if humans else [],
        share_shown=share_shown,
        tables_of=tables.of_run,
        sections=attempt_sections,
        turn_sections=conversations.turn_sections,
        provenance=lambda run: provenance_lines(store, run),
        problems=lambda run: _problems(store, run, share_shown),
    )


def _contest(store: Store, title: str, cards: list[Scorecard]) -> Contest:
    thresholds: dict[int, list[Metric]] = {}
    without_thresholds = []
    for run in (card.run for card in cards):
        try:
            thresholds[run.id] = threshold_metrics(store, run, tally_of(store, run), _THRESHOLDS)
        except TestsNotRun:
            without_thresholds.append(str(run.id))
    shares = (share for run in thresholds for _, _, share, _ in store.judgements.test_shares(run))
    if not any(0 < share < 1 for share in shares):
        thresholds = {}  # with no partial marks, every threshold gives the same score
    places = standings(store, cards)
    best, *rest = (place.card.run for place in places)
    problems = store.problems.states(best.id).keys()
    rivals = [run for run in rest if not problems.isdisjoint(store.problems.states(run.id))]
    pairs = compare(store, [best, *rivals]) if rivals else []
    return Contest(
        title=title,
        cards=cards,
        standings=tables.of_standings(title, places),
        curves=[*charts.curves(cards, thresholds), *charts.date_curves(cards)],
        bars=list(charts.bars(cards)),
        without_thresholds=without_thresholds,
        comparisons=[list(tables.of_comparison(pair)) for pair in pairs],
    )


def _problems(
    store: Store, run: Run, share_shown: float
) -> Iterator[tuple[Entry, list[Sample], Iterator[SampleDetails]]]:
    """Each problem's samples, and the attempts of its first ones, up to `share_shown` of them."""
    room = 0.0
    for entry in store.problems.entries(run.id):
        if not (samples := store.samples.of_problem(run.id, entry.id)):
            continue
        room += share_shown * sum(sample.turns for sample in samples)
        shown = []
        for sample in samples:
            if share_shown < 1 and room < max(1, sample.turns):
                break
            room -= sample.turns
            shown.append(sample)
        yield entry, samples, (_sample_details(store, sample) for sample in shown)


def _sample_details(store: Store, sample: Sample) -> SampleDetails:
    reason = store.judgements.fault_reason(sample) if sample.fault else ""
    if sample.max_turns:
        return SampleDetails(sample, reason, [], conversations.conversation(store, sample))
    return SampleDetails(sample, reason, store.judgements.attempts(sample.id), [])
