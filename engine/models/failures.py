"""Decides what a provider's error means: try again, end the sample, or stop the run."""

import contextlib
import email.utils
import json
import math
import re
import time
from collections.abc import Mapping

from upsolve.data.messages import assistant
from upsolve.data.runs import Reply
from upsolve.data.text import storable
from upsolve.engine.models.base import TOO_LONG, FatalProviderError, RetryableError

MAX_WAIT_S = 900

_NO_CREDIT = re.compile(
    r"insufficient_quota|credit_balance_exhausted|_(spend|usage)_limit_exceeded"
    r"|credit balance is too low|insufficient balance"
)
_TOO_LONG = re.compile(
    r"context_length_exceeded|exceed_context_size_error|maximum context length"
    r"|prompt is too long|exceeds the (available )?context|input token count.*exceeds"
    r"|maximum model length|context (window|length|limit) exceeded|exceed context limit"
    r"|`inputs` tokens \+ `max_new_tokens`|too large for model with"
)
_BLOCKED = re.compile(r"content_filter|content_policy|invalid_prompt|moderation|flagged")
_BAD_KEY = re.compile(
    r"invalid_api_key|authentication_error|api key not valid|pass a valid api key"
)


class BadKey(FatalProviderError):
    pass


class NotFound(FatalProviderError):
    pass


def outcome_of(status: int | None, body: object, headers: Mapping[str, str]) -> Reply:
    """Return a final reply if only this prompt is at fault. Otherwise, raise."""
    if isinstance(body, list) and body:
        body = body[0]
    if isinstance(body, dict) and isinstance(body.get("error"), dict | str):
        body = body["error"]
    detail = body.get("message") or body.get("detail") or body if isinstance(body, dict) else body
    if status is None and isinstance(body, dict) and str(body.get("code")).isdecimal():
        status = int(body["code"])  # an error that arrived inside a 200
    quoted = storable(f"{status or 'error'}: {' '.join(str(detail).split())}")
    body_text = json.dumps(body, default=str).lower()
    wait_s = retry_after_s(headers)
    if _NO_CREDIT.search(body_text) or (status == 402 and wait_s is None):
        raise FatalProviderError(f"The provider reports no credit left ({quoted}).")
    if status == 413 or (status != 429 and _TOO_LONG.search(body_text)):
        return Reply(assistant(""), finish=TOO_LONG, final=f"The prompt does not fit ({quoted}).")
    if status in (None, 400, 403) and _BLOCKED.search(body_text):
        return Reply(
            assistant(""), finish="content_filter", final=f"The prompt was blocked ({quoted})."
        )
    if status in (401, 403) or _BAD_KEY.search(body_text):
        raise BadKey(f"The provider refused the key ({quoted}).")
    if status == 404 or "model_not_found" in body_text:
        raise NotFound(f"The server knows no such model, or the URL is wrong ({quoted}).")
    if status is not None and 300 <= status < 500 and status not in (402, 408, 409, 429):
        raise FatalProviderError(f"The provider refused the request ({quoted}).")
    if wait_s and wait_s > MAX_WAIT_S:
        raise FatalProviderError(
            f"The provider asks for a wait of {wait_s / 60:.0f} minutes ({quoted})."
        )
    raise RetryableError(quoted, wait_s or 0.0, rate_limited=status in (402, 429))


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
