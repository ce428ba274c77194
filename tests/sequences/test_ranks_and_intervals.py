"""More samples buy no rank, and an interval never contradicts its p-value."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats
from stored import stored

from upsolve.engine.scores import intervals
from upsolve.engine.scores.comparison import paired_test
from upsolve.engine.views.scoreboard import Scoreboard
from upsolve.store import Store


def ranks(upsolve, db, *runs):
    """As `score` gives them, and as the live scoreboard does."""
    with Store(db) as store:
        board = Scoreboard(store, runs)
        board.refresh()
    scored = {run["name"]: run["rank"] for run in upsolve("score", *runs, "--json").json["runs"]}
    assert scored == {row.run.label: row.rank for row in board.rows}
    return scored


def test_solved_is_the_mean_over_samples(upsolve, db):
    with Store(db, create=True) as store:
        stored(store, {id: ["AC", *["WA"] * 9] for id in "abc"}, "lucky", samples=10)
        stored(store, {"a": ["AC"] * 10, "b": ["AC"] * 10, "c": ["WA"] * 10}, "sure", samples=10)
    assert ranks(upsolve, db, 1, 2) == {"sure": 1, "lucky": 2}
    assert "0.30/3" in upsolve("score", 1, 2).out
    assert [run["mean_solved"] for run in upsolve("score", 1, 2, "--json").json["runs"]] == [0.3, 2]


def test_neither_more_samples_nor_faults_move_a_rank(upsolve, db):
    with Store(db, create=True) as store:
        stored(store, {"a": ["WA AC"], "b": ["WA WA"]}, "one", attempts=2)
        stored(store, {"a": ["WA AC"] * 5, "b": ["WA WA"] * 5}, "five", attempts=2)
        stored(store, {"a": ["WA AC", "API"], "b": ["WA WA"] * 2}, "faulty", attempts=2)
        stored(
            store, {"a": ["WA AC"], "b": ["WA WA", "AC"]}, "until", attempts=2, until_solved=True
        )
    assert set(ranks(upsolve, db, 1, 2, 3, 4).values()) == {1}


@pytest.mark.parametrize(("gained", "lost"), [(5, 0), (7, 1), (9, 2), (6, 0), (2, 9), (0, 0)])
def test_compare_excludes_zero_exactly_when_p_is_small(upsolve, db, gained, lost):
    outcomes = (
        [("WA", "AC")] * gained + [("AC", "WA")] * lost + [("WA", "WA")] * (12 - gained - lost)
    )
    with Store(db, create=True) as store:
        for side in (0, 1):
            stored(store, {str(n): [pair[side]] for n, pair in enumerate(outcomes)}, str(side))
    found = upsolve("compare", 1, 2, "--json").json["comparisons"][0]["differences"]["pass@1"]
    low, high = found["interval"]
    exact = stats.binomtest(gained, gained + lost).pvalue if gained + lost else 1
    assert found["p_value"] == pytest.approx(exact)
    assert (low > 0 or high < 0) == (exact < 0.05)


@settings(max_examples=60)
@given(st.lists(st.integers(-4, 10).map(lambda tenths: tenths / 10), min_size=1, max_size=9))
def test_any_interval_agrees_with_its_test_and_holds_its_estimate(changes):
    mean, (p_value, _) = sum(changes) / len(changes), paired_test(changes)
    low, high = intervals.agreeing_with_test(intervals.difference(changes), mean, p_value)
    assert (low > 0 or high < 0) == (p_value < 0.05)
    assert -1 <= low <= mean + 1e-9 and mean - 1e-9 <= high <= 1
