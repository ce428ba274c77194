"""A limit on work whose time can explode on odd text, such as a lexer's or a diff's."""

import contextlib
import signal
import threading
from collections.abc import Iterator


class _TimeUp(BaseException):
    """Not an `Exception`, which the interrupted library might catch."""


@contextlib.contextmanager
def give_up_after(cpu_s: float) -> Iterator[None]:
    """Leave the block silently once it has taken that long.

    It takes a signal: a regular expression holds the GIL, so a thread would stall the screen too.
    Only the main thread, which is the app's, gets signals.
    """
    if threading.current_thread() is not threading.main_thread():
        yield
        return
    armed = True

    def interrupt(*_: object) -> None:
        if armed:
            raise _TimeUp

    signal.signal(signal.SIGVTALRM, interrupt)  # it stays, since a late signal would be fatal
    with contextlib.suppress(_TimeUp):
        try:
            signal.setitimer(signal.ITIMER_VIRTUAL, cpu_s)
            yield
        finally:
            armed = False
            signal.setitimer(signal.ITIMER_VIRTUAL, 0)
