"""Runs in the sandbox: drivers for Python answers that need a prelude or a caller."""
