import json

import pytest
from helpers import RIGHT, WRONG, fenced, read_lines, write_lines
from manual import SUM_IN_CPP
from tools import live_row

CALLED = {
    "starter_code": "class Solution:\n    def add(self, a: int, b: int) -> int:\n        ",
    "public_test_cases": json.dumps([{"input": "1\n2", "output": "3", "testtype": "functional"}]),
    "private_test_cases": "[]",
    "metadata": '{"func_name": "add"}',
    "platform": "leetcode",
}
FILES = {
    f"test{number if number > 1 else ''}.jsonl": json.dumps(live_row(f"v{number}")).encode()
    for number in range(1, 7)
}


@pytest.fixture
def run(upsolve, server):
    model = "--model", "m", "--base-url", server.url
    return lambda *more: upsolve("run", "livecodebench", *model, "--json", *more)


def test_only_the_files_of_the_release_are_downloaded(run, server, hub):
    hub.publish("livecodebench/code_generation_lite", FILES | {"README.md": b""})
    server.reply_with(fenced(RIGHT))
    assert run("--release", "v5").json["verdicts"] == {"AC": 1}
    assert hub.downloads == ["test5.jsonl"]
    assert run("--release", "v4_v5").json["problems"] == 2
    first = run("--release", "release_v2").json
    assert (first["problems"], run("--release", "V1_v2").json["run"]) == (2, first["run"])
    assert sorted(hub.downloads) == ["test.jsonl", "test2.jsonl", "test4.jsonl", "test5.jsonl"]
    assert "from 1 to 6" in run("--release", "v9").err


def test_scores_by_month_with_the_errata_and_a_chart(run, upsolve, server, tmp_path):
    rows = [
        live_row("abc343_a", "2024-03-02T00:00:00"),
        live_row("3221", "2024-09-01T19:30:00", question_title="find-the-peaks", **CALLED),
    ]
    server.reply_with(fenced(RIGHT))
    ran = run("--data", write_lines(tmp_path / "data", rows), "--protocol", "paper")
    assert (ran.json["samples"], server.requests[0].body["top_p"]) == (20, 0.95)
    assert "abc343_a (several right answers), 3221 (" in ran.json["notes"][-1]
    table = upsolve("score").out
    assert all(word in table for word in ("2024-03", "2024-09", "leetcode", "hard"))
    upsolve("report", "--out", tmp_path / "page.html")
    assert "pass@1 over time" in (tmp_path / "page.html").read_text()
    assert upsolve("plot", "--x", "date", "--out", tmp_path / "months.svg").status == 0


def test_another_language_plays_the_standard_input_problems(run, server, tmp_path):
    data = write_lines(tmp_path / "data", [live_row("a"), live_row("b", **CALLED)])
    server.reply_with(fenced(SUM_IN_CPP, "cpp"))
    ran = run("--data", data, "--language", "cpp")
    assert (ran.status, ran.json["verdicts"], len(server.requests)) == (0, {"AC": 1, "ENV": 1}, 1)


def test_its_files_go_out_and_come_back(run, upsolve, server, tmp_path):
    data = write_lines(tmp_path / "data", [live_row("b"), live_row("a")])
    server.respond = lambda request: fenced(RIGHT if "<a>" in request.messages[0] else WRONG)
    run("--data", data, "--samples", 2)
    out, again = tmp_path / "out.json", tmp_path / "again.json"
    upsolve("export", "--format", "livecodebench", "--out", out)
    marks = [(entry["question_id"], entry["graded_list"]) for entry in json.loads(out.read_text())]
    assert marks == [("a", [True, True]), ("b", [False, False])]
    assert upsolve("import", out, "--json").json["verdicts"] == {"AC": 2, "WA": 2}
    upsolve("export", "--format", "livecodebench", "--out", again)
    assert again.read_bytes() == out.read_bytes()
    judged = upsolve("judge", "livecodebench", "--data", data, "--answers", out, "--json")
    assert judged.json["verdicts"] == {"AC": 2, "WA": 2}


def test_an_array_of_arrays_is_paired_with_the_sorted_ids(upsolve, tmp_path):
    data = write_lines(tmp_path / "data", [live_row("b"), live_row("a"), live_row("c")])
    (answers := tmp_path / "answers.json").write_text(json.dumps([[RIGHT], [WRONG]], indent=1))
    command = "judge", "livecodebench", "--data", data, "--answers", answers
    assert "cannot be paired with the 3 that are chosen" in upsolve(*command).err
    upsolve(*command, "--exclude", "c", "--results", tmp_path / "out")
    verdicts = {line["problem"]: line["verdict"] for line in read_lines(tmp_path / "out")}
    assert verdicts == {"a": "AC", "b": "WA"}


def test_the_published_results_import_to_the_published_score(upsolve, real_data):
    file = real_data / "livecodebench" / "Scenario.codegeneration_1_0.2_eval_all.json"
    summary = upsolve("import", file, "--json").json
    assert (summary["benchmark"], summary["solved"], summary["problems"]) == (
        "livecodebench",
        68,
        144,
    )


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_an_array_of_arrays_is_read_as_windows_saves_it(upsolve, tmp_path, encoding):
    data = write_lines(tmp_path / "data", [live_row("a")])
    command = "judge", "livecodebench", "--data", data, "--answers", tmp_path / "answers"
    for text, cause in (
        ('[["a"],\n["b]]', "answers, line 2: not valid"),
        ("[" * 10**5, "not an arr"),
    ):
        (tmp_path / "answers").write_text(text, encoding)
        assert cause in upsolve(*command).err
    (tmp_path / "answers").write_text(json.dumps([[RIGHT]]), encoding)
    assert upsolve(*command, "--json").json["verdicts"] == {"AC": 1}


def test_a_month_is_one_group_however_it_is_spelt(run, upsolve, server, tmp_path):
    rows = [live_row("a", "2025-03-01"), live_row("b", "2025/3/9 0:00")]
    server.reply_with("No idea.")
    run("--data", write_lines(tmp_path / "data", rows))
    groups = upsolve("score", "--full", "--json").json["breakdowns"]["date"]
    assert [(group["name"], group["problems"]) for group in groups] == [("2025-03", 2)]
