"""Finds a language's compiler, and turns source into a program.

A language is one table in toolchains.toml, which toolchains.py reads and building.py applies.
The other modules only speed up C++, Java and Python.
"""
