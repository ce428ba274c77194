"""Models that cost nothing: a file of replies, and the data set's own solutions."""

import asyncio
from collections import defaultdict
from pathlib import Path
from typing import Annotated

import msgspec
from msgspec import Meta, Struct

from upsolve.data.cache import Cache, fingerprint
from upsolve.data.errors import JudgeError, UpsolveError
from upsolve.data.identity import FlatReply
from upsolve.data.messages import assistant
from upsolve.data.readers.answers import read_answers
from upsolve.data.runs import Reply
from upsolve.engine.models.base import ModelRequest, RequestFailed


class ReplayLine(Struct, frozen=True):
    sample: int | None = None  # left out, the line is for every sample
    delay_s: Annotated[float, Meta(ge=0, le=86400)] = 0.0


class Replay:
    """Replays a file, in which a problem's lines are its attempts. The last one repeats."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._lines: dict[str, list[tuple[ReplayLine, Reply]]] = defaultdict(list)
        for answer in read_answers(path):
            try:
                line = msgspec.convert(answer.fields, ReplayLine, strict=False)
            except msgspec.ValidationError as error:
                raise UpsolveError(f"{answer.where}: {error}.") from error
            reply = Reply(
                assistant(answer.text),
                is_code=answer.is_code,
                language=answer.language or "",
                finish="stop",
            )
            self._lines[answer.problem].append((line, reply))

    @property
    def identity(self) -> str:
        return fingerprint(
            {
                problem: [(line.sample, FlatReply.of(reply)) for line, reply in lines]
                for problem, lines in self._lines.items()
            }
        )

    async def reply(self, request: ModelRequest) -> Reply:
        lines = self._lines.get(request.problem.id, [])
        fitting = [pair for pair in lines if pair[0].sample in (None, request.sample)]
        if not fitting:
            raise RequestFailed(f"{self._path} has no reply for this problem.")
        line, reply = fitting[min(request.turn, len(fitting)) - 1]
        request.on_start()
        if line.delay_s:
            pieces = reply.text.splitlines(keepends=True) or [""]
            for piece in pieces:
                await asyncio.sleep(line.delay_s / len(pieces))
                request.partial.text.append(piece)
        return reply

    async def close(self) -> None:
        pass


class Reference:
    """Answers with one of the problem's accepted solutions, in the run's language if it can."""

    def __init__(self, cache: Cache, languages: list[str]) -> None:
        self._cache, self._languages = cache, languages

    async def reply(self, request: ModelRequest) -> Reply:
        for language in self._languages:
            for solution in request.problem.solutions:
                if solution.accepted and solution.language == language:
                    try:
                        code = self._cache.read(solution.code).decode(errors="replace")
                    except JudgeError as error:
                        raise RequestFailed(str(error)) from error
                    return Reply(assistant(code), is_code=True, language=language, finish="stop")
        raise RequestFailed("The data set has no accepted solution to this problem.")

    async def close(self) -> None:
        pass
