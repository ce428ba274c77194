from itertools import combinations
from statistics import fmean

import pytest
from hypothesis import given
from hypothesis import strategies as st

from upsolve.data.runs import Sample
from upsolve.data.verdicts import Verdict
from upsolve.engine.scores import Tally


def sample(problem, marks, allowed=1, fault=None, closed=False):
    marks = tuple(None if it == "?" else Verdict(it) for it in marks.split())
    return Sample(
        0, 1, problem, 0, allowed, marks, closed, fault and Verdict(fault), False, None, ""
    )


@given(st.lists(st.lists(st.booleans(), min_size=1, max_size=7), min_size=1, max_size=4))
def test_pass_at_k_is_the_share_of_all_draws_that_hold_a_pass(problems):
    samples = [sample(str(n), "AC" if it else "WA") for n, its in enumerate(problems) for it in its]
    expected = {
        f"pass@{k}": fmean(fmean(map(any, combinations(passes, k))) for passes in problems)
        for k in range(1, min(map(len, problems)) + 1)
    }
    scores = Tally(samples).scores()
    assert {k: v for k, v in scores.items() if k.startswith("pass")} == pytest.approx(expected)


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
    assert tally.scores() == pytest.approx({"pass@1": 1 / 4, "refine@1": 1 / 4, "refine@2": 2 / 3})
    assert tally.missing == 3
    assert tally.verdicts == {"AC": 2, "API": 1, "JE": 1, "NOCODE": 1}
