"""Measures a program's time and space classes by counting its work on inputs that grow.

`job.py` is the entry point, and `profiler.py` joins the stages: `meters/`, `examples.py`,
`inputs/`, `curves/` and `findings.py`.
Nothing is timed, so a busy machine gives the same answer as an idle one.
"""
