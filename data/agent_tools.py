"""The tools of an agent: how they are described to it, and how its calls are read."""

from typing import Any

import msgspec
from msgspec import Struct

from upsolve.data.messages import Tool, ToolCall
from upsolve.data.text import clip


class RunCall(Struct, frozen=True, forbid_unknown_fields=True):
    code: str
    input: str | None = None
    generator: str | None = None
    language: str | None = None


class SubmitCall(Struct, frozen=True, forbid_unknown_fields=True):
    code: str
    language: str | None = None


class BadCall(Exception):
    """A model's mistake. The message is written for the model."""


def _schema(**descriptions: str) -> dict[str, Any]:
    fields = {name: {"type": "string", "description": text} for name, text in descriptions.items()}
    return {"type": "object", "properties": fields, "required": ["code"]}


_CODE = "All of the source code."
_LANGUAGE = "Only if it differs from the task's language: cpp, c, python, java or rust."
TOOLS = (
    Tool(
        "run",
        "Run a program within the problem's limits, without submitting it. It runs on `input`, or"
        " on what `generator` prints. With neither, it runs on the statement's examples, and each"
        " gets a verdict. Nothing is kept between calls.",
        _schema(
            code=_CODE,
            input="The text of standard input.",
            generator="A Python program that prints the input. Use it for large inputs.",
            language=_LANGUAGE,
        ),
    ),
    Tool(
        "submit",
        "Submit a solution to be judged on all the tests, and get its verdict. The task ends when"
        " one is accepted.",
        _schema(code=_CODE, language=_LANGUAGE),
    ),
)
_CALLS: dict[str, type[RunCall | SubmitCall]] = {"run": RunCall, "submit": SubmitCall}


def read_call(call: ToolCall) -> RunCall | SubmitCall:
    if not (kind := _CALLS.get(call.name)):
        raise BadCall(f"There is no tool called {clip(call.name, 50)!r}. Call run or submit.")
    usage = f"{call.name} takes a JSON object of strings: {', '.join(kind.__struct_fields__)}."
    try:
        arguments = msgspec.json.decode(call.arguments.strip() or "{}", type=kind)
    except msgspec.ValidationError as error:
        raise BadCall(f"The arguments are wrong: {clip(str(error), 200)}. {usage}") from error
    except (msgspec.DecodeError, RecursionError) as error:
        raise BadCall(
            f"The arguments are not valid JSON: {error}. {usage} Escape newlines and quotes."
        ) from error
    if not arguments.code.strip():
        raise BadCall(f"`code` is empty. {usage}")
    return arguments
