"""Scores, intervals and comparisons, against counts made the long way."""

from collections import Counter
from itertools import combinations, permutations
from statistics import fmean

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from stored import stored

from upsolve.data.errors import UpsolveError
from upsolve.data.runs import Sample
from upsolve.data.verdicts import Verdict
from upsolve.engine.benchmarks.contest import Contest
from upsolve.engine.benchmarks.parts import BenchmarkScores, Scorer
from upsolve.engine.formats.report.leaderboard import leaderboard
from upsolve.engine.scores import compare, headlines, intervals, matching_samples, scorecard
from upsolve.engine.scores.comparison import paired_test
from upsolve.engine.scores.curves import plot_of
from upsolve.engine.scores.tally import Tally
from upsolve.store import Store


@pytest.fixture
def store(db):
    with Store(db, create=True) as store:
        yield store


def sample(problem, verdicts, allowed=1, fault=None, closed=False):
    verdicts = tuple(None if word == "?" else Verdict(word) for word in verdicts.split())
    return Sample(
        0, 1, problem, 0, allowed, verdicts, closed, fault and Verdict(fault), False, None, ""
    )


def values(metrics):
    return {metric.name: metric.value for metric in metrics}


@given(st.lists(st.lists(st.booleans(), min_size=1, max_size=7), min_size=1, max_size=4))
def test_pass_at_k_is_the_share_of_all_draws_that_hold_a_pass(problems):
    samples = [
        sample(str(n), "AC" if passed else "WA")
        for n, passes in enumerate(problems)
        for passed in passes
    ]
    expected = {
        f"pass@{k}": fmean(fmean(map(any, combinations(passes, k))) for passes in problems)
        for k in range(1, min(map(len, problems)) + 1)
    }
    tally = Tally(samples)
    metrics = tally.metrics(name for name in tally.names() if name.startswith("pass"))
    assert values(metrics) == pytest.approx(expected)
    assert all(
        0 <= metric.interval[0] <= metric.value <= metric.interval[1] <= 1 for metric in metrics
    )


def test_what_is_not_known_is_missing_rather_than_failed():
    tally = Tally(
        [
            sample("a", "WA AC", 2),
            sample("b", "WA", 2, fault="API"),
            sample("c", "JE", 2),
            sample("d", "?", 2),
            sample("e", "NOCODE", 2, closed=True),
            sample("f", "AC WA", 2),
        ]
    )
    metrics = tally.metrics(tally.names())
    assert values(metrics) == {"pass@1": 1 / 4, "refine@1": 1 / 4, "refine@2": 2 / 3}
    assert ([metric.missing for metric in metrics], tally.missing) == ([2, 2, 3], 3)
    assert tally.verdicts == {"AC": 2, "API": 1, "JE": 1, "NOCODE": 1}


@pytest.mark.parametrize(("problems", "samples"), [(16, 1), (16, 10), (100, 5)])
@pytest.mark.parametrize("truth", [0.04, 0.3, 0.5, 0.96])
def test_intervals_cover_the_true_score(problems, samples, truth):
    random = np.random.default_rng(1)
    passes = random.binomial(samples, random.beta(truth, 1 - truth, (300, problems)))
    spans = [intervals.share(Counter((n, samples) for n in row)) for row in passes.tolist()]
    covered = fmean(low <= truth <= high for low, high in spans)
    assert covered >= 0.92
    assert covered <= 0.985 or problems == 16  # so few allow no tighter fit


@pytest.mark.parametrize("problems", [16, 200])
def test_intervals_cover_the_true_difference(problems):
    changes = np.random.default_rng(1).choice([-1, 0, 1], (400, problems), p=[0.05, 0.8, 0.15])
    spans = map(intervals.difference, changes.tolist())
    covered = fmean(low <= 0.1 <= high for low, high in spans)
    assert 0.92 <= covered <= (0.995 if problems == 16 else 0.98)


def test_more_samples_of_the_same_problems_do_not_narrow_an_interval():
    few, many = (intervals.share({(n, n): 8, (0, n): 8}) for n in (1, 100))
    assert few == pytest.approx(many)
    assert intervals.share({(0, 1): 16}) == pytest.approx(
        (0, 1 - (0.025 / 0.6) ** (1 / 16)), abs=0.02
    )


def test_very_many_distinct_problems_give_the_normal_interval():
    changes = np.random.default_rng(1).uniform(-1, 1, 5000)
    low, high = intervals.difference(changes.tolist())
    assert high - low == pytest.approx(2 * 1.96 * changes.std() / 5000**0.5, rel=0.1)


def test_problems_that_cannot_run_are_set_apart(store):
    card = scorecard(store, stored(store, {"a": ["AC"], "b": ["WA"], "c": ["ENV"], "d": ["ENV"]}))
    first = card.metric("pass@1")
    assert (first.value, first.over_all, first.missing, card.env_problems) == (0.5, 0.25, 0, 2)
    assert "pass@1 25.0%" in card.notes[0]
    card = scorecard(store, stored(store, {"a": ["ENV"]}))
    assert card.metrics == () and "machine is at fault" in card.notes[0]


def test_until_solved_gives_solved_within_and_no_pass_at_k(store):
    samples = {"a": ["AC"], "b": ["WA", "WA", "AC"], "c": ["WA"] * 3, "d": ["WA", "API"]}
    card = scorecard(store, stored(store, samples, until_solved=True, samples=3))
    assert values(card.metrics) == {
        "refine@1": 1 / 4,
        "solved@1": 1 / 4,
        "solved@2": 1 / 3,
        "solved@3": 2 / 3,
    }
    assert card.metric("solved@3").missing == 1


def test_an_ambiguous_date_is_named_and_not_guessed(store):
    about = {"a": {"date": "2024/3/9"}, "b": {"date": "01/02/2024"}}
    card = scorecard(store, stored(store, {"a": ["AC"], "b": ["WA"]}, about=about))
    assert [month for month, _ in card.date_curve] == ["2024-03"]
    [note] = card.notes
    assert "1 problem whose date is ambiguous or unreadable, such as '01/02/2024'" in note
    assert "Left out: 1 problem with no readable date" in plot_of([card], "date").notes[0]


def test_breakdowns_and_the_samples_behind_them(store):
    about = {
        "a": {"categories": ("dp", "graphs"), "difficulty": "1200", "date": "2024-03-09T00:00"},
        "b": {"categories": ("dp",), "difficulty": "800", "date": "2024-03-20"},
    }
    run = stored(store, {"a": ["AC"], "b": ["WA AC"], "c": ["CE API"]}, about=about, attempts=2)
    card = scorecard(store, run)
    assert {
        dimension: [group.name for group in groups] for dimension, groups in card.breakdowns.items()
    } == {
        "category": ["dp", "graphs", "(none)"],
        "difficulty": ["800", "1200", "(none)"],
        "date": ["2024-03", "(none)"],
    }
    dp = card.breakdowns["category"][0]
    assert values(dp.metrics) == {"pass@1": 0.5, "refine@2": 1}

    def behind(row):
        return {
            found.problem: passed
            for found, passed in matching_samples(store, run, row.sample_filter)
        }

    assert behind(dp.metrics[0]) == {"a": True, "b": False}
    assert behind(card.metric("refine@2")) == {"a": True, "b": True, "c": None}
    assert behind(card.verdicts[-1]) == {"c": None}
    assert [behind(rate) for rate in card.repair.rates] == [{"b": True}]


def test_cost_and_replies_cut_off(store):
    samples = {"a": ["NOCODE! AC"], "b": ["WA WA"]}
    card = scorecard(store, stored(store, samples, attempts=2, price=(1000, 4000)))
    assert (card.cost.tokens, card.cost.tokens_per_solved, card.truncated) == (60, 60, 1)
    assert card.cost.money == pytest.approx(0.12) == card.cost.money_per_solved
    low, high = card.cost.tokens_per_solved_interval
    assert 30 <= low < 60 < high
    for usage in ((None, None), (10, None)):
        cost = scorecard(store, stored(store, samples, usage=usage, price=(1, 1))).cost
        assert (cost.tokens, cost.money, cost.tokens_per_solved) == (None, None, None)


def test_repair_is_set_against_fresh_samples_at_the_same_spend(store):
    samples = {"a": ["AC", "WA AC", "CE AC"], "b": ["WA WA", "WA AC", "AC"]}
    repair = scorecard(store, stored(store, samples, attempts=2)).repair
    assert [(rate.verdict, rate.retried, rate.mended) for rate in repair.rates] == [
        ("WA", 3, 2),
        ("CE", 1, 1),
    ]
    orders = list(permutations([True, False, False]))
    [versus] = repair.versus_resampling
    assert versus.tokens == pytest.approx(fmean(15 if order[0] else 30 for order in orders))
    assert versus.fresh == pytest.approx(fmean(any(order[:2]) for order in orders))
    assert (versus.repair, versus.fresh_samples) == pytest.approx((5 / 6, 2))
    alone = scorecard(store, stored(store, {"a": ["WA AC"]}, attempts=2)).repair
    assert alone.versus_resampling == () and "--samples" in alone.note


def own_scorer(monkeypatch, score):
    monkeypatch.setattr(Contest, "scorer_type", type("Own", (Scorer,), {"score": score}))


def test_a_benchmarks_own_scores_replace_and_join_ours(store, monkeypatch):
    by_problem = {"pass@1": {"x": 0.5, "y": 0}, "all@1": {"x": 0.125}}
    own_scorer(
        monkeypatch, lambda *_: BenchmarkScores(by_problem, {"unparsed": 3}, ["Mind the gap."])
    )
    card = scorecard(store, stored(store, {"a": ["AC"], "b": ["WA"]}))
    assert values(card.metrics) == {"pass@1": 0.25, "refine@1": 0.5, "all@1": 0.125}
    assert (card.own, card.counts) == (("pass@1", "all@1"), {"unparsed": 3})
    assert card.notes == ("Mind the gap.",)


def test_runs_are_paired_by_problem(store):
    ids = "abcdefgh"
    base = stored(store, {id: ["AC" if id == "a" else "WA"] for id in ids} | {"x": ["AC"]})
    changed = {id: ["TLE" if id == "a" else "API" if id == "h" else "AC"] for id in ids[::-1]}
    other = stored(
        store, changed, about={"b": {"time_limit": 2.0}}, settings={"prompt": "p", "top_p": 0.5}
    )
    [pair] = compare(store, [base, other])
    [difference] = pair.differences
    assert (difference.problems, difference.better, difference.worse, difference.test) == (
        7,
        6,
        1,
        "exact McNemar",
    )
    assert (difference.difference, difference.p_value) == pytest.approx((5 / 7, 2 * 8 / 2**7))
    assert Counter(flip.change for flip in pair.flips) == {"gained": 6, "lost": 1}
    for word in ("labels differ on 1", "prompts", "top-p", "only run 1", "missing 1"):
        assert word in " ".join(pair.warnings)
    with pytest.raises(UpsolveError, match="no problem in common"):
        compare(store, [base, stored(store, {"z": ["AC"]})])


def test_a_benchmark_that_averages_in_its_own_way_is_compared_in_that_way(store, monkeypatch):
    def score(self, records):
        by_problem = {"group": records.samples[0].run / 4}
        names = (f"{name}@{k}" for name in ("pass", "all") for k in (1, 2))
        return BenchmarkScores(dict.fromkeys(names, by_problem), {}, [])

    own_scorer(monkeypatch, score)
    runs = [stored(store, {"a": ["AC"]}) for _ in range(2)]
    [pair] = compare(store, runs)
    assert {difference.name: difference.difference for difference in pair.differences} == {
        "pass@1": 0.25,
        "all@1": 0.25,
    }
    assert headlines([scorecard(store, runs[0]).names]) == ["pass@1", "pass@2", "all@1"]


def test_the_paired_test_fits_the_differences():
    assert paired_test([0, 0]) == (1, "exact McNemar")
    assert paired_test([0.1, 0.2, 0.3, 0.4, 0]) == (2 / 16, "permutation")
    assert paired_test([0.1, -0.1, 0.2, -0.2] * 100) == (pytest.approx(1), "paired t")


def test_the_leaderboard_ranks_only_those_who_entered_everything(store):
    elsewhere = {"benchmark": "contest", "variant": {"split": "other"}}
    runs = [
        stored(store, {"a": ["AC"]}, "absent"),
        stored(store, {"a": ["AC"]}, "whole"),
        stored(store, {"a": ["WA"]}, "whole", settings=elsewhere),
    ]
    leaders = leaderboard([scorecard(store, run) for run in runs])
    assert [(leader.rank, leader.name, leader.mean) for leader in leaders] == [
        (1, "whole", 0.5),
        (None, "absent", None),
    ]


def test_after_until_solved_only_first_samples_count_towards_refine_at_k(store):
    run = stored(store, {"a": ["WA", "WA", "WA"], "b": ["AC"]}, samples=3, until_solved=True)
    assert scorecard(store, run).metric("refine@1").value == 0.5
