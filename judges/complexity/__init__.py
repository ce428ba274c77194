"""Measures a program's time and space classes by counting its work on inputs that grow.

`job.py` is the entry point, and `profiler.py` runs the stages in this order:

1. `meters/` instruments the program, so that a run counts its steps and memory.
2. `examples.py` runs it on the example inputs.
3. `inputs/` infers the examples' shape, and generates larger inputs of that shape.
4. `curves/` runs it at growing sizes, and fits a complexity class to the counts.
5. `findings.py` writes the profile, with its caveats.

Nothing is timed, so a busy machine gives the same answer as an idle one.
"""
