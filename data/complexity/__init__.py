"""Complexity classes as expressions: read, simplified, printed, compared and ordered."""

from upsolve.data.complexity.parsing import find_class, parse_class
from upsolve.data.complexity.terms import Complexity, Growth

__all__ = ["Complexity", "Growth", "find_class", "parse_class"]
