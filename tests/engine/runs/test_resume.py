"""`resume` and `rejudge`."""

from helpers import RIGHT, WRONG, WRONG_ON_HIDDEN, fenced, sum_row, write_lines

from upsolve.store import Store


def test_rejudge_asks_nothing_keeps_history_and_says_what_changed(play, upsolve, server, sums, db):
    server.reply_with(fenced(WRONG_ON_HIDDEN), fenced(RIGHT))
    assert play("--limit", 1).json["scores"]["pass@1"] == 0
    write_lines(sums, [sum_row("a", test_cases=[["5 6\n", "11\n"]])])
    summary = upsolve("rejudge", "--json").json
    change = {"problem": "a", "sample": 0, "attempt": 1, "before": "WA", "after": "AC"}
    assert (summary["changed"], summary["rejudged"], summary["flagged"]) == ([change], 2, 1)
    assert (summary["scores"]["pass@1"], len(server.requests)) == (1, 2)
    assert upsolve("show", 1, "--json").json["results"][0]["attempts"] == 1
    with Store(db) as store:
        assert [event.verdict for event in store.judgements.events([1], 0, 9)] == [
            "WA",
            "AC",
            "AC",
            "AC",
        ]
        assert store.judgements.attempts(1)[1].prompt == server.requests[1].messages[-1]


def test_time_options_change_verdicts_and_are_recorded(play, upsolve, server, sums):
    write_lines(sums, [sum_row("a", time_limit_ms=100, test_cases=[["5 6", "11"]])])
    server.reply_with(fenced(f"import time\nwhile time.process_time() < 0.2: pass\n{RIGHT}"))
    assert play("--attempts", 1).json["verdicts"] == {"TLE": 1}
    summary = upsolve("rejudge", "--time-factor", 5, "--json").json
    assert (summary["verdicts"], summary["time_factor"], summary["comparable"]) == (
        {"AC": 1},
        5,
        False,
    )
    assert upsolve("rejudge", "--time-factor", 1, "--json").json["verdicts"] == {"TLE": 1}
    assert upsolve("rejudge", "--ignore-time-limits", "--json").json["verdicts"] == {"AC": 1}
    judges = upsolve("show", 1, "--json").json["judges"]
    assert {(judge["time_factor"], judge["ignore_time_limits"]) for judge in judges} == {
        (1, False),
        (5, False),
        (1, True),
    }


def test_asking_now_and_judging_later_with_no_server(play, upsolve, server):
    server.reply_with(fenced(RIGHT))
    ran = play("--no-judge", "--attempts", 1)
    assert (ran.status, ran.json["verdicts"], ran.json["missing"]) == (0, {}, 3)
    assert upsolve("resume", "--json").json["verdicts"] == {"AC": 3}
    assert len(server.requests) == 3


def test_resume_chooses_problems_as_run_does(play, upsolve, server):
    server.reply_with(fenced(WRONG))
    play("--attempts", 1)
    ran = upsolve("resume", "--attempts", 2, "--problems", "b")
    assert (ran.status, len(server.requests)) == (0, 4)
    assert "<b>" in server.requests[-1].messages[0]
