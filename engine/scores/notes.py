"""The sentences that stand beside a run's scores."""

from collections.abc import Iterator

from upsolve.data.runs import JUDGING_REVISION
from upsolve.data.shards import format_shards, missing_shards
from upsolve.data.text import count
from upsolve.data.verdicts import Verdict
from upsolve.engine.config.comparability import mixed_options
from upsolve.engine.scores.names import brief
from upsolve.engine.scores.records import AgentStats, Scorecard
from upsolve.engine.scores.tally import Tally
from upsolve.store import Store, command_on
from upsolve.store.replies import ReplyStats


def notes_on(store: Store, card: Scorecard, tally: Tally, stats: ReplyStats) -> Iterator[str]:
    if hidden := store.problems.hidden(card.run.id):
        every = count(card.problems + hidden, "problem")
        yield f"Scores are over a choice of {card.problems:,} of the run's {every}."
    yield from _coverage(card, hidden)
    yield from _unequal_chances(store, card, tally)
    if card.missing:
        faults = [
            f"{number:,} {fault}"
            for fault in (Verdict.API, Verdict.JE)
            if (number := tally.verdicts[fault])
        ]
        yield (
            f"Scores are missing {card.missing:,} of {count(card.samples, 'sample')}"
            f"{' (' + ', '.join(faults) + ')' if faults else ''}: left out, not counted as failed."
        )
    if card.truncated:
        replies = count(card.cost.replies, "reply", "replies")
        yield f"Cut off at the token limit: {card.truncated:,} of {replies}."
    if stats.too_long:
        yield f"The prompt did not fit the context in {count(stats.too_long, 'sample')}: NOCODE."
    if refused := stats.final - stats.too_long:
        yield f"The model or a filter refused in {count(refused, 'sample')}: NOCODE."
    if stats.shortened:
        replies = count(stats.shortened, "reply", "replies")
        yield f"For {replies}, old turns or tool output were left out to fit the context."
    if card.agent:
        yield from _agent(card.agent)
    if card.cost.discarded:
        yield _discards(store, card)
    if card.flagged:
        yield f"{count(card.flagged, 'sample')} got feedback that no longer matches."
    if card.cost.unmetered and tally.metered:
        replies = count(card.cost.unmetered, "reply", "replies")
        yield f"Tokens and cost are unknown, as {replies} came with no usage."
    if card.cost.unpriced:
        replies = count(card.cost.unpriced, "reply", "replies")
        yield f"The cost is unknown, as {replies} came with no price. `resume --price` sets one."
    if tally.until_solved and card.metrics:
        yield (
            "No pass@k, as sampling stopped at a success. solved@N is solved within N samples."
            " The same command without --until-solved draws the rest."
        )
    yield from (f"Its scores are not comparable, as {caveat}." for caveat in card.caveats)
    if card.run.config.source == "imported" and card.metrics:
        yield from _unknown_judge_options(store, card)
    if (
        mixed_options(card.judge_configs) or card.run.data.tests_changed
    ) and card.run.data.location:
        command = command_on(store.path, "rejudge", [card.run])
        yield f"To judge all of its replies alike: {command}"
    if store.judgements.has_older_than(card.run.id, JUDGING_REVISION):
        yield (
            "It holds verdicts from an earlier upsolve, whose extraction of answers, compiler flags"
            " or imports differed. To judge its replies by today's rules, asking no model:"
            f" {command_on(store.path, 'rejudge', [card.run])}"
        )


def _agent(stats: AgentStats) -> Iterator[str]:
    if stats.never_submitted:
        yield f"{count(stats.never_submitted, 'sample')} ended with no submission: NOCODE."
    if stats.turns and not stats.tool_calls:
        yield (
            "No reply made a tool call. If the server lacks this model's tool parser, calls arrive"
            " as plain text: look with `upsolve show`."
        )


def _discards(store: Store, card: Scorecard) -> str:
    totals, tokens = store.discards.totals(card.run.id), card.cost.discarded_tokens
    counted = "" if card.cost.tokens is None else ", which the cost includes"
    bias = "Long replies break off more often, so asking again favours short ones."
    if totals.timed_out:
        bias = f"Of those, {totals.timed_out:,} timed out, so the score favours quick replies."
    return (
        f"Discarded {count(totals.replies, 'unusable reply', 'unusable replies')},"
        f" {'about ' if totals.estimated else ''}{count(tokens, 'token')}{counted}. {bias}"
        f" Commonest cause: {store.discards.commonest_reason(card.run.id)}"
    )


def _coverage(card: Scorecard, hidden: int) -> Iterator[str]:
    """Notes for scores that are not over exactly the data's problems."""
    run = card.run
    if absent := missing_shards(run.target.shards):
        yield f"This is part of a run: it lacks {format_shards(absent, most=12)}."
    elif run.config.source == "answers" and card.problems < run.data.size and not hidden:
        yield f"Scores are over {card.problems:,} of the data's {count(run.data.size, 'problem')}."
    if run.data.outdated:
        yield (
            f"Scores include {count(run.data.outdated, 'problem')} that the data has since removed"
            " or reworded."
        )
    if card.problems and card.env_problems == card.problems:
        yield (
            f"No score: none of its {count(card.problems, 'problem')} can run here (ENV). This"
            " machine is at fault, not the model. `upsolve show` gives each problem's reason."
        )
    elif card.env_problems:
        values = {metric.name: metric.over_all for metric in card.metrics}
        names = brief([name for name, value in values.items() if value is not None])
        over_all = ", ".join(f"{name} {values[name]:.1%}" for name in names)
        yield (
            f"{card.env_problems:,} of {count(card.problems, 'problem')} cannot run on this machine"
            " (ENV), and scores are over the rest."
            + (f" Over all problems: {over_all}." if over_all else "")
        )


def _unknown_judge_options(store: Store, card: Scorecard) -> Iterator[str]:
    if not store.judgements.configs(card.run.id):
        yield (
            "Its verdicts come from the imported file, which does not say under which limits they"
            " were made. `upsolve rejudge` with --data judges its answers here."
        )


def _unequal_chances(store: Store, card: Scorecard, tally: Tally) -> Iterator[str]:
    run = card.run
    if run.config.source == "solutions" or not tally.allowed:
        return
    runnable = {id: problem.samples for id, problem in tally.problems.items() if not problem.env}
    samples = set(runnable.values())
    if tally.until_solved:  # what a problem has then differs by design from what it may have
        states = store.problems.states(run.id)
        samples = {states[id].samples for id in runnable}
    ranges = [
        f"{min(counts):,} to {max(counts):,} {name}"
        for name, counts in (("samples", samples), ("attempts", tally.allowed))
        if len(counts) > 1
    ]
    if not ranges:
        return
    note = (
        f"Problems differ in their chances: they have {' and '.join(ranges)}. The number solved"
        " counts every chance, so it favours those with more."
    )
    if run.config.source == "model":
        counts = "--samples", max(samples), "--attempts", max(tally.allowed)
        note += f" To give all the same: {command_on(store.path, 'resume', [run], *counts)}"
    yield note
