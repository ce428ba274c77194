"""Which lines of a reply hold the answer that was judged."""

from upsolve.engine.benchmarks.extraction.blocks import fenced_blocks


def judged_lines(reply: str, code: str) -> set[int]:
    """Line numbers, from 0. Matching the stored code works whichever version extracted it."""
    if not (code := code.strip()):
        return set()
    reply = reply.replace("\r\n", "\n")
    lines = [line.lstrip("> \t").rstrip() for line in reply.split("\n")]
    wanted = {line.lstrip("> \t").rstrip() for line in code.split("\n")} - {""}
    if (start := reply.rfind(code)) >= 0:
        first = reply.count("\n", 0, start)
        return set(range(first, first + code.count("\n") + 1))
    # The code was dedented, trimmed, or put together from several blocks. The fullest comes first.
    spans = [block.lines[: len(lines) - block.lines.start] for block in fenced_blocks(reply)]
    spans.sort(key=lambda span: len(wanted.intersection(lines[at] for at in span)))
    taken = set[int]()
    for span in [*reversed(spans), range(len(lines))]:
        taken.update(found := [at for at in span if lines[at] in wanted])
        wanted -= {lines[at] for at in found}
    return taken | {at for at, line in enumerate(lines) if not line and {at - 1, at + 1} <= taken}
