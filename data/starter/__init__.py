"""The starter contest: nine problems and four scripted contestants, for `upsolve demo`."""

from upsolve.data.starter.files import AGENT, ATTEMPTS, Starter, write_starter

__all__ = ["AGENT", "ATTEMPTS", "Starter", "write_starter"]
