"""Infers the shape of a program's input from examples, and writes larger inputs of that shape."""
