"""Judges a function on EvalPlus's inputs, against what the canonical solution returns."""
