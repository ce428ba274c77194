"""Draws a plot at the width of a paper's column. Its lines also differ in marker and dash."""

import io
import textwrap
import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from upsolve.data.errors import UpsolveError
from upsolve.data.extras import require_extra
from upsolve.data.files import write_file
from upsolve.data.labels import value_text
from upsolve.data.runs import Run
from upsolve.data.text import one_line
from upsolve.engine.scores import scorecard
from upsolve.engine.scores.curves import Panel, Plot, plot_of
from upsolve.engine.views.charts import date_positions
from upsolve.store import Store

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

_WIDTH_IN, _PANEL_IN, _TEXT_LINE_IN = 3.3, 1.9, 0.16
_LEGEND_CHARS = 54  # across the figure
_MOST_TICKS = 10
_MARKERS = "o", "s", "^", "D", "v", "P", "X", "<", ">", "p", "h"
_DASHES = "-", "--", ":", "-."
_COLOURS = "#000000", "#0072b2", "#d55e00", "#009e73", "#cc79a7", "#666666", "#e69f00"
_STYLE: Any = {
    "font.size": 8,
    "axes.titlesize": 8,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "text.usetex": False,  # these two keep labels plain text
    "text.parse_math": False,
    "pdf.fonttype": 42,  # publishers refuse Type 3 fonts
    "svg.fonttype": "none",
    "savefig.dpi": 300,
}


def write_plot(store: Store, runs: Sequence[Run], path: Path, x: str = "", score: str = "") -> Plot:
    """Write the figure, and return the plot, whose `notes` the caller should show."""
    if (kind := path.suffix[1:].lower()) not in ("pdf", "svg", "png"):
        raise UpsolveError(f"--out: {path.name} must end in .pdf, .svg or .png.")
    require_extra("plot", "A plot")
    import matplotlib

    plot, file = plot_of([scorecard(store, run) for run in runs], x, score), io.BytesIO()
    with matplotlib.rc_context(_STYLE), warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", UserWarning)
        _figure(plot).savefig(file, format=kind)
    if any("missing from" in str(warning.message) for warning in caught):
        plot.notes.append("The font lacks a character of a label. `upsolve rename` changes labels.")
    write_file(path, [file.getvalue()])
    return plot


def _figure(plot: Plot) -> "Figure":
    from matplotlib.figure import Figure
    from matplotlib.lines import Line2D

    labels = list(dict.fromkeys(line.label for panel in plot.panels for line in panel.lines))
    styles = {label: _line_style(number) for number, label in enumerate(labels)}
    texts = [] if plot.x == "model" else [textwrap.fill(one_line(label), 44) for label in labels]
    handles = [Line2D([], [], **style) for style in styles.values()][: len(texts)]
    if plot.with_caveats:
        texts.append("has a caveat")
        handles.append(Line2D([], [], linestyle="", marker="o", color="k", markerfacecolor="w"))
    across = max(1, min(3, _LEGEND_CHARS // (8 + max(map(len, texts), default=0))))
    legend_in = _TEXT_LINE_IN * sum(text.count("\n") + 1 for text in texts) / across
    heights = [_panel_height(plot, panel) for panel in plot.panels]
    figure = Figure((_WIDTH_IN, sum(heights) + legend_in + 0.1), layout="constrained")
    grid = figure.subplots(len(heights), squeeze=False, height_ratios=heights)
    for [axes], panel in zip(grid, plot.panels, strict=True):
        _draw_panel(axes, plot, panel, styles)
    if texts:
        legend = figure.legend(
            handles,
            ["?"] * len(texts),
            loc="outside lower center",
            ncols=across,
            frameon=False,
            handlelength=2.8,
            columnspacing=1.2,
        )
        for shown, text in zip(legend.get_texts(), texts, strict=True):
            shown.set_text(text)  # given as a label, one that starts with _ would be dropped
    return figure


def _line_style(number: int) -> dict[str, Any]:
    return {
        "marker": _MARKERS[number % len(_MARKERS)],
        "linestyle": _DASHES[number % len(_DASHES)],
        "color": _COLOURS[number % len(_COLOURS)],
        "markersize": 4,
        "linewidth": 1.1,
    }


def _panel_height(plot: Plot, panel: Panel) -> float:
    return 0.8 + 1.2 * _TEXT_LINE_IN * len(panel.lines) if plot.x == "model" else _PANEL_IN


def _draw_panel(axes: "Axes", plot: Plot, panel: Panel, styles: dict[str, dict[str, Any]]) -> None:
    """With --x model the axes are swapped, so that each model's label has room."""
    sideways = plot.x == "model"
    positions, spread = _set_up_axis(axes, plot, panel)
    for number, (label, points) in enumerate(panel.lines):
        shift = spread * (number - (len(panel.lines) - 1) / 2)  # so that intervals do not overlap
        style, xs = styles[label], [positions[point.x] + shift for point in points]
        ys = [100 * point.metric.value for point in points]
        axes.plot(*((ys, xs) if sideways else (xs, ys)), **style, markevery=[])
        for x, y, point in zip(xs, ys, points, strict=True):
            if interval := point.metric.interval:
                draw = axes.hlines if sideways else axes.vlines
                draw(x, 100 * interval[0], 100 * interval[1], colors=style["color"], linewidth=0.6)
            face = "white" if point.run in plot.with_caveats else style["color"]
            axes.plot(*((y, x) if sideways else (x, y)), **style, markerfacecolor=face, zorder=3)
    axes.set_title(textwrap.fill(one_line(panel.title), 48), loc="left", fontweight="bold")
    (axes.set_xlabel if sideways else axes.set_ylabel)(f"{panel.y_label} (%)")
    if not sideways:
        axes.set_xlabel(one_line(plot.x_label))
    axes.grid(axis="x" if sideways else "y", linewidth=0.3, color="#cccccc")
    axes.set_axisbelow(True)


def _set_up_axis(axes: "Axes", plot: Plot, panel: Panel) -> tuple[dict[float | str, float], float]:
    """Return where each value stands, and how far apart the lines' points are drawn there."""
    from matplotlib.ticker import FuncFormatter, NullFormatter

    values = list(dict.fromkeys(point.x for line in panel.lines for point in line.points))
    numbers = sorted(value for value in values if not isinstance(value, str))
    if plot.x in ("tokens", "cost"):
        if numbers[0] > 0 and numbers[-1] > 20 * numbers[0]:
            axes.set_xscale("log")
            axes.xaxis.set_minor_formatter(NullFormatter())
        else:
            axes.locator_params(axis="x", nbins=5)
        axes.xaxis.set_major_formatter(
            FuncFormatter(lambda value, _: f"{value:,.9f}".rstrip("0").rstrip("."))
        )
        return {value: value for value in numbers}, 0.0
    positions: dict[float | str, float] = {value: value for value in numbers}
    words = [value for value in values if isinstance(value, str)]
    if plot.x == "date":  # a month with no problems keeps its place
        positions.update(date_positions(words).items())
    elif words:
        ordered: list[float | str] = [*words, *numbers]
        positions = {value: number for number, value in enumerate(ordered)}
    names = [one_line(value_text(value)) for value in positions]
    if plot.x == "model":
        axes.set_yticks(list(positions.values()), [textwrap.fill(name, 24) for name in names])
        axes.set_ylim(len(names) - 0.5, -0.5)
        return positions, 0.0
    step = -(-len(names) // _MOST_TICKS)
    names = [textwrap.fill(name[:36], 12) for name in names[::step]]
    ticks = list(positions.values())
    axes.set_xticks(ticks[::step], names)
    if sum(map(len, names)) > 36:
        axes.tick_params("x", labelrotation=45)
    span = ticks[-1] - ticks[0] or 1
    return positions, span * min(0.015, 0.4 / (len(ticks) * len(panel.lines)))
