"""Ways through several screens, and what must hold on all of them."""

import pytest
from helpers import RIGHT, WRONG, fenced, read_lines, write_lines
from screens import opened, verdicts_of
from stored import stored

from upsolve.data.messages import assistant, user
from upsolve.data.runs import Judgement, Reply
from upsolve.data.verdicts import Failure, Outcome, Result, Verdict
from upsolve.store import Store


async def test_from_the_form_to_an_export(db, server, sums, release_replies, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def respond(request):
        if "<c>" in request.messages[0]:
            release_replies.wait()
        return fenced(WRONG if request.attempt == 1 else RIGHT)

    server.respond = respond
    async with opened(db) as person:
        await person.press("n")
        await person.fill("data", sums)
        await person.fill("models", "one two")
        await person.sees("Add two numbers", "Nothing says where the model 'one' is served")
        await person.fill("base_url", server.url)
        await person.fill("api_key", "sk-private")
        await person.fill("language", "python")
        await person.sees("Ready", "--api-key", "KEY")
        assert "sk-private" not in person.screen
        await person.press("ctrl+s")
        await person.sees("● live", "thinking", "4/6", "▸")

        await person.press("enter")
        await person.sees("AC accepted", RIGHT, "Feedback that was sent", "Expected output")
        await person.press("[ t")
        await person.sees("WA wrong answer", "Expected", "Actual", "^")
        await person.press("] d")
        await person.sees(f"-{WRONG}", f"+{RIGHT}")
        await person.press("o")
        await person.sees("space     ")
        await person.press("escape s")
        await person.sees("Standings", "refine@k")

        for keys in ("ctrl+c", "n ctrl+q"):
            await person.press(keys)
            await person.sees("upsolve resume 1 2", "2 replies")
        await person.press("y")
        await person.sees("Waiting for 2 replies in flight")
        release_replies.set()
        await person.until(lambda: not person.app.controller.live)
    assert verdicts_of(db, 1, "c") == verdicts_of(db, 2, "c") == (None,)
    with Store(db) as store:
        assert store.profiles.get(store.samples.of_problem(1, "a")[0].id, 2)

    async with opened(db) as person:
        await person.sees("stopped")
        await person.press("space space enter r")
        await person.sees("finished", "6/6")
        assert len(server.requests) == 12
        taken = write_lines(tmp_path / "runs.jsonl", [])
        await person.press("e enter enter")
        await person.sees("runs.jsonl exists")
        assert not read_lines(taken)
        await person.press("enter")
        await person.sees("Wrote")
        assert {line["problem"] for line in read_lines(taken)} == set("abc")
        await person.press("e G enter enter")
        await person.until((tmp_path / "report.html").exists)
    assert b"sk-private" not in b"".join(path.read_bytes() for path in db.parent.iterdir())


@pytest.mark.parametrize("colour", [True, False])
async def test_outside_text_stays_text(db, monkeypatch, colour):
    monkeypatch.delenv("NO_COLOR", raising=False) if colour else monkeypatch.setenv("NO_COLOR", "1")
    odd = "a[i] [/bold] \x1b[31m\ufffd"
    huge = f"{odd}\n" + "x" * 10_000_000
    with Store(db, create=True) as store:
        about = {odd: {"categories": (odd,)}}
        run = stored(store, {odd: [""]}, odd, about=about)
        [sample] = store.samples.of_run(run.id)
        sample = store.replies.add(sample, [user(huge)], Reply(assistant(huge, odd)))
        failure = Failure(odd, True, huge, odd, huge, huge, odd, odd)
        result = Result(Verdict.WA, odd, 1, (Outcome(odd, Verdict.WA, 0, 0),), failure)
        judgement = Judgement(code=huge, language="python", result=result, feedback=odd)
        store.judgements.add(sample, 1, judgement)
    async with opened(db, size=(160, 48)) as person:
        for key in ["j", "enter", "enter", *"2456", "escape", "s", "enter"]:
            await person.press(key)
            await person.sees("a[i] [/bold] \\x1b[31m")
            assert "\x1b" not in person.screen


async def test_filter_mouse_palette_and_theme(db):
    with Store(db, create=True) as store:
        about = {"C": {"categories": ("graphs",)}}
        stored(store, {"A": ["AC"], "B": ["TLE AC"], "C": ["WA WA"]}, about=about, attempts=2)
    async with opened(db, [1]) as person:
        await person.sees("A · m")
        await person.press("slash t l e enter")
        await person.sees("B · m")
        await person.press("escape slash g r a enter")
        await person.sees("C · m")
        await person.press("escape h")
        await person.sees("B · m")
        await person.pilot.click(offset=(person.lines[1].index("C"), 3), times=2)
        await person.sees("code of C/0/2")
        await person.pilot.click(offset=(person.lines[2].index("Diff"), 2))
        await person.sees("-code of C/0/1")
        await person.press("escape ctrl+t ctrl+p s c o r e s")
        await person.sees("Score the runs so far")
        await person.press("enter")
        await person.sees("pass@1")
        await person.press("enter down enter")
        await person.sees("Attempt 1 of 2: TLE")
        assert not person.app.current_theme.dark


async def test_an_error_in_a_view_is_a_notice(db, monkeypatch):
    with Store(db, create=True) as store:
        stored(store, {"A": ["AC"]})
    monkeypatch.setattr("upsolve.tui.drawing.page.Page.code", lambda *_: 1 / 0)
    async with opened(db, [1], broken=True) as person:
        await person.press("enter")
        await person.sees("division by zero")
        await person.press("escape")
        await person.sees("finished")


def test_without_a_terminal_the_bare_command_prints_help(upsolve, db):
    ran = upsolve()
    assert (ran.status, db.exists()) == (0, False)
    assert "demo" in ran.out


async def test_a_run_opens_although_its_benchmark_is_not_installed(db):
    with Store(db, create=True) as store:
        stored(store, {"A": ["WA AC"]}, settings={"benchmark": "gone"}, attempts=2)
    async with opened(db) as person:
        await person.sees("gone", "finished", "1/1")
        await person.press("enter")
        await person.sees("gone · finished", "A · m")
        await person.press("enter")
        await person.sees("Attempt 2 of 2: AC", "code of A/0/2")
        await person.press("2 3 4 5 6 7 escape s")
        await person.sees("pass@1", "gone is not installed")
        assert not person.notices
