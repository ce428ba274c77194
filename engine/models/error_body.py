"""Reads a server's error, in whichever shape it comes."""

import contextlib
import json
import re
from dataclasses import dataclass, replace
from typing import Any

from upsolve.data.text import storable

_LONGEST = 4000  # characters; an error may echo the whole request
_MAX_NESTING = 3
_DELAY = re.compile(r"(\d{1,9}(?:\.\d+)?)s")
_DAILY = re.compile(r"per_?day|daily", re.IGNORECASE)


@dataclass(frozen=True, slots=True)
class ErrorBody:
    message: str
    codes: str = ""
    status: int | None = None  # of an error that arrived inside a 200
    retry_delay_s: float | None = None
    daily_quota: bool = False
    failed_generation: str = ""  # the model's text, where the server could not read its call

    @property
    def words(self) -> str:
        """What the error says, in lower case and with no separators inside numbers."""
        text = f"{self.message[:_LONGEST]}. {self.codes[:_LONGEST]}".lower()
        return re.sub(r"(?<=\d),(?=\d{3}\b)", "", text)

    @classmethod
    def read(cls, body: object, nesting: int = 0) -> "ErrorBody":
        if isinstance(body, list) and body:
            body = body[0]
        if isinstance(body, dict) and isinstance(body.get("error"), dict):
            body = body["error"]
        if not isinstance(body, dict):
            return cls(_one_line(body))
        code = str(body.get("code"))
        details = _objects(body.get("details"))
        delays = (_DELAY.fullmatch(str(detail.get("retryDelay"))) for detail in details)
        quotas = [quota for detail in details for quota in _objects(detail.get("violations"))]
        error = cls(
            _one_line(body.get("message") or body.get("detail") or body.get("error") or body),
            " ".join(str(body[name]) for name in ("type", "code", "status") if body.get(name)),
            int(code) if re.fullmatch(r"[3-5]\d\d", code) else None,
            next((float(delay[1]) for delay in delays if delay), None),
            any(_DAILY.search(str(quota.get("quotaId"))) for quota in quotas),
            str(body.get("failed_generation") or ""),
        )
        metadata = body.get("metadata")
        if isinstance(metadata, dict) and metadata.get("raw") and nesting < _MAX_NESTING:
            return error._with_upstream(metadata, nesting)
        return error

    def _with_upstream(self, metadata: dict[str, Any], nesting: int) -> "ErrorBody":
        """OpenRouter gives the real cause only in `metadata.raw`, often as JSON in a string."""
        raw = metadata["raw"]
        with contextlib.suppress(TypeError, ValueError, RecursionError):
            raw = json.loads(raw)
        upstream = self.read(raw, nesting + 1)
        provider = _one_line(metadata.get("provider_name") or "upstream")
        return replace(
            upstream,
            message=f"{self.message}, from {provider}: {upstream.message}",
            codes=f"{self.codes} {upstream.codes}",
            status=self.status,
            daily_quota=False,  # OpenRouter has other keys and providers to try
        )


def _objects(value: object) -> list[dict[str, Any]]:
    return [entry for entry in value if isinstance(entry, dict)] if isinstance(value, list) else []


def _one_line(value: object) -> str:
    return storable(" ".join(str(value).split()))
