"""Models that cost nothing: a file of replies, and the data set's own solutions."""

import asyncio
import json
import re
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any

import msgspec
from msgspec import Meta, Struct

from upsolve.data.cache import Cache, fingerprint
from upsolve.data.errors import JudgeError, UpsolveError
from upsolve.data.identity import FlatReply
from upsolve.data.messages import Message, Part, ToolCall, assistant
from upsolve.data.readers.answers import read_answers
from upsolve.data.runs import Reply
from upsolve.engine.models.base import (
    FatalProviderError,
    ModelRequest,
    PartialCall,
    PartialReply,
    RequestFailed,
)


class ReplayLine(Struct, frozen=True):
    sample: int | None = None  # left out, the line is for every sample
    delay_s: Annotated[float, Meta(ge=0, le=86400)] = 0.0


class _Calls(Struct):
    """What an agent's line may add to its reply."""

    reasoning: str = ""
    tool_calls: tuple[dict[str, Any], ...] = ()  # each has `name`, and the tool's own fields

    def parts(self, line: int) -> Iterator[Part]:
        for position, call in enumerate(self.tool_calls):
            arguments = json.dumps({name: call[name] for name in call if name != "name"})
            yield ToolCall(f"call_{line}_{position}", str(call.get("name", "")), arguments)


class Replay:
    """Replays a file, in which a problem's lines are its attempts. The last one repeats."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._lines: dict[str, list[tuple[ReplayLine, Reply]]] = defaultdict(list)
        for number, answer in enumerate(read_answers(path), 1):
            try:
                line = msgspec.convert(answer.fields, ReplayLine, strict=False)
                more = msgspec.convert(answer.fields, _Calls, strict=False)
            except msgspec.ValidationError as error:
                raise UpsolveError(f"{answer.where}: {error}.") from error
            reply = Reply(
                Message(
                    "assistant",
                    (
                        *assistant(answer.text, more.reasoning if more.tool_calls else "").parts,
                        *more.parts(number),
                    ),
                ),
                is_code=answer.is_code,
                language=answer.language or "",
                finish="stop",
            )
            self._lines[answer.problem].append((line, reply))

    @property
    def identity(self) -> str:
        return fingerprint(
            {
                problem: [
                    (line.sample, FlatReply.of(reply), *reply.message.tool_calls)
                    for line, reply in lines
                ]
                for problem, lines in self._lines.items()
            }
        )

    async def reply(self, request: ModelRequest) -> Reply:
        lines = self._lines.get(request.problem.id, [])
        fitting = [pair for pair in lines if pair[0].sample in (None, request.sample)]
        if not fitting:
            raise RequestFailed(f"{self._path} has no reply for this problem.")
        line, reply = fitting[min(request.turn, len(fitting)) - 1]
        if reply.message.tool_calls and not request.tools:
            raise FatalProviderError(f"{self._path} makes tool calls, so it needs --agent.")
        request.on_start()
        if line.delay_s:
            await _stream(reply.message, request.partial, line.delay_s)
        return reply

    async def close(self) -> None:
        pass


async def _stream(message: Message, partial: PartialReply, seconds: float) -> None:
    """Let a viewer see the reply arrive, line by line."""
    calls = [PartialCall(call.id, call.name) for call in message.tool_calls]
    pieces = [(partial.reasoning, line) for line in message.reasoning.splitlines(keepends=True)]
    pieces += [(partial.text, line) for line in message.text.splitlines(keepends=True) or [""]]
    for call, whole in zip(calls, message.tool_calls, strict=True):
        pieces += [(call.arguments, line) for line in re.split(r"(?<=\\n)", whole.arguments)]
    for target, piece in pieces:
        await asyncio.sleep(seconds / len(pieces))
        target.append(piece)
        partial.calls = [call for call in calls if call.arguments]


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
