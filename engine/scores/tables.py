"""Scores as tables of plain text. The terminal, Markdown and the HTML report all draw these."""

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from upsolve.data.labels import differing, settings_of, short_value
from upsolve.data.text import count
from upsolve.engine.config.prices import dollars
from upsolve.engine.scores.names import headlines
from upsolve.engine.scores.ranking import format_mean
from upsolve.engine.scores.records import (
    AgentStats,
    Comparison,
    Cost,
    EqualTokens,
    Group,
    Interval,
    Metric,
    Scorecard,
)
from upsolve.engine.scores.standings import Place


class Table(NamedTuple):
    title: str
    headings: Sequence[str] = ()  # one that starts with `>` is a column of numbers
    rows: Sequence[Sequence[object]] = ()  # None is a value that is not known
    notes: Sequence[str] = ()
    keys: int = 1  # the first columns, which name a row


def percent(score: float | None, interval: Sequence[float] | None = None) -> str | None:
    if score is None:
        return None
    return f"{score:.1%} ({_span(interval)})" if interval else f"{score:.1%}"


def money(amount: float | None) -> str | None:
    return None if amount is None else dollars(amount)


def format_count(number: float | None) -> str | None:
    return None if number is None else f"{number:,.0f}"


def of_run(card: Scorecard) -> Iterator[Table]:
    yield _scores(card)
    if card.verdicts:
        yield Table(
            "Verdicts",
            ["verdict", "meaning", ">samples", ">share"],
            [
                [
                    total.verdict,
                    total.verdict.meaning,
                    format_count(total.samples),
                    percent(total.share),
                ]
                for total in card.verdicts
            ],
        )
    if card.cost.tokens is not None:
        yield _cost(card.cost)
    if card.agent:
        yield _agent(card.agent)
    for dimension, groups in card.breakdowns.items():
        yield _breakdown(card, dimension, groups)
    yield from _repair(card)


def of_standings(title: str, places: Sequence[Place]) -> Table:
    cards = [place.card for place in places]
    names = headlines(card.names for card in cards)
    priced = any(card.cost.money is not None for card in cards)
    any_missing = any(card.missing for card in cards)
    notes = run_notes((card.run.id, card.notes) for card in cards)
    settings = settings_of(subjects := [card.run.subject for card in cards])
    varied = [name for name in differing(subjects, settings) if name not in ("model", "data")]
    notes += ranking_notes(cards)
    return Table(
        f"Standings: {title}",
        [
            ">rank",
            ">run",
            "name",
            *varied,
            ">solved",
            ">rejected",
            ">tokens",
            *([">cost"] if priced else []),
            *([">missing"] if any_missing else []),
            *(f">{name}" for name in names),
        ],
        [
            [
                rank,
                card.run.id,
                card.run.label,
                *(short_value(settings[card.run.id].get(name)) for name in varied),
                f"{format_mean(standing.solved)}/{card.problems}" if rank else None,
                format_mean(standing.rejected) if rank else None,
                format_count(card.cost.tokens),
                *([money(card.cost.money)] if priced else []),
                *([format_count(card.missing)] if any_missing else []),
                *_cells(card.metrics, names),
            ]
            for card, rank, standing, _ in places
        ],
        notes,
        keys=3,
    )


def run_notes(notes_by_run: Iterable[tuple[int, Sequence[str]]]) -> list[str]:
    """Each note once, with the runs that have it."""
    runs: dict[str, list[str]] = {}
    for run, notes in notes_by_run:
        for note in notes:
            runs.setdefault(note, []).append(str(run))
    return [f"Run{'s' * (len(ids) > 1)} {', '.join(ids)}: {note}" for note, ids in runs.items()]


def ranking_notes(cards: Sequence[Scorecard]) -> list[str]:
    """What a reader must know about how these runs are ranked."""
    notes = _on_points(cards)
    if any(card.metric("points") for card in cards):
        notes.append("Points rank first, with every problem counting the same.")
    if len({(card.problems, card.samples, card.run.target.attempts) for card in cards}) > 1:
        notes.append("These runs had different numbers of problems, samples or attempts.")
    if len(choices := {card.problem_ids for card in cards}) > 1:
        shared = count(len(frozenset.intersection(*choices)), "problem")
        notes.append(
            f"Each run is scored on its own problems, and they have {shared} in common."
            " `upsolve compare` scores two runs on what they share."
        )
    if len({card.run.config.agent for card in cards}) > 1:
        agents = ", ".join(str(card.run.id) for card in cards if card.run.config.agent)
        notes.append(
            f"Agents (run {agents}) could run their code before submitting, and the others could"
            " not. `upsolve compare` sets them side by side at equal tokens."
        )
    if any(card.samples > card.problems for card in cards):
        notes.append("Solved and rejected are means over samples, so more samples buy no rank.")
    if any(card.run.target.until_solved for card in cards):
        notes.append(
            "After --until-solved, only each problem's first sample counts towards a rank."
        )
    return notes


def _on_points(cards: Sequence[Scorecard]) -> list[str]:
    attempts = max((card.run.target.attempts for card in cards if card.metric("points")), default=0)
    note = (
        f"points takes a sample's best on each subtask over up to {attempts} attempts, as at the"
        " IOI. best_attempt takes its best single one."
    )
    return [note] if attempts > 1 else []


def of_comparison(comparison: Comparison) -> Iterator[Table]:
    base, other = comparison.base, comparison.other
    notes = [
        f"{row.name}: higher on {count(row.better, 'problem')} and lower on {row.worse:,} of"
        f" {row.problems:,}. By the {row.test} test, chance"
        f" {'is unlikely to' if row.p_value < 0.05 else 'could'} explain that."
        for row in comparison.differences
    ]
    yield Table(
        f"Run {other.id} ({other.label}) against run {base.id} ({base.label}),"
        f" on {count(comparison.problems, 'problem')}",
        ["score", f">run {base.id}", f">run {other.id}", ">difference", ">95% interval", ">p"],
        [
            [
                row.name,
                percent(row.base),
                percent(row.other),
                _points(row.difference),
                _signed(row.interval),
                f"{row.p_value:.3f}" if row.p_value >= 0.001 else "<0.001",
            ]
            for row in comparison.differences
        ],
        [*notes, *(f"Warning: {warning}" for warning in comparison.warnings)],
    )
    if comparison.equal_tokens:
        yield _equal_tokens(comparison.equal_tokens)
    flips = sorted(comparison.flips, key=lambda flip: flip.change)
    gained = sum(flip.change == "gained" for flip in flips)
    titled = any(flip.title != flip.problem for flip in flips)
    yield Table(
        f"Problems that flipped: {gained:,} gained and {len(flips) - gained:,} lost",
        ["change", "problem", *(["title"] if titled else []), f"run {base.id}", f"run {other.id}"],
        [
            [flip.change, flip.problem, *([flip.title] if titled else []), flip.base, flip.other]
            for flip in flips
        ],
        keys=0,
    )


def _scores(card: Scorecard) -> Table:
    run, env = card.run, bool(card.env_problems)
    solved = (
        f"{card.solved:,} of {count(card.problems, 'problem')} solved, " if card.metrics else ""
    )
    counts = ", ".join(f"{name.replace('_', ' ')} {n:,}" for name, n in card.counts.items())
    return Table(
        f"Run {run.id} ({run.label}) on {run.config.benchmark}:"
        f" {solved}{count(card.samples, 'sample')}",
        ["score", ">value", ">95% interval", ">missing", *([">over all problems"] if env else [])],
        [
            [
                metric.name,
                percent(metric.value),
                metric.interval and _span(metric.interval),
                metric.missing,
                *([percent(metric.over_all)] if env else []),
            ]
            for metric in card.metrics
        ],
        [*([f"Counted: {counts}."] if counts else []), *_on_points([card]), *card.notes],
    )


def _breakdown(card: Scorecard, dimension: str, groups: Sequence[Group]) -> Table:
    names = list(dict.fromkeys(metric.name for group in groups for metric in group.metrics))
    own = [name for name in names if name in card.own]
    return Table(
        f"By {dimension}",
        [
            dimension,
            ">solved",
            *([">missing"] if card.missing else []),
            *(f">{name}" for name in names),
        ],
        [
            [
                group.name,
                f"{group.solved}/{group.problems}" if group.metrics else None,
                *([group.missing] if card.missing else []),
                *_cells(group.metrics, names),
            ]
            for group in groups
        ],
        [f"{', '.join(own)}: the plain estimate, not the benchmark's own."] if own else [],
    )


def _cost(cost: Cost) -> Table:
    rows = [
        [
            name,
            show(total),
            show(per_solved),
            interval and "–".join(str(show(limit)) for limit in interval),
        ]
        for name, show, total, per_solved, interval in (
            (
                "tokens",
                format_count,
                cost.tokens,
                cost.tokens_per_solved,
                cost.tokens_per_solved_interval,
            ),
            ("money", money, cost.money, cost.money_per_solved, cost.money_per_solved_interval),
        )
        if total is not None
    ]
    note = (
        f"{count(cost.replies, 'reply', 'replies')}: {cost.input_tokens:,} tokens in"
        f"{f' ({cost.cached_tokens:,} cached)' if cost.cached_tokens else ''},"
        f" {cost.output_tokens:,} out."
    )
    return Table("Cost", ["spent", ">in all", ">per solved problem", ">95% interval"], rows, [note])


def _agent(stats: AgentStats) -> Table:
    rows = [
        [
            name,
            format_count(total),
            None if each is None else f"{each:,.1f}",
            interval and "–".join(f"{limit:,.1f}" for limit in interval),
        ]
        for name, total, each, interval in (
            ("turns", stats.turns, stats.turns_per_solved, stats.turns_per_solved_interval),
            (
                "tool calls",
                stats.tool_calls,
                stats.tool_calls_per_solved,
                stats.tool_calls_per_solved_interval,
            ),
        )
    ]
    first = percent(stats.first_submission_accepted, stats.first_submission_accepted_interval)
    notes = [f"First submissions accepted: {first}."] if first else []
    return Table("Agent", ["spent", ">in all", ">per solved problem", ">95% interval"], rows, notes)


def _equal_tokens(rows: Sequence[EqualTokens]) -> Table:
    return Table(
        "The agent against repair and fresh samples, for the same tokens",
        [">tokens", ">agent", ">repair", ">fresh", ">gain on repair", ">gain on fresh"],
        [
            [
                format_count(row.tokens),
                *map(percent, (row.agent, row.repair, row.fresh)),
                row.over_repair_interval and _signed(row.over_repair_interval),
                row.over_fresh_interval and _signed(row.over_fresh_interval),
            ]
            for row in rows
        ],
        [
            "Each method is capped so that it spends these tokens on a problem, on average. Gains"
            " are 95% intervals. An empty cell means that the run spent fewer tokens: resume it"
            " with more --turns, --attempts or --samples."
        ],
    )


def _repair(card: Scorecard) -> Iterator[Table]:
    repair = card.repair
    if not repair.rates:
        return
    yield Table(
        "What the next attempt mended",
        ["after", ">tried again", ">accepted", ">share"],
        [
            [
                row.verdict,
                format_count(row.retried),
                format_count(row.mended),
                percent(row.share, row.interval),
            ]
            for row in repair.rates
        ],
    )
    yield Table(
        "Repair against fresh samples, for the same tokens",
        [">attempts", ">tokens", ">repair", ">fresh", ">fresh tries", ">gain", ">95% interval"],
        [
            [
                row.attempts,
                format_count(row.tokens),
                percent(row.repair),
                percent(row.fresh),
                f"{row.fresh_samples:.1f}",
                _points(row.repair - row.fresh),
                _signed(row.interval),
            ]
            for row in repair.versus_resampling
        ],
        [repair.note] if repair.note else [],
    )


def _cells(metrics: Sequence[Metric], names: Sequence[str]) -> list[str | None]:
    cells = {metric.name: percent(metric.value, metric.interval) for metric in metrics}
    return [cells.get(name) for name in names]


def _span(interval: Sequence[float]) -> str:
    return f"{interval[0] * 100:.1f}–{interval[1] * 100:.1f}"


def _points(difference: float) -> str:
    return f"{difference * 100:+z.1f}"


def _signed(interval: Interval) -> str:
    return " to ".join(map(_points, interval))
