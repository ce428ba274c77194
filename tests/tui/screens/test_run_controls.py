"""The keys steer a run, whichever process owns it."""

import pytest
from helpers import RIGHT, WRONG, fenced, spawn, write_lines
from screens import opened, verdicts_of
from server import error
from stored import stored

from upsolve.store import Store


async def test_another_process_is_watched_and_steered(db, sums, tmp_path):
    reply = "<think>\nFirst thoughts\n" + "hmm\n" * 2000 + "</think>\n" + fenced(RIGHT)
    lines = [{"problem": id, "reply": reply, "delay_s": 600} for id in "abc"]
    script = write_lines(tmp_path / "slow.jsonl", lines)
    owner = spawn(
        "run", "contest", "--data", sums, "--language", "python", "--model", f"replay:{script}"
    )
    try:
        async with opened(db) as person:
            await person.sees("● live")
            await person.press("enter")
            await person.sees("thinking", "only the replies are scripted")
            await person.press("enter")
            await person.sees("Reasoning", "First thoughts")
            await person.press("escape p")
            await person.until(lambda: "paused" in person.lines[0])
            await person.press("p")
            await person.sees("● live")
            await person.press("x")
            await person.until(lambda: "stopping" in person.lines[0])
            owner.kill()
            owner.wait()
            await person.sees("Press r to resume")
            await person.press("ctrl+q")
            assert person.app.return_code == 0
    finally:
        owner.kill()
        owner.communicate()


async def test_faults_are_retried_and_a_problem_gets_more_attempts(db, play, server):
    server.respond = lambda request: (
        error(500, "down") if "<b>" in request.messages[0] else fenced(WRONG)
    )
    play("--attempts", "1", "--retries", "0")
    server.reply_with(fenced(RIGHT))
    async with opened(db, [1]) as person:
        await person.sees("API")
        await person.press("m")
        await person.until(
            lambda: verdicts_of(db, 1, "a") == ("WA", "AC") and not person.app.controller.live
        )
        assert not verdicts_of(db, 1, "b")
        await person.press("r")
        await person.until(
            lambda: verdicts_of(db, 1, "b") == ("AC",) and not person.app.controller.live
        )
        asked, judged = len(server.requests), person.app.store.judgements.last_event()
        await person.press("J enter")
        await person.until(lambda: person.app.store.judgements.last_event() == judged + 4)
        assert len(server.requests) == asked


@pytest.mark.parametrize(
    ("key", "command", "flag", "value"),
    [("R", "resume", "--temperature", "1"), ("J", "rejudge", "--budget", "5")],
)
async def test_an_option_that_the_command_does_not_take_is_refused(db, key, command, flag, value):
    with Store(db, create=True) as store:
        stored(store, {"A": ["WA"], "B": [""]})
    async with opened(db, [1]) as person:
        await person.press(key)
        person.app.screen.query_one("Input").value = f"{flag} {value}"
        await person.press("enter")
        await person.sees(f"upsolve {command}: No such option", flag)
        assert not person.app.controller.runners


async def test_the_scores_say_that_one_problem_got_more_attempts(db, play, server):
    server.reply_with(fenced(WRONG))
    play("--attempts", "1")
    async with opened(db, [1], (160, 48)) as person:
        await person.press("s")
        await person.sees("pass@1")
        assert "differ in their chances" not in person.screen
        await person.press("escape plus")
        await person.until(lambda: verdicts_of(db, 1, "a") == ("WA", "WA"))
        await person.press("s")
        await person.sees("Problems differ in their chances: they have 1 to 2 attempts")
