import sys
import threading

import pytest
from helpers import RIGHT, WRONG, fenced, read_lines, spawn, sum_row, write_lines
from screens import opened
from server import error
from stored import stored

from upsolve.data.runs import Judgement, Reply
from upsolve.data.verdicts import Failure, Outcome, Result, Verdict
from upsolve.store import Store


@pytest.fixture
def gate():
    gate = threading.Event()
    yield gate
    gate.set()


def marks(db, run, problem):
    with Store(db) as store:
        return store.samples.of_problem(run, problem)[0].marks


async def test_from_the_form_to_an_export(db, server, sums, gate, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def respond(request):
        if "<c>" in request.messages[0]:
            gate.wait()
        return fenced(WRONG if request.attempt == 1 else RIGHT)

    server.respond = respond
    async with opened(db) as person:
        await person.press("n")
        await person.fill("data", sums)
        await person.fill("model", "one two")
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

        await person.press("ctrl+q")
        await person.sees("upsolve resume 1 2")
        await person.press("y")
        await person.sees("Waiting for 2 replies in flight")
        gate.set()
        await person.until(lambda: not person.app.helm.live)
    assert marks(db, 1, "c") == marks(db, 2, "c") == (None,)
    with Store(db) as store:
        assert store.profiles.get(store.samples.of_problem(1, "a")[0].id, 2)

    async with opened(db) as person:
        await person.sees("stopped")
        await person.press("space space enter r")
        await person.sees("finished", "6/6")
        assert len(server.requests) == 12
        taken = write_lines(tmp_path / "run-1.jsonl", [])
        await person.press("e enter enter")
        await person.sees("run-1.jsonl exists")
        assert not read_lines(taken)
        await person.press("enter")
        await person.sees("Wrote")
        assert {it["problem"] for it in read_lines(taken)} == set("abc")
        await person.press("e G enter enter")
        await person.until((tmp_path / "report.html").exists)
    assert b"sk-private" not in b"".join(it.read_bytes() for it in db.parent.iterdir())


async def test_another_process_is_watched_and_steered(db, sums, tmp_path):
    reply = "<think>\nFirst thoughts\n" + "hmm\n" * 2000 + "</think>\n" + fenced(RIGHT)
    lines = [{"problem": it, "reply": reply, "delay_s": 600} for it in "abc"]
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
    server.respond = lambda it: error(500, "down") if "<b>" in it.messages[0] else fenced(WRONG)
    play("--attempts", "1", "--retries", "0")
    server.reply_with(fenced(RIGHT))
    async with opened(db, [1]) as person:
        await person.sees("API")
        await person.press("m")
        await person.until(lambda: marks(db, 1, "a") == ("WA", "AC") and not person.app.helm.live)
        assert not marks(db, 1, "b")
        await person.press("r")
        await person.until(lambda: marks(db, 1, "b") == ("AC",) and not person.app.helm.live)
        asked, judged = len(server.requests), person.app.store.attempts.last_event()
        await person.press("J enter")
        await person.until(lambda: person.app.store.attempts.last_event() == judged + 4)
        assert len(server.requests) == asked


async def test_an_edit_is_judged_and_never_counts(db, play, server, monkeypatch, tmp_path):
    server.reply_with(fenced(WRONG))
    play("--attempts", "1", "--limit", "1")
    editor = tmp_path / "editor.py"
    editor.write_text(f"import sys; open(sys.argv[1], 'w').write({RIGHT!r})")
    monkeypatch.setenv("VISUAL", f"{sys.executable} {editor}")
    async with opened(db, [1]) as person:
        before = person.app.store.attempts.last_event()
        await person.press("enter e")
        await person.sees("Your edit: AC accepted (not scored)")
        await person.press("c d")
        await person.sees(f"-{WRONG}")
        assert person.app.clipboard == RIGHT
        assert person.app.store.attempts.last_event() == before
    assert marks(db, 1, "a") == ("WA",)


async def test_a_difference_deep_in_a_long_output_is_found(db, upsolve, tmp_path):
    expected = "".join(f"{n}\n" for n in range(50_000))
    data = write_lines(
        tmp_path / "d.jsonl", [sum_row("a", examples=[], test_cases=[["", expected]])]
    )
    code = "for n in range(50_000): print('oops' if n == 31_337 else n)"
    answers = write_lines(tmp_path / "a.jsonl", [{"problem": "a", "code": code}])
    upsolve("judge", "contest", "--data", data, "--answers", answers, "--language", "python")
    async with opened(db, [1]) as person:
        await person.press("enter t")
        await person.sees("Press f")
        await person.press("f")
        await person.sees("31338 │ 31337", "31338 │ oops")


@pytest.mark.parametrize("colour", [True, False])
async def test_outside_text_stays_text(db, monkeypatch, colour):
    monkeypatch.delenv("NO_COLOR", raising=False) if colour else monkeypatch.setenv("NO_COLOR", "1")
    odd = "a[i] [/bold] \x1b[31m\ufffd"
    huge = f"{odd}\n" + "x" * 10_000_000
    with Store(db, create=True) as store:
        about = {odd: {"categories": (odd,)}}
        run = stored(store, {odd: [""]}, odd, about=about)
        [sample] = store.samples.of_run(run.id)
        sample = store.attempts.add_reply(sample, huge, Reply(text=huge, reasoning=odd))
        failure = Failure(odd, True, huge, odd, huge, huge, odd, odd)
        result = Result(Verdict.WA, odd, 1, (Outcome(odd, Verdict.WA, 0, 0),), failure)
        judgement = Judgement(code=huge, language="python", result=result, feedback=odd)
        store.attempts.add_judgement(sample, 1, judgement)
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


async def test_the_parting_words_come_at_the_end(db):
    with Store(db, create=True) as store:
        stored(store, {"A": ["AC"]})
    async with opened(db, [1], parting="upsolve run contest --model NAME") as person:
        await person.sees("upsolve run contest --model NAME")


def test_without_a_terminal_the_bare_command_prints_help(upsolve, db):
    ran = upsolve()
    assert (ran.status, db.exists()) == (0, False)
    assert "demo" in ran.out
