"""No two problems share an id."""

from hypothesis import given, settings
from hypothesis import strategies as st

from upsolve.data.problems import Problem, with_unique_ids

QUICK = settings(max_examples=40)


def unique(ids):
    problems = (Problem(id=name, title="", statement="") for name in ids)
    return [problem.id for problem in with_unique_ids(problems)]


def test_repeated_ids_are_numbered():
    assert unique(["a", "b", "a", "a"]) == ["a", "b", "a#2", "a#3"]


@QUICK
@given(st.lists(st.sampled_from(["a", "a#2", "a#3", "a#2#2"])))
def test_ids_never_collide(ids):
    assert len(set(unique(ids))) == len(ids)
