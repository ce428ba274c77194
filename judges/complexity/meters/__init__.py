"""Counts the work and memory of one run, with a meter for each language."""
