"""Each screen's text in both sizes. UPDATE_SNAPSHOTS=1 accepts what is there now."""

import asyncio
import os
import re
import time
from pathlib import Path

import pytest
from helpers import RIGHT, fenced, sum_row, write_lines
from screens import opened
from stored import stored

from upsolve.data.profiles import Curve, Profile
from upsolve.data.runs import Judgement
from upsolve.data.verdicts import Failure, Outcome, Result, Verdict
from upsolve.store import Store

FOLDER = Path(__file__).parent / "snapshots"
VERDICTS = ["AC", "WA AC", "CE TLE WA", "AC", "RE WA AC", "API", "", "TLE AC", "WA WA WA"]
CODE = (
    "import sys\n\nfor line in sys.stdin:\n    a = [int(it) for it in line.split()]\n    print({})"
)

sizes = pytest.mark.parametrize("size", [(80, 24), (160, 48)], ids=["80x24", "160x48"])


@pytest.fixture(autouse=True)
def frozen(monkeypatch, tmp_path):
    monkeypatch.setattr("upsolve.tui.screens.scoreboard.machine_load", lambda: (37.0, 3 << 30))
    monkeypatch.setattr(time, "localtime", lambda _=None: time.gmtime(1_800_000_000))
    monkeypatch.delenv("NO_COLOR", raising=False)
    monkeypatch.chdir(tmp_path)


def store_runs(store, models, ids):
    kinds = "graphs", "math", "strings"
    about = {
        id: {"title": f"Problem {n}", "categories": (kinds[n % 3],), "statement": "Add them up."}
        for n, id in enumerate(ids)
    }
    for model in range(models):
        samples = {
            id: [VERDICTS[(n * (model + 1) + 1) % len(VERDICTS)]] for n, id in enumerate(ids)
        }
        stored(store, samples, f"model-{model + 1}", about=about, usage=(900, 400), attempts=3)


@pytest.fixture
def contest(db):
    with Store(db, create=True) as store:
        store_runs(store, 2, "ABCDEFGH")
        [sample] = store.samples.of_problem(1, "A")
        failure = Failure("2", True, "1 2\n3 4 5\n", "3\n12\n", "3\n7\n")
        for number, (verdict, sum) in enumerate([("WA", "a[0] + a[1]"), ("AC", "sum(a)")], 1):
            outcomes = Outcome("1", Verdict.AC, 0.01, 9), Outcome("2", Verdict(verdict), 0.02, 9)
            result = Result(Verdict(verdict), "", 2, outcomes, failure if number == 1 else None)
            judgement = Judgement(
                code=CODE.format(sum), language="python", result=result, feedback="again"
            )
            store.judgements.add(sample, number, judgement)
        ns = tuple(4**n for n in range(1, 8))
        curve = Curve("random", "n", ns, tuple(9.0 * n for n in ns), tuple(32.0 * n for n in ns))
        store.profiles.put(sample.id, 2, Profile(time="O(n)", space="O(n)", curves=(curve,)))
    return db


async def matches(person, name):
    path = FOLDER / "{}-{}x{}.txt".format(name, *person.app.size)
    if os.environ.get("UPDATE_SNAPSHOTS"):
        await person.until(
            lambda: person.is_loaded() and not re.search("contest +…", person.screen)
        )
        await person.pilot.pause(0.8)
        path.write_text(person.screen + "\n", encoding="utf-8")
    expected = path.read_text(encoding="utf-8")
    try:
        await person.until(lambda: person.screen + "\n" == expected)
    finally:
        assert person.screen + "\n" == expected, name


@sizes
async def test_screens_of_a_contest(contest, size):
    async with opened(contest, size=size) as person:
        for name, keys in {
            "home": "",
            "compare": "down space up space C",
            "scores": "escape s",
            "samples": "enter",
            "scoreboard": "escape escape enter",
            "help": "question_mark",
            "rejudge": "escape J",
            "export": "escape e",
        }.items():
            await person.press(keys)
            await matches(person, name)


@sizes
async def test_screens_of_a_problem(contest, size):
    async with opened(contest, [1], size) as person:
        for name, keys in {
            "code": "enter",
            "diff": "d",
            "growth": "o",
            "prompt": "5",
            "statement": "6",
            "reply": "4",
            "tests": "[ t",
        }.items():
            await person.press(keys)
            await matches(person, name)


@sizes
async def test_first_screens(db, size):
    write_lines(Path("sums.jsonl"), [sum_row("a")])
    async with opened(db, size=size) as person:
        await matches(person, "welcome")
        await person.press("n")
        await person.fill("data", "sums.jsonl")
        await person.fill("models", "reference")
        await matches(person, "form")


@sizes
async def test_a_live_run_and_quitting(db, size, server, sums, release_replies):
    server.respond = lambda _: release_replies.wait() and fenced(RIGHT)
    async with opened(db, size=size) as person:
        await person.start(sums, server)
        await matches(person, "live")
        await person.press("ctrl+q")
        await matches(person, "quit")
        await person.press("y")
        await matches(person, "quitting")


async def test_the_screen_behind_a_dialog_stays_current(db, server, sums, release_replies):
    server.respond = lambda _: release_replies.wait() and fenced(RIGHT)
    async with opened(db, size=(80, 24)) as person:
        await person.start(sums, server)
        await matches(person, "live")
        title = person.app.screen.query_one("#title")
        await person.press("ctrl+q")
        await matches(person, "quit")
        with person.app.batch_update():  # as while the dialog's footer is rebuilt
            person.app.controller.stop_own()
            await person.until(lambda: "stopping" in str(title.content))
            await asyncio.sleep(0.1)
        await person.sees("contest · stopping")


@sizes
@pytest.mark.parametrize(("models", "problems"), [(1, 1140), (20, 12), (3, 60)])
async def test_crowded_scoreboards(db, size, models, problems):
    with Store(db, create=True) as store:
        store_runs(store, models, [f"Task/{n}" for n in range(problems)])
    async with opened(db, range(1, models + 1), size) as person:
        await matches(person, f"{models}-on-{problems}")
