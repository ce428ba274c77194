"""Speeds up Python by choosing modules to import before the interpreter forks for a program."""


def common_imports(code: str) -> list[str]:
    """The modules to preload. They come in tiers, since each one makes a fork slower."""
    steps = (
        ("collections", "heapq", "bisect", "math", "itertools", "functools", "operator"),
        ("re", "typing", "string", "threading", "copy", "array"),
        ("random", "decimal", "fractions", "dataclasses"),
    )
    imports = " ".join(line for line in code.splitlines() if "import " in line)
    words = set(imports.replace(",", " ").replace(".", " ").replace(";", " ").split())
    reach = max((number for number, step in enumerate(steps, 1) if words & set(step)), default=0)
    return [name for step in steps[:reach] for name in step]
