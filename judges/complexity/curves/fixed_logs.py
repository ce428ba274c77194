"""Recognises a constant that stands for log n, as the 20 levels of binary lifting do."""

import re

import numpy as np

from upsolve.judges.complexity.curves.sweeps import Sweep

# The logs of the usual largest sizes, from 10^5 to a few million.
_CONSTANT = re.compile(r"(?:[=<\[(,]|#define \w+) *(1[7-9]|2[0-2])\b(?![.\d])")


def constants_in(code: str) -> frozenset[int]:
    return frozenset(map(int, _CONSTANT.findall(code)))


def loops_of_fixed_log(sweep: Sweep, constants: frozenset[int]) -> set[int]:
    """The loops whose iterations for each item of the input are within 1 of such a constant."""
    runs, added = sweep.measurements[-3:], np.diff(sweep.sizes[-3:])
    per_item = {
        loop: np.diff([run.loops.get(loop, 0) for run in runs]) / added for loop in runs[-1].loops
    }
    return {
        loop
        for loop, iterations in per_item.items()
        if np.ptp(iterations) < 0.1
        and any(abs(iterations[-1] - constant) < 1.1 for constant in constants)
    }
