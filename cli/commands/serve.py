"""The command that offers the judge over HTTP."""

from typing import Any

import click

from upsolve.cli import flags
from upsolve.cli.command import Command
from upsolve.cli.flags import value
from upsolve.cli.output import say
from upsolve.data.extras import require_extra

_POSITIVE = click.FloatRange(0, min_open=True)


@click.command(cls=Command)
@value("--host", "ADDRESS", "Default: 127.0.0.1. Any but loopback needs UPSOLVE_SERVE_TOKEN.")
@value("--port", "N", "Default: 8080. With 0, a free one.", type=click.IntRange(0, 65535))
@value("--data", "PATH", "Problems that a request may name by their ids.")
@value(
    "--benchmark",
    "NAME",
    "The benchmark of --data. Default: contest.",
    shell_complete=flags.benchmark_names,
)
@value("--time-limit", "S", "A test's CPU time, where none is stated. Default: 6.", type=_POSITIVE)
@value("--memory-mb", "N", "A test's memory, likewise. Default: 1024.", type=click.IntRange(1))
@value("--max-body", "MB", "The largest request. Default: 64.", type=click.IntRange(1))
@value("--max-queue", "N", "Requests that may wait. Default: 4096.", type=click.IntRange(0))
@value(
    "--max-wait",
    "S",
    "How long a request may wait. Default: until its client would give up.",
    type=_POSITIVE,
)
@flags.declared("workers", "ray", "sandbox", "time_factor", "python", "toolchains", "testlib")
def serve(
    host: str | None,
    port: int | None,
    max_body: int | None,
    max_queue: int | None,
    max_wait: float | None,
    **given: Any,
) -> None:
    """Serve the judge over HTTP. Speaks SandboxFusion's protocol too, and uses no database.

    \b
    upsolve serve --port 8080 --data problems.jsonl
    """
    require_extra("serve", "upsolve serve")
    from upsolve.engine.api.server import serving
    from upsolve.engine.api.server.routes import ServerLimits

    serving.serve(
        "127.0.0.1" if host is None else host,
        8080 if port is None else port,
        ServerLimits(max_body or 64, 4096 if max_queue is None else max_queue, max_wait),
        say,
        **{name: setting for name, setting in given.items() if setting is not None},
    )
