"""Drives the app as a person would, and reads its screen."""

import asyncio
import contextlib
import time

from upsolve.store import Store
from upsolve.tui.app import Upsolve


class Person:
    def __init__(self, pilot):
        self.pilot, self.app = pilot, pilot.app

    @property
    def lines(self):
        return [strip.text.rstrip() for strip in self.app.screen._compositor.render_strips()]

    @property
    def screen(self):
        return "\n".join(self.lines)

    @property
    def notices(self):
        return "\n".join(it.message for it in self.app._notifications)

    async def press(self, keys):
        await self.pilot.press(*keys.split())

    async def fill(self, field, text):
        """Pasting, since each key press costs the pilot a round of waiting."""
        editor = self.app.screen.query_one(f"#{field}")
        editor.focus()
        editor.value = str(text)
        await self.pilot.pause()

    async def until(self, condition, timeout_s=120):
        deadline = time.monotonic() + timeout_s
        while not condition():
            assert time.monotonic() < deadline, f"{self.screen}\n{self.notices}"
            await asyncio.sleep(0.05)

    async def sees(self, *texts):
        await self.until(lambda: all(it in f"{self.screen}\n{self.notices}" for it in texts))


@contextlib.asynccontextmanager
async def opened(db, runs=(), size=(100, 40), *, broken=False, **more):
    """An error that the app turned into a notice fails the test, unless it is to be `broken`."""
    with Store(db, create=True) as store:
        app = Upsolve(store, runs, **more)
        try:
            async with app.run_test(size=size) as pilot:
                await pilot.pause()
                yield Person(pilot)
                errors = [it for it in app._notifications if it.severity == "error"]
                assert broken or not errors, errors
        finally:
            app.helm.stop_own(now=True)
            app.helm.close()
