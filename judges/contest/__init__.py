"""Judges a whole program on a problem's tests. `job.py` is the entry point."""
