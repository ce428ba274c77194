"""The scoreboard tells what is going on, and what has gone wrong."""

import contextlib
import itertools
import sqlite3
import time
from types import SimpleNamespace

from helpers import RIGHT, fenced
from juries import LARGE_ONLY, SMALL_ONLY, SUBTASKS, write
from screens import opened, verdicts_of
from stored import stored

from upsolve.data.human_standings import ContestTask, HumanStandings, Team
from upsolve.store import Store


async def test_the_closing_message_comes_at_the_end(db):
    with Store(db, create=True) as store:
        stored(store, {"A": ["AC"]})
    async with opened(db, [1], closing_message="upsolve run contest --model NAME") as person:
        await person.sees("upsolve run contest --model NAME")


async def test_a_wide_board_is_read_to_its_end_on_a_busy_machine(db, monkeypatch):
    with Store(db, create=True) as store:
        stored(store, {f"p{n}": ["AC"] for n in range(1500)})
    delays = itertools.count(step=0.002)  # as if the process lost its core at each look
    clock = SimpleNamespace(get_time=lambda: time.monotonic() + next(delays))
    monkeypatch.setattr("textual.timer._time", clock)
    async with opened(db, [1]) as person:
        await person.until(lambda: "finished" in person.lines[0])


async def test_trouble_with_the_database_shows_until_it_is_over(db, server, sums, release_replies):
    server.respond = lambda _: release_replies.wait() and fenced(RIGHT)
    async with opened(db, size=(160, 40)) as person:
        await person.start(sums, server)
        with contextlib.closing(sqlite3.connect(db, timeout=120)) as intruder:
            intruder.execute("BEGIN IMMEDIATE")
            release_replies.set()
            await person.sees("cannot be written")
        await person.until(lambda: "finished" in person.lines[0])
        await person.until(lambda: "cannot be written" not in person.screen)
    assert verdicts_of(db, 1, "a") == ("AC",)


async def test_a_slash_can_be_typed_in_the_filter(db):
    with Store(db, create=True) as store:
        stored(store, {"T/1": ["AC"], "T/2": ["WA"]})
    async with opened(db, [1]) as person:
        await person.press("slash slash 2")
        await person.sees("T/2 · m")
        await person.press("x")
        await person.sees("No problem fits", "No recent verdict fits")


async def test_a_reply_that_nobody_is_judging_is_not_said_to_be_judged(db, play, server):
    server.reply_with(fenced(RIGHT))
    play("--no-judge", "--limit", "1")
    async with opened(db, [1]) as person:
        await person.sees("unjudged", "Press r to resume")
        await person.press("enter")
        await person.sees("Attempt 1 of 5: unjudged")


async def test_solved_and_rank_are_means_over_samples(db):
    with Store(db, create=True) as store:
        stored(store, {id: ["AC", "WA", "WA", "WA"] for id in "AB"}, "lucky", samples=4)
        stored(store, {"A": ["AC"], "B": ["WA"]}, "steady")
    async with opened(db, [1, 2]) as person:
        await person.sees("finished")
        rows = [line.split()[:4] for line in person.lines]
        assert rows.index(["1", "50.0%", "steady", "1"]) < rows.index(
            ["2", "25.0%", "lucky", "0.50"]
        )
        await person.press("down")
        await person.sees("A · lucky · 1 of 4 samples solved, 4 tries")
        await person.press("s")
        await person.sees("Solved and rejected are means over samples")


async def test_a_long_mean_does_not_shift_the_columns(db):
    with Store(db, create=True) as store:
        samples = {str(n): ["AC", "AC"] for n in range(1000)} | {"half": ["AC", "WA"]}
        stored(store, samples, samples=2)
    async with opened(db, [1]) as person:
        await person.sees("finished", "1,000.5")
        titles, totals = person.lines[1:3]
        assert titles.index("solved") + len("solved") == totals.index("1,000.5") + len("1,000.5")


async def test_points_subtasks_and_places_among_teams(db, upsolve, server, tmp_path):
    server.respond = lambda request: fenced([LARGE_ONLY, SMALL_ONLY][request.attempt - 1])
    model = "--model", "m", "--base-url", server.url, "--language", "python", "--attempts", 2
    upsolve("run", "contest", "--data", write(tmp_path / "sum", SUBTASKS), *model)
    teams = Team("1", "[b]Owls", 1, frozenset({"sum"})), Team("2", "Bats", 2, frozenset())
    humans = HumanStandings("Finals", "solved", (ContestTask("sum"),), teams)
    async with opened(db, [1], size=(160, 40), humans=humans) as person:
        await person.sees("100/100 points", "1 of 2 teams solved it", "2 teams: m 2–3")
        await person.press("t")
        await person.sees("[b]Owls", "Who solved each problem")
        await person.press("escape enter")
        await person.sees("Points: 30 of 100", "0/70 points, wrong answer", "the sample has 100")
