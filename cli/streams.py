"""Standard streams that ignore a closed terminal or pipe, so that it cannot end a run."""

import contextlib
import errno
import os
import sys
from collections.abc import Container, Iterator
from typing import Any, TextIO

_CLOSED_ERRNOS = errno.EPIPE, errno.EIO, errno.EBADF, errno.ECONNRESET
_FULL_ERRNOS = errno.ENOSPC, errno.EDQUOT, errno.EFBIG, errno.EAGAIN


class _TolerantStream:
    def __init__(self, stream: TextIO, ignored_errnos: Container[int]) -> None:
        self._stream, self._ignored_errnos = stream, ignored_errnos

    def __getattr__(self, name: str) -> Any:
        return getattr(self._stream, name)

    def write(self, text: str) -> int:
        with self._ignoring_errors():
            self._stream.write(text)
        return len(text)

    def flush(self) -> None:
        with self._ignoring_errors():
            self._stream.flush()

    @contextlib.contextmanager
    def _ignoring_errors(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            if error.errno not in self._ignored_errnos:
                raise


@contextlib.contextmanager
def tolerant_streams() -> Iterator[None]:
    """Ignore closed streams. A full disk is ignored for messages, but not for results."""
    out: Any = _TolerantStream(sys.stdout, _CLOSED_ERRNOS)
    err: Any = _TolerantStream(sys.stderr, _CLOSED_ERRNOS + _FULL_ERRNOS)
    # Textual draws on this stream from a thread, and would hang if an error killed that thread.
    original = sys.__stderr__
    vars(sys)["__stderr__"] = original and _TolerantStream(original, _CLOSED_ERRNOS)
    try:
        with contextlib.redirect_stdout(out), contextlib.redirect_stderr(err):
            yield
    finally:
        vars(sys)["__stderr__"] = original
        for stream in (sys.stdout, sys.stderr):
            try:
                stream.flush()
            except OSError:  # Python would try again as it exits, and change the exit status
                with open(os.devnull, "wb") as nowhere:
                    os.dup2(nowhere.fileno(), stream.fileno())


def open_missing_streams() -> None:
    """Open /dev/null for each closed standard stream, so that no file gets its descriptor."""
    for name, mode in (("stdin", "r"), ("stdout", "w"), ("stderr", "w")):
        if getattr(sys, name) is None:
            setattr(sys, name, stream := open(os.devnull, mode))  # noqa: SIM115
            os.set_inheritable(stream.fileno(), True)
