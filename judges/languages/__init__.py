"""Finds a language's compiler, and turns source into a program.

A language is one table in toolchains.toml. headers.py and java.py only make two of them quicker.
"""
