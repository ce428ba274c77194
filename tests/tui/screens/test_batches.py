"""Batches in the app."""

import pytest
from helpers import RIGHT, fenced, wait_until
from screens import opened, verdicts_of

from upsolve.data.verdicts import Verdict
from upsolve.engine.runs.create import start_run
from upsolve.engine.runs.options import read_options


@pytest.mark.parametrize("is_live", [True, False])
async def test_a_batch_is_shown_and_cancelled_only_when_confirmed(provider, sums, db, is_live):
    provider.holds = True
    provider.respond = lambda asked: fenced(RIGHT) if asked.problem == "a" else None
    given = {"data": sums, "language": "python", "model": "m", "base_url": provider.url}
    runner = start_run("contest", read_options(**given, batch=True, poll=0.05))
    runner.start()
    try:
        wait_until(lambda: provider.batches)
        if not is_live:
            runner.stop()
            runner.wait()
        async with opened(db) as person:
            await person.sees("● batch" if is_live else "in batch")
            await person.press("enter")
            await person.sees("m, batch batch_0: in progress, 0 of 3 done, age")
            await person.press("X enter X")
            await person.sees("Cancel 1 batch?")
            assert provider.batches[0].results is None
            await person.press("down enter")
            await person.until(lambda: verdicts_of(db, 1, "a") == (Verdict.AC,))
            await person.until(lambda: "batch_0" not in person.screen)
    finally:
        runner.stop()
        runner.wait()
    assert [batch.ending for batch in provider.batches] == ["cancelled"]
