"""The starter contest: eight problems and three scripted contestants, for `upsolve demo`."""

from upsolve.data.starter.files import ATTEMPTS, Starter, write_starter

__all__ = ["ATTEMPTS", "Starter", "write_starter"]
