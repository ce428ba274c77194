"""Answers made elsewhere, for `upsolve judge`."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from msgspec import Struct

from upsolve.data.errors import UpsolveError
from upsolve.data.languages import language_name
from upsolve.data.readers.rows import Row, read_rows

MAX_ANSWER_CHARS = 16_000_000
_MAX_LINE_CHARS = 1 << 27  # room for the longest answer with all of its characters escaped


class Answer(Struct, frozen=True):
    problem: str
    text: str
    is_code: bool  # else a whole reply, which goes through extraction
    language: str | None
    where: str
    fields: dict[str, Any]  # the whole row

    def __post_init__(self) -> None:
        if len(self.text) > MAX_ANSWER_CHARS:
            raise UpsolveError(
                f"{self.where}: the answer is longer than {MAX_ANSWER_CHARS:,} characters."
            )


class _Fields(Struct):
    problem: str
    code: str | None = None
    reply: str | None = None
    language: str = ""


def read_answers(path: Path) -> Iterator[Answer]:
    return map(parse_answer, read_rows(path, max_chars=_MAX_LINE_CHARS))


def parse_answer(row: Row) -> Answer:
    fields = row.parse(_Fields)
    text = fields.reply if fields.code is None else fields.code
    if text is None:
        raise UpsolveError(
            f"{row.where}: the answer has neither `code` nor `reply`.",
            row.misspelling("code", "reply"),
        )
    return Answer(
        problem=fields.problem.strip(),
        text=text,
        is_code=fields.code is not None,
        language=language_name(fields.language) or None,
        where=row.where,
        fields={
            key.strip().lower(): value
            for key, value in row.fields.items()
            if value not in ("", None)
        },
    )
