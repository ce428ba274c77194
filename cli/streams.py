"""Standard streams that outlive their reader, so that a closed terminal or pipe ends no run."""

import contextlib
import errno
import os
import sys
from collections.abc import Container, Iterator
from typing import Any, TextIO

_GONE = errno.EPIPE, errno.EIO, errno.EBADF, errno.ECONNRESET
_FULL = errno.ENOSPC, errno.EDQUOT, errno.EFBIG, errno.EAGAIN


class _Forgiving:
    def __init__(self, stream: TextIO, forgiven: Container[int]) -> None:
        self._stream, self._forgiven = stream, forgiven

    def __getattr__(self, name: str) -> Any:
        return getattr(self._stream, name)

    def write(self, text: str) -> int:
        with self._forgiving():
            self._stream.write(text)
        return len(text)

    def flush(self) -> None:
        with self._forgiving():
            self._stream.flush()

    @contextlib.contextmanager
    def _forgiving(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            if error.errno not in self._forgiven:
                raise


@contextlib.contextmanager
def forgiving() -> Iterator[None]:
    """Results that do not fit on a disk are still an error. Progress that does not is none."""
    out: Any = _Forgiving(sys.stdout, _GONE)
    err: Any = _Forgiving(sys.stderr, _GONE + _FULL)
    # Textual draws on this one, from a thread that it would wait for for ever if that died.
    original = sys.__stderr__
    vars(sys)["__stderr__"] = original and _Forgiving(original, _GONE)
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


def open_missing() -> None:
    """A command may be started with a stream closed, whose number a file would then get."""
    for name, mode in (("stdin", "r"), ("stdout", "w"), ("stderr", "w")):
        if getattr(sys, name) is None:
            setattr(sys, name, stream := open(os.devnull, mode))  # noqa: SIM115
            os.set_inheritable(stream.fileno(), True)
