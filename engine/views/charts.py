"""Line charts as text, with colours as terminal escapes."""

import math
import string
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

_TICKS = 5
_MARKS = "●■▲◆▼○□△◇×+" + string.ascii_uppercase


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
    """Draw the series as lines, each with a mark of its own. The ticks set the axes' ranges."""
    import plotext

    plotext.clear_figure()
    plotext.theme("clear")
    plotext.limit_size(False, False)
    plotext.plot_size(*size)
    for number, (_, xs, ys) in enumerate(series):
        plotext.plot(xs, ys, marker="braille", color=_colour(number))
    for number, (_, xs, ys) in enumerate(series if len(series) > 1 else ()):
        plotext.scatter(xs, ys, marker=_MARKS[number % len(_MARKS)], color=_colour(number))
    for ticks, set_ticks, limit in (
        (x_ticks, plotext.xticks, plotext.xlim),
        (y_ticks, plotext.yticks, plotext.ylim),
    ):
        set_ticks(list(ticks), list(ticks.values()))
        if len(ticks) > 1:
            limit(min(ticks), max(ticks))
    return "\n".join([str(plotext.build()).rstrip(), *_legend(series, size[0])])


def _colour(number: int) -> int:
    return 1 + (number + 3) % 6


def _legend(series: Sequence[Series], width: int) -> Iterator[str]:
    """The legend's lines. They go under the chart, where they hide no point."""
    import plotext

    names = [label[: width - 4] for label, *_ in series if len(series) > 1]
    widest = 4 + max(map(len, names), default=0)
    entries = [
        plotext.colorize(f"{_MARKS[number % len(_MARKS)]} {name}".ljust(widest), _colour(number))
        for number, name in enumerate(names)
    ]
    across = max(1, width // widest)
    return ("".join(entries[at : at + across]) for at in range(0, len(entries), across))


def log_chart(series: Sequence[Series], size: tuple[int, int]) -> str:
    """Draw the series on logarithmic axes, where a power of n is a straight line."""
    logs = [Series(label, _logs(xs), _logs(ys)) for label, xs, ys in series]
    x_ticks, y_ticks = (
        _power_ticks([line.xs for line in logs]),
        _power_ticks([line.ys for line in logs]),
    )
    return line_chart(logs, x_ticks, y_ticks, size)


def _logs(values: Sequence[float]) -> list[float]:
    return [math.log2(max(value, 1)) for value in values]


def _power_ticks(logs: Sequence[Sequence[float]]) -> dict[float, str]:
    low, high = math.floor(min(map(min, logs))), math.ceil(max(map(max, logs)))
    ticks = (round(low + (high - low) * step / (_TICKS - 1)) for step in range(_TICKS))
    return {exponent: f"{2**exponent:,}" for exponent in ticks}


def date_positions(dates: Iterable[str]) -> dict[str, int]:
    """Where years or months, written as 2024 or 2024-08, stand on an axis of months."""
    return {date: 12 * int(date[:4]) + int(date[5:7] or 1) for date in sorted(dates)}
