"""Line charts as text, with colours as terminal escapes."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple


class Series(NamedTuple):
    label: str
    xs: Sequence[float]
    ys: Sequence[float]


def line_chart(
    series: Sequence[Series],
    x_ticks: Mapping[float, str],
    y_ticks: Mapping[float, str],
    size: tuple[int, int],
) -> str:
    """The ticks also set the range of each axis."""
    import plotext

    plotext.clear_figure()
    plotext.theme("clear")
    plotext.limit_size(False, False)
    plotext.plot_size(*size)
    for number, (label, xs, ys) in enumerate(series):
        plotext.plot(xs, ys, label=label or None, marker="braille", color=1 + (number + 3) % 6)
    for ticks, set_ticks, limit in (
        (x_ticks, plotext.xticks, plotext.xlim),
        (y_ticks, plotext.yticks, plotext.ylim),
    ):
        set_ticks(list(ticks), list(ticks.values()))
        if len(ticks) > 1:
            limit(min(ticks), max(ticks))
    return str(plotext.build()).rstrip()
