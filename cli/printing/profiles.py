"""Prints a complexity profile: its findings, and its growth curves."""

from collections.abc import Iterator

from rich.table import Table
from rich.text import Text

from upsolve.cli.printing.tables import console, print_trimmed
from upsolve.data.profiles import Profile
from upsolve.data.text import printable
from upsolve.engine.views.charts import Series, log_chart

_MAX_WIDTH, _HEIGHT = 90, 14


def print_profile(profile: Profile) -> None:
    table, screen = Table.grid(padding=(0, 2)), console()
    table.add_column(style="dim")
    table.add_column(overflow="fold")
    for label, text in _findings(profile):
        table.add_row(label, Text(printable(text), "bold" if label in ("time", "space") else ""))
    print_trimmed(table)
    curves = [curve for curve in profile.curves if curve.grown == profile.curves[0].grown]
    if curves and screen.encoding.startswith("utf"):
        for title, amounts in (
            ("steps", [curve.steps for curve in curves]),
            ("peak bytes", [curve.peak_bytes for curve in curves]),
        ):
            screen.print()
            grown = curves[0].grown
            verb = "grows" if len(grown) == 1 else "grow"
            screen.print(f"{title} as {grown} {verb}", style="bold")
            series = [
                Series(curve.family, curve.sizes, ys)
                for curve, ys in zip(curves, amounts, strict=True)
            ]
            chart = log_chart(series, (min(screen.width, _MAX_WIDTH), _HEIGHT))
            screen.print(Text.from_ansi(chart), no_wrap=True)


def _findings(profile: Profile) -> Iterator[tuple[str, str]]:
    for axis, found, coefficient, unit in (
        ("time", profile.time, profile.time_coefficient, "steps"),
        ("space", profile.space, profile.space_coefficient, "bytes"),
    ):
        least = "at least " if profile.lower_bound else ""
        yield axis, f"{least}{found}, coefficient {coefficient:.3g} {unit}" if found else "unknown"
    if profile.shape:
        yield "input", profile.shape
    yield from profile.variables.items()
    if profile.dominant:
        yield "dominant", f"{profile.dominant} ({profile.dominant.share:.0%} of the steps)"
    if profile.worst_family:
        yield "worst on", f"{profile.worst_family} input, of {profile.runs} runs"
    if profile.reason:
        yield "why", profile.reason
    if profile.advice:
        yield "try", profile.advice
    for warning in profile.warnings:
        yield "note", warning
