"""Plays the demo in the real app, and draws screenshot.svg from the middle of the contest."""

import asyncio
import re
import tempfile
from pathlib import Path

from upsolve.engine.runs.demo import start_demo
from upsolve.store import Store
from upsolve.tui.app import Upsolve

SIZE = 132, 34
VERDICTS = 30


async def capture(db: Path) -> str:
    runner = start_demo(db=db)
    with Store(db) as store:
        app = Upsolve(store, runner.runs, runner)
        runner.start()
        try:
            async with app.run_test(size=SIZE) as pilot:
                while store.judgements.last_event() < VERDICTS and not runner.wait(0):
                    await asyncio.sleep(0.1)
                await pilot.press("down", "right", "right")
                await pilot.pause(0.6)
                return app.export_screenshot(title="upsolve demo")
        finally:
            app.controller.close()


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        svg = asyncio.run(capture(Path(folder, "upsolve.db")))
    svg = re.sub(r"@font-face \{.*?\}\s*", "", svg, flags=re.DOTALL)  # it fetches nothing
    svg = svg.replace("Fira Code, monospace", "Fira Code, DejaVu Sans Mono, Menlo, monospace")
    Path(__file__).with_suffix(".svg").write_text(svg, encoding="utf-8")
