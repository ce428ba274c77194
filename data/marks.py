"""The marks with which each model family sets off its thinking and answer, and ends its turn."""

import re
from typing import NamedTuple, TypeAlias

from upsolve.data.errors import UpsolveError

Mark: TypeAlias = str | re.Pattern[str]


class Family(NamedTuple):
    thinking: tuple[Mark, ...] = ()  # the mark that opens it, then any that close it
    box: tuple[Mark, ...] = ()  # the same for the answer
    ends: tuple[Mark, ...] = ()  # of the turn
    final: tuple[Mark, ...] = ()  # begin the answer: whatever came before the first was thinking


def _channel(names: str) -> re.Pattern[str]:
    """The header of a harmony message, with the end of the message before it."""
    header = rf"<\|channel\|>(?:{names})(?:[^<\n]|<\|constrain\|>){{0,80}}+<\|message\|>"
    start = r"<\|start\|>assistant[^<\n]{0,80}+"
    return re.compile(rf"<\|end\|>\s{{0,9}}+(?:{start})?{header}|{start}{header}|{header}")


# With special tokens skipped, only a channel's name is left, stuck to the words around it.
_BARE_ANALYSIS = re.compile(
    r"analysis(?<![\s\S]analysis)(?![\s_:,.=(\[]|\w*+ =|\Z)|assistant(?:analysis|commentary)"
)
_BARE_FINAL = re.compile(
    r"assistantfinal"
    r"|final(?<![\s\S]final)(?=```|#include|\[ANSWER|(?:def|class|import|from|assert) )"
)

# Special tokens have one spelling, but a model that is prompted for tags may capitalise them.
_PROMPTED = "think", "Think", "THINK", "thinking", "Thinking", "THINKING"

FAMILIES = {
    "gpt-oss": Family(
        (_channel("analysis|commentary"), "<|end|>"),
        ends=("<|return|>", "<|end|>", "<|call|>"),
        final=(_channel("final"),),
    ),
    "gpt-oss, special tokens skipped": Family((_BARE_ANALYSIS,), final=(_BARE_FINAL,)),
    "Gemma 4": Family(("<|channel>thought", "<channel|>"), ends=("<turn|>", "<eos>")),
    "Gemma 4 and Kimi, through some APIs": Family(("<thought>", "</thought>")),
    "Gemma 2 and 3": Family(ends=("<end_of_turn>", "<eos>")),
    "Seed-OSS": Family(("<seed:think>", "</seed:think>")),
    "Magistral, Ministral": Family(("[THINK]", "[/THINK]"), ends=("</s>",)),
    "Kimi": Family(("◁think▷", "◁/think▷"), ends=("<|im_assistant|>",)),
    "MiniMax": Family(("<mm:think>", "</mm:think>")),
    "Cohere Command": Family(
        ("<|START_THINKING|>", "<|END_THINKING|>"),
        ("<|START_RESPONSE|>", "<|END_RESPONSE|>"),
        ("<|END_OF_TURN_TOKEN|>",),
    ),
    "Sky-T1": Family(
        ("<|begin_of_thought|>", "<|end_of_thought|>"),
        ("<|begin_of_solution|>", "<|end_of_solution|>"),
    ),
    "GLM": Family(
        ("<think>", "</think>"),
        ("<|begin_of_box|>", "<|end_of_box|>"),
        ("<|user|>", "<|observation|>", "<|endoftext|>"),
    ),
    "Qwen": Family(("<think>", "</think>", "</thinking>"), ends=("<|im_end|>", "<|endoftext|>")),
    "Qwen, base models": Family(ends=("<|file_sep|>", "<|fim_prefix|>", "<|fim_pad|>")),
    "Llama": Family(ends=("<|eot_id|>", "<|end_of_text|>", "</s>")),
    "DeepSeek": Family(("<think>", "</think>"), ends=("<｜end▁of▁sentence｜>", "<|EOT|>")),  # noqa: RUF001
    **{
        f"any model, when prompted for <{word}>": Family(
            (f"<{word}>", *(f"</{closer}>" for closer in dict.fromkeys([word, *_PROMPTED])))
        )
        for word in _PROMPTED
    },
}


def declared_family(text: str) -> Family:
    """The family that one value of --mark declares."""
    kind, _, value = text.partition("=")
    marks = tuple(mark.strip() for mark in value.split("..."))
    match kind.strip().lower(), len(marks):
        case "thinking", 2 if all(marks):
            return Family(thinking=marks)
        case "answer", 2 if all(marks):
            return Family(box=marks)
        case "end", 1 if all(marks):
            return Family(ends=marks)
    raise UpsolveError(
        f"--mark cannot be {text!r}.",
        "It is thinking=OPEN...CLOSE, answer=OPEN...CLOSE or end=TOKEN.",
    )
