"""The limit on how deeply JSON from a file, a server or a client may be nested."""

MAX_DEPTH = 200  # well within Python's recursion limit, for code that takes two calls a level


def is_too_deep(value: object, levels: int = MAX_DEPTH) -> bool:
    """Whether lists and dictionaries lie more than `levels` deep within each other."""
    level = [value] if isinstance(value, dict | list) else []
    for _ in range(levels):
        level = [
            inner
            for outer in level
            for inner in (outer.values() if isinstance(outer, dict) else outer)
            if isinstance(inner, (dict, list))
        ]
        if not level:
            return False
    return True
