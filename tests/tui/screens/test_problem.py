"""An attempt can be examined and edited without changing its score."""

import sys

from helpers import RIGHT, WRONG, fenced, sum_row, write_lines
from screens import opened, verdicts_of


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
