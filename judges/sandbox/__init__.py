"""Runs untrusted programs. Every Linux-only call is in this package.

A `Box` is a long-lived sandbox with a small server inside, which forks one program at a time.
The caller stays outside, watches the program through /proc and kills it at a limit.
"""


class SandboxError(Exception):
    """The sandbox broke. That is never the program's verdict."""
