"""Finds a language's compiler, and turns source into a program.

A language is one table in toolchains.toml. cpp.py, java.py and python.py only make theirs quicker.
"""
