"""BigO(Bench)'s three tasks: marks, feedback and scores."""

import itertools
import json
from statistics import fmean

import pytest
from helpers import fenced, read_lines, write_lines
from tools import LINEAR, LISTS
from tools import bigo_row as row

from upsolve.data.cache import Cache
from upsolve.data.config import (
    JudgeConfig,
    RunConfig,
)
from upsolve.data.profiles import Curve, Profile
from upsolve.data.verdicts import Result, Verdict
from upsolve.engine.benchmarks.bigo.generate import Rank
from upsolve.store import Store

READ = "n = int(input())\na = list(map(int, input().split()))\n"
SORTING = READ + "a.sort()\nprint(1 + sum(a[i] != a[i - 1] for i in range(1, n)))\n"
QUADRATIC = READ + "print(sum(all([a[j] != a[i] for j in range(i)]) for i in range(n)))\n"


@pytest.fixture
def judge(upsolve, tmp_path):
    def call(task, rows, answers, *more):
        data = write_lines(tmp_path / "rows.jsonl", rows)
        lines = [
            answer if isinstance(answer, dict) else {"problem": answer[0], "reply": answer[1]}
            for answer in answers
        ]
        given, results = write_lines(tmp_path / "answers.jsonl", lines), tmp_path / "out.jsonl"
        files = "--data", data, "--answers", given, "--results", results
        ran = upsolve("judge", f"bigo-{task}", *files, "--json", "--workers", 1, *more)
        return ran, [line["verdict"] for line in read_lines(results)] if ran.status == 0 else []

    return call


@pytest.fixture
def live(upsolve, server, tmp_path):
    def call(task, rows, *more):
        data = write_lines(tmp_path / "rows.jsonl", rows)
        model = "--model", "m", "--base-url", server.url, "--workers", 1
        return upsolve("run", f"bigo-{task}", "--data", data, *model, "--json", *more)

    return call


@pytest.mark.parametrize(
    ("label", "reply", "ours", "original"),
    [
        ("O(nlogn)", "It sorts: $O(n \\log n)$.", "AC", "AC"),
        ("O(nlogn)", "O(n log n + n)", "AC", "WA"),
        ("O(n+m)", "O(1 + n)", "WA", "AC"),
        ("O(n)", "O(2^n)", "WA", "AC"),
        ("O(n)", "Θ(k)", "AC", "NOCODE"),
        ("O(n)", "O(n), by foo(x*y)", "AC", "WA"),
        ("O(n)", "<think>O(n)</think>No idea.", "NOCODE", "NOCODE"),
        ("O(n+m)log(n+m)", "O((n+m) log(n+m))", "AC", "WA"),
    ],
)
def test_a_prediction_is_marked_both_ways(judge, label, reply, ours, original):
    given = "predict", [row("1_1", label)], [("1_1", reply)]
    assert judge(*given)[1] == [ours]
    assert judge(*given, "--compatible")[1] == [original]


def test_a_class_that_cannot_be_read_is_wrong_and_counted(judge):
    answers = [("1_1", "O(n ??)"), {"problem": "1_1", "code": "constant"}]
    ran, verdicts = judge("predict", [row("1_1", "O(n)")], answers)
    assert verdicts == ["WA", "WA"]
    assert ran.json["unreadable_classes"] == 2


def test_scores_match_a_count_of_every_draw(judge):
    labels = {"1_1": "O(n**2)", "1_2": "O(n)", "1_3": "O(nlogn)", "2_1": "O(n)", "2_2": "O(1)"}
    hits = {"1_1": "1101", "1_2": "0101", "1_3": "1100", "2_1": "1110", "2_2": "0001"}
    answers = [(id, labels[id] if hit == "1" else "O(n^3)") for id in hits for hit in hits[id]]
    scores = judge("predict", [row(*item) for item in labels.items()], answers)[0].json["scores"]

    def chance(k, *ids):
        good = [all(hits[id][at] == "1" for id in ids) for at in range(4)]
        return fmean(map(any, itertools.combinations(good, k)))

    problems = ("1_1", "1_2", "1_3"), ("2_1", "2_2")
    for k in range(1, 5):
        assert [scores[f"{name}@{k}"] for name in ("pass", "best", "all")] == pytest.approx(
            [
                fmean(fmean(chance(k, id) for id in ids) for ids in problems),
                fmean([chance(k, "1_2"), chance(k, "2_2")]),
                fmean(chance(k, *ids) for ids in problems),
            ]
        )
    assert scores["refine@1"] == scores["pass@1"]


def test_the_originals_results_are_paired_by_sample_not_by_arrival(judge):
    def line(id, sample, reply):
        dialog = [{"source": "user", "body": "O(1)?"}, {"source": "assistant", "body": reply}]
        return {"solution_id": f"{id}_{sample}", "raw": {"sample": sample}, "dialog": dialog}

    answers = [line("1_1", 0, "O(n)"), line("1_1", 1, None)]
    answers += [line("1_2", 1, "O(n)"), line("1_2", 0, "O(1)")]
    ran, _ = judge("predict", [row("1_1", "O(n)"), row("1_2", "O(1)")], answers)
    assert ran.json["scores"]["all@1"] == 0.5


@pytest.mark.parametrize(
    ("task", "rows", "more", "said"),
    [
        ("predict", [row("1_1", "O(n)")], ["--axis", "space"], "no space classes"),
        ("predict", [row("1_1", "O(n)"), row("1_2", "O(n)", axis="space")], [], "--axis"),
        ("predict", [row("1_1", "O(n +)")], [], "line 1"),
        ("predict", [row("1_1", None)], [], "neither"),
        ("predict", [row("1_1", "O(n)")], ["--no-conditioning"], "no meaning"),
        ("generate", [row("1_1", "O(n)", tests={})], [], "no tests"),
        ("generate", [row("1_1", "O(n)")], ["--language", "cpp"], "in python"),
        ("rank", [row("1_1", "O(n)", time_curve_coefficient=None)], [], "time_curve_coefficient"),
    ],
)
def test_bad_input_is_refused(judge, task, rows, more, said):
    ran, _ = judge(task, rows, [("1_1", "O(n)")], *more)
    assert ran.status == 2
    assert said in ran.err


def test_switching_compatible_buys_no_reply_again(live, server, upsolve):
    server.reply_with("O(n log n + n)")
    rows = [row("1_1", "O(nlogn)")]
    ours, theirs = live("predict", rows).json, live("predict", rows, "--compatible").json
    assert (ours["verdicts"], theirs["verdicts"]) == ({"AC": 1}, {"WA": 1})
    assert upsolve("rejudge", "--json").json["verdicts"] == {"WA": 1}
    assert upsolve("rejudge", "--no-compatible", "--json").json["verdicts"] == {"AC": 1}
    assert len(server.requests) == 1


def test_a_prediction_is_asked_and_repaired_without_its_label(live, server):
    server.reply_with("O(n)", "O(n*m)")
    rows = [row("1_1", "O(n*m)", axis="space")]
    ran = live("predict", rows, "--attempts", 2, "--detailed-instructions")
    prompt, _, feedback = server.requests[1].messages
    assert "space complexity" in prompt
    assert "without bound" in prompt
    assert LINEAR.strip() in prompt
    assert "n*m" not in prompt + feedback
    assert (ran.json["scores"]["pass@1"], ran.json["scores"]["refine@2"]) == (0, 1)


def test_a_wrong_class_is_fed_back_and_repaired(live, server, db):
    server.reply_with(fenced(QUADRATIC), fenced(LINEAR))
    scores = live("generate", [row("1_1", "O(n)")], "--attempts", 2).json["scores"]
    prompt, _, feedback = server.requests[1].messages
    assert "Required time complexity: O(n)" in prompt
    assert "measured as O(n^2)" in feedback
    assert "line 3" in feedback
    assert "424242" not in prompt + feedback
    assert (scores["pass@1"], scores["tests_only@1"], scores["refine@2"]) == (0, 1, 1)
    with Store(db) as store:
        [sample] = store.samples.of_run(1)
        assert sample.verdicts == (Verdict.BIGO, Verdict.AC)
        assert store.profiles.get(sample.id, 1).time == "O(n^2)"


def test_no_conditioning_keeps_the_class_from_the_model(live, server):
    server.reply_with(fenced(LINEAR))
    ran = live("generate", [row("1_1", "O(nlogn)", SORTING)], "--no-conditioning", "--attempts", 2)
    prompt, _, feedback = server.requests[1].messages
    assert "complexity" not in prompt
    assert "log" not in feedback
    assert ran.json["verdicts"] == {"BIGO": 1}


def test_generation_counts_each_kind_of_miss(judge):
    only_small = READ + f"assert a in {LISTS}\nprint(len(set(a)))\n"
    programs = SORTING, LINEAR, only_small, "print(0)"
    rows = [row("1_1", "O(nlogn)", SORTING)]
    ran, verdicts = judge("generate", rows, [("1_1", fenced(program)) for program in programs])
    assert verdicts == ["AC", "BIGO", "BIGO", "WA"]
    scores = ran.json["scores"]
    assert [scores[f"{name}@1"] for name in ("pass", "at_least_as_good", "tests_only")] == [
        0.25,
        0.5,
        0.75,
    ]
    assert (ran.json["not_measured"], ran.json["own_solutions_agreeing"]) == (1, 1)
    assert "not the leaderboard's" in ran.out


def test_input_lines_are_free_and_case_is_ignored(judge):
    texts = "abca", "bbd", "cabbcadd"
    tests = {"public_tests": [{"input": f"{text}\n", "output": "YES\n"} for text in texts]}
    held, listed = "s = input()\nprint('yes')", "s = list(input())\nprint('Yes')"
    rows = [row("1_1", "O(1)", held, "space", tests=tests, inputs_example="abca\n")]
    answers = [{"problem": "1_1", "code": code} for code in (held, listed)]
    assert judge("generate", rows, answers)[1] == ["AC", "BIGO"]


def test_all_the_tests_share_one_time_limit(judge):
    slow = "import time\nwhile time.process_time() < 0.25: pass\n" + LINEAR
    answers = [{"problem": "1_1", "code": slow}]
    assert judge("generate", [row("1_1", "O(n)")], answers, "--time-factor", 0.1)[1] == ["TLE"]


def test_ranking_takes_each_rows_best_sample(live, server):
    wasteful = LINEAR + "for _ in range(60):\n    for x in a:\n        n += x\n"
    replies = [LINEAR, wasteful, wasteful, "print(0)", "print(0)", "print(0)"]
    server.reply_with(*map(fenced, replies))
    rows = [row(f"{number}_1", "O(n)") for number in range(3)]
    ran = live("rank", rows, "--samples", 2, "--concurrency", 1)
    assert "as little time" in server.requests[0].messages[0]
    assert ran.json["verdicts"] == {"AC": 3, "WA": 3}
    assert ran.json["scores"]["percentile_estimate"] == pytest.approx(0.75 / 3)
    assert "is an estimate" in ran.out


def profile(found, coefficient, steps=()):
    curves = (Curve("random", "n", (8, 16)[: len(steps)], steps, steps),)
    return Profile(time=found, time_coefficient=coefficient, curves=curves)


@pytest.mark.parametrize(
    ("reference", "percentile"),
    [
        (profile("O(n)", 10), 0.75),
        (profile("O(n)", 5), 0.5),
        (profile("O(n)", 100), 1.0),
        (profile("O(n^2)", 100, (10.0, 40.0)), 0.25),
        (profile(None, None), None),
    ],
)
def test_the_percentile_scales_the_published_coefficient(tmp_path, reference, percentile):
    rank = Rank(RunConfig(benchmark="bigo-rank"), JudgeConfig(), Cache.default())
    [problem] = rank.read(write_lines(tmp_path / "rows.jsonl", [row("1_1", "O(n)")]))
    found = Result(Verdict.AC, profile=profile("O(n)", 10, (80.0, 160.0)), reference=reference)
    assert rank.adjust_result(problem, found).measures.get("percentile") == percentile


@pytest.mark.parametrize(("axis", "expected"), [("time", [0.4333, 1, 0]), ("space", [0.4, 0.2, 0])])
def test_the_baseline_gets_its_published_scores(upsolve, real_data, axis, expected):
    data = real_data / "bigobench" / f"{axis}.jsonl"
    scores = upsolve("run", "bigo-predict", "--data", data, "--baseline", "--json").json["scores"]
    assert [round(scores[f"{name}@1"], 4) for name in ("pass", "best", "all")] == expected


def test_real_predictions_get_their_published_marks(upsolve, real_data, tmp_path):
    folder, out = real_data / "bigobench", tmp_path / "out.jsonl"
    lines = (folder / "replies.jsonl").read_text().split("\n")
    replies = [
        reply for reply in map(json.loads, filter(None, lines)) if "prediction" in reply["task"]
    ]

    def disagreements(*more):
        for axis in ("time", "space"):
            files = "--data", folder, "--answers", folder / "replies.jsonl", "--results", out
            assert upsolve("judge", "bigo-predict", *files, "--axis", axis, *more).status == 0
            asked = [reply for reply in replies if reply["axis"] == axis]
            for reply, result in zip(asked, read_lines(out), strict=True):
                if (result["verdict"] == "AC") != reply["published_correct"]:
                    yield reply["reply_id"]

    assert len(replies) == 335
    assert list(disagreements("--compatible")) == []
    assert list(disagreements()) == [145, 716]


def test_naming_the_axis_that_the_data_has_buys_no_reply_again(live, server):
    server.reply_with("O(n)")
    rows = [row("1_1", "O(n)", axis="space")]
    runs = [live("predict", rows, *more).json["run"] for more in ((), ("--axis", "space"), ())]
    assert (runs, len(server.requests)) == ([1, 1, 1], 1)
