import json
import re
import signal
import threading
from pathlib import Path

import pytest
from helpers import fenced, spawn, sum_row, wait_until, write_lines
from server import error
from tools import load, types_of

RIGHT = '#include <cstdio>\nint main() { int a, b; scanf("%d %d", &a, &b); printf("%d", a + b); }'
ON_HIDDEN = RIGHT.replace("a + b", "(a + b) % 1000")
ON_SAMPLE = RIGHT.replace("a + b", "a")
RESULTS = "eval_results_org_m.json"


@pytest.fixture
def arguments(server, tmp_path):
    about = {"source": "Finals", "year": 2024, "problem_label": "A", "qoj_url": "u", "tags": ["t"]}
    data = write_lines(tmp_path / "icpc.jsonl", (sum_row(id, **about) for id in (1, 2, 10)))
    server.reply_with(fenced(RIGHT, "cpp"))
    return "compat", "icpc-eval", "--model", "org/m", "--base_url", server.url, "--data", data


@pytest.fixture
def evaluate(upsolve, arguments):
    return lambda *more: upsolve(*arguments, *more)


def asked(server):
    return [int(re.search(r"<(\d+)>", request.messages[0])[1]) for request in server.requests]


def test_the_whole_loop_writes_the_tools_files(evaluate, server, db):
    server.reply_with(*(fenced(code, "cpp") for code in ("int main(", ON_SAMPLE, ON_HIDDEN, RIGHT)))
    ran = evaluate(
        *("--api_key", "sk-very-secret", "--problem_ids", "2", "--max_attempts", "2"),
        *("--max_generate", "3", "--timeout", "50", "--reasoning_history", "--sleep", "0.01"),
    )
    assert ran.status == 0, ran.err
    assert "--reasoning_history has no effect" in ran.err
    assert [request.body["temperature"] for request in server.requests] == [0.2, 0.3, 0.2, 0.3]
    assert not any(request.body.get("stream") for request in server.requests)
    assert server.requests[0].headers["authorization"] == "Bearer sk-very-secret"
    results = load(RESULTS)
    assert re.fullmatch(r"\d{4}-\d\d-\d\d \d\d:\d\d:\d\d", results["timestamp"])
    assert results["summary"] == {
        "total_problems": 3,
        "evaluated_problems": 1,
        "passed_problems": 1,
        "running_problems": 0,
        "success_rate": "100.00%",
    }
    (entry,) = results["detailed_results"]
    attempts = entry.pop("attempts")
    assert entry == {
        "id": 2,
        "title": "Sum 2",
        "type": "traditional",
        "source": "Finals",
        "year": 2024,
        "problem_label": "A",
        "tags": ["t"],
        "url": "u",
        "problem_len": 33,
        "eval_status": "Completed",
        "final_status": "Accepted",
    }
    assert [(attempt["attempt_number"], attempt["generation"]) for attempt in attempts] == [
        (1, 1),
        (2, 1),
        (3, 2),
        (4, 2),
    ]
    statuses = [attempt["sample_tests"]["status"] for attempt in attempts]
    assert statuses == ["Compilation Error", "Wrong Answer", "Accepted", "Accepted"]
    assert [attempt["submission"] is None for attempt in attempts] == [True, True, False, False]
    assert types_of(attempts[2]) == {
        **dict.fromkeys(
            ("attempt_number", "generation", "output_len", "code_len", "token_count"), int
        ),
        "output": str,
        "code": str,
        "sample_tests": dict,
        "submission": dict,
    }
    details = attempts[2]["submission"]["details"]
    assert types_of(details) == {
        "success": bool,
        "passed": bool,
        "verdict": str,
        "message": str,
        "time": float,
        "memory": float,
        "failed_test": int,
        "cases": list,
    }
    assert (details["verdict"], details["failed_test"]) == ("Wrong Answer", 2)
    assert [case["test_number"] for case in details["cases"]] == [1, 2]
    assert attempts[3]["submission"]["details"]["failed_test"] is None
    log = Path("logs/eval_local.log").read_text()
    assert "Problem 2, generation 2, attempt 2: accepted" in log
    written = [Path(RESULTS).read_bytes(), log.encode(), *map(Path.read_bytes, db.parent.iterdir())]
    assert not any(
        b"very-secret" in content for content in (*written, (ran.out + ran.err).encode())
    )


def test_auto_choose_takes_the_rest_from_the_last_row(evaluate, server):
    evaluate("--problem_ids", "2", "--stream")
    ran = evaluate("--auto_choose", "--problem-ids", "1", "2", "--stream")
    assert "--problem_ids has no effect" in ran.err
    assert asked(server) == [2, 10, 1]
    assert all(request.body["stream"] for request in server.requests)
    assert [entry["id"] for entry in load(RESULTS)["detailed_results"]] == [1, 2, 10]


def test_a_results_file_is_continued_with_a_fresh_database(evaluate, server):
    server.reply_with(fenced(ON_SAMPLE, "cpp"))
    evaluate("--problem_ids", "1", "2", "--max_attempts", "2")
    results = load(RESULTS)
    done, running = results["detailed_results"]
    done["a_note"] = "kept"
    running["eval_status"] = "Running"
    stranger = done | {"id": 99}
    results["detailed_results"].append(stranger)
    Path(RESULTS).write_text(json.dumps(results), encoding="utf-16")
    server.requests.clear()
    server.reply_with(fenced(RIGHT, "cpp"))
    for _ in range(2):
        ran = evaluate("--auto_choose", "--db", "fresh.db")
        assert ran.status == 0, ran.err
        assert sorted(asked(server)) == [2, 10]
        after = load(RESULTS)["detailed_results"]
        assert (after[0], after[3]) == (done, stranger)
        assert [len(entry["attempts"]) for entry in after] == [2, 3, 1, 2]
    repair = next(request for request in server.requests if request.attempt == 3)
    assert ON_SAMPLE in repair.messages[3] and "Expected output" in repair.messages[4]
    assert not list(Path().glob("*.bak"))


def test_a_file_from_elsewhere_wins_over_the_database_and_neither_is_lost(
    evaluate, upsolve, server
):
    evaluate("--problem_ids", "1")
    server.reply_with(fenced(ON_SAMPLE, "cpp"))
    evaluate(
        "--problem_ids", "1", "--max_attempts", "1", "--db", "other.db", "--results_file", "o.json"
    )
    before = load("o.json")["detailed_results"]
    evaluate("--problem_ids", "1", "--results_file", "o.json")
    assert load("o.json")["detailed_results"] == before
    assert len(server.requests) == 2
    assert [run["solved"] for run in upsolve("list", "--json").json["runs"]] == [1, 0]


@pytest.mark.parametrize(
    "damage", ['{"detailed_results": [{"id": 1, "attem', '{"other": 1}', "[1]"]
)
def test_a_damaged_file_is_refused_and_left_alone(evaluate, server, damage):
    Path(RESULTS).write_text(damage)
    ran = evaluate("--auto_choose")
    assert (ran.status, server.requests) == (2, [])
    assert RESULTS in ran.err
    assert Path(RESULTS).read_text() == damage


def test_a_fault_completes_nothing_and_resume_brings_the_file_up_to_date(evaluate, upsolve, server):
    server.reply_with(fenced(ON_SAMPLE, "cpp"), error(500, "down"))
    assert evaluate("--problem_ids", "1", "--retries", "0").status == 1
    assert load(RESULTS)["summary"]["running_problems"] == 1
    server.reply_with(fenced(RIGHT, "cpp"))
    assert upsolve("resume").status == 0
    assert load(RESULTS)["summary"]["passed_problems"] == 1


def test_the_file_is_written_during_the_run_and_at_an_interrupt(arguments, server):
    release = threading.Event()

    def respond(request):
        assert request.attempt == 1 or release.wait(120)
        return fenced(ON_SAMPLE, "cpp")

    server.respond = respond
    with spawn(*arguments, "--problem_ids", "1") as process:
        try:
            wait_until(lambda: len(server.requests) == 2 and load(RESULTS)["detailed_results"])
            process.send_signal(signal.SIGTERM)
            assert process.wait(120) == 130
        finally:
            release.set()
            process.kill()
    assert load(RESULTS)["detailed_results"][0]["eval_status"] == "Running"


@pytest.mark.parametrize(
    ("more", "said"),
    [
        ((), "--auto_choose or --problem_ids"),
        (("--problem_ids", "5"), "no problem '5'"),
        (("--auto_choose", "--max_attempt", "2"), "max.attempts"),
        (("--auto_choose", "--num_threads", "0"), "num.threads"),
    ],
)
def test_bad_usage_asks_nothing(evaluate, server, more, said):
    ran = evaluate(*more)
    assert (ran.status, server.requests) == (2, [])
    assert re.search(said, ran.err)


@pytest.mark.parametrize("attempts", [[], [{"attempt_number": 1, "output": "x"}]])
def test_a_completed_entry_is_kept_however_little_it_says(evaluate, server, attempts):
    entry = {"id": 1, "eval_status": "Completed", "final_status": "Accepted", "attempts": attempts}
    Path(RESULTS).write_text(json.dumps({"detailed_results": [entry]}))
    assert evaluate("--problem_ids", "1", "--json").json["solved"] == 1
    assert (load(RESULTS)["detailed_results"], server.requests) == ([entry], [])


def generations(entry):
    return [(attempt["attempt_number"], attempt["generation"]) for attempt in entry["attempts"]]


def test_a_new_file_holds_no_more_than_its_flags_ask_for(evaluate, server):
    server.reply_with(fenced(ON_SAMPLE, "cpp"), fenced(RIGHT, "cpp"))
    evaluate("--problem_ids", "1", "2", "--max_attempts", "3")
    once = "--problem_ids", "1", "--max_attempts", "1", "--results_file", "once.json"
    for _ in range(2):
        assert evaluate(*once).status == 0
        (entry,) = load("once.json")["detailed_results"]
        assert (entry["final_status"], generations(entry)) == ("Failed", [(1, 1)])
    assert len(server.requests) == 3
    evaluate(*once, "--max_generate", "2", "--results_file", "twice.json")
    (entry,) = load("twice.json")["detailed_results"]
    assert (entry["final_status"], generations(entry)) == ("Accepted", [(1, 1), (2, 2)])


def test_other_flags_leave_a_completed_entry_as_it_is(evaluate, upsolve, server):
    server.reply_with(*(fenced(code, "cpp") for code in (ON_SAMPLE, ON_SAMPLE, RIGHT)))
    evaluate("--problem_ids", "1", "--max_attempts", "1", "--max_generate", "2")
    (failed,) = load(RESULTS)["detailed_results"]
    evaluate("--problem_ids", "2", "--max_attempts", "2", "--max_generate", "3")
    assert load(RESULTS)["detailed_results"][0] == failed
    assert load(RESULTS)["summary"]["success_rate"] == "50.00%"
    upsolve("resume", "--attempts", 3)
    assert load(RESULTS)["summary"]["success_rate"] == "100.00%"
