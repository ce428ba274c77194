"""Infers the shape of a program's input from examples, and writes larger inputs of that shape.

For the example "3 2 / 9 12 7 / 1 2 / 2 3", with a slash for each line break:

- A *part* is one line, or a block of lines that are alike. Here there are three parts.
- A *layout* (`layouts.py`) is the sequence of parts, and which numbers count their rows or items.
- A *slot* is the position of a value: the index of its part, and of its field in the line.
- A *scalar* is a value on a line that occurs once and has a fixed number of fields: "3" and "2".
- A *shape* (`shapes.py`) adds which sizes are n and m, and what each column holds.
- A *family* (`columns.py`) is a pattern for the generated values, such as random or ascending.

`candidates.py` is the entry point. It ranks the layouts that fit the text (`layout_search.py`,
`literals.py`), and tests each shape on the program (`probing.py`, `coverage.py`). `generator.py`
writes the inputs.
"""
