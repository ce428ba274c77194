"""Decides what a provider's error means: try again, fail one sample, or stop the run.

No list of wordings is complete, so a wording only ever refines a safe default: an unfamiliar 4xx
concerns one prompt and is not scored, and any other unfamiliar error is tried again.
"""

import contextlib
import email.utils
import math
import re
import time
from collections.abc import Mapping

from upsolve.data.messages import assistant
from upsolve.data.runs import UNREADABLE_CALL, Reply
from upsolve.engine.models.base import Cause, FatalProviderError, Rejected, RetryableError
from upsolve.engine.models.error_body import ErrorBody

MAX_WAIT_S = 900
TOOL_PARSERS = (
    "vLLM needs --enable-auto-tool-choice and the model's --tool-call-parser, SGLang needs"
    " --tool-call-parser, and llama.cpp needs --jinja."
)
NO_SUMMARIES = re.compile("verified to generate reasoning summaries")

_NO_CREDIT = re.compile(
    r"insufficient_quota|credit_balance_exhausted|_(spend|usage)_limit_exceeded|billing_error"
    r"|credit balance is too low|insufficient balance"
)
_BAD_KEY = re.compile(
    r"invalid_api_key|authentication_error|api key not valid|pass a valid api key"
    r"|(invalid|incorrect) (x-)?api.key"
)
_BAD_PARAMETER = re.compile(
    r"(unsupported|unknown|unrecognized)[ _](parameter|value|field|request argument)"
    r"|is deprecated for this model|extra inputs are not permitted"
)
_NO_TOOLS = re.compile(
    r"enable-auto-tool-choice|tool-call-parser|--jinja|(not|that) support (tool|function)"
    r"|(tools?|tool (use|call\w+)|function call\w+)\W+(is |are )?(not |un)(supported|enabled)"
)
_NAMES_API = {
    "responses": re.compile(
        r"v1/responses|\bresponses (api|endpoint)|not a chat model"
        r"|tools with reasoning_effort are not supported"
    ),
    "messages": re.compile(r"v1/messages|\bmessages api|thinking\b.*\badaptive|adaptive.*thinking"),
    "chat": re.compile(r"v1/chat/completions|chat completions? (api|endpoint)"),
}
_STATUS_OF_CODE = {
    "invalid_request_error": 400,
    "context_length_exceeded": 400,
    "invalid_prompt": 400,
    "bio_policy": 400,
    "misalignment_policy_violation": 400,
    "data_residency_mismatch": 400,
    "request_too_large": 413,
    "rate_limit_error": 429,
    "rate_limit_exceeded": 429,
}
_BLOCKED = re.compile(
    r"content.(filter|policy|exists risk)|invalid_prompt|bio_policy|moderation|flagged"
)
_CAP_REACHED = re.compile(r"could not finish the message because max_tokens")
_ALLOWANCE = re.compile(r"tokens per (min|hour|day)|\b[io]?tp[md]\b|rate.limit|\btier\b|\bquota")
_SHARED_CACHE = re.compile(r"context size has been exceeded|kv.cache")

_PROMPT_TOO_LONG = re.compile(
    r"\b(prompt|input)\b[^.,;]{0,50}?\b(is too long|(longer|greater) than|exceeds)"
    r"[^.]{0,40}?(context|maximum|\.)|prompt is too long|trying to keep the first"
    r"|exceed_context_size_error|too large for model with"
)
_TOO_LONG = re.compile(
    r"context_length_exceeded|maximum (context|model) length|exceeds? (the )?(available )?context"
    r"|context (window|length|limit) exceeded|`inputs` tokens \+ `max_new_tokens`"
)
_CAP = re.compile(r"max_(new_|completion_|output_)?tokens|maxoutputtokens")
_OUTPUT = re.compile(rf"{_CAP.pattern}|\bcompletion\b|\boutput\b|\bgenerat")
_PROMPT_TOKENS = re.compile(
    r"(\d+) (?:tokens )?(?:(?:in|from) (?:the|your) (?:input|messages|prompt)|of text input"
    r"|`?inputs?`? tokens)|(?:messages resulted in|context limit:) (\d+)"
)
_CONTEXT_TOKENS = re.compile(r"(?:context (?:length|window|size) (?:is|of)|<=|\d >) (\d+)")
_LIMIT_AND_REQUESTED = re.compile(r"limit:? (\d+).*?requested:? ~?(\d+)")


class BadKey(FatalProviderError):
    pass


class NotFound(FatalProviderError):
    pass


class UnreadableCall(Exception):
    """The server checks tool calls itself, and the model's was broken. That costs a turn."""

    def __init__(self, text: str) -> None:
        self.reply = Reply(assistant(text), UNREADABLE_CALL, input_tokens=0, output_tokens=0)


def error_for(
    status: int | None,
    body: object,
    headers: Mapping[str, str],
    cap: int | None = None,
    api: str = "chat",
) -> Exception:
    """The exception that a server's error stands for. `cap` is the token limit that was sent."""
    error = ErrorBody.read(body)
    status, words = status or error.status, error.words
    quoted = f"{status or 'error'}: {error.message}"
    wait_s = retry_after_s(headers)
    wait_s = error.retry_delay_s if wait_s is None else wait_s
    if _NO_CREDIT.search(words) or (status == 402 and wait_s is None):
        return FatalProviderError(f"The provider reports no credit left ({quoted}).")
    if "tool_use_failed" in words:
        return UnreadableCall(error.failed_generation)
    if status in (400, 404, 405, 422) and (other := _api_asked_for(words, api)):
        return FatalProviderError(
            f"The server wants another API for this request ({quoted}). Give the command again"
            f" with --api {other}, which makes another run."
        )
    if _NO_TOOLS.search(words):
        return FatalProviderError(f"The server takes no tools ({quoted}). {TOOL_PARSERS}")
    if error.daily_quota:
        return FatalProviderError(f"The day's quota is used up ({quoted}).")
    if status != 401 and (cause := _cause(status, words, cap)):
        return Rejected(cause, quoted)
    if status == 401 or _BAD_KEY.search(words):
        return BadKey(f"The provider refused the key ({quoted}).")
    if "permission_error" in words:
        return FatalProviderError(f"The key may not do this ({quoted}).")
    if status == 404 or "model_not_found" in words or "not_found_error" in words:
        return NotFound(f"The server knows no such model, or the URL is wrong ({quoted}).")
    if status is not None and 300 <= status < 500 and status not in (402, 408, 409, 425, 429, 499):
        is_setting = _BAD_PARAMETER.search(words) and not NO_SUMMARIES.search(words)
        if status < 400 or status in (405, 407) or is_setting:
            return FatalProviderError(f"The provider refused the request ({quoted}).")
        return Rejected(Cause.CAP if _CAP.search(words) else Cause.UNKNOWN, quoted)
    if wait_s and wait_s > MAX_WAIT_S:
        return FatalProviderError(
            f"The provider asks for a wait of {wait_s / 60:.0f} minutes ({quoted})."
        )
    crowded = status in (402, 429) or "rate_limit" in words or bool(_SHARED_CACHE.search(words))
    return RetryableError(quoted, wait_s or 0.0, rate_limited=crowded)


def implied_status(body: object) -> int | None:
    """For an error inside a stream or a batch, the status that it would have had on its own."""
    codes = reversed(ErrorBody.read(body).codes.split())  # the code says more than the type
    return next((_STATUS_OF_CODE[code] for code in codes if code in _STATUS_OF_CODE), None)


def _api_asked_for(words: str, api: str) -> str | None:
    others = (name for name in _NAMES_API if name != api and _NAMES_API[name].search(words))
    is_unsupported = api == "responses" and re.search(r"not supported with the responses", words)
    return next(others, "chat" if is_unsupported and "model" in words else None)


def _cause(status: int | None, words: str, cap: int | None) -> Cause | None:
    """Why this one request was rejected, if the error says."""
    if status == 429:
        sizes = _LIMIT_AND_REQUESTED.search(words)
        never_fits = int(sizes[2]) > int(sizes[1]) if sizes else "request too large" in words
        return Cause.ALLOWANCE if never_fits else None
    if status == 413 and _ALLOWANCE.search(words):
        return Cause.ALLOWANCE
    if _CAP_REACHED.search(words):
        return Cause.CUT_OFF
    blames_prompt = bool(_PROMPT_TOO_LONG.search(words))
    # From a failing server, vague words about its context may mean a cache that others filled.
    is_4xx = status is not None and 400 <= status < 500
    too_long = _TOO_LONG.search(words) if is_4xx else "maximum context length" in words
    if status == 413 or blames_prompt or too_long:
        if _ALLOWANCE.search(words):
            return Cause.ALLOWANCE
        return Cause.TOO_LONG if _is_too_long_alone(words, cap, blames_prompt) else Cause.CAP
    return Cause.BLOCKED if status in (None, 400, 403) and _BLOCKED.search(words) else None


def _is_too_long_alone(words: str, cap: int | None, blames_prompt: bool) -> bool:
    """Many servers count the cap with the prompt, so in doubt the cap is to blame."""
    prompt, context = _PROMPT_TOKENS.search(words), _CONTEXT_TOKENS.search(words)
    if prompt and context:
        return int(prompt[1] or prompt[2]) >= int(context[1])
    if _OUTPUT.search(words) or (cap and re.search(rf"\b{cap}\b", words)):
        return False
    return blames_prompt or cap is None


def retry_after_s(headers: Mapping[str, str]) -> float | None:
    parsers = (
        lambda: float(headers["retry-after-ms"]) / 1000,
        lambda: float(headers["retry-after"]),
        lambda: email.utils.parsedate_to_datetime(headers["retry-after"]).timestamp() - time.time(),
    )
    for parse in parsers:
        with contextlib.suppress(KeyError, ValueError, OverflowError):
            if math.isfinite(seconds := parse()) and seconds >= 0:  # type: ignore[no-untyped-call]
                return seconds
    return None
