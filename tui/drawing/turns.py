"""What the problem screen says about one tool call of an agent."""

from upsolve.data.messages import Message
from upsolve.data.text import clip
from upsolve.engine.views.conversations import CallView, TurnView, arriving_calls
from upsolve.tui.drawing.page import Page

_THOUGHT_CHARS, _INPUT_CHARS, _STREAM_CHARS = 1500, 500, 6000  # from each end


def thoughts(page: Page, turn: TurnView) -> None:
    reply = turn.turn.reply
    if reply.reasoning.strip():
        page.heading("Thinking")
        page.text(reply.reasoning.strip(), page.palette.faint, _THOUGHT_CHARS)
    page.section("Reply", reply.text.strip(), _THOUGHT_CHARS)
    page.section("Ended", reply.final)


def program(page: Page, call: CallView, language: str) -> None:
    if call.code:
        page.heading(call.title.capitalize())
        page.code(call.code, call.language or language)
    page.section(f"Arguments of {call.title}", call.arguments, _STREAM_CHARS)


def outcome(page: Page, call: CallView) -> None:
    page.section("Input", call.input or "", _INPUT_CHARS)
    if call.generator:
        page.heading("Generator")
        page.code(clip(call.generator, 2 * _INPUT_CHARS), "python")
    page.section("What the model was told", call.result or "")


def changes(page: Page, call: CallView) -> None:
    if call.code and call.previous_code:
        page.heading("Changes from its previous program")
        page.diff(call.previous_code, call.code)


def arriving(page: Page, draft: Message, language: str) -> None:
    if draft.reasoning:
        page.heading("Thinking")
        page.text(draft.reasoning, page.palette.faint, _STREAM_CHARS)
    page.section("Reply", draft.text, _STREAM_CHARS)
    for call in arriving_calls(draft):
        page.heading(f"Calling {call.name}")
        if call.code:
            page.code(clip(call.code, _STREAM_CHARS), call.language or language)
