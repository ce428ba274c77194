"""A profiled Python program's input: when it is first read, and by which call stacks."""

from __future__ import annotations

import builtins
import io
import os
import re
import sys
from collections.abc import Callable, Iterator
from typing import Any

_CHUNK = 128  # text waiting in a stream's buffer would look like memory that grows with the input
_MAX_READS = 8192
_TOKEN = re.compile(rb"\S*\s?")
_real_input, _real_open, _real_read, _real_fstat = input, open, os.read, os.fstat


class Input:
    """Replaces every way to read the input. `start_runs` is called once, before the first read."""

    def __init__(self, start_runs: Callable[[], None], preload_lines: bool) -> None:
        self.traced = self.hit_eof = self._started = False
        self.bytes_read = 0.0
        self.reads: list[tuple[int, int]] = []
        self._start_runs = start_runs
        sys.stdout.reconfigure(write_through=True)  # type: ignore[union-attr]
        sys.stdin = self._open(0)
        vars(sys)["__stdin__"] = sys.stdin
        vars(builtins)["open"] = vars(io)["open"] = self._open
        vars(os).update(read=self._read, fstat=self._fstat)
        self.preloaded: list[PreloadedLines] = []
        if preload_lines:
            self.preloaded = [PreloadedLines(self, str), PreloadedLines(self, bytes)]
            sys.stdin, self.preloaded[0].buffer = self.preloaded
            builtins.input = self.preloaded[0].input

    def start(self) -> None:
        if not self._started:
            self._started = True
            self._start_runs()

    def record_call_stack(self) -> None:
        frame: Any = sys._getframe()
        call_stack = 0
        while frame:
            if frame.f_code.co_filename == "main.py":
                call_stack = hash((call_stack, frame.f_lineno)) % 2147483647
            frame = frame.f_back
        if len(self.reads) < _MAX_READS:
            self.reads.append((int(self.bytes_read), call_stack))

    def record_read(self, length: int) -> None:
        self.bytes_read += length
        self.hit_eof |= not length

    def _open(self, file: Any, mode: str = "r", *args: Any, **kwargs: Any) -> Any:
        """A file that is written is the output, and one that does not exist is the input."""
        stream: Any
        if "r" not in mode:
            if not isinstance(file, int):
                file = os.dup(2 if file == "/dev/stderr" else 1)
            return _real_open(file, mode, *args, **kwargs)
        if file not in (0, "/dev/stdin") and os.path.exists(file):
            return _real_open(file, mode, *args, **kwargs)
        stream = io.BufferedReader(_RawInput(self))
        if "b" not in mode:
            stream = io.TextIOWrapper(stream, "utf-8", "surrogateescape", "\n")
            stream._CHUNK_SIZE, stream.mode = _CHUNK, "r"
        return stream

    def _read(self, file: int, most: int) -> bytes:
        if file:
            return _real_read(file, most)
        self.start()
        content = _real_read(0, most)
        self.record_read(len(content))
        return content

    def _fstat(self, file: int) -> os.stat_result:
        if file == 0:
            self.start()
        return _real_fstat(file)


class _RawInput(io.FileIO):
    def __init__(self, source: Input) -> None:
        super().__init__(0, closefd=False)
        self._source = source

    def readinto(self, buffer: Any) -> int:
        source = self._source
        source.start()
        if source.traced:
            source.record_call_stack()
            ahead = os.pread(0, len(buffer), self.tell())
            buffer = buffer[: next(_TOKEN.finditer(ahead)).end()]
        length = super().readinto(buffer) or 0
        source.record_read(length)
        return length

    def readall(self) -> bytes:
        self._source.start()
        content = super().readall()
        self._source.record_read(len(content))
        self._source.record_read(0)
        return content


class PreloadedLines:
    """Standard input whose lines exist beforehand, so that reading one takes no memory."""

    encoding = "utf-8"
    buffer: PreloadedLines

    def __init__(self, source: Input, kind: type) -> None:
        self._source, self._empty = source, kind()

    def load(self, whole: bytes, position: list[int]) -> None:
        text = whole.decode(errors="replace")
        self._position, self._bare = position, text.split("\n")
        self._whole: Any = text if self._empty == "" else whole
        self._lines: list[Any] = list(io.StringIO(text) if self._empty == "" else io.BytesIO(whole))

    def readline(self, _: int = -1) -> Any:
        source = self._source
        source.start()
        line = self._empty
        if self._position[0] < len(self._lines):
            line = self._lines[self._position[0]]
            self._position[0] += 1
        if source.traced:
            source.record_call_stack()
        source.record_read(len(line))
        return line

    def input(self, prompt: object = "") -> Any:
        if sys.stdin is not self:
            return _real_input(prompt)
        sys.stdout.write(str(prompt))
        if not self.readline():
            raise EOFError("EOF when reading a line")
        return self._bare[self._position[0] - 1]

    def read(self, _: int = -1) -> Any:
        self._source.start()
        rest = self._whole
        if self._position[0]:
            rest = self._empty.join(self._lines[self._position[0] :])
        self._position[0] = len(self._lines)
        self._source.record_read(len(rest))
        self._source.record_read(0)
        return rest

    def readlines(self) -> list[Any]:
        return list(self)

    def __iter__(self) -> Iterator[Any]:
        return self

    def __next__(self) -> Any:
        if line := self.readline():
            return line
        raise StopIteration

    def __getattr__(self, name: str) -> Any:
        return getattr(sys.__stdin__, name)
