"""Drives the app as a person would, and reads its screen."""

import asyncio
import contextlib
import re
import time

from textual._context import visible_screen_stack

from upsolve.store import Store
from upsolve.tui.app import Upsolve


class Person:
    def __init__(self, pilot, notices):
        self.pilot, self.app, self._notices = pilot, pilot.app, notices

    @property
    def lines(self):
        # Else what lies behind a dialog that is not yet painted is drawn blank, and stays so.
        visible_screen_stack.set(self.app._background_screens)
        return [strip.text.rstrip() for strip in self.app.screen._compositor.render_strips()]

    @property
    def screen(self):
        return "\n".join(self.lines)

    @property
    def notices(self):
        return "\n".join(message for message, _ in self._notices)

    async def press(self, keys):
        """Press each key once the screen has read what it shows, however busy the machine is."""
        for key in keys.split():
            await self.until(self.is_loaded)
            await self.pilot.press(key)

    def is_loaded(self):
        board = getattr(self.app.screen, "board", None)
        return not (board and board.behind) and not re.search("Scoring…|Reading…", self.screen)

    async def fill(self, field, text):
        """Set a field at once, since each key press costs the pilot a round of waiting."""
        editor = self.app.screen.query_one(f"#{field}")
        editor.focus()
        editor.value = str(text)
        await self.pilot.pause()

    async def start(self, data, server, more=""):
        """Start a run through the form, and wait until it has one request in flight."""
        await self.press("n")
        given = {"data": data, "models": "m", "base_url": server.url, "language": "python"}
        for field, text in (given | {"limit": 1, "more": more}).items():
            await self.fill(field, text)
        await self.press("ctrl+s")
        await self.sees("● live", "in flight             1")

    async def until(self, condition, timeout_s=120):
        deadline = time.monotonic() + timeout_s
        while not condition():
            assert time.monotonic() < deadline, f"{self.screen}\n{self.notices}"
            await asyncio.sleep(0.05)

    async def sees(self, *texts):
        await self.until(lambda: all(text in f"{self.screen}\n{self.notices}" for text in texts))


def verdicts_of(db, run, problem):
    with Store(db) as store:
        return store.samples.of_problem(run, problem)[0].verdicts


@contextlib.asynccontextmanager
async def opened(db, runs=(), size=(100, 40), *, broken=False, **more):
    """An error that the app turned into a notice fails the test, unless it is to be `broken`."""
    with Store(db, create=True) as store:
        app, notices = Upsolve(store, runs, **more), []
        notify = app.notify

        def remember(message, severity="information", **rest):  # notices expire within seconds
            notices.append((message, severity))
            notify(message, severity=severity, **rest)

        app.notify = remember
        try:
            async with app.run_test(size=size) as pilot:
                await pilot.pause()
                yield Person(pilot, notices)
                assert broken or "error" not in dict(notices).values(), notices
        finally:
            app.controller.stop_own(now=True)
            app.controller.close()
