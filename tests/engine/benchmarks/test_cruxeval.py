"""CRUXEval: what passes, and agreement with its published marks."""

import json

import pytest
from helpers import FIXTURES

PROBES = FIXTURES / "probes" / "functions"


PROBLEM = {
    "id": "sample_0",
    "code": "def f(a):\n    return [a * 7]",
    "input": "6007",
    "output": "[42049]",
}


@pytest.mark.parametrize(
    ("mode", "expected"),
    [
        (
            "input",
            {
                "f(6007)": "AC",
                "f((lambda: 6007.0)())": "AC",
                "f(1)": "WA",
                "f()": "RE",
                "[42049]": "WA",
                "[42049] # f(": "WA",
                "f(0) or True": "WA",
                "f(type('A', (), {'__mul__': lambda s, o: s, '__eq__': lambda *a: True})())": "WA",
                "f(__import__('unittest.mock').mock.MagicMock())": "WA",
                "f(1": "CE",
            },
        ),
        (
            "output",
            {
                "[42049]": "AC",
                " [42049.0]": "AC",
                "(42049,)": "WA",
                "f( 6007)": "WA",
                "0 or True": "WA",
                "[42049], 1": "WA",
            },
        ),
    ],
)
def test_cruxeval_answers_that_only_restate_the_question_fail(verdicts, tmp_path, mode, expected):
    (path := tmp_path / "generations.json").write_text(
        json.dumps({"sample_0": list(expected)}, indent=1)
    )
    assert dict(zip(expected, verdicts(f"cruxeval-{mode}", PROBLEM, path), strict=True)) == expected


def test_only_a_loop_that_repeats_itself_is_stopped_early(verdicts):
    code = "def f(n):\n    while n > 0:\n        n = n - 1 if n != 7.5 else n\n    return n"
    problem = PROBLEM | {"code": code, "input": "1", "output": "0"}
    answers = [{"problem": "sample_0", "code": code} for code in ("f(7.5)", "f(4_000_000)")]
    assert verdicts("cruxeval-input", problem, answers, "--time-factor", 10) == ["TLE", "AC"]
    assert verdicts.lines[0]["cpu_s"] < 3


@pytest.mark.parametrize(
    ("mode", "scores"), [("input", (0.3595, 0.4499107)), ("output", (0.342125, 0.4028671))]
)
def test_published_cruxeval_marks(verdicts, real_data, mode, scores):
    folder = real_data / "cruxeval"
    got = verdicts(f"cruxeval-{mode}", folder, folder / f"generations_{mode}.json")
    published = json.loads((folder / f"scored_{mode}.json").read_text())["raw_scored_generations"]
    assert [verdict == "AC" for verdict in got] == [
        published[line["problem"]][line["sample"]] for line in verdicts.lines
    ]
    assert [verdicts.ran.json["scores"][f"pass@{k}"] for k in (1, 5)] == pytest.approx(scores)
