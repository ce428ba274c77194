"""Tables as Markdown."""

import re
from collections.abc import Iterable, Iterator

from upsolve.data.text import one_line
from upsolve.engine.scores.tables import Table

# An underscore within a word, as in model_name, is no markup.
_MARKDOWN = re.compile(r"[\\`*\[\]<>|&~$]|(?<![^\W_])_|_(?![^\W_])")
_ENTITIES = {"<": "&lt;", ">": "&gt;", "&": "&amp;"}


def markdown_tables(tables: Iterable[Table]) -> str:
    return "\n\n".join("\n".join(_markdown(table)) for table in tables) + "\n"


def _markdown(table: Table) -> Iterator[str]:
    yield f"### {_escaped(table.title)}"
    if table.rows:
        yield ""
        yield _row(_escaped(heading.lstrip(">")) for heading in table.headings)
        yield _row("---:" if heading.startswith(">") else "---" for heading in table.headings)
        yield from (_row(map(_escaped, row)) for row in table.rows)
    if table.notes:
        yield ""
        yield from (f"- {_escaped(note)}" for note in table.notes)


def _row(cells: Iterable[str]) -> str:
    return f"| {' | '.join(cells)} |"


def _escaped(cell: object) -> str:
    text = "-" if cell is None else one_line(str(cell))
    return _MARKDOWN.sub(lambda match: _ENTITIES.get(match[0], f"\\{match[0]}"), text)
