"""Limits on the size of what a provider sends."""

from collections.abc import AsyncIterator

import httpx2

from upsolve.engine.models.base import RequestFailed

MAX_JSON_BYTES = 100_000_000  # a whole answer, one event of a stream, or one row of a batch
MAX_STREAM_BYTES = 1_000_000_000
DOWNLOAD = "application/binary"  # what a request for a batch's results accepts


class AnswerTooLarge(RequestFailed):
    def __init__(self, limit: int) -> None:
        super().__init__(f"The server's answer passed {limit / 1e6:,g} MB and was dropped.")


async def limit_size(response: httpx2.Response) -> None:
    """A hook for the HTTP client, since neither library limits what it reads into memory."""
    is_download = response.is_success and response.request.headers.get("accept") == DOWNLOAD
    if not is_download and isinstance(response.stream, httpx2.AsyncByteStream):
        has_events = "event-stream" in response.headers.get("content-type", "")
        stream = response.stream
        if encoding := response.headers.pop("content-encoding", ""):
            stream = _DecodedStream(stream, encoding)
        response.stream = _LimitedStream(stream, has_events and response.is_success)


class _DecodedStream(httpx2.AsyncByteStream):
    """Decompresses ahead of the limits, since a few megabytes can expand to gigabytes."""

    def __init__(self, stream: httpx2.AsyncByteStream, encoding: str) -> None:
        self._response = httpx2.Response(200, headers={"content-encoding": encoding}, stream=stream)

    def __aiter__(self) -> AsyncIterator[bytes]:
        return self._response.aiter_bytes()

    async def aclose(self) -> None:
        await self._response.aclose()


class _LimitedStream(httpx2.AsyncByteStream):
    def __init__(self, stream: httpx2.AsyncByteStream, has_events: bool) -> None:
        self._stream, self._has_events = stream, has_events

    async def __aiter__(self) -> AsyncIterator[bytes]:
        total = held = 0
        async for chunk in self._stream:
            total += len(chunk)
            ends_event = self._has_events and (b"\n\n" in chunk or b"\n\r\n" in chunk)
            held = 0 if ends_event else held + len(chunk)
            if held > MAX_JSON_BYTES:
                raise AnswerTooLarge(MAX_JSON_BYTES)
            if total > MAX_STREAM_BYTES:
                raise AnswerTooLarge(MAX_STREAM_BYTES)
            yield chunk

    async def aclose(self) -> None:
        await self._stream.aclose()
