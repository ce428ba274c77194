"""The profiler's results for one program."""

from typing import Literal, TypeAlias

from msgspec import Struct

# Under BigO(Bench)'s rules input lines are free, output counts as memory, and the number of test
# cases is a size like any other.
Rules: TypeAlias = Literal["standard", "bigobench"]


class Curve(Struct, frozen=True):
    """One family of inputs, measured at growing sizes."""

    family: str
    grown: str  # "n", "m" or "n and m"
    sizes: tuple[int, ...]
    steps: tuple[float, ...]
    peak_bytes: tuple[float, ...]


class Hotspot(Struct, frozen=True):
    line: int
    function: str  # empty at the top level
    source: str
    share: float  # of the steps in the largest run

    def __str__(self) -> str:
        inside = f" in {self.function}" if self.function else ""
        return f"line {self.line}{inside}: {self.source}"


class Profile(Struct, frozen=True, kw_only=True):
    time: str | None = None  # such as "O(n log n)"; None is unknown
    space: str | None = None
    lower_bound: bool = False  # some work went unmeasured, so the true classes may be higher
    reason: str = ""  # why a class is unknown, or only a lower bound
    advice: str = ""
    warnings: tuple[str, ...] = ()  # what may have been missed, though nothing shows that it was
    # Steps and bytes for each unit of the class. They compare programs of one language and class
    # that were profiled on the same examples.
    time_coefficient: float | None = None
    space_coefficient: float | None = None
    shape: str = ""
    variables: dict[str, str] = {}
    dominant: Hotspot | None = None
    worst_family: str = ""
    curves: tuple[Curve, ...] = ()
    runs: int = 0
    cpu_s: float = 0.0  # of those runs; the only field that varies between repeats
