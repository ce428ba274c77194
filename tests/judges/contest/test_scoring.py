"""Subtask scoring against a plain reference, on random trees of groups."""

from hypothesis import given, settings
from hypothesis import strategies as st

from upsolve.data.scoring import ScoredTest, Scoring, TestGroup
from upsolve.data.verdicts import Verdict
from upsolve.judges.contest.scoring import Scorer
from upsolve.judges.contest.validators import CheckerResult

TESTS = "abcdef"
WORST_FIRST = ["RE", "MLE", "TLE", "OLE", "WA", "AC"]

results = st.sampled_from(
    [CheckerResult(Verdict.AC)] * 4
    + [CheckerResult(Verdict(name)) for name in ("WA", "TLE", "RE")]
    + [CheckerResult(Verdict.PARTIAL, share=0.25)]
)


@st.composite
def groups(draw, made, depth=0):
    earlier = list(made)
    members = tuple(
        draw(groups(made, depth + 1))
        if depth < 3 and draw(st.booleans())
        else ScoredTest(draw(st.sampled_from(TESTS)), draw(st.sampled_from([0, 4, 20])))
        for _ in range(draw(st.integers(0, 4)))
    )
    made.append(name := f"g{len(made)}")
    return TestGroup(
        name,
        members,
        max_score=100_000 if not depth else 40,
        aggregation=draw(st.sampled_from(["sum", "avg", "min", "max", "all"])),
        stops=draw(st.booleans()),
        requires=tuple(draw(st.lists(st.sampled_from(earlier), max_size=1))) if earlier else (),
        reject_score=draw(st.sampled_from([0, 0, 1])),
        verdict_rule=draw(st.sampled_from(["worst_error", "first_error", "always_accept"])),
        accept_if_any=draw(st.booleans()),
    )


def reference(group, by_name, outcomes):
    """Looks at every test, and only then leaves out what the rules ignore."""
    if not all(reference(by_name[name], by_name, outcomes)[2] for name in group.requires):
        return "WA", 0, False
    rows = []
    for member in group.members:
        if isinstance(member, TestGroup):
            rows.append(reference(member, by_name, outcomes))
        elif (outcome := outcomes[member.name]).verdict in ("AC", "PARTIAL"):
            rows.append(("AC", member.worth * (outcome.share or 1), outcome.verdict == "AC"))
        else:
            rows.append((outcome.verdict, group.reject_score, False))
    rejected = [position for position, row in enumerate(rows) if row[0] != "AC"]
    if group.stops and rejected:
        rows = rows[: rejected[0] + 1]
    if not rows:
        return "AC", 0, True
    verdicts, scores, wholly = zip(*rows, strict=True)
    score = {
        "sum": sum(scores),
        "avg": sum(scores) / len(scores),
        "min": min(scores),
        "max": max(scores),
        "all": group.max_score * all(wholly),
    }[group.aggregation]
    verdict = {
        "worst_error": min(verdicts, key=WORST_FIRST.index),
        "first_error": verdicts[rejected[0]] if rejected else "AC",
        "always_accept": "AC",
    }[group.verdict_rule]
    return "AC" if group.accept_if_any and "AC" in verdicts else verdict, score, all(wholly)


@settings(max_examples=200, derandomize=True, deadline=None)
@given(st.builds(list).flatmap(groups), st.fixed_dictionaries(dict.fromkeys(TESTS, results)))
def test_scores_equal_a_reference_and_no_test_runs_twice(root, outcomes):
    by_name, ran = {group.name: group for group in root.groups()}, []

    def run(name):
        ran.append(name)
        return outcomes[name]

    result = Scorer(Scoring(root, tuple(by_name)), run, None).result()
    verdict, score, _ = reference(root, by_name, outcomes)
    assert abs(result.score - score) < 1e-6
    assert result.jury_accepts == (verdict == "AC")
    assert (result.verdict == "AC") == (score >= root.max_score)
    assert len(ran) == len(set(ran))
    for subtask in result.subtasks:
        if not subtask.skipped:
            assert (
                abs(subtask.score - reference(by_name[subtask.group], by_name, outcomes)[1]) < 1e-6
            )
