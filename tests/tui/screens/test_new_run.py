"""The form asks only for what the run needs."""

from helpers import write_lines
from samples import BIGO
from screens import opened
from stored import stored

from upsolve.store import Store


async def test_a_baseline_needs_no_model_and_home_opens_on_its_run(db, tmp_path):
    with Store(db, create=True) as store:
        stored(store, {"A": ["AC"]})
    async with opened(db) as person:
        await person.press("n")
        await person.fill("benchmark", "bigo-predict")
        await person.fill("data", write_lines(tmp_path / "rows.jsonl", [BIGO]))
        await person.fill("baseline", "yes")
        await person.sees("Ready", "--baseline", "Baseline: ask no model")
        await person.press("ctrl+s")
        await person.sees("bigo-predict · finished")
        await person.press("escape")
        await person.sees("▸   2 baseline")


async def test_the_form_keeps_what_was_typed_but_not_the_key(db, sums):
    async with opened(db) as person:
        await person.press("n")
        await person.fill("data", sums)
        await person.fill("api_key", "sk-private")
        await person.fill("benchmark", "bigo-generate")
        await person.press("escape n")
        await person.sees("upsolve run bigo-generate --data", "No conditioning")
        assert "--api-key" not in person.screen


async def test_a_large_download_is_announced(db, hub, sums, monkeypatch):
    monkeypatch.setattr("upsolve.data.readers.hub._LARGE_BYTES", 1_000_000)
    hub.publish("o/n", {"test.jsonl": sums.read_bytes() + b"\n" * 2_000_000})
    async with opened(db, size=(160, 48)) as person:
        await person.press("n")
        await person.fill("models", "reference")
        await person.sees("a download of 3.8 GB")
        assert not hub.requests
        await person.fill("data", "hf:o/n")
        await person.until(lambda: "3.8 GB" not in person.screen)
        await person.press("ctrl+r")
        await person.sees("o/n is a download of 2 MB")
