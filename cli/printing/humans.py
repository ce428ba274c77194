"""What commands print of runs' places among a contest's teams."""

from collections.abc import Sequence
from typing import Any

from upsolve.cli.output import say
from upsolve.data.human_standings import HumanStandings
from upsolve.data.text import one_line
from upsolve.engine.scores.humans import HumanRank, warnings_on


def say_warnings(humans: HumanStandings, ranks: Sequence[HumanRank]) -> None:
    for warning in warnings_on(humans, ranks):
        say(one_line(f"Warning: {warning}"))


def with_human_ranks(
    summaries: Sequence[dict[str, Any]], ranks: Sequence[HumanRank]
) -> list[dict[str, Any]]:
    fields = {rank.run.id: {"human_rank": rank.fields} for rank in ranks}
    return [summary | fields.get(summary["run"], {}) for summary in summaries]
