"""A profile for people: its findings, and its growth curves drawn in the terminal."""

import math
from collections.abc import Iterator, Sequence

import plotext
from rich.table import Table
from rich.text import Text

from upsolve.cli.printing.tables import console
from upsolve.data.profiles import Curve, Profile
from upsolve.data.text import printable

_WIDEST, _HEIGHT, _TICKS = 90, 15, 5


def print_profile(profile: Profile) -> None:
    table, screen = Table.grid(padding=(0, 2)), console()
    table.add_column(style="dim")
    table.add_column(overflow="fold")
    for label, text in _findings(profile):
        table.add_row(label, Text(printable(text), "bold" if label in ("time", "space") else ""))
    screen.print(table)
    curves = [it for it in profile.curves if it.grown == profile.curves[0].grown]
    if curves and screen.encoding.startswith("utf"):
        for title, amounts in (
            ("steps", [it.steps for it in curves]),
            ("peak bytes", [it.peak_bytes for it in curves]),
        ):
            screen.print()
            drawn = _plot(title, curves, amounts, min(screen.width, _WIDEST))
            screen.print(Text.from_ansi(drawn), no_wrap=True)


def _findings(profile: Profile) -> Iterator[tuple[str, str]]:
    for axis, found, coefficient, unit in (
        ("time", profile.time, profile.time_coefficient, "steps"),
        ("space", profile.space, profile.space_coefficient, "bytes"),
    ):
        least = "at least " * profile.lower_bound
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


def _plot(
    title: str, curves: Sequence[Curve], amounts: Sequence[Sequence[float]], width: int
) -> str:
    """Both axes are logarithmic, so a power of n is a straight line."""
    plotext.clear_figure()
    plotext.theme("clear")
    plotext.limit_size(False, False)
    plotext.plot_size(width, _HEIGHT)
    plotext.title(f"{title} as {curves[0].grown} grow{'s' * (len(curves[0].grown) == 1)}")
    xs = [[math.log2(it) for it in curve.sizes] for curve in curves]
    ys = [[math.log2(max(it, 1)) for it in curve] for curve in amounts]
    for colour, (curve, x, y) in enumerate(zip(curves, xs, ys, strict=True), 1):
        plotext.plot(x, y, label=curve.family, marker="braille", color=colour)
    for set_ticks, values in ((plotext.xticks, xs), (plotext.yticks, ys)):
        low, high = min(map(min, values)), max(map(max, values))
        ticks = sorted({round(low + (high - low) * at / (_TICKS - 1)) for at in range(_TICKS)})
        set_ticks(ticks, [f"{2**it:,}" for it in ticks])
    return str(plotext.build()).rstrip()
