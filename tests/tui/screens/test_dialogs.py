"""Quitting says what becomes of a live run."""

from helpers import RIGHT, fenced
from screens import opened


async def test_quitting_names_a_command_that_resumes_until_the_run_ends(
    tmp_path, server, sums, release_replies
):
    server.respond = lambda _: release_replies.wait() and fenced(RIGHT)
    async with opened(tmp_path / "other.db") as person:
        await person.start(sums, server)
        await person.press("ctrl+q")
        await person.sees("upsolve resume 1 --db")
        release_replies.set()
        await person.sees("The run has ended")
