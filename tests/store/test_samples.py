"""The store's queries agree with what a sample says of itself."""

import pytest
from hypothesis import given
from hypothesis import strategies as st
from msgspec.structs import replace

from upsolve.data.config import (
    RunConfig,
    RunTarget,
)
from upsolve.data.problems import Problem
from upsolve.data.runs import Step
from upsolve.data.verdicts import Verdict
from upsolve.store import Store

PROBLEM = Problem(id="a", title="A", statement="")


@pytest.fixture(scope="module")
def store(tmp_path_factory):
    with Store(tmp_path_factory.mktemp("one") / "upsolve.db", create=True) as store:
        with store.writing():
            store.runs.create(RunConfig(benchmark="contest"), "")
            store.problems.put(1, PROBLEM, 0, "")
            store.problems.set_target(1, "a", 2, 1)
            store.samples.add(1, "a", [0], 1)
        yield store


@given(
    verdicts=st.lists(st.sampled_from([None, *Verdict]), max_size=3).map(tuple),
    allowed=st.integers(1, 4),
    closed=st.booleans(),
    open_calls=st.integers(0, 1),
    max_turns=st.integers(0, 3),
    fault=st.sampled_from([None, Verdict.API, Verdict.ENV]),
)
def test_sql_finds_what_a_sample_says_of_itself(store, **state):
    with store.writing():
        sample = store.samples.save(replace(store.samples.get(1), **state))
    assert list(store.samples.unfinished(1)) == [sample] * (sample.step is not Step.DONE)
    assert list(store.samples.with_faults(1)) == [sample] * sample.has_fault
    is_open = not (sample.solved_at or sample.closed)
    left = len(sample.verdicts) < sample.allowed
    run = store.runs.get(1)
    assert store.samples.may_need_replies(run) == (is_open and left)
    assert (
        store.samples.may_need_replies(replace(run, target=RunTarget(until_solved=True))) == is_open
    )
