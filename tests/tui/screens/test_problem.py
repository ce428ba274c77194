"""An attempt can be examined and edited without changing its score."""

import sys

from helpers import RIGHT, WRONG, fenced, sum_row, write_lines
from screens import opened, verdicts_of
from stored import stored

from upsolve.store import Store


async def test_an_edit_is_judged_and_never_counts(db, play, server, monkeypatch, tmp_path):
    server.reply_with(fenced(WRONG))
    play("--attempts", "1", "--limit", "1")
    editor = tmp_path / "editor.py"
    editor.write_text(f"import sys; open(sys.argv[1], 'w').write({RIGHT!r})")
    monkeypatch.setenv("VISUAL", f"{sys.executable} {editor}")
    async with opened(db, [1]) as person:
        before = person.app.store.judgements.last_event()
        await person.press("enter e")
        await person.sees("Your edit: AC accepted (not scored)")
        await person.press("c d")
        await person.sees(f"-{WRONG}")
        assert person.app.clipboard == RIGHT
        assert person.app.store.judgements.last_event() == before
    assert verdicts_of(db, 1, "a") == ("WA",)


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


async def test_tabs_follow_keys_and_clicks_on_a_small_screen_without_colour(db, monkeypatch):
    monkeypatch.setenv("NO_COLOR", "1")
    with Store(db, create=True) as store:
        stored(store, {"A": ["WA AC"]}, attempts=2)
    async with opened(db, [1], (80, 24)) as person:
        await person.press("enter")
        await person.sees("▸1 Code", "7 Growth")
        await person.press("left")
        await person.sees("▸7 Growth", "Press o to profile")
        await person.press("l right")
        await person.sees("▸2 Tests", "Tests: 1 of 1 passed")
        await person.pilot.click(offset=(person.lines[2].index("Diff"), 2))
        await person.sees("▸3 Diff", "-code of A/0/1")
        assert person.lines[2].count("▸") == 1
        assert person.app.focused.id == "page"
        await person.press("slash a left")
        assert "▸3 Diff" in person.screen


async def test_the_reply_shows_which_part_was_judged(db, play, server):
    server.reply_with(f"◁think▷Add.◁/think▷{fenced(RIGHT)}\n```python\nmain()\n```<|im_end|>Bye")
    play("--attempts", "1", "--limit", "1")
    async with opened(db, [1]) as person:
        await person.press("enter 4")
        await person.sees("Reasoning", "Add.", "marks what was judged", "main()", "<|im_end|>Bye")
        assert all(f"▌ {line}" in person.screen for line in RIGHT.strip().split("\n"))
        assert "▌ main()" not in person.screen and "◁" not in person.screen
