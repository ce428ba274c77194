"""Runs in the sandbox, in place of an answer that is only a function."""
