"""`upsolve check --keep`: once the check has finished, write out the rows that passed."""

import contextlib
from collections.abc import Callable, Iterator
from pathlib import Path

import click

from upsolve.cli.output import say
from upsolve.data.files import writable
from upsolve.engine.formats import cleaning
from upsolve.engine.runner.runner import Runner
from upsolve.store import Store


def keeping(
    benchmark: str, data: str | None, keep: str | None, dropped: str | None
) -> Callable[[Store, Runner], contextlib.AbstractContextManager[object]]:
    if not keep:
        raise click.UsageError("--dropped needs --keep.")
    if benchmark != "contest" or not data:
        raise click.UsageError("--keep is for `check contest --data`.")
    target = Path(keep).expanduser()
    if not target.is_dir():
        writable("--keep", keep, data)
    cleaning.check_target(Path(data).expanduser(), target)
    reasons = writable("--dropped", dropped or f"{target}.dropped.jsonl", data, keep)

    @contextlib.contextmanager
    def alongside(store: Store, runner: Runner) -> Iterator[None]:
        yield
        [run] = map(store.runs.get, runner.runs)
        if any(sample.verdict is None for sample in store.samples.of_run(run.id)):
            say(f"The check did not finish, so {target} was not written.")
        else:
            say(cleaning.clean(store, run, target, reasons))

    return alongside
