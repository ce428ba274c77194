from typing import Any

import click

from upsolve.cli import flags
from upsolve.cli.command import Command
from upsolve.cli.output import print_json


@click.command(cls=Command)
@flags.together(flags.sandbox, flags.toolchains, flags.db, flags.as_json)
def doctor(as_json: bool, **given: Any) -> None:
    """Try the sandboxes, compilers and keys, and say how to mend what is missing.

    The status is 1 if no code can be judged here.

    \b
    upsolve doctor --compiler clang++
    """
    from upsolve.cli.printing.tables import print_table
    from upsolve.engine.doctor import examine
    from upsolve.engine.starting.options import Options

    findings = list(examine(Options(**given)))
    usable = any(it.ok for it in findings if it.area == "language")
    if as_json:
        print_json({"ok": usable, "findings": [it._asdict() for it in findings]})
    else:
        print_table(
            ["", "", "works", ""],
            (
                [it.area, it.name, "ok" if it.ok else "NO", f"{it.detail} {it.mend}"]
                for it in findings
            ),
        )
    raise SystemExit(0 if usable else 1)
