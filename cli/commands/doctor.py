from typing import TYPE_CHECKING, Any

import click

from upsolve.cli import flags
from upsolve.cli.command import Command
from upsolve.cli.output import print_json
from upsolve.data.option import Section

if TYPE_CHECKING:
    from upsolve.engine.api.doctor import Finding


@click.command(cls=Command)
@flags.together(
    flags.declared("sandbox"), flags.in_section(Section.COMPILERS), flags.db, flags.as_json
)
def doctor(as_json: bool, **given: Any) -> None:
    """Check the sandboxes, compilers and keys. Says how to fix what is missing.

    The exit status is 1 if no code can be judged here.

    \b
    upsolve doctor --compiler clang++
    """
    from upsolve.cli.printing.tables import print_table
    from upsolve.engine.api.doctor import run_checks
    from upsolve.engine.runs.options import read_options

    findings = list(run_checks(read_options(**given)))
    languages = [finding.name for finding in findings if finding.area == "language" and finding.ok]
    if as_json:
        print_json({"ok": bool(languages), "findings": [finding._asdict() for finding in findings]})
    else:
        rows = (
            [
                finding.area,
                finding.name,
                _state(finding),
                f"{finding.detail} {finding.advice}".strip(),
            ]
            for finding in findings
        )
        print_table(["", "", "works", ""], rows)
        print(f"\nCode can be judged here in: {', '.join(languages) or 'no language'}.")
    raise SystemExit(0 if languages else 1)


def _state(finding: "Finding") -> str:
    """Return the `works` cell. A missing optional part is shown as "-", not as a failure."""
    is_optional = finding.area in ("key", "model", "cluster", "command")
    return "ok" if finding.ok else "-" if is_optional else "NO"
