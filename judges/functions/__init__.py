"""Judges one Python function: by unit tests, or by what a single call returns."""
